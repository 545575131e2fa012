/** The clocks that a circuit can run on. */

import type { Handle } from './native.js'
import { monotonicNow, nextTick } from './runtime.js'

export interface Clock {
  /** The core's manual clock; none for the system's. */
  readonly handle: Handle<'clock'> | undefined
  now(): number
  /** Brings the core's clock up to `now`. */
  sync?(): void
}

export const systemClock: Clock = { handle: undefined, now: monotonicNow }

/** The times between which a call began. */
export interface Stamp {
  readonly earliest: number
  latest: number
}

/** This many calls within a millisecond are a burst. */
const BURST = 32
/** The most calls that share a stamp. */
const BATCH = 1024

const burst = { start: 0, calls: 0, room: 0, stamp: { earliest: 0, latest: 0 } }

/**
 * The calls of a burst share a stamp, which ends when the batch is full or the event loop's turn is
 * over: never after the process could have begun to wait for them.
 * With this `wrap` takes 51 ns, and with a reading of the clock for each call 92 ns.
 */
export function stampOn(clock: Clock): Stamp {
  if (clock !== systemClock || burst.room === 0) return newStamp(clock)
  burst.room--
  return burst.stamp
}

function newStamp(clock: Clock): Stamp {
  const now = clock.now()
  if (clock !== systemClock) return { earliest: now, latest: now }
  if (burst.calls === BURST) {
    burst.stamp.latest = now
  } else {
    if (now - burst.start > 1) {
      burst.start = now
      burst.calls = 0
    }
    if (++burst.calls < BURST) return { earliest: now, latest: now }
    nextTick(endBurst)
  }
  burst.room = BATCH
  burst.stamp = { earliest: now, latest: Number.POSITIVE_INFINITY }
  return burst.stamp
}

function endBurst(): void {
  burst.stamp.latest = monotonicNow()
  burst.calls = burst.room = 0
}
