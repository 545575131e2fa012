import { isThenable } from '../arguments.js'
import { CIRCUIT, type Circuit } from '../circuit.js'
import { REJECTED } from '../constants.js'
import { Deadlines } from '../deadlines.js'
import { reasonOf } from '../errors.js'
import { liveCircuits } from '../live.js'
import { resolved } from '../run.js'
import { randomUUID } from '../runtime.js'
import type { Anything, State } from '../types.js'
import { Background } from './background.js'
import { BACKGROUND, BackgroundEmitter, SELF } from './background-emitter.js'
import { expiryAfter } from './cache.js'
import { Core, unforced } from './core.js'
import { isOurError, REJECTIONS, rejection } from './errors.js'
import {
  callListeners,
  isUnheard,
  PLACEHOLDERS,
  placeholder,
  RECORDED,
  UNRECORDED,
} from './events.js'
import { Firing } from './firing.js'
import {
  duration,
  prepareAbortController,
  type Settings,
  timeoutOf,
  withDefaults,
} from './options.js'
import { Outcomes } from './outcomes.js'
import { Phase } from './phase.js'
import { Semaphore } from './semaphore.js'
import { RollingStatus } from './status.js'
import type { Options, SavedState, Stats, Status, StatusOptions } from './types.js'

/** opossum's API, on caudao's core. */
export class CircuitBreaker<
  Args extends unknown[] = unknown[],
  Result = unknown,
> extends BackgroundEmitter {
  /** Whether the breaker made this error, and not the action. */
  static isOurError(error: Error): boolean {
    return isOurError(error)
  }

  /** A status that several breakers can share, or that begins with saved counts. */
  static newStatus(options: StatusOptions = {}): Status {
    return new RollingStatus(options)
  }

  /** @internal */
  readonly [BACKGROUND] = new Background(
    () => this.listenerCount('halfOpen') + this.listenerCount('healthCheckFailed') > 0,
  )
  /** @internal `EventEmitter`'s listeners. Its public methods copy them. */
  declare _events: Record<string, unknown>
  options: Settings
  semaphore: Semaphore
  action: (...args: Anything) => Promise<Result> | Result

  readonly #name: string
  readonly #group: string
  readonly #volumeThreshold: number
  readonly #status: RollingStatus
  readonly #core: Core
  readonly #circuit: Circuit
  readonly #phase: Phase
  readonly #outcomes: Outcomes
  #enabled: boolean
  #warmUp: boolean
  #isShutdown = false
  /** It stays set when `open` or `close` lifts a shutdown. */
  #wasShutDown = false
  #timeoutAsGiven: unknown
  #deadlines: Deadlines | undefined

  constructor(action: (...args: Args) => Promise<Result> | Result, options: Options<Args> = {}) {
    super()
    const settings = withDefaults(options)
    this.options = settings
    this.semaphore = new Semaphore(settings.capacity)
    if (!action) {
      throw new TypeError(
        'No action provided. Cannot construct a CircuitBreaker without an invocable action.',
      )
    }
    prepareAbortController(settings)
    this.action = typeof action === 'function' ? action : () => Promise.resolve(action)

    const { state, status, volumeThreshold } = settings
    this.#name = settings.name || action.name || randomUUID()
    this.#group = settings.group || this.#name
    this.#volumeThreshold = Number.isInteger(volumeThreshold) ? (volumeThreshold as number) : 0
    this.#enabled = (state || settings).enabled !== false
    this.#warmUp = Boolean(state?.warmUp) || settings.allowWarmUp === true

    if (status instanceof RollingStatus) this.#status = status[SELF]()
    else this.#status = new RollingStatus(status ? { stats: status as Stats } : settings)

    let isBuilt = false
    this.#core = new Core(String(this.#name), settings, (from, to) => {
      if (from === to) this.#phase.watchSharedPeriod()
      else if (isBuilt) this.#announce(to)
    })
    this.#circuit = this.#core.circuit
    this.#circuit.onRenew = () => this.#status.clear()
    this.#phase = new Phase(this, this.#core, this[BACKGROUND])
    this.#outcomes = new Outcomes(this, this.#core, this.#phase, this.#status)

    if (this.#warmUp) {
      this[BACKGROUND].after(Number(settings.rollingCountTimeout), () => {
        this.#warmUp = false
      })
    }
    if (settings.maxFailures) {
      console.error(
        'options.maxFailures is deprecated. Please use options.errorThresholdPercentage',
      )
    }
    for (const event of PLACEHOLDERS) super.on(event, placeholder)
    // `EventEmitter` makes a hash table, and a copy has fields, which are quicker to read.
    this._events = Object.setPrototypeOf({ ...this._events }, null)
    if (state?.shutdown) this.shutdown()
    else if (state?.closed === false && !this.#core.hasFleet) this.#phase.resume(state)
    if (this.#phase.isOpen) this.#status.open()
    isBuilt = true
  }

  /** @internal */
  get [CIRCUIT](): Circuit {
    return this[SELF]().#circuit
  }

  get name(): string {
    return this[SELF]().#name
  }

  get group(): string {
    return this[SELF]().#group
  }

  get enabled(): boolean {
    return this[SELF]().#enabled
  }

  get closed(): boolean {
    return this[SELF]().#state() === 'closed'
  }

  get opened(): boolean {
    return this[SELF]().#state() === 'open'
  }

  get halfOpen(): boolean {
    return this[SELF]().#state() === 'half_open'
  }

  /** Whether it is half-open, and its probe has yet to begin. */
  get pendingClose(): boolean {
    const self = this[SELF]()
    self.#state()
    return self.#phase.pendingClose
  }

  get isShutdown(): boolean {
    return this[SELF]().#isShutdown
  }

  get warmUp(): boolean {
    return this[SELF]().#warmUp
  }

  get volumeThreshold(): number {
    return this[SELF]().#volumeThreshold
  }

  get status(): Status {
    return this[SELF]().#status
  }

  get stats(): Stats {
    return this[SELF]().#status.stats
  }

  /** Runs the action under the breaker. */
  fire(...args: Args): Promise<Result> {
    return this.call(this.action, ...args)
  }

  /** Like `fire`, with `context` as the action's `this`. */
  call(context: Anything, ...args: Args): Promise<Result> {
    // The test spares a healthy call the function.
    const self = #core in this ? this : (this as this)[SELF]()
    if (self.#isShutdown) {
      return Promise.reject(rejection('ESHUTDOWN', self.#circuit.id))
    }
    // With starved timers, this is where half-open arrives.
    if (self.#phase.isOpen) self.#state()
    const { cache, coalesce } = this.options
    // A listener may alter the action's arguments, but not the key.
    const keyArgs = cache || coalesce ? [...args] : undefined
    this.emit('fire', args)
    if (!self.#enabled) {
      const result = this.action.apply(context, args)
      return (isThenable(result) ? result : Promise.resolve(result)) as Promise<Result>
    }
    const key = keyArgs ? this.options.cacheGetKey.apply(this, keyArgs) : ''
    const reused = keyArgs && self.#reuse(key)
    if (reused) return reused as Promise<Result>

    self.#refreshDeadlines()
    const ticket = self.#circuit.admit()
    if (ticket & REJECTED) {
      const code = reasonOf(ticket) === 'full' ? 'ESEMLOCKED' : 'EOPENBREAKER'
      return self.#outcomes.rejected(code, new Error(REJECTIONS[code]), args) as Promise<Result>
    }
    let promise: Promise<unknown>
    try {
      self.#phase.noteAdmitted(ticket)
      promise = new Firing(self.#outcomes, ticket, args, key, self.#deadlines).run(context)
    } catch (error) {
      resolved.then(self.#circuit.abandon.bind(self.#circuit, ticket))
      throw error
    }
    const { options } = self
    if (options.coalesce) options.coalesceCache?.set(key, promise, expiryAfter(options.coalesceTTL))
    return promise as Promise<Result>
  }

  /** Sets what stands in for a rejected or failed call. It gets the arguments, then the error. */
  fallback(fallback: ((...args: Anything[]) => unknown) | CircuitBreaker<Anything, unknown>): this {
    this[SELF]().#outcomes.fallback =
      fallback instanceof CircuitBreaker ? (...args) => fallback.fire(...args) : fallback
    return this
  }

  open(): void {
    const self = this[SELF]()
    if (self.#isShutdown) {
      self.#liftShutdown('trip', 'open')
    } else if (!this.opened) {
      self.#core.refreshPeriod()
      if (!self.#outcomes.reportProbe('open')) self.#circuit.command('trip')
    }
  }

  close(): void {
    const self = this[SELF]()
    if (self.#isShutdown) self.#liftShutdown('reset', 'closed')
    else if (!this.closed && !self.#outcomes.reportProbe('close')) self.#circuit.command('reset')
  }

  enable(): void {
    const self = this[SELF]()
    self.#enabled = true
    self.#status.startListeneningForRotateEvent()
  }

  /** Lets every call through unguarded. The state is kept underneath. */
  disable(): void {
    const self = this[SELF]()
    self.#enabled = false
    self.#status.removeRotateBucketControllerListener()
  }

  /** Stops every timer, removes every listener, and rejects calls from now on. */
  shutdown(): void {
    const self = this[SELF]()
    this.emit('shutdown')
    this.disable()
    this.removeAllListeners()
    self[BACKGROUND].cancelAll()
    self.#status.shutdown()
    self.#isShutdown = self.#wasShutDown = true
    liveCircuits.delete(self.#circuit)
    this.clearCache()
  }

  clearCache(): void {
    const { cache, cacheTransport, coalesceCache } = this.options
    if (cache) cacheTransport?.flush()
    coalesceCache?.flush()
  }

  /** Runs `check` now and at each interval, and opens the circuit when it rejects. */
  healthCheck(check: () => Promise<unknown>, interval?: number): void {
    const self = this[SELF]()
    if (typeof check !== 'function') throw new TypeError('Health check function must be a function')
    const period = Number(interval || 5000)
    if (Number.isNaN(period)) throw new TypeError('Health check interval must be a number')
    const run = () => {
      check.call(this).catch((error) => {
        this.emit('healthCheckFailed', error)
        if (!self.#isShutdown) self.#outcomes.openByRule()
      })
    }
    self[BACKGROUND].every(duration('interval', period), run)
    run()
  }

  getSignal(): AbortSignal | undefined {
    return this.options.abortController?.signal
  }

  getAbortController(): AbortController | undefined {
    return this.options.abortController
  }

  /** What the `state` and `status` options load. */
  toJSON(): { state: SavedState; status: Stats } {
    const self = this[SELF]()
    const now = self.#state()
    const state = {
      name: this.name,
      enabled: this.enabled,
      closed: now === 'closed',
      open: now === 'open',
      halfOpen: now === 'half_open',
      warmUp: this.warmUp,
      shutdown: this.isShutdown,
      lastTimerAt: self.#phase.openedAt,
    }
    return { state, status: this.status.stats }
  }

  override on(event: 'fire', listener: (args: Args) => void): this
  override on(event: 'success', listener: (result: Result, latency: number) => void): this
  override on(
    event: 'failure' | 'timeout',
    listener: (error: Error, latency: number, args: Args) => void,
  ): this
  override on(event: 'semaphoreLocked', listener: (error: Error, latency: number) => void): this
  override on(event: 'reject' | 'healthCheckFailed', listener: (error: Error) => void): this
  override on(event: 'fallback', listener: (result: unknown, error: Error) => void): this
  override on(event: 'halfOpen', listener: (resetTimeout: number) => void): this
  override on(
    event: 'open' | 'close' | 'shutdown' | `${'cache' | 'coalesceCache'}${'Hit' | 'Miss'}`,
    listener: () => void,
  ): this
  override on(event: string | symbol, listener: (...args: Anything[]) => void): this {
    return super.on(event, listener)
  }

  /** Records the event in `status`, then calls each listener. One that throws is only warned of. */
  override emit(event: string | symbol, ...args: Anything[]): boolean {
    // The test spares a healthy call the function.
    const self = #core in this ? this : (this as this)[SELF]()
    // A healthy call's events, unheard. With this `fire` is 2.0× opossum's speed, and 1.3× without.
    if (event === 'fire' && isUnheard(this._events.fire) && !self.#wasShutDown) {
      self.#status.fired()
    } else if (event === 'success' && isUnheard(this._events.success) && !self.#wasShutDown) {
      self.#status.succeeded(args[1])
      self.#outcomes.reportPass()
    } else {
      return self.#recordAndEmit(event, ...args)
    }
    return true
  }

  #recordAndEmit(event: string | symbol, ...args: Anything[]): boolean {
    const record = RECORDED.get(event)
    if (record === undefined) {
      if (!UNRECORDED.has(event)) return super.emit(event, ...args)
    } else if (!this.#wasShutDown) {
      if (record === 'open' || record === 'close') this.#status[record]()
      else this.#status.increment(record, args[1])
    }
    const listeners = this.rawListeners(event)
    // Here, so that `close` comes after the count and before the listeners of `success`.
    if (record === 'successes') this.#outcomes.reportPass()
    callListeners(listeners, this, event, args)
    return listeners.length > 0
  }

  #state(): State | undefined {
    return this.#isShutdown ? undefined : unforced(this.#circuit.state())
  }

  #reuse(key: string): unknown {
    const { options } = this
    if (options.cache) {
      const cached = options.cacheTransport?.get(key)
      this.emit(cached ? 'cacheHit' : 'cacheMiss')
      if (cached) return cached
    }
    if (options.coalesce) {
      const shared = options.coalesceCache?.get(key)
      this.emit(shared ? 'coalesceCacheHit' : 'coalesceCacheMiss')
      if (shared) return shared
    }
    return undefined
  }

  /** `options.timeout` can be assigned to. */
  #refreshDeadlines(): void {
    const { options } = this
    if (options.timeout !== this.#timeoutAsGiven) {
      const length = timeoutOf(options)
      this.#deadlines = length ? new Deadlines(length, false) : undefined
      this.#timeoutAsGiven = options.timeout
    }
  }

  #announce(to: State): void {
    if (this.#isShutdown) return
    this.#phase.enter(to)
    if (to === 'open') this.emit('open')
    else if (to === 'half_open') this.emit('halfOpen', this.options.resetTimeout)
    else this.emit('close')
  }

  #liftShutdown(command: 'trip' | 'reset', to: State): void {
    this.#circuit.command(command)
    this.#isShutdown = false
    liveCircuits.add(this.#circuit)
    this.#announce(to)
  }
}
