/** Runs a function once under a breaker. */

import type { Circuit } from './circuit.js'
import { classifyError, classifyResult, type Facts } from './classify.js'
import { type Stamp, stampOn } from './clock.js'
import { REJECTED, REPORTED_IGNORED } from './constants.js'
import { rejection } from './errors.js'
import { FailedResult } from './explanation.js'
import { statusOf } from './http/responses.js'
import { isNewTo, LazyCall } from './lazy/call.js'
import { followerOf, isObservable, mayBeLazy } from './lazy/results.js'
import type { Anything } from './types.js'

export type Work = (...args: Anything[]) => unknown

export const resolved = Promise.resolve()

export function promiseOf(result: unknown): Promise<unknown> {
  return result instanceof Promise ? result : Promise.resolve(result)
}

export function start(work: Work, self: unknown, args: unknown[]): Promise<unknown> {
  try {
    return promiseOf(work.apply(self, args))
  } catch (error) {
    return Promise.reject(error)
  }
}

/** Node spends a microsecond on tracking a promise that is rejected before it has a handler. */
export function rejectSoon(error: unknown): Promise<never> {
  return new Promise((_, reject) => void resolved.then(() => reject(error)))
}

/** Guards a function that has no timeout, retry or fallback. It adds one `then`, and nothing else. */
export function guardPlainly(circuit: Circuit, work: Work): Work {
  return function (this: unknown, ...args: unknown[]) {
    const since = stampOn(circuit.clock)
    const ticket = circuit.admit(since)
    if (ticket & REJECTED) {
      return rejectSoon(rejection(circuit, ticket, new Error(circuit.explain(ticket))))
    }
    let result: unknown
    try {
      // Not `start`: only here can the arguments be passed on without making an array of them.
      try {
        result = work.apply(this, args)
      } catch (error) {
        result = Promise.reject(error)
      }
      const request = args.length > 0 ? args[args.length - 1] : undefined
      return follow(circuit, ticket, since, request, promiseOf(result))
    } catch (error) {
      resolved.then(circuit.abandon.bind(circuit, ticket))
      // Nobody else will see it, and an unhandled rejection ends the process.
      if (result instanceof Promise) resolved.then.call(result, undefined, ignore)
      throw error
    }
  }
}

function ignore(): void {}

function follow(
  circuit: Circuit,
  ticket: number,
  since: Stamp,
  request: unknown,
  pending: Promise<unknown>,
) {
  const onValue = (value: unknown) => {
    if (mayBeLazy(value) || circuit.predicates.failureOnResult) {
      const facts = judgeResult(circuit, ticket, since, request, value)
      if (facts) circuit.finish(ticket, facts, new FailedResult(value))
    } else {
      circuit.succeed(ticket)
    }
    return value
  }
  circuit.watchSlot(ticket, onValue)
  return pending.then(onValue, (error) => {
    circuit.finish(ticket, classifyError(circuit, error, since, request), error)
    // Throwing it again would cost more than all the rest.
    return pending
  })
}

/** Reports a good result, or follows it if it is lazy. Any other's facts are left to the caller. */
export function judgeResult(
  circuit: Circuit,
  ticket: number,
  since: Stamp,
  request: unknown,
  value: unknown,
): Facts | undefined {
  const isUnusual = mayBeLazy(value)
  if (isUnusual && isObservable(value as object)) throw observableError(circuit, ticket)
  const follower = isUnusual ? followerOf(value) : undefined
  // `failureOnResult` judges a response, but no other stream.
  const facts = !follower || statusOf(value) ? classifyResult(circuit, value) : undefined
  if (facts) return facts
  if (follower && isNewTo(circuit, value))
    follower(new LazyCall(circuit, ticket, since, request), value)
  else circuit.succeed(ticket)
  return undefined
}

/** An Observable works only once it is subscribed to, so a call that returns one is ignored. */
function observableError(circuit: Circuit, ticket: number): TypeError {
  circuit.finish(ticket, { flags: REPORTED_IGNORED })
  return new TypeError(
    'the function returned an Observable, whose outcome a breaker cannot see: ' +
      'return firstValueFrom(observable) or lastValueFrom(observable), or use acquire()',
  )
}
