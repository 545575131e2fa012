/** The core, set up so that its states and periods are opossum's. */

import { isGiven } from '../arguments.js'
import { Circuit } from '../circuit.js'
import { HostClock, LONGEST_PERIOD } from '../host-clock.js'
import { splitOptions } from '../options.js'
import type { State, StateChange } from '../types.js'
import { warnOfThrow } from '../warnings.js'
import { breakerOptionsOf, duration, type Settings, timeoutOf } from './options.js'

/** A streak that is never reached, for when the percentage rule does the opening. */
const NO_STREAK = 2 ** 32 - 1
/** With a reset timeout of a moment, code that has not yet yielded still expects to see it open. */
const SHORTEST_BACKSTOP = 10

/** The longest name that the core takes whatever its characters. opossum has no limit. */
const CORE_NAME_LENGTH = 256

/** Only a fleet can force a circuit of this class, and opossum has no words for that. */
export function unforced(state: State): State {
  if (state === 'forced_open') return 'open'
  return state === 'forced_closed' ? 'closed' : state
}

export class Core {
  readonly circuit: Circuit
  /** Whether one of `Breaker`'s trip rules replaces the percentage. */
  readonly hasOwnRule: boolean
  readonly hasFleet: boolean
  readonly hasOneProbe: boolean
  /** Whether errors' Retry-After headers may lengthen a period. opossum never reads them. */
  readonly takesHints: boolean
  readonly #usesResetTimeout: boolean
  readonly #settings: Settings
  readonly #hostClock: HostClock | undefined
  /** Whether periods vary, so that only the core knows their length. */
  readonly #coreTimesPeriods: boolean
  #resetTimeoutAsGiven: unknown
  #resetTimeout = 0

  constructor(name: string, settings: Settings, onChange: (from: State, to: State) => void) {
    const options = breakerOptionsOf(settings)
    const { openFor, maxOpenFor, jitter, adaptive, clock, fleet } = options
    this.#settings = settings
    this.hasOwnRule = [adaptive, options.consecutiveFailures, options.failureRate].some(isGiven)
    this.hasFleet = isGiven(fleet)
    this.hasOneProbe = (options.probes ?? 1) === 1
    this.takesHints = isGiven(options.retryAfter) || isGiven(options.maxRetryAfter)
    this.#usesResetTimeout = !adaptive && !isGiven(openFor)
    this.#coreTimesPeriods =
      this.takesHints || [adaptive, openFor, maxOpenFor, jitter, clock, fleet].some(isGiven)
    // A fleet's thread needs the time while JavaScript is not there to tell it.
    this.#hostClock = clock || fleet ? undefined : new HostClock()

    if (!this.hasOwnRule) options.consecutiveFailures = NO_STREAK
    if (this.#usesResetTimeout) options.openFor = this.#readResetTimeout()
    // The timeout will end the probe, so no second one need start before then.
    const timeout = timeoutOf(settings)
    if (timeout > 0) {
      const outlastsTimeout = 2 * timeout + SHORTEST_BACKSTOP
      options.probeTimeout ??= Math.min(outlastsTimeout, LONGEST_PERIOD)
    }
    const coreName = fleet ? name : name.slice(0, CORE_NAME_LENGTH)
    const split = splitOptions(options)
    this.circuit = new Circuit(
      coreName,
      { ...split, clock: this.#hostClock ?? split.clock },
      () => {
        // Collected first, so that a change made by a listener is announced within it, as in opossum.
        const events: StateChange[] = []
        this.circuit.dispatch((event) => events.push(event))
        for (const { from, to } of events) onChange(unforced(from), unforced(to))
      },
    )
  }

  /** Call this before whatever may open the circuit: `options.resetTimeout` can be assigned to. */
  refreshPeriod(): void {
    if (!this.#usesResetTimeout || this.#settings.resetTimeout === this.#resetTimeoutAsGiven) return
    try {
      this.circuit.reconfigure(splitOptions({ openFor: this.#readResetTimeout() }, this.circuit))
    } catch (error) {
      warnOfThrow('a change to options.resetTimeout', this.circuit.name, error)
    }
  }

  /** When the timer should end the period that has just begun; none on a `ManualClock`. */
  timerDelay(alreadyPassed: number): number | undefined {
    if (!this.#hostClock) return undefined
    if (!this.#coreTimesPeriods) return Math.max(0, this.#resetTimeout - alreadyPassed)
    return Math.ceil(this.circuit.stats().retryAfter ?? 0)
  }

  /** Opens the circuit as of some time ago. */
  tripInThePast(ago: number): void {
    this.circuit.command('trip')
    this.#hostClock?.skip(ago)
  }

  /** Gives the core's period. That is only a backstop for starved timers, so it ends a little later. */
  #readResetTimeout(): number {
    this.#resetTimeoutAsGiven = this.#settings.resetTimeout
    const period = duration('resetTimeout', this.#settings.resetTimeout)
    if (period > LONGEST_PERIOD) {
      throw new RangeError(`resetTimeout must be at most 365 days, got ${period}`)
    }
    this.#resetTimeout = period
    if (this.#coreTimesPeriods && period > 0) return period
    return Math.min(Math.max(period + 1, SHORTEST_BACKSTOP), LONGEST_PERIOD)
  }
}
