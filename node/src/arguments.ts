/** Checks arguments, here or in the core. */

import { type Given, native } from './native.js'
import { inspect } from './runtime.js'

/** A value as the core takes it. One that it could never accept goes as text, for the error. */
export function given(value: unknown): Given {
  if (value === null || typeof value === 'boolean' || typeof value === 'number') return value
  return inspect(value, { depth: -1, breakLength: Number.POSITIVE_INFINITY })
}

/** Runs a native check. The error is made here so that it belongs to this realm, as under Jest. */
export function checked<T>(check: () => T): T {
  try {
    return check()
  } catch (error) {
    const { code, message } = error as { code?: string; message: string }
    if (code === 'TypeError') throw new TypeError(message)
    if (code === 'RangeError') throw new RangeError(message)
    throw error
  }
}

export function checkDuration(name: string, value: unknown): number {
  return checked(() => native.checkDuration(name, given(value)))
}

/** None for a hint that is left out. */
export function checkHint(value: unknown): number | undefined {
  return isGiven(value) ? checkDuration('retryAfter', value) : undefined
}

export function wrongType(name: string, expected: string, value: unknown): TypeError {
  const shown = String(given(value)).slice(0, 60)
  return new TypeError(`${name} must be ${expected}, got ${shown}`)
}

export function requireFunction(name: string, value: unknown): void {
  if (typeof value !== 'function') throw wrongType(name, 'a function', value)
}

export function requireOptions(value: unknown): void {
  if (!isObject(value) || Array.isArray(value)) throw wrongType('options', 'an object', value)
}

/** Of a plain object or a `Map`. An error shows no value, since an environment holds secrets. */
export function entriesOf(name: string, mapping: unknown): [string, unknown][] {
  if (!isObject(mapping) || Array.isArray(mapping)) {
    throw new TypeError(`${name} must be an object or a Map, got ${typeof mapping}`)
  }
  if (!(Symbol.iterator in mapping)) return Object.entries(mapping)
  return Array.from(mapping as unknown as Map<unknown, unknown>, ([key, value]) => [
    `${key}`,
    value,
  ])
}

export function requireNoOthers(others: Record<string, unknown>): void {
  for (const name in others) {
    if (others[name] !== undefined) throw new TypeError(`unknown option ${name.slice(0, 60)}`)
  }
}

export function isGiven<T>(option: T): option is NonNullable<T> {
  return option !== undefined && option !== null
}

export function isObject(value: unknown): value is Record<PropertyKey, unknown> {
  return typeof value === 'object' && value !== null
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function'
}

/** Such as `AsyncFunction`. Unlike `util.types`, this sees through `bind`. */
export function kindOfFunction(fn: unknown): string | undefined {
  return (fn as { [Symbol.toStringTag]?: string })[Symbol.toStringTag]
}
