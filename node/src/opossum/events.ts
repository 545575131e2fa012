/** opossum's events, and what `status` makes of each. */

import { warnOfThrow } from '../warnings.js'
import type { Counter } from './slice.js'

/** The events that `status` records, in the order in which `eventNames` lists them. */
export const RECORDED = new Map<string | symbol, Counter | 'open' | 'close'>([
  ['success', 'successes'],
  ['failure', 'failures'],
  ['fallback', 'fallbacks'],
  ['timeout', 'timeouts'],
  ['fire', 'fires'],
  ['reject', 'rejects'],
  ['cacheHit', 'cacheHits'],
  ['cacheMiss', 'cacheMisses'],
  ['coalesceCacheHit', 'coalesceCacheHits'],
  ['coalesceCacheMiss', 'coalesceCacheMisses'],
  ['open', 'open'],
  ['close', 'close'],
  ['semaphoreLocked', 'semaphoreRejections'],
])
export const UNRECORDED = new Set<string | symbol>(['halfOpen', 'shutdown', 'healthCheckFailed'])

/**
 * opossum works through listeners of its own, and plug-ins find its events by them. This stands
 * where they would, so that `eventNames` and `listenerCount` give the same answers.
 */
export function placeholder(): void {}

/** An event is named once for each listener that opossum has for it. */
export const PLACEHOLDERS = [...RECORDED.keys(), 'open', 'success']

/** Whether an entry of `_events` holds placeholders alone. */
export function isUnheard(held: unknown): boolean {
  if (!Array.isArray(held)) return held === placeholder
  return held.length === 2 && held[0] === placeholder && held[1] === placeholder
}

/** A listener that throws is only warned of, so that it cannot change a call's outcome. */
export function callListeners(
  listeners: readonly object[],
  breaker: { name: string },
  event: string | symbol,
  args: unknown[],
): void {
  for (const listener of listeners) {
    if (listener === placeholder) continue
    try {
      Reflect.apply(listener as () => void, breaker, args)
    } catch (error) {
      warnOfThrow(`a listener for '${String(event)}'`, breaker.name, error)
    }
  }
}
