/** fallback(retry(breaker(timeout(call)))) */

import { eitherSignal } from './aborts.js'
import { type Bounded, Bounds } from './bounds.js'
import type { Circuit } from './circuit.js'
import { classifyError, type Facts } from './classify.js'
import { type Stamp, stampOn } from './clock.js'
import * as core from './constants.js'
import { Timed } from './deadlines.js'
import { rejection } from './errors.js'
import { errorOf, FailedResult, logIfUnknown } from './explanation.js'
import { discard } from './http/responses.js'
import { LazySignal } from './lazy-signal.js'
import { timeOf } from './native.js'
import type { Policy } from './policy.js'
import { judgeResult, resolved, start, type Work } from './run.js'
import { Timer } from './timers.js'
import type { Anything } from './types.js'

/** The response that a failure may hold open. */
function responseOf(failure: Anything): unknown {
  try {
    return failure instanceof FailedResult ? failure.value : failure?.response
  } catch {
    return undefined
  }
}

function timeoutError(message: string): DOMException {
  return new DOMException(message, 'TimeoutError')
}

/** One call with a policy, through all its attempts. */
export class PolicyCall extends Timed implements Bounded {
  #resolve!: (value: unknown) => void
  #reject!: (error: unknown) => void
  /** Counts attempts that have ended, so that a late result can tell that it is late. */
  #ended = 0
  #ticket = 0
  /** Those of the last attempt that failed. */
  #lastFlags = 0
  /** When the attempt began, while one is running. */
  #since: Stamp | undefined
  #signal: LazySignal | undefined
  #bounds: Bounds | undefined
  #wait: { timer: Timer; failure: unknown } | undefined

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
    const { deadlines, signal } = this.policy
    if (signal?.aborted) return Promise.reject(signal.reason)
    if (deadlines || signal) this.#bounds = new Bounds(this, deadlines, signal)
    const promise = new Promise((resolve, reject) => {
      this.#resolve = resolve
      this.#reject = reject
    })
    this.#attempt(undefined)
    return promise
  }

  expire(): void {
    const error = timeoutError(`the call timed out after ${this.policy.timeouts?.length} ms`)
    this.#cancel(error, { flags: core.TIMED_OUT })
  }

  runOutOfTime(): void {
    if (this.#since) {
      const message = `the call timed out at its deadline of ${this.policy.deadlines?.length} ms`
      const waited = Math.max(0, this.circuit.clock.now() - this.#since.latest)
      this.#cancel(timeoutError(message), { flags: core.OUT_OF_TIME, waited })
    } else if (this.#wait) {
      this.#fallBack(this.#endWait())
    }
  }

  abort(signal: AbortSignal): void {
    const { reason } = signal
    if (this.#since) this.#cancel(reason, classifyError(this.circuit, reason, this.#since, signal))
    else this.#endIfAborted(this.#endWait())
  }

  #cancel(error: unknown, facts: Facts): void {
    const retried = this.#ended
    this.#endInTime(retried)
    if (this.#signal) LazySignal.controllerOf(this.#signal).abort(error)
    this.#failed(error, facts, retried)
  }

  /** Ask after each step of the core too, since that runs listeners, which may abort. */
  #endIfAborted(failure: unknown): boolean {
    const { signal } = this.policy
    if (!signal?.aborted) return false
    discard(responseOf(failure))
    this.#deliver(signal.reason)
    return true
  }

  #attempt(lastError: unknown): void {
    const { circuit } = this
    const retried = this.#ended
    const since = stampOn(circuit.clock)
    const ticket = circuit.admit(since)
    if (this.#endIfAborted(lastError)) {
      if (!(ticket & core.REJECTED)) circuit.abandon(ticket)
      return
    }
    if (ticket & core.REJECTED) {
      this.#fallBack(retried === 0 ? rejection(circuit, ticket) : lastError)
      return
    }
    this.#ticket = ticket
    this.#since = since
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
    if (policy.timeouts) policy.timeouts.add(this)
    else circuit.watchSlot(ticket, this)
    let { args } = this
    if (!args || policy.passSignal) {
      this.#signal = new LazySignal()
      args = args ? [this.#signal, ...args] : [this.#signal]
    }
    start(this.work, this.self, args).then(
      (value) => {
        if (!this.#endInTime(retried)) return
        try {
          const last = this.args?.at(-1)
          const request = policy.signal ? eitherSignal(policy.signal, last) : last
          const facts = judgeResult(circuit, ticket, since, request, value)
          if (facts) this.#failed(new FailedResult(value), facts, retried)
          else this.#succeed(value)
        } catch (error) {
          this.#deliver(error)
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
    this.#since = undefined
    this.policy.timeouts?.remove(this)
    return true
  }

  #failed(error: unknown, facts: Facts, retried: number): void {
    this.#lastFlags = facts.flags
    const timeLeft = this.#bounds?.timeLeft()
    const step = this.circuit.finish(this.#ticket, facts, error, this.policy, retried, timeLeft)
    if (this.#endIfAborted(error)) return
    const kind = step & core.KIND
    if (kind === core.RETRY) this.#beginWait(error, Math.ceil(timeOf(step)))
    else if (kind === core.FALL_BACK) this.#fallBack(error)
    else this.#deliver(error)
  }

  #beginWait(failure: unknown, length: number): void {
    const retry = () => {
      // A late timer must not start an attempt that has no time at all.
      if (this.#bounds?.timeLeft() === 0) this.runOutOfTime()
      else this.#attempt(this.#endWait())
    }
    this.#wait = { timer: new Timer(retry, length), failure }
  }

  /** Gives the failure that led to the wait. */
  #endWait(): unknown {
    const wait = this.#wait
    this.#wait = undefined
    wait?.timer.clear()
    return wait?.failure
  }

  #succeed(value: unknown): void {
    this.#bounds?.release()
    this.#resolve(value)
  }

  #deliver(error: unknown): void {
    this.#bounds?.release()
    if (error instanceof FailedResult) this.#resolve(error.value)
    else this.#reject(error)
  }

  #fallBack(failure: unknown): void {
    const { fallback } = this.policy
    if (!fallback) {
      this.#deliver(failure)
      return
    }
    this.#bounds?.release()
    const error = errorOf(failure)
    const response = responseOf(failure)
    start(fallback, this.self, [error, ...(this.args ?? [])]).then(
      (substitute) => {
        logIfUnknown(this.circuit.name, this.#lastFlags, error)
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
