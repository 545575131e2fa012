/** Says everything that is true of how a call ended. The core ranks it. */

import { checkHint, isObject } from './arguments.js'
import type { Circuit } from './circuit.js'
import type { Stamp } from './clock.js'
import * as core from './constants.js'
import { rejectionFlags } from './errors.js'
import { retryAfterOf, statusOfError } from './http/responses.js'
import { warnOfThrow } from './warnings.js'

export interface Facts {
  flags: number
  status?: number | undefined
  hint?: number | undefined
  waited?: number | undefined
}

/** None for a plain success. `flags` are those that the caller knows already. */
export function classifyResult(circuit: Circuit, value: unknown, flags = 0): Facts | undefined {
  const { failureOnResult } = circuit.predicates
  try {
    if (failureOnResult?.(value)) flags |= core.REPORTED_FAILURE
    return flags ? { flags, hint: retryAfterOf(value) } : undefined
  } catch (thrown) {
    return predicateThrew(circuit, flags, thrown)
  }
}

export function classifyError(circuit: Circuit, error: unknown, since: Stamp, flags = 0): Facts {
  flags |= core.THREW
  // Reading a strange error's properties can throw too.
  try {
    flags |= rejectionFlags(error, circuit.id) | abortFlags(error)
    const facts = applyFilters(circuit, error, flags)
    if (flags & core.CANCELLED) facts.waited = Math.max(0, circuit.clock.now() - since.latest)
    if (!(facts.flags & core.SKIPS_HINT)) facts.status = statusOfError(error)
    return facts
  } catch (thrown) {
    return predicateThrew(circuit, flags, thrown)
  }
}

/** Adds what the user's filters and `retryAfter` say of an error. */
export function applyFilters(circuit: Circuit, error: unknown, flags: number): Facts {
  try {
    if (!(flags & core.SKIPS_FILTERS)) flags |= filterFlags(circuit, error)
  } catch (thrown) {
    return predicateThrew(circuit, flags, thrown)
  }
  return { flags, hint: flags & core.SKIPS_HINT ? undefined : hintOf(circuit, error) }
}

function filterFlags({ predicates }: Circuit, error: unknown): number {
  let flags = 0
  for (const [name, matched, missed] of core.FILTERS) {
    const filter = predicates[name]
    if (filter?.(error)) return flags | matched
    if (filter) flags |= missed
  }
  return flags
}

/** A broken hint is no hint. Ignoring the failure for it would keep the circuit closed. */
function hintOf(circuit: Circuit, error: unknown): number | undefined {
  const { retryAfter } = circuit.predicates
  try {
    return retryAfter ? checkHint(retryAfter(error)) : retryAfterOf(error)
  } catch (thrown) {
    warnOfThrow('retryAfter', circuit.name, thrown)
    return undefined
  }
}

function predicateThrew(circuit: Circuit, flags: number, thrown: unknown): Facts {
  warnOfThrow('a predicate', circuit.name, thrown)
  return { flags: flags | core.PREDICATE_THREW }
}

/** Knows the aborts of Node and fetch, of axios and got, and of the OpenAI and Anthropic SDKs. */
function abortFlags(error: unknown): number {
  if (!isObject(error)) return 0
  const isAbort =
    error.name === 'AbortError' ||
    error.code === 'ERR_CANCELED' ||
    error.constructor?.name === 'APIUserAbortError'
  if (!isAbort) return 0
  const { cause, config } = error as { cause?: unknown; config?: { signal?: AbortSignal } }
  return abortedFor(cause, config?.signal?.reason)
}

/** The flag of an abort with these reasons. That of `AbortSignal.timeout` means a deadline. */
export function abortedFor(...reasons: unknown[]): number {
  const isDeadline = reasons.some((reason) => isObject(reason) && reason.name === 'TimeoutError')
  return isDeadline ? core.DEADLINE_PASSED : core.CANCELLED
}
