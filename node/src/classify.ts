/** Says everything that is true of how a call ended. The core ranks it. */

import { abortedIn, abortFlags } from './aborts.js'
import { checkHint, isObject } from './arguments.js'
import type { Circuit } from './circuit.js'
import type { Stamp } from './clock.js'
import * as core from './constants.js'
import { rejectionFlags } from './errors.js'
import { lastCheck, retryAfterOf, troubleFlags } from './http/responses.js'
import { isSourcesError } from './http/uploads.js'
import { lookUp } from './lookup.js'
import { native } from './native.js'
import { isOffline } from './runtime.js'
import { warnOfThrow } from './warnings.js'

export interface Facts {
  flags: number
  hint?: number | undefined
  waited?: number | undefined
}

/** @internal None for a plain success. `flags` are those that the caller knows already. */
export function classifyResult(circuit: Circuit, value: unknown, flags = 0): Facts | undefined {
  const { failureOnResult } = circuit.predicates
  try {
    lastCheck.wasThrottled = false
    if (failureOnResult?.(value)) {
      flags |= lastCheck.wasThrottled ? core.FOUND_THROTTLED : core.MATCHED_FAILURE_ON_RESULT
    }
    return flags ? { flags, hint: retryAfterOf(value) } : undefined
  } catch (thrown) {
    return predicateThrew(circuit, flags, thrown)
  }
}

/** @internal `request` is the call's last argument, where clients take a signal and a body. */
export function classifyError(
  circuit: Circuit,
  error: unknown,
  since: Stamp,
  request: unknown,
  known = 0,
): Facts {
  const flags = core.THREW | known | endingFlags(error, request, circuit.id)
  const facts = applyFilters(circuit, error, flags, true)
  if (flags & core.CANCELLED) facts.waited = Math.max(0, circuit.clock.now() - since.latest)
  return facts
}

/** What is known of an error before the user's filters are asked. */
function endingFlags(error: unknown, request?: unknown, ownId?: number): number {
  let flags = 0
  try {
    flags |= rejectionFlags(error, ownId)
    flags |= abortFlags(error, abortedIn(request))
    if (isSourcesError(error, request)) flags |= core.CALLERS_MISTAKE
    if (isNetworkError(error) && isOffline()) flags |= core.INTERRUPTED
  } catch {
    // A property that throws says nothing.
  }
  return flags
}

/** That of a browser's fetch, which says no more than this, or of axios. */
function isNetworkError(error: unknown): boolean {
  return isObject(error) && (error.name === 'TypeError' || error.code === 'ERR_NETWORK')
}

/** @internal Adds what the user's filters say of an error, then perhaps the tables, and its hint. */
export function applyFilters(
  circuit: Circuit,
  error: unknown,
  flags: number,
  usesTables: boolean,
): Facts {
  try {
    if (!(flags & core.SKIPS_FILTERS)) flags |= filterFlags(circuit, error)
  } catch (thrown) {
    return predicateThrew(circuit, flags, thrown)
  }
  if (flags & core.SKIPS_HINT) return { flags, hint: undefined }
  const causes = usesTables ? [] : [error as object]
  if (usesTables) flags |= lookUp(error, causes)
  return { flags, hint: hintOf(circuit, error, causes) }
}

function filterFlags({ predicates }: Circuit, error: unknown): number {
  if (!(predicates.ignoreOn || predicates.successOn || predicates.failureOn)) return 0
  let flags = 0
  for (const [name, matched, missed] of core.FILTERS) {
    const filter = predicates[name]
    if (filter?.(error)) return flags | matched
    if (filter) flags |= missed
  }
  return flags
}

/** A broken hint is no hint. Ignoring the failure for it would keep the circuit closed. */
function hintOf(circuit: Circuit, error: unknown, causes: object[]): number | undefined {
  const { retryAfter } = circuit.predicates
  try {
    if (retryAfter) return checkHint(retryAfter(error))
  } catch (thrown) {
    warnOfThrow('retryAfter', circuit.name, thrown)
    return undefined
  }
  let hint: number | undefined
  for (const cause of causes) hint ??= retryAfterOf(cause)
  return hint
}

function predicateThrew(circuit: Circuit, flags: number, thrown: unknown): Facts {
  warnOfThrow('a predicate', circuit.name, thrown)
  return { flags: flags | core.PREDICATE_THREW }
}

/**
 * Whether a breaker with no options counts this error, or this response's status, against the
 * service. It is false of an answer such as a 404, of throttling, and of any other value.
 */
export function isFailure(errorOrResponse: unknown): boolean {
  const it = errorOrResponse
  // Not `instanceof Error`, which fails for another realm's errors, as under Jest.
  if (!isObject(it) || !('stack' in it)) return native.isFailure(troubleFlags(it))
  return native.isFailure(core.THREW | endingFlags(it) | lookUp(it, []))
}
