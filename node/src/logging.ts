/** Where the lines about circuits and fleets go. */

import { isThenable, requireFunction } from './arguments.js'
import type { LogRecord } from './types.js'
import { warnOfThrow } from './warnings.js'

type Logger = (record: LogRecord) => unknown

let logger: Logger | null | undefined

/**
 * Hands every log line to a function of yours. With `null`, none is printed. Returns a function that
 * puts back what was there before.
 */
export function setLogger(next: Logger | null): () => void {
  if (next !== null) requireFunction('the logger', next)
  const before = logger
  logger = next
  return () => {
    logger = before
  }
}

/** @internal Never on stdout, which may be a program's output or its protocol. */
export function print(line: string): void {
  if (logger !== null) console.warn('caudao: %s', line)
}

/** @internal `byDefault` takes the line if the user has set no logger. */
export function log(record: LogRecord, byDefault: (line: string) => void = print): void {
  const report = (error: unknown) => warnOfThrow('the logger', record.breaker, error)
  try {
    const result = logger ? logger(record) : byDefault(record.message)
    if (isThenable(result)) result.then(undefined, report)
  } catch (error) {
    report(error)
  }
}
