import { inspect } from 'node:util'
import { requireFunction, requireOptions, wrongType } from './arguments.js'
import { CIRCUIT, Circuit } from './circuit.js'
import { fleetFrom } from './fleet.js'
import { Guard } from './guard.js'
import { JUDGE_OPTIONS, Judge } from './judge.js'
import { LazySignal } from './lazy-signal.js'
import { Listeners } from './listeners.js'
import { clockFrom } from './manual-clock.js'
import { Permit, permitFor } from './permit.js'
import { type AnyCallOptions, fallbackOf, Plan, recentPlan } from './plan.js'
import { PlannedCall } from './planned-call.js'
import { guardPlainly, type Work } from './run.js'
import { guardStream, isStream } from './streams.js'
import type {
  Attempt,
  BreakerOptions,
  BreakerStats,
  CallOptions,
  State,
  StateChange,
  StreamOptions,
} from './types.js'

type Items<Item> = Iterable<Item> | AsyncIterable<Item>

/** @internal */
export const GUARD = Symbol('guard')
/** @internal */
export const LISTENERS = Symbol('listeners')

/** @internal */
export function forCore(options: BreakerOptions): object {
  const rest = { ...options, clock: undefined, fleet: undefined }
  for (const name of JUDGE_OPTIONS) rest[name] = undefined
  return rest
}

function withSignal(work: Work): unknown {
  return work(new LazySignal())
}

/**
 * A circuit breaker. With no options, it opens for three seconds on five failures in a row. Once it
 * has seen some healthy traffic, it opens only on failures that go on, and on calls that hang.
 */
export class Breaker {
  readonly #circuit: Circuit
  readonly #guard: Guard
  readonly #listeners = new Listeners()
  #callPlainly: Work | undefined

  constructor(name: string, options: BreakerOptions = {}) {
    if (typeof name !== 'string') throw wrongType('name', 'a string', name)
    requireOptions(options)
    const clock = clockFrom(options.clock)
    const judge = Judge.PLAIN.with(options)
    this.#circuit = new Circuit(name, forCore(options), clock, fleetFrom(options.fleet), () => {
      this.#circuit.changes((event) => this.#listeners.tell(event))
    })
    this.#guard = new Guard(this.#circuit, judge)
  }

  get name(): string {
    return this.#circuit.name
  }

  get state(): State {
    return this.#circuit.state()
  }

  stats(): BreakerStats {
    return this.#circuit.stats()
  }

  /**
   * Guards a function, keeping its arguments and `this`. The result returns a promise, except
   * that a generator function stays one.
   */
  wrap<This, Args extends unknown[], Item, Return, Next>(
    work: (this: This, ...args: Args) => AsyncGenerator<Item, Return, Next>,
    options?: StreamOptions<NoInfer<Args>, Items<Item> | Promise<Items<Item>>>,
  ): (this: This, ...args: Args) => AsyncGenerator<Item, Return, Next>
  wrap<This, Args extends unknown[], Item, Return, Next>(
    work: (this: This, ...args: Args) => Generator<Item, Return, Next>,
    options?: StreamOptions<NoInfer<Args>, Iterable<Item>>,
  ): (this: This, ...args: Args) => Generator<Item, Return, Next>
  wrap<This, Args extends unknown[], Result, Substitute = never>(
    work: (this: This, ...args: Args) => Result,
    options?: CallOptions<NoInfer<Args>, Substitute>,
  ): (this: This, ...args: Args) => Promise<Awaited<Result | Substitute>>
  wrap(work: Work, options: AnyCallOptions = {}): Work {
    requireFunction('the first argument of wrap', work)
    return Object.defineProperties(this.#guarded(work, options), {
      name: { value: work.name },
      length: { value: work.length },
    })
  }

  /** Runs a function once under the breaker, and gives each attempt a signal of its own. */
  call<Item, Return, Next>(
    work: (attempt: Attempt) => AsyncGenerator<Item, Return, Next>,
    options?: StreamOptions<[], Items<Item> | Promise<Items<Item>>>,
  ): AsyncGenerator<Item, Return, Next>
  call<Item, Return, Next>(
    work: (attempt: Attempt) => Generator<Item, Return, Next>,
    options?: StreamOptions<[], Iterable<Item>>,
  ): Generator<Item, Return, Next>
  call<Result, Substitute = never>(
    work: (attempt: Attempt) => Result,
    options?: CallOptions<[], Substitute>,
  ): Promise<Awaited<Result | Substitute>>
  call(work: Work, options?: AnyCallOptions): unknown {
    const isPlain = options === undefined && typeof work === 'function' && !isStream(work)
    if (!isPlain) return this.#callWith(work, options)
    this.#callPlainly ??= guardPlainly(this.#guard, withSignal)
    return this.#callPlainly(work)
  }

  /** Gives leave to make one call, or throws a `RejectedError`. */
  acquire(): Permit {
    const permit = permitFor(this.#circuit)
    if (!(permit instanceof Permit)) throw this.#guard.rejection(permit)
    return permit
  }

  /** Like `acquire`, but gives `null` in place of a rejection. */
  tryAcquire(): Permit | null {
    const permit = permitFor(this.#circuit)
    return permit instanceof Permit ? permit : null
  }

  /** Returns a function that unsubscribes. */
  onStateChange(listener: (event: StateChange) => unknown): () => void {
    return this.#listeners.add(listener)
  }

  /** Opens the circuit afresh, for `openFor`. */
  trip(): void {
    this.#circuit.command('trip')
  }

  /** Rejects every call until further notice. */
  forceOpen(): void {
    this.#circuit.command('forceOpen')
  }

  /** Admits every call and judges none, until further notice. */
  forceClosed(): void {
    this.#circuit.command('forceClosed')
  }

  /** Closes the circuit, with no history and no ramp. */
  reset(): void {
    this.#circuit.command('reset')
  }

  /** Changes the given options. If any is wrong, nothing changes. */
  reconfigure(options: Omit<BreakerOptions, 'fleet'>): void {
    requireOptions(options)
    if ((options as BreakerOptions).fleet !== undefined) {
      throw new RangeError('fleet can be given only when a breaker is made')
    }
    const judge = this.#guard.judge.with(options)
    const clock = options.clock === undefined ? this.#circuit.clock : clockFrom(options.clock)
    this.#circuit.reconfigure(forCore(options), clock, () => {
      this.#guard.judge = judge
    })
  }

  /** The state as JSON text, which caudao can load in any language. */
  exportState(): string {
    return this.#circuit.exportState()
  }

  /** Loads exported state. If the text is bad, nothing changes. */
  restoreState(text: string): void {
    if (typeof text !== 'string') throw wrongType('the saved state', 'a string', text)
    this.#circuit.restoreState(text)
  }

  /** @internal */
  get [CIRCUIT](): Circuit {
    return this.#circuit
  }

  /** @internal */
  get [GUARD](): Guard {
    return this.#guard
  }

  /** @internal */
  get [LISTENERS](): Listeners {
    return this.#listeners
  }

  /** @internal */
  [inspect.custom](): string {
    return `Breaker ${inspect({ name: this.name, state: this.state })}`
  }

  #callWith(work: Work, options: AnyCallOptions = {}): unknown {
    requireFunction('the first argument of call', work)
    if (isStream(work)) return this.#guarded(work.bind(undefined, new LazySignal()), options)()
    const fallback = fallbackOf(options)
    const plan = recentPlan(options)
    return new PlannedCall(this.#guard, plan, fallback, work, undefined, undefined).run()
  }

  #guarded(work: Work, options: AnyCallOptions): Work {
    const guard = this.#guard
    const fallback = fallbackOf(options)
    const plan = new Plan(options, isStream(work))
    if (isStream(work)) return guardStream(guard, work, fallback)
    if (fallback || plan.deadlines || plan.retries > 0) {
      return function (this: unknown, ...args: unknown[]) {
        return new PlannedCall(guard, plan, fallback, work, this, args).run()
      }
    }
    return guardPlainly(guard, work)
  }
}
