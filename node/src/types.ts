/** The types of `Breaker`'s API. Every duration is in milliseconds. */

import type { Fleet } from './fleet.js'
import type { ManualClock } from './manual-clock.js'

export type State = 'closed' | 'open' | 'half_open' | 'forced_open' | 'forced_closed'

/** Why a call did not run. */
export type RejectReason = 'open' | 'half_open' | 'forced_open' | 'ramp_up' | 'full'

/** Why a circuit changed state. */
export type Reason =
  | 'consecutive_failures'
  | 'failure_rate'
  | 'open_elapsed'
  | 'probe_failed'
  | 'probes_passed'
  | 'manual'
  | 'restored'
  | 'adaptive'
  | 'fleet'

/** Anything may be thrown or returned, and callers name the type that they expect. */
// biome-ignore lint/suspicious/noExplicitAny: `unknown` would refuse a typed callback
export type Anything = any

type Optional<T> = { [Name in keyof T]?: T[Name] | null | undefined }
type ErrorTest = (abstract new (...args: never[]) => unknown) | ((error: Anything) => unknown)

/** An error class, a predicate, or a list of those. */
export type ErrorFilter = ErrorTest | readonly ErrorTest[]

export type CoreOptions = Optional<{
  /** Open on this many failures in a row, in place of the default rule. */
  consecutiveFailures: number
  /** Open when this share of the results in the window are failures. */
  failureRate: number
  /** The length of `failureRate`'s window in time. */
  window: number
  /** The length of `failureRate`'s window in results, in place of `window`. */
  windowCalls: number
  /** The fewest results that `failureRate` needs. */
  minCalls: number
  /** A call that has run this long is a failure, even if it never returns. */
  slowCall: number
  /** An unexplained abort is a failure once the call has waited this long. */
  cancelCountsAfter: number
  /** Count throttling, such as a 429, as a failure. Otherwise it is retried but ignored. */
  countThrottling: boolean
  /** Retries may be this share of the calls, after a reserve of 50. The default is 0.2. */
  retryBudget: number
  /** The open period. */
  openFor: number
  /** The period doubles after each failed recovery, up to this. */
  maxOpenFor: number
  /** Each period is shortened by a random share of at most this. */
  jitter: number
  /** The cap on a server's Retry-After hint. */
  maxRetryAfter: number
  /** The successes needed to close. */
  probes: number
  /** An unreported probe gives up its slot after this. */
  probeTimeout: number
  /** After a recovery, the admitted share of calls rises over this time. */
  rampUp: number
  /** The most calls in flight, probes aside. With `'auto'`, the breaker finds that limit. */
  maxConcurrent: number | 'auto'
  /** Decide and report as usual, but reject nothing. */
  shadow: boolean
  /** The default rule, which is on unless `consecutiveFailures` or `failureRate` is given. */
  adaptive: boolean
}>

export type PredicateOptions = Optional<{
  /** Errors that say nothing about the service. */
  ignoreOn: ErrorFilter
  /** Errors that prove that the service answers. */
  successOn: ErrorFilter
  /** The only errors that are failures. */
  failureOn: ErrorFilter
  /** Returned values that are failures. They are retried, and with no fallback the caller gets the last. */
  failureOnResult: (value: Anything) => unknown
  /** How long an error asks callers to stay away, in place of its Retry-After header. */
  retryAfter: (error: Anything) => number | null | undefined
}>

/** `null` switches an option off, or else restores its default. `undefined` is as if left out. */
export interface BreakerOptions extends CoreOptions, PredicateOptions {
  /** A clock for tests, in place of the system's. */
  clock?: ManualClock | null | undefined
  /** Shares the circuit with breakers of the same name in other processes. */
  fleet?: Fleet | null | undefined
}

export interface CallOptions<Args extends unknown[] = [], Substitute = never> {
  /** The time that each attempt has. */
  timeout?: number | null | undefined
  /** The time that all attempts and waits have together. */
  deadline?: number | null | undefined
  /** Ends the attempt and any wait. The call then rejects with its reason. */
  signal?: AbortSignal | null | undefined
  /** The most attempts after the first. */
  retries?: number | null | undefined
  /** The longest wait before the first retry. It doubles for each further one. */
  retryDelay?: number | null | undefined
  /** Stands in for a call that was rejected or failed. */
  fallback?: ((error: Anything, ...args: Args) => Substitute) | null | undefined
}

/** The `timeout` is for each key. */
export type FailoverOptions = Pick<CallOptions, 'timeout' | 'signal'>

/** A stream has no timeout, deadline or signal, and is never retried. */
export type StreamOptions<Args extends unknown[], Items> = Pick<
  CallOptions<Args, Items>,
  'fallback'
>

export interface Attempt {
  /** Aborts when this attempt outlasts its `timeout` or the `deadline`, or the caller's `signal` aborts. */
  readonly signal: AbortSignal
}

export interface StateChange {
  readonly name: string
  readonly from: State
  readonly to: State
  readonly reason: Reason
  /** The error that caused the change, if any. For a result, it is a `FailedResultError`. */
  readonly error: unknown
  /** Why the circuit is not closed. */
  readonly explanation: Explanation | null
}

/** The evidence on which a circuit opened. It prints as `text`, and holds no error's message. */
export interface Explanation {
  /** Such as `5 calls failed in a row over 40 ms, the last with TypeError (ECONNREFUSED)`. */
  readonly text: string
  readonly rule: 'consecutive_failures' | 'failure_rate' | 'hang' | 'manual' | 'restored'
  /** The calls that failed or got no answer. */
  readonly failures: number
  /** The calls that those were among. */
  readonly calls: number
  /** The time that they covered. */
  readonly lasted: number
  /** The probes that have failed since. */
  readonly failedProbes: number
  /** With `code` and `status`, this is of the last failure. */
  readonly errorType: string | null
  readonly code: string | null
  readonly status: number | null
  /** How many processes' calls these were. It is above 1 only in a fleet. */
  readonly processes: number
  /** The member of the fleet that saw this, if that was another process. */
  readonly seenBy: string | null
}

type Known<T> = { [Name in keyof T]?: NonNullable<T[Name]> }

/** One line of the log. A field that is not known is left out. */
export interface LogRecord extends Known<Omit<Explanation, 'text'>> {
  level: 'info' | 'warn'
  message: string
  /** A line about a fleet has none. */
  breaker?: string
  fromState?: State
  toState?: State
  reason?: Reason
  shadow?: boolean
  retryAfter?: number
}

export interface Health {
  /** No circuit is rejecting calls, and every fleet can reach its store. */
  healthy: boolean
  total: number
  /** How many circuits are not closed. */
  open: number
  /** At most 200, with those that are not closed first. */
  breakers: {
    name: string
    state: State
    shadow: boolean
    retryAfter: number | null
    unhealthyFor: number
    explanation: string | null
  }[]
  fleets: { address: string; connected: boolean }[]
}

export interface BreakerStats {
  state: State
  successes: number
  failures: number
  ignored: number
  rejected: number
  rejectedByReason: Record<RejectReason, number>
  /** Calls that outlasted `slowCall`. */
  slow: number
  /** How often the state has changed to open. */
  opened: number
  /** Failures in a row, now. */
  streak: number
  windowCalls: number
  windowFailures: number
  /** The most calls that may be in flight now, if there is a limit. */
  limit: number | null
  /** Calls in flight, now. Zero without `maxConcurrent`. */
  inFlight: number
  /** The time until half-open, while the circuit is open. */
  retryAfter: number | null
  /** The time since the circuit left `closed`. */
  unhealthyFor: number
  /** Why the circuit is not closed. */
  explanation: Explanation | null
}
