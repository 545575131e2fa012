import { debuglog, emitWarning, inspect } from './runtime.js'

const debugLog = debuglog('caudao')

export function debug(line: string): void {
  debugLog('%s', line)
}

export function warn(message: string, detail?: string): void {
  emitWarning(message, detail)
}

/** `emitWarning` waits for a tick, which an exiting process does not have. */
export function warnAtOnce(message: string): void {
  process.emit('warning', Object.assign(new Error(message), { name: 'CaudaoWarning' }))
}

/** Reports a callback's error. Throwing it again, even later, would end the process. */
export function warnOfThrow(culprit: string, name: string | undefined, error: unknown): void {
  const owner = name === undefined ? '' : ` of circuit ${JSON.stringify(name)}`
  warn(`${culprit}${owner} threw`, describe(error))
}

/** Printing runs the error's own getters and hooks, which may throw too. */
function describe(error: unknown): string {
  try {
    return inspect(error)
  } catch {
    return 'Its error cannot be printed.'
  }
}
