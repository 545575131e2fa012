/** Says why a call was aborted. */

import { isObject } from './arguments.js'
import { CANCELLED, DEADLINE_PASSED, INTERRUPTED } from './constants.js'
import type { Anything } from './types.js'

export interface Signal {
  readonly aborted: boolean
  readonly reason?: unknown
}

const DEADLINE = /time(d)?[ _-]?out|deadline/i

/** The flag of an aborted signal. A reason of the caller's own is on purpose, unless it is time. */
export function signalFlags(signal: Signal | null | undefined): number {
  if (!signal?.aborted) return 0
  const reason: Anything = signal.reason
  // Anthropic's SDK passes an abort on with the event as its reason.
  if (reason?.type === 'abort' && reason.target !== signal) return signalFlags(reason.target)
  if (DEADLINE.test(isObject(reason) ? `${reason.name} ${reason.message}` : String(reason))) {
    return DEADLINE_PASSED
  }
  return reason === undefined || reason?.name === 'AbortError' ? CANCELLED : INTERRUPTED
}

/** The aborted signal that an argument is or holds, as a `Request` and `fetch`'s options do. */
export function abortedIn(argument: Anything): Signal | undefined {
  const signal = isObject(argument) ? (argument.signal ?? argument) : undefined
  return (signal as Signal | undefined)?.aborted === true ? (signal as Signal) : undefined
}

/** Stands for an argument, for a lazy result that `signal` or that argument's own may yet abort. */
export function eitherSignal(signal: Signal, argument: unknown): { signal: Signal | undefined } {
  return {
    get signal() {
      return signal.aborted ? signal : abortedIn(argument)
    },
  }
}

/** Knows the aborts of Node and fetch, of axios and got, and of the OpenAI and Anthropic SDKs. */
export function abortFlags(error: Anything, signal: Signal | undefined): number {
  // fetch rejects with the reason itself, whatever that is.
  if (signal && error !== undefined && error === signal.reason) return signalFlags(signal)
  if (!isObject(error)) return 0
  const isAbort =
    // ioredis gives that name to a command whose connection was lost.
    (error.name === 'AbortError' && !error.command) ||
    error.code === 'ERR_CANCELED' ||
    error.constructor?.name === 'APIUserAbortError'
  if (!isAbort) return 0
  if (isObject(error.cause) && error.cause.name === 'TimeoutError') return DEADLINE_PASSED
  return signalFlags(signal ?? abortedIn(error.config)) || CANCELLED
}
