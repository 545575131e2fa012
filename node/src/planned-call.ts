/** fallback(retry(breaker(timeout(call)))) */

import { ABANDONED } from './claim.js'
import type { Stamp } from './clock.js'
import { type Deadlines, Timed } from './deadlines.js'
import type { Guard } from './guard.js'
import type { Ending } from './judge.js'
import { LazySignal } from './lazy-signal.js'
import { DELAY_UNIT, FALL_BACK, Kind, RETRY } from './native.js'
import { isObservable, UNFOLLOWABLE, unfollowable } from './observables.js'
import type { Fallback, Plan } from './plan.js'
import { settled, start, type Work } from './run.js'
import { type SlotWatch, watchSlot } from './slot.js'
import { Timer } from './timers.js'

const TIMED_OUT: Ending = { kind: Kind.TimedOut }

/** One call with a plan, through all its attempts. */
export class PlannedCall extends Timed {
  readonly #guard: Guard
  readonly #plan: Plan
  readonly #fallback: Fallback | undefined
  readonly #work: Work
  readonly #self: unknown
  /** None for `call`, whose function is given a signal instead. */
  readonly #args: unknown[] | undefined
  #resolve!: (value: unknown) => void
  #reject!: (error: unknown) => void
  /** Counts attempts that have ended, so that a late result can tell that it is late. */
  #ended = 0
  #ticket = 0
  #watch: SlotWatch | undefined
  #signal: LazySignal | undefined

  constructor(
    guard: Guard,
    plan: Plan,
    fallback: Fallback | undefined,
    work: Work,
    self: unknown,
    args: unknown[] | undefined,
  ) {
    super()
    this.#guard = guard
    this.#plan = plan
    this.#fallback = fallback
    this.#work = work
    this.#self = self
    this.#args = args
  }

  run(): Promise<unknown> {
    const promise = new Promise((resolve, reject) => {
      this.#resolve = resolve
      this.#reject = reject
    })
    this.#attempt(undefined)
    return promise
  }

  expire(): void {
    const { length } = this.#plan.deadlines as Deadlines
    const error = new DOMException(`the call timed out after ${length} ms`, 'TimeoutError')
    const retried = this.#ended++
    if (this.#signal) LazySignal.controllerOf(this.#signal).abort(error)
    this.#failed(error, TIMED_OUT, retried)
  }

  #attempt(lastError: unknown): void {
    const guard = this.#guard
    const retried = this.#ended
    const since = guard.circuit.clock.stamp()
    const ticket = guard.circuit.admit(true)
    if (typeof ticket !== 'number') {
      this.#fallBack(retried === 0 ? guard.rejection(ticket) : lastError)
      return
    }
    this.#ticket = ticket
    try {
      this.#begin(ticket, since, retried)
    } catch (error) {
      // The stack has overflowed, so the rest waits for an empty one.
      settled.then(this.#abandon.bind(this, error, retried))
    }
  }

  #abandon(error: unknown, retried: number): void {
    if (this.#endInTime(retried)) this.#failed(error, ABANDONED, retried)
  }

  #begin(ticket: number, since: Stamp, retried: number): void {
    const guard = this.#guard
    const { deadlines } = this.#plan
    // A timeout frees the slot anyway.
    if (deadlines) deadlines.add(this)
    else this.#watch = watchSlot(guard.circuit, ticket)
    if (!this.#args) this.#signal = new LazySignal()
    start(this.#work, this.#self, this.#args ?? [this.#signal]).then(
      (value) => {
        if (!this.#endInTime(retried)) return
        if (isObservable(value)) return this.#failed(unfollowable(), UNFOLLOWABLE, retried)
        guard.returned(ticket, value)
        this.#resolve(value)
      },
      (error) => {
        if (this.#endInTime(retried)) this.#failed(error, guard.endingOf(error, since), retried)
      },
    )
  }

  #endInTime(retried: number): boolean {
    if (retried !== this.#ended) return false
    this.#ended++
    this.#plan.deadlines?.remove(this)
    this.#watch?.stop()
    return true
  }

  #failed(error: unknown, ending: Ending, retried: number): void {
    const step = this.#guard.circuit.finish(this.#ticket, ending, error, this.#plan.handle, retried)
    if (step & RETRY) new Timer(() => this.#attempt(error), Math.floor(step / DELAY_UNIT))
    else if (step & FALL_BACK) this.#fallBack(error)
    else this.#reject(error)
  }

  #fallBack(error: unknown): void {
    if (!this.#fallback) {
      this.#reject(error)
      return
    }
    try {
      this.#resolve(this.#fallback.call(this.#self, error, ...(this.#args ?? [])))
    } catch (thrown) {
      this.#reject(thrown)
    }
  }
}
