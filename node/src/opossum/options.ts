/** opossum's defaults, and what its options mean to the core. */

import { checkDuration, isGiven, isObject, requireOptions, wrongType } from '../arguments.js'
import { Fleet } from '../fleet.js'
import { ManualClock } from '../manual-clock.js'
import type { Anything, BreakerOptions } from '../types.js'
import { MemoryCache } from './cache.js'
import type { Options } from './types.js'

type Defaulted =
  | 'timeout'
  | 'resetTimeout'
  | 'errorThresholdPercentage'
  | 'rollingCountTimeout'
  | 'rollingCountBuckets'
  | 'rollingPercentilesEnabled'
  | 'capacity'
  | 'errorFilter'
  | 'cacheTTL'
  | 'cacheGetKey'
  | 'enableSnapshots'
  | 'coalesce'
  | 'coalesceTTL'
  | 'coalesceResetOn'

/** Options with their defaults filled in. */
export type Settings = Options<Anything> & {
  [Name in Defaulted]: NonNullable<Options<Anything>[Name]>
} & { coalesceCache?: MemoryCache }

const RESET_EVENTS = ['error', 'success', 'timeout']

/** Numeric text works in opossum, and often comes from the environment. */
export function duration(name: string, value: unknown): number {
  const isNumericText = typeof value === 'string' && !Number.isNaN(Number(value))
  return checkDuration(name, isNumericText ? Number(value) : value)
}

/** Zero for none. `NaN` is falsy too, but it is a mistake, and must not switch the timeout off. */
export function timeoutOf({ timeout }: Settings): number {
  return timeout || Number.isNaN(timeout) ? duration('timeout', timeout) : 0
}

/** Every comparison with `NaN` is false, so such a limit would never be reached. */
function requireNumeric(name: string, value: unknown): void {
  if (Number.isNaN(value)) throw new RangeError(`${name} must be a number, got NaN`)
  const isNumeric = typeof value !== 'symbol' && !isObject(value) && !Number.isNaN(Number(value))
  if (!isNumeric) throw wrongType(name, 'a number', value)
}

/** Writes into the caller's object, which then is `breaker.options`, as in opossum. */
export function withDefaults(options: Options<Anything>): Settings {
  requireOptions(options)
  options.timeout ??= 10_000
  options.resetTimeout ??= options.openFor ?? 30_000
  options.errorThresholdPercentage ??= 50
  options.rollingCountTimeout ??= 10_000
  options.rollingCountBuckets ??= 10
  options.rollingPercentilesEnabled = options.rollingPercentilesEnabled !== false
  if (!Number.isInteger(options.capacity)) options.capacity = Number.MAX_SAFE_INTEGER
  options.errorFilter ||= () => false
  options.cacheTTL ??= 0
  options.cacheGetKey ??= (...args: unknown[]) => JSON.stringify(args)
  options.enableSnapshots = options.enableSnapshots !== false
  if (!('rotateBucketController' in options)) options.rotateBucketController = undefined
  options.coalesce = Boolean(options.coalesce)
  options.coalesceTTL ??= options.timeout as number
  options.coalesceResetOn = (options.coalesceResetOn ?? []).filter((on) =>
    RESET_EVENTS.includes(on),
  )

  const settings = options as Settings
  requireNumeric('errorThresholdPercentage', settings.errorThresholdPercentage)
  // By default it is the timeout, which is checked under its own name.
  if (settings.coalesce && !Object.is(settings.coalesceTTL, settings.timeout)) {
    requireNumeric('coalesceTTL', settings.coalesceTTL)
  }
  if (settings.cache) settings.cacheTransport = transportOf(settings)
  if (settings.coalesce) settings.coalesceCache = new MemoryCache(settings.coalesceSize)
  return settings
}

function transportOf({
  cacheTransport: transport,
  cacheSize,
}: Settings): Settings['cacheTransport'] {
  if (transport === undefined) return new MemoryCache(cacheSize)
  const methods = ['get', 'set', 'flush'] as const
  if (typeof transport === 'object' && methods.every((name) => transport?.[name])) return transport
  throw new TypeError(
    'options.cacheTransport should be an object with `get`, `set` and `flush` methods',
  )
}

export function prepareAbortController(settings: Settings): void {
  if (settings.autoRenewAbortController) settings.abortController ||= new AbortController()
  if (settings.abortController && typeof settings.abortController.abort !== 'function') {
    throw new TypeError('AbortController does not contain `abort()` method')
  }
}

/**
 * Picks out `Breaker`'s options. opossum tolerates an app's own keys, so one with a common name is
 * taken only where it can be ours.
 */
export function breakerOptionsOf(settings: Settings): BreakerOptions {
  const { window, jitter, probes, shadow, adaptive, retryAfter, clock, fleet } = settings
  if (typeof settings.maxConcurrent === 'string') {
    throw wrongType('maxConcurrent', 'a number', settings.maxConcurrent)
  }
  return {
    consecutiveFailures: settings.consecutiveFailures,
    failureRate: settings.failureRate,
    windowCalls: settings.windowCalls,
    minCalls: settings.minCalls,
    slowCall: settings.slowCall,
    cancelCountsAfter: settings.cancelCountsAfter,
    openFor: settings.openFor,
    maxOpenFor: settings.maxOpenFor,
    maxRetryAfter: settings.maxRetryAfter,
    probeTimeout: settings.probeTimeout,
    rampUp: settings.rampUp,
    maxConcurrent: settings.maxConcurrent,
    ignoreOn: settings.ignoreOn,
    successOn: settings.successOn,
    failureOn: settings.failureOn,
    failureOnResult: settings.failureOnResult,
    window: isGiven(settings.failureRate) ? window : undefined,
    jitter: typeof jitter === 'number' && jitter >= 0 && jitter <= 1 ? jitter : undefined,
    probes: Number.isInteger(probes) && Number(probes) > 0 ? probes : undefined,
    shadow: shadow === true || undefined,
    adaptive: adaptive === true || undefined,
    retryAfter: typeof retryAfter === 'function' ? retryAfter : undefined,
    clock: clock instanceof ManualClock ? clock : undefined,
    fleet: fleet instanceof Fleet ? fleet : undefined,
  } satisfies Record<Exclude<keyof BreakerOptions, 'countThrottling' | 'retryBudget'>, unknown>
}
