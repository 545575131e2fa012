import type { Clock } from '../clock.js'
import { dateIsReal, setTimeoutIsReal } from '../fakes.js'
import { native } from '../native.js'
import { monotonicNow } from '../runtime.js'

export const LONGEST_PERIOD = native.maxDuration()

/**
 * Real time, or a test's fake time while its timers are installed. On the system's clock, a slow
 * test would see a period end that its fake timers have not reached. Like opossum's
 * `Date`, it moves in whole milliseconds, so the core seldom needs to be told.
 */
export class HostClock implements Clock {
  readonly handle = native.createClock()
  #elapsed = 0
  #synced = 0
  /** The fake `Date.now` that the last reading came from, if any. */
  #source: unknown
  #lastReading = Math.floor(monotonicNow())

  now(): number {
    const source = dateIsReal() || setTimeoutIsReal() ? undefined : Date.now
    const reading = source ? Date.now() : Math.floor(monotonicNow())
    if (source === this.#source && reading > this.#lastReading) {
      this.#elapsed += reading - this.#lastReading
    }
    this.#source = source
    this.#lastReading = reading
    return this.#elapsed
  }

  /** Allows for time that passed in another process. */
  skip(duration: number): void {
    this.#elapsed += duration
  }

  sync(): void {
    const behind = this.now() - this.#synced
    if (behind <= 0) return
    // A test may set the date years ahead. No period is longer than the core's longest step.
    native.advanceClock(this.handle, Math.min(behind, LONGEST_PERIOD))
    this.#synced += behind
  }
}
