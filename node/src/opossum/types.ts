/** The types of opossum's API. They accept whatever `@types/opossum` accepts. */

import type { EventEmitter } from 'node:events'
import type { Anything, BreakerOptions } from '../types.js'

export interface Bucket {
  failures: number
  fallbacks: number
  successes: number
  rejects: number
  fires: number
  timeouts: number
  cacheHits: number
  cacheMisses: number
  coalesceCacheHits?: number
  coalesceCacheMisses?: number
  semaphoreRejections: number
  percentiles: { [percentile: number]: number }
  latencyTimes: number[]
  isCircuitBreakerOpen?: boolean
}

export interface Stats extends Bucket {
  latencyMean: number
}

export interface Status extends EventEmitter {
  stats: Stats
  window: Bucket[]
  on(event: 'snapshot', listener: (snapshot: Stats) => void): this
}

export interface StatusOptions {
  /** The length of the rolling window, in milliseconds. The default is 10,000. */
  rollingCountTimeout?: number | undefined
  /** The buckets that the window is divided into. The default is 10. */
  rollingCountBuckets?: number | undefined
  rollingPercentilesEnabled?: boolean | undefined
  enableSnapshots?: boolean | undefined
  /** Its `rotate` event rotates the buckets, in place of a timer. */
  rotateBucketController?: EventEmitter | undefined
  /** Counts to begin with. */
  stats?: Partial<Stats> | undefined
}

/** What `toJSON` saves, and the `state` option loads. */
export interface SavedState {
  name: string
  enabled: boolean
  closed: boolean
  open: boolean
  halfOpen: boolean
  warmUp: boolean
  shutdown: boolean
  /** When the open period began, as `Date.now()`. `@types/opossum` calls it a symbol. */
  lastTimerAt: Anything
}

export interface CacheTransport {
  get(key: string): unknown
  /** `expiresAt` is a `Date.now()`, or zero for never. */
  set(key: string, value: Anything, expiresAt: number): void
  flush(): void
}

export interface Options<Args extends unknown[] = unknown[]>
  extends Omit<StatusOptions, 'stats'>,
    Omit<BreakerOptions, 'countThrottling' | 'retryBudget'> {
  /** The most calls in flight, probes aside. */
  maxConcurrent?: number | null | undefined
  name?: string | undefined
  group?: string | undefined
  /** The time that a call has, in milliseconds, or `false`. The default is 10,000. */
  timeout?: number | false | undefined
  /** The open period, in milliseconds. The default is 30,000. */
  resetTimeout?: number | undefined
  /** Open when more than this percentage of the window's fires failed. The default is 50. */
  errorThresholdPercentage?: number | undefined
  /** The fewest fires that the percentage needs. */
  volumeThreshold?: number | undefined
  /** The most calls in flight. */
  capacity?: number | undefined
  /** Never open during the first window. */
  allowWarmUp?: boolean | undefined
  /** Errors for which this is true count as successes. */
  errorFilter?: ((error: Anything, ...args: Anything[]) => boolean) | undefined
  enabled?: boolean | undefined
  cache?: boolean | undefined
  cacheTTL?: number | undefined
  cacheSize?: number | undefined
  cacheGetKey?: ((...args: Args) => string) | undefined
  cacheTransport?: CacheTransport | undefined
  /** Calls with the same key share one promise. */
  coalesce?: boolean | undefined
  coalesceTTL?: number | undefined
  coalesceSize?: number | undefined
  coalesceResetOn?: ('error' | 'success' | 'timeout')[] | undefined
  /** Aborted when a call times out. */
  abortController?: AbortController | undefined
  autoRenewAbortController?: boolean | undefined
  /** A status to share, or counts to begin with. */
  status?: Status | Partial<Stats> | undefined
  state?: Partial<SavedState> | undefined
  /** @deprecated It has no effect. Use `errorThresholdPercentage` or `consecutiveFailures`. */
  maxFailures?: number | undefined
}
