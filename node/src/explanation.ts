/** Why a circuit opened, and what the core may be told of a failure in order to say so. */

import { RECOGNISED } from './constants.js'
import { FailedResultError, typeOf } from './errors.js'
import { statusOf } from './http/responses.js'
import { log } from './logging.js'
import { firstCode, NOT_CODED } from './lookup.js'
import { type Fields, type Handle, native } from './native.js'
import type { Explanation } from './types.js'

const PRINTABLE = {
  toString: {
    value(this: Explanation) {
      return this.text
    },
  },
}

export function explanationOf(fields: Fields | null | undefined): Explanation | null {
  if (!fields) return null
  const explanation = Object.fromEntries(fields) as unknown as Explanation
  return Object.freeze(Object.defineProperties(explanation, PRINTABLE))
}

/** Stands for the error of a call that failed by its result. A real one would need a stack trace. */
export class FailedResult {
  constructor(readonly value: unknown) {}
}

/** The error that users are given for a failure. */
export function errorOf(failure: unknown): unknown {
  return failure instanceof FailedResult ? new FailedResultError(failure.value) : failure
}

export function describeFailure(engine: Handle<'engine'>, failure: unknown): void {
  const isResult = failure instanceof FailedResult
  const type = isResult || failure === undefined ? '' : typeOf(failure)
  const { family, code, status } = isResult
    ? { ...NOT_CODED, status: statusOf(failure.value) }
    : firstCode(failure)
  native.describeFailure(engine, type, family, code, status)
}

/** Call this when a fallback has stood in for an error that had these flags. */
export function logIfUnknown(breaker: string, flags: number, error: unknown): void {
  if (flags === 0 || flags & RECOGNISED) return
  const errorType = typeOf(error)
  const message = native.hiddenErrorLine(breaker, flags, errorType)
  if (message) log({ level: 'warn', message, breaker, errorType })
}
