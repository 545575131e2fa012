/**
 * A program may load this package twice: as `caudao` and under opossum's name, or in two bundles.
 * Copies of one build then give the same classes, so each takes the other's breakers.
 */

import { hasAddon } from './binary.js'

/** The build sets it: a hash of the sources. */
declare const BUILD: string

export function firstCopy<Library>(library: Library): Library {
  const copies = globalThis as unknown as Record<symbol, { library: Library; file?: string }>
  const keyOf = (isAddon: boolean) => Symbol.for(`caudao ${BUILD} ${isAddon ? 'addon' : 'wasm'}`)
  // A copy that has the addon never gives way to one that has not, which could make no fleet.
  const first = copies[keyOf(true)] ?? copies[keyOf(hasAddon)]
  // Whoever loads one file again wants it afresh, as `jest.resetModules` does.
  const file = hasAddon ? __filename : undefined
  if (first && !(file && file === first.file)) return first.library
  // It is not enumerable, so that a test runner does not report it as a leak.
  Reflect.defineProperty(copies, keyOf(hasAddon), { value: { library, file }, configurable: true })
  return library
}
