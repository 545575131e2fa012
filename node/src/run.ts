/** Runs a function once under a breaker. */

import type { Circuit } from './circuit.js'
import type { Stamp } from './clock.js'
import type { Guard } from './guard.js'
import { isObservable, UNFOLLOWABLE, unfollowable } from './observables.js'
import { abandon, type SlotWatch, watchSlot } from './slot.js'
import type { Anything } from './types.js'

export type Work = (...args: Anything[]) => unknown

export const settled = Promise.resolve()

function promiseOf(result: unknown): Promise<unknown> {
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
  return new Promise((_, reject) => void settled.then(() => reject(error)))
}

/** Guards a function that has no timeout, retry or fallback. It adds one `then`, and nothing else. */
export function guardPlainly(guard: Guard, work: Work): Work {
  const { circuit } = guard
  return function (this: unknown, ...args: unknown[]) {
    const since = circuit.clock.stamp()
    const ticket = circuit.admit(true)
    if (typeof ticket !== 'number')
      return rejectSoon(guard.rejection(ticket, new Error(circuit.explain(ticket))))
    let watch: SlotWatch | undefined
    let result: unknown
    try {
      watch = watchSlot(circuit, ticket)
      // Not `start`: only here can the arguments be passed on without making an array of them.
      try {
        result = work.apply(this, args)
      } catch (error) {
        result = Promise.reject(error)
      }
      return follow(guard, circuit, ticket, watch, since, promiseOf(result))
    } catch (error) {
      settled.then(abandon.bind(undefined, circuit, ticket, watch))
      // Nobody else will see it, and an unhandled rejection ends the process.
      if (result instanceof Promise) settled.then.call(result, undefined, ignore)
      throw error
    }
  }
}

function ignore(): void {}

function follow(
  guard: Guard,
  circuit: Circuit,
  ticket: number,
  watch: SlotWatch | undefined,
  since: Stamp,
  pending: Promise<unknown>,
): unknown {
  return pending.then(
    (value) => {
      watch?.stop()
      if (isObservable(value)) {
        circuit.finish(ticket, UNFOLLOWABLE)
        throw unfollowable()
      }
      if (circuit.judgesResults) guard.returned(ticket, value)
      else circuit.succeed(ticket)
      return value
    },
    (error) => {
      watch?.stop()
      circuit.finish(ticket, guard.endingOf(error, since), error)
      // Throwing it again would cost more than all the rest.
      return pending
    },
  )
}
