/** fallback(retry(breaker(timeout(call)))) */

import type { Circuit } from './circuit.js'
import { classifyError, type Facts } from './classify.js'
import { type Stamp, stampOn } from './clock.js'
import * as core from './constants.js'
import { Timed } from './deadlines.js'
import { FailedResultError, rejection } from './errors.js'
import { discard } from './http/responses.js'
import { LazySignal } from './lazy-signal.js'
import { timeOf } from './native.js'
import type { Policy } from './policy.js'
import { judgeResult, resolved, start, type Work } from './run.js'
import { Timer } from './timers.js'
import type { Anything } from './types.js'

/** Stands for an attempt's error when it failed by its result. A real one would need a stack trace. */
class FailedResult {
  constructor(readonly value: unknown) {}
}

/** The response that a failure may hold open. */
function responseOf(failure: Anything): unknown {
  try {
    return failure instanceof FailedResult ? failure.value : failure?.response
  } catch {
    return undefined
  }
}

/** One call with a policy, through all its attempts. */
export class PolicyCall extends Timed {
  #resolve!: (value: unknown) => void
  #reject!: (error: unknown) => void
  /** Counts attempts that have ended, so that a late result can tell that it is late. */
  #ended = 0
  #ticket = 0
  #signal: LazySignal | undefined

  /** `call` gives no `args`, since its function is given a signal instead. */
  constructor(
    private readonly circuit: Circuit,
    private readonly policy: Policy,
    private readonly work: Work,
    private readonly self?: unknown,
    private readonly args?: unknown[],
  ) {
    super()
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
    const message = `the call timed out after ${this.policy.deadlines?.length} ms`
    const error = new DOMException(message, 'TimeoutError')
    const retried = this.#ended++
    if (this.#signal) LazySignal.controllerOf(this.#signal).abort(error)
    this.#failed(error, { flags: core.TIMED_OUT }, retried)
  }

  #attempt(lastError: unknown): void {
    const { circuit } = this
    const retried = this.#ended
    const since = stampOn(circuit.clock)
    const ticket = circuit.admit(since)
    if (ticket & core.REJECTED) {
      this.#fallBack(retried === 0 ? rejection(circuit, ticket) : lastError)
      return
    }
    this.#ticket = ticket
    try {
      // Only now is it certain that the caller will not get it.
      if (retried > 0) discard(responseOf(lastError))
      this.#begin(ticket, since, retried)
    } catch (error) {
      // The stack has overflowed, so the rest waits for an empty one.
      resolved.then(this.#abandon.bind(this, error, retried))
    }
  }

  #abandon(error: unknown, retried: number): void {
    if (this.#endInTime(retried)) this.#failed(error, { flags: core.ABANDONED }, retried)
  }

  #begin(ticket: number, since: Stamp, retried: number): void {
    const { circuit, policy } = this
    // A timeout frees the slot anyway.
    if (policy.deadlines) policy.deadlines.add(this)
    else circuit.watchSlot(ticket, this)
    if (!this.args) this.#signal = new LazySignal()
    start(this.work, this.self, this.args ?? [this.#signal]).then(
      (value) => {
        if (!this.#endInTime(retried)) return
        try {
          const facts = judgeResult(circuit, ticket, since, this.args?.at(-1), value)
          if (facts) this.#failed(new FailedResult(value), facts, retried)
          else this.#resolve(value)
        } catch (error) {
          this.#reject(error)
        }
      },
      (error) => {
        if (!this.#endInTime(retried)) return
        this.#failed(error, classifyError(circuit, error, since, this.args?.at(-1)), retried)
      },
    )
  }

  #endInTime(retried: number): boolean {
    if (retried !== this.#ended) return false
    this.#ended++
    this.policy.deadlines?.remove(this)
    return true
  }

  #failed(error: unknown, facts: Facts, retried: number): void {
    const cause = error instanceof FailedResult ? undefined : error
    const step = this.circuit.finish(this.#ticket, facts, cause, this.policy, retried)
    const kind = step & core.KIND
    if (kind === core.RETRY) new Timer(() => this.#attempt(error), Math.ceil(timeOf(step)))
    else if (kind === core.FALL_BACK) this.#fallBack(error)
    else this.#deliver(error)
  }

  #deliver(error: unknown): void {
    if (error instanceof FailedResult) this.#resolve(error.value)
    else this.#reject(error)
  }

  #fallBack(failure: unknown): void {
    const { fallback } = this.policy
    if (!fallback) {
      this.#deliver(failure)
      return
    }
    const error = failure instanceof FailedResult ? new FailedResultError(failure.value) : failure
    const response = responseOf(failure)
    start(fallback, this.self, [error, ...(this.args ?? [])]).then(
      (substitute) => {
        discard(response, substitute)
        this.#resolve(substitute)
      },
      (thrown) => {
        // A fallback that throws its error again declines to stand in.
        if (thrown === error) return this.#deliver(failure)
        discard(response, thrown)
        this.#reject(thrown)
      },
    )
  }
}
