/** Finds the status and the Retry-After header in what HTTP clients return and throw. */

import { isObject } from '../arguments.js'
import { FOUND_ANSWER, FOUND_THROTTLED, NO_CODE } from '../constants.js'
import { native } from '../native.js'
import type { Anything } from '../types.js'

/** @internal Zero for what is no HTTP status. */
export function asStatus(value: Anything): number {
  return Number.isInteger(value) && value >= 100 && value < 600 ? value : 0
}

/** @internal */
export function statusOf(response: unknown): number {
  try {
    return isObject(response) ? asStatus(response.status) || asStatus(response.statusCode) : 0
  } catch {
    return 0
  }
}

/** @internal The Retry-After header of a response, or of an error that carries one. */
export function retryAfterOf(source: Anything): number | undefined {
  try {
    const headers =
      (source?.response ?? source?.$response ?? source?.output)?.headers ?? source?.headers
    if (!isObject(headers)) return undefined
    const header =
      typeof headers.get === 'function'
        ? headers.get('retry-after')
        : (headers['retry-after'] ?? headers['Retry-After'])
    if (typeof header !== 'string' && typeof header !== 'number') return undefined
    return native.parseRetryAfter(String(header)) ?? undefined
  } catch {
    return undefined
  }
}

/** @internal The flag of a response that is failing or throttled, and otherwise zero. */
export function troubleFlags(response: unknown): number {
  const status = statusOf(response)
  // The tables begin at 300, so a healthy response need not enter the core.
  if (status < 300) return 0
  return native.codeFlags(NO_CODE, '', status, retryAfterOf(response) !== undefined) & ~FOUND_ANSWER
}

/** @internal How `httpFailure` tells a breaker why the predicate that called it has matched. */
export const lastCheck = { wasThrottled: false }

/**
 * A `failureOnResult` for responses. It is true of 408 and of 5xx except 501 and 505, and also of
 * throttling, which a breaker then retries but does not count.
 */
export function httpFailure(response: unknown): boolean {
  const flags = troubleFlags(response)
  lastCheck.wasThrottled = flags === FOUND_THROTTLED
  return flags !== 0
}

/** @internal Frees the connection of a response that nobody will read, unless `heir` holds it. */
export function discard(response: Anything, heir?: unknown): void {
  try {
    if (!statusOf(response)) return
    const body = response.pipe ? response : (response.body ?? response.data)
    if (!body?.pipe && !body?.getReader) return
    const held = isObject(heir) ? [heir, heir.body, ...Object.values(heir)] : []
    if (held.includes(response) || held.includes(body)) return
    if (body.getReader) body.cancel().catch(ignore)
    else if (body.readableFlowing === null) body.on('error', ignore).destroy()
  } catch {
    // Then it only looked like a response.
  }
}

function ignore(): void {}
