import { checked, given, requireFunction, requireNoOthers, requireOptions } from './arguments.js'
import { Deadlines } from './deadlines.js'
import { native } from './native.js'
import type { Anything, CallOptions } from './types.js'

export type AnyCallOptions = CallOptions<Anything[], unknown>

/** The options of one wrapper or call, once checked. */
export interface Policy {
  readonly deadlines: Deadlines | undefined
  readonly retries: number | null
  readonly retryDelay: number | null
  readonly fallback: AnyCallOptions['fallback']
}

export function policyOf(options: AnyCallOptions, isStream: boolean): Policy {
  requireOptions(options)
  const { timeout = null, retries = null, retryDelay = null, fallback = null, ...others } = options
  requireNoOthers(others)
  if (fallback !== null) requireFunction('fallback', fallback)
  checked(() => native.checkPolicy(isStream, given(timeout), given(retries), given(retryDelay)))
  const deadlines = timeout === null ? undefined : new Deadlines(timeout)
  return { deadlines, retries, retryDelay, fallback }
}
