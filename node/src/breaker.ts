import { checked, requireFunction, wrongType } from './arguments.js'
import { CIRCUIT, Circuit } from './circuit.js'
import { rejection } from './errors.js'
import { LazySignal } from './lazy-signal.js'
import { Listeners } from './listeners.js'
import { native } from './native.js'
import { requireNoFleet, splitOptions } from './options.js'
import { type Permit, permitFor } from './permit.js'
import { type AnyCallOptions, policyOf } from './policy.js'
import { PolicyCall } from './policy-call.js'
import { guardPlainly, type Work } from './run.js'
import { inspect } from './runtime.js'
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
export const LISTENERS = Symbol('listeners')

function withSignal(work: Work): unknown {
  return work(new LazySignal())
}

/**
 * A circuit breaker. With no options, it opens for three seconds on five failures in a row. Once it
 * has seen some healthy traffic, it opens only on failures that go on, and on calls that hang.
 */
export class Breaker {
  readonly #circuit: Circuit
  readonly #listeners = new Listeners()
  #callPlainly: Work | undefined

  constructor(name: string, options: BreakerOptions = {}) {
    if (typeof name !== 'string') throw wrongType('name', 'a string', name)
    this.#circuit = new Circuit(name, splitOptions(options), () => {
      this.#circuit.dispatch((event) => this.#listeners.emit(event))
    })
    this.#circuit.breaker = this
  }

  get name(): string {
    return this.#circuit.name
  }

  get state(): State {
    return this.#circuit.state()
  }

  /** The options in force, defaults included, but for `clock` and `fleet`. */
  get options(): Readonly<Omit<BreakerOptions, 'clock' | 'fleet'>> {
    const core = Object.fromEntries(this.#circuit.operate(native.readOptions))
    return Object.freeze({ ...core, ...this.#circuit.predicates.asGiven })
  }

  stats(): BreakerStats {
    return this.#circuit.stats()
  }

  /**
   * Guards a function, keeping its arguments and `this`. The result returns a promise, except
   * that a generator function stays one. With `passSignal`, the function gets its attempt's
   * `{ signal }` before those arguments.
   */
  wrap<This, Args extends unknown[], Result, Substitute = never>(
    work: (this: This, attempt: Attempt, ...args: Args) => Result,
    options: CallOptions<NoInfer<Args>, Substitute> & { passSignal: true },
  ): (this: This, ...args: Args) => Promise<Awaited<Result | Substitute>>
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
  wrap(work: Work, options?: AnyCallOptions): Work {
    requireFunction('the first argument of wrap', work)
    return Object.defineProperties(this.#guarded(work, options), {
      name: { value: work.name },
      length: { value: options?.passSignal ? Math.max(0, work.length - 1) : work.length },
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
    requireFunction('the first argument of call', work)
    if (isStream(work)) return this.#guarded(work.bind(undefined, new LazySignal()), options)()
    if (options === undefined) {
      this.#callPlainly ??= guardPlainly(this.#circuit, withSignal)
      return this.#callPlainly(work)
    }
    return new PolicyCall(this.#circuit, policyOf(options, false), work).run()
  }

  /** Gives permission to make one call, or throws a `RejectedError`. */
  acquire(): Permit {
    const permit = permitFor(this.#circuit)
    if (typeof permit === 'number') throw rejection(this.#circuit, permit)
    return permit
  }

  /** Like `acquire`, but gives `null` in place of a rejection. */
  tryAcquire(): Permit | null {
    const permit = permitFor(this.#circuit)
    return typeof permit === 'number' ? null : permit
  }

  /** Returns a function that unsubscribes. */
  onStateChange(listener: (event: StateChange) => unknown): () => void {
    // A change that time has already caused came before this listener.
    this.#circuit.state()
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

  /** Admits every call and never opens, until further notice. */
  forceClosed(): void {
    this.#circuit.command('forceClosed')
  }

  /** Closes the circuit, with no history and no ramp. */
  reset(): void {
    this.#circuit.command('reset')
  }

  /** Changes the given options. If any is wrong, nothing changes. */
  reconfigure(options: Omit<BreakerOptions, 'fleet'>): void {
    const split = splitOptions(options, this.#circuit)
    requireNoFleet(options)
    this.#circuit.reconfigure(split)
  }

  /** The state as JSON text, which caudao can load in any language. */
  exportState(): string {
    return this.#circuit.operate(native.exportState)
  }

  /** Loads exported state. If the text is bad, nothing changes. */
  restoreState(text: string): void {
    if (typeof text !== 'string') throw wrongType('the saved state', 'a string', text)
    this.#circuit.operate((engine) => checked(() => native.restoreState(engine, text)))
  }

  /** @internal */
  get [CIRCUIT](): Circuit {
    return this.#circuit
  }

  /** @internal */
  get [LISTENERS](): Listeners {
    return this.#listeners
  }

  /** @internal */
  [inspect.custom](): string {
    return `Breaker ${inspect({ name: this.name, state: this.state })}`
  }

  #guarded(work: Work, options: AnyCallOptions = {}): Work {
    const circuit = this.#circuit
    const policy = policyOf(options, isStream(work))
    if (isStream(work)) return guardStream(circuit, work, policy)
    const { fallback, timeouts, deadlines, signal, passSignal, retries } = policy
    if (!(fallback || timeouts || deadlines || signal || passSignal || retries)) {
      return guardPlainly(circuit, work)
    }
    return function (this: unknown, ...args: unknown[]) {
      return new PolicyCall(circuit, policy, work, this, args).run()
    }
  }
}
