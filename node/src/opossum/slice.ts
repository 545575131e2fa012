/** One bucket of the rolling window. */

import type { Bucket } from './types.js'

export const COUNTERS = [
  'failures',
  'fallbacks',
  'successes',
  'rejects',
  'fires',
  'timeouts',
  'cacheHits',
  'cacheMisses',
  'coalesceCacheHits',
  'coalesceCacheMisses',
  'semaphoreRejections',
] as const
export type Counter = (typeof COUNTERS)[number]
export type FullBucket = Bucket & Record<Counter, number>

const ZEROS = Object.fromEntries(COUNTERS.map((name) => [name, 0])) as Record<Counter, number>

export function emptyBucket(): FullBucket {
  return { ...ZEROS, percentiles: {}, latencyTimes: [] }
}

interface Tally {
  readonly latency: number
  times: number
}

/** One bucket, and how often each latency came that is not in its list. */
export class Slice {
  readonly bucket: FullBucket
  #tallies: Map<number, Tally> | undefined
  #lastTally: Tally | undefined

  constructor(bucket: FullBucket) {
    this.bucket = bucket
  }

  tally(latency: number): void {
    if (this.#lastTally?.latency !== latency) {
      this.#tallies ??= new Map()
      this.#lastTally = this.#tallies.get(latency) ?? { latency, times: 0 }
      this.#tallies.set(latency, this.#lastTally)
    }
    this.#lastTally.times++
  }

  appendTallied(list: number[]): void {
    for (const { latency, times } of this.#tallies?.values() ?? []) {
      for (let i = 0; i < times; i++) list.push(latency)
    }
  }

  /** The bucket with every latency in its list. */
  complete(): FullBucket {
    this.appendTallied(this.bucket.latencyTimes)
    this.#tallies = undefined
    this.#lastTally = undefined
    return this.bucket
  }
}
