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

/** What Jest, Vitest and Sinon put on their `Date`, and what `node:test` puts on its own. */
type FakeDate = { isFake?: true; isMock?: true; clock?: { performance?: { now(): number } } }

/** Unlike the checks above, this is never true for a library that has only wrapped a real one. */
export function dateIsFromTestRunner(): boolean {
  return ((Date as FakeDate).isFake ?? (Date as FakeDate).isMock) === true
}

/** How far the present fake timers have been moved, if they say. */
export function fakeTimeSinceInstall(): number {
  return Math.floor((Date as FakeDate).clock?.performance?.now() ?? 0)
}
