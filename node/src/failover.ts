/** Tries one key after another, each under its own breaker. */

import {
  isObject,
  requireFunction,
  requireNoOthers,
  requireOptions,
  wrongType,
} from './arguments.js'
import { CIRCUIT } from './circuit.js'
import { FailoverError } from './errors.js'
import { type Policy, policyOf } from './policy.js'
import { PolicyCall } from './policy-call.js'
import type { Registry } from './registry.js'
import type { Work } from './run.js'
import type { Attempt, FailoverOptions } from './types.js'

/** What the fallback gives. It holds nothing, so a response that failed is discarded. */
const NO_ANSWER = Symbol('no answer')

export function failover(
  registry: Registry,
  keys: Iterable<string>,
  work: Work,
  options: FailoverOptions,
): Promise<unknown> {
  requireFunction('the second argument of failover', work)
  requireOptions(options)
  const { timeout, signal, ...others } = options
  requireNoOthers(others)
  const [all, policy] = [distinct(keys), policyOf({ timeout, signal }, false)]
  // Or a spare key that is no valid name would show only in an outage, and a fleet would hear of
  // that key too late to say that it is forced open.
  for (const key of all) registry.get(key)
  return tryEach(registry, all, work, policy)
}

function distinct(keys: Iterable<string>): Set<string> {
  const isList = isObject(keys) && Symbol.iterator in keys
  if (!isList) throw wrongType('keys', 'a list of strings', keys)
  const set = new Set(keys)
  if (set.size === 0) throw new RangeError('keys must hold at least one key')
  for (const key of set) if (typeof key !== 'string') throw wrongType('each key', 'a string', key)
  return set
}

async function tryEach(
  registry: Registry,
  keys: Set<string>,
  work: Work,
  policy: Policy,
): Promise<unknown> {
  const errors = new Map<string, unknown>()
  let wasAdmitted = false
  for (const probesEarly of [false, true]) {
    for (const key of keys) {
      const circuit = registry.get(key)[CIRCUIT]
      const run = (attempt: Attempt) => {
        wasAdmitted = true
        return work(key, attempt)
      }
      const fallback = (error: unknown) => {
        errors.set(key, error)
        return NO_ANSWER
      }
      if (probesEarly) circuit.command('endOpenPeriod')
      const result = await new PolicyCall(circuit, { ...policy, fallback }, run).run()
      if (result !== NO_ANSWER) return result
    }
    if (wasAdmitted) break
  }
  throw new FailoverError(errors)
}
