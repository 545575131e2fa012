/** Turns the user's error classes and predicates into tests. */

import { kindOfFunction, requireFunction, wrongType } from './arguments.js'
import { FILTERS } from './constants.js'
import type { PredicateOptions } from './types.js'

type Test = (value: unknown) => unknown
export type Predicates = { readonly [Name in keyof PredicateOptions]?: Test } & {
  /** The options that these were made from. */
  readonly asGiven?: PredicateOptions
}

const FILTER_NAMES = FILTERS.map(([name]) => name)
export const PREDICATE_NAMES = [...FILTER_NAMES, 'failureOnResult', 'retryAfter'] as const

/** A copy with the given options changed, if there are any. */
export function predicatesWith(before: Predicates, options: PredicateOptions): Predicates {
  let after = before
  for (const name of PREDICATE_NAMES) {
    const option = options[name]
    if (option === undefined) continue
    const check = FILTER_NAMES.some((it) => it === name) ? filter : predicate
    const { [name]: _replaced, ...others } = after.asGiven ?? {}
    after =
      option === null
        ? { ...after, [name]: undefined, asGiven: others }
        : { ...after, [name]: check(name, option), asGiven: { ...others, [name]: option } }
  }
  return after
}

function predicate(name: string, fn: unknown): Test {
  requireFunction(name, fn)
  // Its promise would count as true for everything.
  if (kindOfFunction(fn) === 'AsyncFunction') throw wrongType(name, 'synchronous', fn)
  return fn as Test
}

function filter(name: string, option: unknown): Test {
  const tests = [option].flat().map((test): Test => {
    if (typeof test !== 'function') {
      throw wrongType(name, 'an error class, a predicate or a list of those', test)
    }
    // Not `instanceof Error`, which fails for another realm's classes, as under Jest.
    const isClass =
      (test.prototype && 'message' in test.prototype) || /^class\b[^(]/.test(`${test}`)
    return isClass ? (error) => error instanceof test : predicate(name, test)
  })
  return (error) => tests.some((test) => test(error))
}
