/** The clocks that a circuit can run on. */

import { performance } from 'node:perf_hooks'
import type { ClockHandle } from './native.js'

/** When a call began to wait. */
export interface Stamp {
  at: number
}

export interface Clock {
  /** The core's manual clock; none for the system's. */
  readonly handle: ClockHandle | undefined
  now(): number
  stamp(): Stamp
  /** The time when it was last read for a stamp. */
  stampedAt(): number
  /** Brings the core's clock up to `now`. */
  sync?(): void
}

// Both are kept from load time, so that fake timers installed later do not reach them.
export const monotonicNow: () => number = performance.now.bind(performance)
export const { nextTick } = process

/** This many calls within a millisecond are a burst. */
const BURST = 32
/** The most calls that share a stamp. */
const BATCH = 1024

/**
 * Reading the time costs as much as all the rest of a healthy call. So the calls of a burst share
 * a stamp, which is filled in when the batch is full or the event loop's turn ends. That is never
 * before a call began, and never after the process could have begun to wait for it.
 */
class SystemClock implements Clock {
  readonly handle = undefined
  readonly now = monotonicNow
  #burstStart = 0
  #burstCalls = 0
  #batch: Stamp = { at: 0 }
  #room = 0
  #stampedAt = 0

  stamp(): Stamp {
    if (this.#room === 0) return this.#stampSlowly()
    this.#room--
    return this.#batch
  }

  stampedAt(): number {
    return this.#stampedAt
  }

  #stampSlowly(): Stamp {
    const now = monotonicNow()
    this.#stampedAt = now
    if (this.#burstCalls < BURST) {
      if (now - this.#burstStart > 1) {
        this.#burstStart = now
        this.#burstCalls = 0
      }
      if (++this.#burstCalls < BURST) return { at: now }
      nextTick(() => this.#endBurst())
    } else {
      this.#batch.at = now
    }
    this.#room = BATCH
    this.#batch = { at: Number.POSITIVE_INFINITY }
    return this.#batch
  }

  #endBurst(): void {
    this.#batch.at = monotonicNow()
    this.#burstCalls = 0
    this.#room = 0
  }
}

export const systemClock: Clock = new SystemClock()
