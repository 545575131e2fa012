/** One admitted `fire`, from its action to its events and its result. */

import { isThenable } from '../arguments.js'
import { monotonicNow } from '../clock.js'
import { type Deadlines, Timed } from '../deadlines.js'
import { dateIsReal } from '../fakes.js'
import { type Ending, isExcused } from '../judge.js'
import { Kind } from '../native.js'
import { settled } from '../run.js'
import type { SlotWatch } from '../slot.js'
import { warnOfThrow } from '../warnings.js'
import { expiryAfter } from './cache.js'
import { ourError, rejection } from './errors.js'
import type { Settings } from './options.js'
import type { Outcomes } from './outcomes.js'

const FAILED: Ending = { kind: Kind.Failed }
const STACK_OVERFLOW = 'Maximum call stack size exceeded'

export class Firing extends Timed {
  readonly #outcomes: Outcomes
  readonly #ticket: number
  readonly #watch: SlotWatch | undefined
  readonly #args: unknown[]
  readonly #key: string
  readonly #deadlines: Deadlines | undefined
  /** Latencies follow a fake `Date`. With a real one, one reading serves the timeout too. */
  readonly #onFakeDate = !dateIsReal()
  readonly #start = this.#onFakeDate ? Date.now() : monotonicNow()
  #resolve!: (value: unknown) => void
  #reject!: (error: unknown) => void
  #isOver = false

  constructor(
    outcomes: Outcomes,
    ticket: number,
    watch: SlotWatch | undefined,
    args: unknown[],
    key: string,
    deadlines?: Deadlines,
  ) {
    super()
    this.#outcomes = outcomes
    this.#ticket = ticket
    this.#watch = watch
    this.#args = args
    this.#key = key
    this.#deadlines = deadlines
  }

  run(context: unknown): Promise<unknown> {
    const promise = new Promise((resolve, reject) => {
      this.#resolve = resolve
      this.#reject = reject
    })
    if (!this.#outcomes.breaker.semaphore.test()) {
      this.#refuse()
      return promise
    }
    try {
      this.#act(context)
    } catch (error) {
      // After an overflow there is no room to report it, so that waits for an empty stack.
      const overflowed = error instanceof RangeError && error.message === STACK_OVERFLOW
      if (overflowed) settled.then(this.#threw.bind(this, error))
      else this.#threw(error)
    }
    return promise
  }

  expire(): void {
    const { breaker } = this.#outcomes
    const error = ourError(new Error(`Timed out after ${breaker.options.timeout}ms`), 'ETIMEDOUT')
    const latency = this.#latency()
    this.#isOver = true
    breaker.semaphore.release()
    breaker.emit('timeout', error, latency, this.#args)
    this.#settleWithError(error, latency, FAILED)
    this.#stopCoalescingOn('timeout')
    breaker.options.abortController?.abort()
  }

  #act(context: unknown): void {
    this.#deadlines?.add(this, this.#onFakeDate ? undefined : this.#start)
    const result = this.#outcomes.breaker.action.apply(context, this.#args)
    const promise = isThenable(result) ? result : Promise.resolve(result)
    promise.then(
      (value) => this.#returned(value, promise),
      // opossum sees a rejection one microtask later than a value, and events keep that order.
      (error) => void settled.then(() => this.#threw(error)),
    )
  }

  #refuse(): void {
    const { breaker, circuit } = this.#outcomes
    const error = rejection('ESEMLOCKED', circuit.id)
    const latency = this.#latency()
    breaker.emit('semaphoreLocked', error, latency)
    this.#settleWithError(error, latency, FAILED)
    breaker.options.coalesceCache?.delete(this.#key)
  }

  #returned(value: unknown, promise: PromiseLike<unknown>): void {
    if (!this.#endInTime()) return
    const outcomes = this.#outcomes
    const { breaker } = outcomes
    this.#watch?.stop()
    const ending = outcomes.judge?.ofResult(outcomes.circuit, value)
    const isFailure = ending?.kind === Kind.Failed
    if (isFailure) outcomes.failed(this.#ticket, value, this.#latency(), this.#args, ending)
    else outcomes.passed(this.#ticket, value, this.#latency(), ending)
    this.#stopCoalescingOn(isFailure ? 'error' : 'success')
    breaker.semaphore.release()
    this.#resolve(value)
    if (breaker.options.cache && !isFailure) this.#cache(promise)
  }

  #threw(error: unknown): void {
    if (!this.#endInTime()) return
    this.#outcomes.breaker.semaphore.release()
    this.#settleWithError(error, this.#latency())
    this.#stopCoalescingOn('error')
  }

  #endInTime(): boolean {
    if (this.#isOver) return false
    this.#isOver = true
    this.#deadlines?.remove(this)
    return true
  }

  /** `Breaker`'s filters have a say only if no `fixed` ending is given. */
  #settleWithError(error: unknown, latency: number, fixed?: Ending): void {
    const outcomes = this.#outcomes
    const ticket = this.#ticket
    let isFiltered: unknown
    try {
      isFiltered = outcomes.breaker.options.errorFilter(error, ...this.#args)
    } catch (thrown) {
      warnOfThrow('errorFilter', outcomes.breaker.name, thrown)
      outcomes.ignore(ticket)
      this.#watch?.stop()
      this.#reject(error)
      return
    }
    const ending = isFiltered
      ? undefined
      : (fixed ?? outcomes.judge?.byFilters(outcomes.circuit, error) ?? FAILED)
    let substitute: Promise<unknown> | undefined
    if (!ending || (ending !== FAILED && isExcused(ending.kind))) {
      outcomes.passed(ticket, error, latency, ending)
    } else {
      outcomes.failed(ticket, error, latency, this.#args, ending)
      substitute = outcomes.fallBack(error, this.#args)
    }
    // Only now, since an action that throws at once may have left too little stack for the report.
    this.#watch?.stop()
    if (substitute) this.#resolve(substitute)
    else this.#reject(error)
  }

  #cache(promise: PromiseLike<unknown>): void {
    const { options, name } = this.#outcomes.breaker
    try {
      options.cacheTransport?.set(this.#key, promise, expiryAfter(options.cacheTTL))
    } catch (thrown) {
      warnOfThrow('cacheTransport.set', name, thrown)
    }
  }

  #stopCoalescingOn(event: Settings['coalesceResetOn'][number]): void {
    const { coalesceCache, coalesceResetOn } = this.#outcomes.breaker.options
    if (coalesceCache && coalesceResetOn.includes(event)) coalesceCache.delete(this.#key)
  }

  #latency(): number {
    const now = this.#onFakeDate ? Date.now() : monotonicNow()
    return Math.floor(now) - Math.floor(this.#start)
  }
}
