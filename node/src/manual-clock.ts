import { wrongType } from './arguments.js'
import { checked, given } from './checks.js'
import { type Clock, type Stamp, systemClock } from './clock.js'
import { type ClockHandle, native } from './native.js'

/** A clock for tests. It starts at zero, moves only when told, and may serve many breakers. */
export class ManualClock {
  /** @internal */
  readonly handle: ClockHandle = native.createClock()
  #now = 0

  /** Moves the clock forward by this many milliseconds. */
  advance(by: number): void {
    this.#now = checked(() => native.advanceClock(this.handle, given(by)))
  }

  /** How far the clock has been moved, in milliseconds. */
  now(): number {
    return this.#now
  }

  /** @internal */
  stamp(): Stamp {
    return { at: this.#now }
  }

  /** @internal */
  stampedAt(): number {
    return this.#now
  }
}

/** @internal */
export function clockFrom(option: unknown): Clock {
  if (option === null || option === undefined) return systemClock
  if (option instanceof ManualClock) return option
  throw wrongType('clock', 'a ManualClock', option)
}
