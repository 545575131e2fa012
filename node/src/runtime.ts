/**
 * All that is used of Node.js, which Bun and Deno have too. No other module may use `process` or
 * import a value from `node:`, except `binary.ts` and a fleet. `web/runtime.ts` is its stand-in.
 */

// An ES module that esbuild has bundled has no `require`, and Node 20.15 has no `getBuiltinModule`.
const builtIn = process.getBuiltinModule ?? (() => undefined)
const hooks = builtIn('node:async_hooks') ?? require('node:async_hooks')
const channels = builtIn('node:diagnostics_channel') ?? require('node:diagnostics_channel')
const events = builtIn('node:events') ?? require('node:events')
const perf = builtIn('node:perf_hooks') ?? require('node:perf_hooks')
const stream = builtIn('node:stream') ?? require('node:stream')
const util = builtIn('node:util') ?? require('node:util')

export const EventEmitter: typeof import('node:events').EventEmitter = events.EventEmitter
export const errorMonitor: symbol = events.errorMonitor
export const { channel, subscribe } = channels
export const { finished, isErrored } = stream
export const { isDisturbed } = stream.Readable
export const { debuglog, inspect } = util
export const { AsyncResource } = hooks

// Both are kept from load time, so that fake timers installed later do not reach them.
export const monotonicNow: () => number = perf.performance.now.bind(perf.performance)
export const { nextTick } = process

export const timers = builtIn('node:timers') ?? require('node:timers')

export function emitWarning(message: string, detail?: string): void {
  process.emitWarning(message, { type: 'CaudaoWarning', detail })
}

/** Loading `node:crypto` takes longer than loading this whole package. */
export function randomUUID(): string {
  return (builtIn('node:crypto') ?? require('node:crypto')).randomUUID()
}

/** What `fetch` resolves a relative URL against. */
export function baseUrl(): string | undefined {
  return undefined
}

/** Whether the device is known to have no network. */
export function isOffline(): boolean {
  return false
}
