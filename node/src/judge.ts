/** Holds the user's predicates, and turns what a call did into plain facts for the core. */

import { abortedByDeadline, isAbort } from './aborts.js'
import { isObject } from './arguments.js'
import { checkDuration } from './checks.js'
import type { Circuit } from './circuit.js'
import type { Stamp } from './clock.js'
import { rejectedBy } from './errors.js'
import { filter, predicate, type Test } from './filters.js'
import { retryAfterOf, statusOfError } from './http/responses.js'
import { type FilterName, Kind, native } from './native.js'
import type { JudgeOptions } from './types.js'
import { warnOfThrow } from './warnings.js'

export interface Ending {
  readonly kind: Kind
  /** The time waited for a cancellation, and otherwise the server's hint. */
  readonly detail?: number | undefined
  readonly status?: number | undefined
}

const FILTER_ORDER = native.filterOrder()
const MATCHED: Record<FilterName, Kind> = {
  ignoreOn: Kind.MatchedIgnoreOn,
  successOn: Kind.MatchedSuccessOn,
  failureOn: Kind.MatchedFailureOn,
}

export const JUDGE_OPTIONS = [...FILTER_ORDER, 'failureOnResult', 'retryAfter'] as const

/** Whether the filters have spoken for an error, or could not speak. */
export function isExcused(kind: Kind): boolean {
  return kind !== Kind.MatchedFailureOn && kind !== Kind.Unfiltered
}

type Tests = { [Name in keyof JudgeOptions]?: Test }

export class Judge {
  /** It has no predicates. Breakers share it, which keeps it in the processor's cache. */
  static readonly PLAIN = new Judge({})

  /** Whether `ofResult` can find fault with anything. */
  readonly judgesResults: boolean
  readonly #tests: Tests
  /** The filters that were given, in the order to try them. */
  readonly #filters: { test: Test; kind: Kind }[]

  private constructor(tests: Tests) {
    this.#tests = tests
    this.#filters = FILTER_ORDER.flatMap((name) => {
      const test = tests[name]
      return test ? { test, kind: MATCHED[name] } : []
    })
    this.judgesResults = tests.failureOnResult !== undefined
  }

  /** A judge with the given options changed. */
  with(options: JudgeOptions): Judge {
    const given = JUDGE_OPTIONS.filter((option) => options[option] !== undefined)
    const tests = { ...this.#tests }
    for (const option of given) {
      const check = option in MATCHED ? filter : predicate
      const value = options[option]
      tests[option] = value === null ? undefined : check(option, value)
    }
    return given.length > 0 ? new Judge(tests) : this
  }

  /** None for a success. */
  ofResult(circuit: Circuit, value: unknown): Ending | undefined {
    const { failureOnResult } = this.#tests
    try {
      return failureOnResult?.(value)
        ? { kind: Kind.Failed, detail: retryAfterOf(value) }
        : undefined
    } catch (thrown) {
      return predicateThrew(circuit, thrown)
    }
  }

  ofError(circuit: Circuit, error: unknown, since: Stamp): Ending {
    // Reading a strange error's properties can throw too.
    try {
      const rejecter = rejectedBy(error)
      if (rejecter !== undefined) {
        return { kind: rejecter === circuit.id ? Kind.RejectedHere : Kind.RejectedElsewhere }
      }
      if (isObject(error) && isAbort(error)) {
        if (abortedByDeadline(error)) return { kind: Kind.DeadlinePassed }
        return { kind: Kind.Cancelled, detail: Math.max(0, circuit.clock.now() - since.at) }
      }
      const kind = this.#filter(error)
      return { kind, detail: this.#hint(circuit, error, kind), status: statusOfError(error) }
    } catch (thrown) {
      return predicateThrew(circuit, thrown)
    }
  }

  /** Like `ofError`, but by the user's filters alone. */
  byFilters(circuit: Circuit, error: unknown): Ending {
    try {
      const kind = this.#filter(error)
      return { kind, detail: this.#hint(circuit, error, kind) }
    } catch (thrown) {
      return predicateThrew(circuit, thrown)
    }
  }

  #filter(error: unknown): Kind {
    for (const { test, kind } of this.#filters) {
      if (test(error)) return kind
    }
    return this.#tests.failureOn ? Kind.MissedFailureOn : Kind.Unfiltered
  }

  /** A broken hint is no hint. Ignoring the failure for it would keep the circuit closed. */
  #hint(circuit: Circuit, error: unknown, kind: Kind): number | undefined {
    if (isExcused(kind)) return undefined
    const { retryAfter } = this.#tests
    try {
      if (!retryAfter) return retryAfterOf(error)
      const hint = retryAfter(error)
      return hint === null || hint === undefined ? undefined : checkDuration('retryAfter', hint)
    } catch (thrown) {
      warnOfThrow('retryAfter', circuit.name, thrown)
      return undefined
    }
  }
}

function predicateThrew(circuit: Circuit, thrown: unknown): Ending {
  warnOfThrow('a predicate', circuit.name, thrown)
  return { kind: Kind.PredicateThrew }
}
