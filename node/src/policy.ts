import {
  checked,
  given,
  requireFunction,
  requireNoOthers,
  requireOptions,
  wrongType,
} from './arguments.js'
import { Deadlines } from './deadlines.js'
import { native } from './native.js'
import type { Anything, CallOptions } from './types.js'

export type AnyCallOptions = CallOptions<Anything[], unknown> & {
  passSignal?: boolean | null | undefined
}

/** The options of one wrapper or call, once checked. */
export interface Policy {
  readonly timeouts: Deadlines | undefined
  readonly deadlines: Deadlines | undefined
  readonly signal: AbortSignal | null
  readonly passSignal: boolean | null
  readonly retries: number | null
  readonly retryDelay: number | null
  readonly fallback: AnyCallOptions['fallback']
}

export function policyOf(options: AnyCallOptions, isStream: boolean): Policy {
  requireOptions(options)
  const {
    timeout = null,
    deadline = null,
    signal = null,
    passSignal = null,
    retries = null,
    retryDelay = null,
    fallback = null,
    ...others
  } = options
  requireNoOthers(others)
  if (fallback !== null) requireFunction('fallback', fallback)
  if (signal !== null && !isSignal(signal)) throw wrongType('signal', 'an AbortSignal', signal)
  if (passSignal !== null && typeof passSignal !== 'boolean')
    throw wrongType('passSignal', 'true or false', passSignal)
  if (isStream && (signal || passSignal)) {
    throw new TypeError(`${signal ? 'signal' : 'passSignal'} cannot be given for a stream`)
  }
  // Most calls that have options have only a signal or a fallback, which leave nothing to check.
  if ((timeout ?? retries ?? retryDelay ?? deadline) !== null)
    checked(() =>
      native.checkPolicy(
        isStream,
        given(timeout),
        given(retries),
        given(retryDelay),
        given(deadline),
      ),
    )
  const timeouts = timeout === null ? undefined : new Deadlines(timeout)
  const deadlines = deadline === null ? undefined : new Deadlines(deadline)
  return { timeouts, deadlines, signal, passSignal, retries, retryDelay, fallback }
}

/** Not `instanceof`, which fails for another realm's signals, as under jsdom. */
function isSignal(signal: AbortSignal): boolean {
  return typeof signal.aborted === 'boolean' && typeof signal.addEventListener === 'function'
}
