import type { Clock } from './clock.js'
import { dateIsReal, fakeTimeSinceInstall, setTimeoutIsReal } from './fakes.js'
import { type Handle, native } from './native.js'
import { monotonicNow } from './runtime.js'

export const LONGEST_PERIOD = native.maxDuration()

/**
 * Real time, or a test's fake time while its timers are installed. On the system's clock, a slow
 * test would see a period end that its fake timers have not reached. Like opossum's
 * `Date`, it moves in whole milliseconds, so the core seldom needs to be told.
 */
export class HostClock implements Clock {
  #elapsed: number
  #synced: number
  /** The fake `Date.now` that the last reading came from, if any. */
  #source: unknown
  #lastReading = Math.floor(monotonicNow())
  #lastRealReading = this.#lastReading

  /** `start` is what it reads at first, whatever the core's clock does. */
  constructor(
    readonly handle: Handle<'clock'> = native.createClock(),
    start = 0,
  ) {
    this.#elapsed = this.#synced = start
  }

  now(): number {
    const source = dateIsReal() || setTimeoutIsReal() ? undefined : Date.now
    const real = Math.floor(monotonicNow())
    const reading = source ? Date.now() : real
    if (source !== this.#source) {
      this.#elapsed += source ? fakeTimeSinceInstall() : real - this.#lastRealReading
    } else if (reading > this.#lastReading) {
      this.#elapsed += reading - this.#lastReading
    }
    this.#source = source
    this.#lastReading = reading
    this.#lastRealReading = real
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
