import { checked, given } from './arguments.js'
import { native } from './native.js'

/** A clock for tests. It starts at zero, moves only when told, and may serve many breakers. */
export class ManualClock {
  /** @internal */
  readonly handle = native.createClock()
  #now = 0

  /** Moves the clock forward by this many milliseconds. */
  advance(by: number): void {
    this.#now = checked(() => native.advanceClock(this.handle, given(by)))
  }

  /** How far the clock has been moved, in milliseconds. */
  now(): number {
    return this.#now
  }
}
