/** Runs a function once under a breaker. */

import { isObject } from './arguments.js'
import type { Circuit } from './circuit.js'
import { classifyError, classifyResult } from './classify.js'
import { type Stamp, stampOn } from './clock.js'
import { REJECTED, REPORTED_IGNORED } from './constants.js'
import { rejection } from './errors.js'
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
      return follow(circuit, ticket, since, promiseOf(result))
    } catch (error) {
      resolved.then(circuit.abandon.bind(circuit, ticket))
      // Nobody else will see it, and an unhandled rejection ends the process.
      if (result instanceof Promise) resolved.then.call(result, undefined, ignore)
      throw error
    }
  }
}

function ignore(): void {}

function follow(circuit: Circuit, ticket: number, since: Stamp, pending: Promise<unknown>) {
  const onValue = (value: unknown) => {
    if (isObservable(value)) throw observableError(circuit, ticket)
    if (circuit.predicates.failureOnResult) circuit.report(ticket, classifyResult(circuit, value))
    else circuit.succeed(ticket)
    return value
  }
  circuit.watchSlot(ticket, onValue)
  return pending.then(onValue, (error) => {
    circuit.finish(ticket, classifyError(circuit, error, since), error)
    // Throwing it again would cost more than all the rest.
    return pending
  })
}

export function isObservable(value: unknown): boolean {
  if (!isObject(value) || !('subscribe' in value)) return false
  return ((Symbol as { observable?: symbol }).observable ?? '@@observable') in value
}

/** An Observable works only once it is subscribed to, so a call that returns one is ignored. */
export function observableError(circuit: Circuit, ticket: number): TypeError {
  circuit.finish(ticket, { flags: REPORTED_IGNORED })
  return new TypeError(
    'the function returned an Observable, whose outcome a breaker cannot see: ' +
      'return firstValueFrom(observable) or lastValueFrom(observable), or use acquire()',
  )
}
