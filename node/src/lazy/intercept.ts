import type { Anything } from '../types.js'

/**
 * Puts `around` in place of one object's method. A wrapper or a proxy would instead lose the
 * object's identity, and with it its private fields and the runtime's own type checks.
 */
export function intercept(
  object: Anything,
  name: string | symbol,
  around: (proceed: () => Anything, ...args: Anything[]) => unknown,
): void {
  const method = object[name]
  if (typeof method !== 'function') return
  const value = (...args: unknown[]) => around(() => method.apply(object, args), ...args)
  Object.defineProperty(object, name, { value, writable: true, configurable: true })
}
