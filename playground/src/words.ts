/** What the page says as things change. */

import type { BreakerStats } from 'caudao'
import type { Condition } from './traffic.js'

export const FIRST_HINT =
  'All is well, so both circuits are closed and every call goes through. Choose “Hanging” to begin.'

export const HINTS: Record<Condition, string> = {
  healthy:
    'The service is back, but an open circuit rejects good calls until a probe finds that out. Those lost calls are the price of a breaker.',
  hanging:
    'Every call hangs until its timeout. The classic rule needs five timeouts to open, while the default also notices calls that are overdue. Wait for a probe, then choose “Healthy”.',
  crashed:
    'Every call is refused at once, which wastes almost no time. So the default is in no hurry to open, and probes often. Each blue line is a probe.',
  flaky:
    'One call in three fails, and the rest succeed. Sooner or later five fail in a row by bad luck, and opening then rejects good calls. More traffic brings that sooner.',
  overloaded:
    "The service can do half of the traffic, and queues the rest. Opening helps only until the circuit closes again. Try adding maxConcurrent: 'auto', which learns to limit the calls in flight.",
}

/** As in `half_open` to `Half-open`. */
export function title(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replace('_', '-')
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`
}

export function detail({ state, retryAfter, limit }: BreakerStats): string {
  if (state === 'open')
    return `rejecting for ${(Math.ceil((retryAfter ?? 0) / 100) / 10).toFixed(1)} s`
  if (state === 'half_open') return 'sending a probe'
  return limit === null ? 'calls go through' : `${count(limit, 'call')} at a time`
}
