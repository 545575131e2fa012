/** Tells whether a test has replaced the host's timers or its `Date`. */

import { timers } from './runtime.js'

let realSetTimeout: unknown
let realDateNow: unknown

/** Fakes may be in place before this module loads, so a real one is known by its looks. */
export function setTimeoutIsReal(): boolean {
  const current = setTimeout
  if (current === realSetTimeout) return true
  const isReal =
    current === timers.setTimeout && current.name === 'setTimeout' && !('clock' in current)
  if (isReal) realSetTimeout = current
  return isReal
}

export function dateIsReal(): boolean {
  const current = Date.now
  if (current === realDateNow) return true
  const isReal = `${current}` === 'function now() { [native code] }'
  if (isReal) realDateNow = current
  return isReal
}
