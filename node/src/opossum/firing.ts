/** One admitted `fire`, from its action to its events and its result. */

import { isThenable } from '../arguments.js'
import { applyFilters, classifyResult, type Facts } from '../classify.js'
import { PREDICATE_THREW, REPORTED_FAILURE, SKIPS_HINT, THREW, TIMED_OUT } from '../constants.js'
import { type Deadlines, Timed } from '../deadlines.js'
import { dateIsReal } from '../fakes.js'
import { resolved } from '../run.js'
import { monotonicNow } from '../runtime.js'
import { warnOfThrow } from '../warnings.js'
import { expiryAfter } from './cache.js'
import { ourError, rejection } from './errors.js'
import type { Settings } from './options.js'
import type { Outcomes } from './outcomes.js'

const STACK_OVERFLOW = 'Maximum call stack size exceeded'

export class Firing extends Timed {
  /** Latencies follow a fake `Date`. With a real one, one reading serves the timeout too. */
  readonly #onFakeDate = !dateIsReal()
  readonly #start = this.#onFakeDate ? Date.now() : monotonicNow()
  #resolve!: (value: unknown) => void
  #reject!: (error: unknown) => void
  #isOver = false

  constructor(
    private readonly outcomes: Outcomes,
    private readonly ticket: number,
    private readonly args: unknown[],
    private readonly key: string,
    private readonly deadlines: Deadlines | undefined,
  ) {
    super()
  }

  run(context: unknown): Promise<unknown> {
    this.outcomes.circuit.watchSlot(this.ticket, this)
    const promise = new Promise((resolve, reject) => {
      this.#resolve = resolve
      this.#reject = reject
    })
    if (!this.outcomes.breaker.semaphore.test()) {
      this.#rejectAsFull()
      return promise
    }
    try {
      this.#act(context)
    } catch (error) {
      // After an overflow there is no room to report it, so that waits for an empty stack.
      const overflowed = error instanceof RangeError && error.message === STACK_OVERFLOW
      if (overflowed) resolved.then(this.#threw.bind(this, error))
      else this.#threw(error)
    }
    return promise
  }

  expire(): void {
    const { breaker } = this.outcomes
    const error = ourError(new Error(`Timed out after ${breaker.options.timeout}ms`), 'ETIMEDOUT')
    const latency = this.#latency()
    this.#isOver = true
    breaker.semaphore.release()
    breaker.emit('timeout', error, latency, this.args)
    this.#endWithError(error, latency, TIMED_OUT)
    this.#stopCoalescingOn('timeout')
    breaker.options.abortController?.abort()
  }

  #act(context: unknown): void {
    this.deadlines?.add(this, this.#onFakeDate ? undefined : this.#start)
    const result = this.outcomes.breaker.action.apply(context, this.args)
    const promise = isThenable(result) ? result : Promise.resolve(result)
    promise.then(
      (value) => this.#returned(value, promise),
      // opossum sees a rejection one microtask later than a value, and events keep that order.
      (error) => void resolved.then(() => this.#threw(error)),
    )
  }

  #rejectAsFull(): void {
    const { breaker, circuit } = this.outcomes
    const error = rejection('ESEMLOCKED', circuit.id)
    const latency = this.#latency()
    breaker.emit('semaphoreLocked', error, latency)
    this.#endWithError(error, latency, REPORTED_FAILURE)
    breaker.options.coalesceCache?.delete(this.key)
  }

  #returned(value: unknown, promise: PromiseLike<unknown>): void {
    if (!this.#endInTime()) return
    const { outcomes } = this
    const { breaker } = outcomes
    const facts = classifyResult(outcomes.circuit, value)
    // opossum knows no throttling, so every match is a failure.
    const isFailure = facts !== undefined && !(facts.flags & PREDICATE_THREW)
    if (isFailure) facts.flags = REPORTED_FAILURE
    if (isFailure) outcomes.failed(this.ticket, value, this.#latency(), this.args, facts)
    else outcomes.passed(this.ticket, value, this.#latency(), facts)
    this.#stopCoalescingOn(isFailure ? 'error' : 'success')
    breaker.semaphore.release()
    this.#resolve(value)
    if (breaker.options.cache && !isFailure) this.#cache(promise)
  }

  #threw(error: unknown): void {
    if (!this.#endInTime()) return
    this.outcomes.breaker.semaphore.release()
    this.#endWithError(error, this.#latency(), THREW)
    this.#stopCoalescingOn('error')
  }

  #endInTime(): boolean {
    if (this.#isOver) return false
    this.#isOver = true
    this.deadlines?.remove(this)
    return true
  }

  /** `Breaker`'s filters have a say only about what the action threw. */
  #endWithError(error: unknown, latency: number, flags: number): void {
    const { outcomes, ticket } = this
    let isFiltered: unknown
    try {
      isFiltered = outcomes.breaker.options.errorFilter(error, ...this.args)
    } catch (thrown) {
      warnOfThrow('errorFilter', outcomes.breaker.name, thrown)
      outcomes.ignore(ticket)
      this.#reject(error)
      return
    }
    let facts: Facts | undefined
    if (!isFiltered)
      facts = flags & THREW ? applyFilters(outcomes.circuit, error, flags, false) : { flags }
    // The event comes before the report, so it cannot wait for the core's verdict.
    const isExcused = flags & THREW && facts && facts.flags & SKIPS_HINT
    let substitute: Promise<unknown> | undefined
    if (!facts || isExcused) {
      outcomes.passed(ticket, error, latency, facts)
    } else {
      outcomes.failed(ticket, error, latency, this.args, facts)
      substitute = outcomes.fallBack(error, this.args)
    }
    if (substitute) this.#resolve(substitute)
    else this.#reject(error)
  }

  #cache(promise: PromiseLike<unknown>): void {
    const { options, name } = this.outcomes.breaker
    try {
      options.cacheTransport?.set(this.key, promise, expiryAfter(options.cacheTTL))
    } catch (thrown) {
      warnOfThrow('cacheTransport.set', name, thrown)
    }
  }

  #stopCoalescingOn(event: Settings['coalesceResetOn'][number]): void {
    const { coalesceCache, coalesceResetOn } = this.outcomes.breaker.options
    if (coalesceCache && coalesceResetOn.includes(event)) coalesceCache.delete(this.key)
  }

  #latency(): number {
    const now = this.#onFakeDate ? Date.now() : monotonicNow()
    return Math.floor(now) - Math.floor(this.#start)
  }
}
