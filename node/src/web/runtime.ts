/** Stands in for `../runtime.ts` in browsers and edge runtimes. */

export { inspect } from './inspect.js'

/** The build sets it. There, a timer ends with the request that began it. */
declare const IS_EDGE: boolean

const page = globalThis as {
  document?: { baseURI: string }
  location?: { href: string }
  navigator?: { onLine?: boolean }
}
const { clearTimeout, queueMicrotask, setTimeout } = globalThis
const nothing = () => {}

export const errorMonitor = Symbol('events.errorMonitor')
export const channel = () => ({ publish: nothing })
export const subscribe = nothing
export const debuglog = () => nothing
export const isErrored = () => false

/** Timeouts share a timer only if `timers.setTimeout` is the global one, so this is never made. */
export const AsyncResource = undefined

export const timers = {
  setTimeout: (task: () => void, delay: number) => setTimeout(task, delay),
  setImmediate: (task: () => void) => setTimeout(task),
  clearTimeout,
  clearImmediate: clearTimeout,
}

export const monotonicNow: () => number = performance.now.bind(performance)
export const nextTick = IS_EDGE ? queueMicrotask : timers.setImmediate

export function emitWarning(message: string, detail?: string): void {
  console.warn(`CaudaoWarning: ${message}${detail ? `\n${detail}` : ''}`)
}

/** `crypto.randomUUID` is missing on plain HTTP, and throws in a worker's global scope. */
export function randomUUID(): string {
  const digit = () => Math.floor(Math.random() * 16).toString(16)
  return 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, digit)
}

export function baseUrl(): string | undefined {
  return page.document?.baseURI ?? page.location?.href
}

export function isOffline(): boolean {
  return page.navigator?.onLine === false
}
