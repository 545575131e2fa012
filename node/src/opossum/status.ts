import type { EventEmitter } from 'node:events'
import { Background } from './background.js'
import { BACKGROUND, BackgroundEmitter, SELF } from './background-emitter.js'
import { COUNTERS, type Counter, emptyBucket, type FullBucket, Slice } from './slice.js'
import type { Bucket, Stats, StatusOptions } from './types.js'

const PERCENTILES = [0, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.995, 1]

/** Past this many in a bucket, latencies are tallied, so memory stays flat if it never rotates. */
const LISTED_LATENCIES = 1000

function leaving(controller: EventEmitter | undefined): (listener: () => void) => void {
  return (listener) => controller?.removeListener('rotate', listener)
}

/** The rolling window of counts that `stats`, snapshots and the percentage rule read. */
export class RollingStatus extends BackgroundEmitter {
  /** @internal */
  readonly [BACKGROUND] = new Background(() => this.listenerCount('snapshot') > 0)
  rollingPercentilesEnabled: boolean
  readonly enableSnapshots: boolean
  readonly rotateBucketController: EventEmitter | undefined
  readonly rotateBucket: () => void
  /** Newest first. */
  readonly #slices: Slice[]
  #newest: Slice
  readonly #stopTimers: (() => void)[] = []

  constructor(options: StatusOptions) {
    super()
    const buckets = Number(options.rollingCountBuckets || 10)
    const span = Number(options.rollingCountTimeout || 10_000)
    if (!(Number.isInteger(buckets) && buckets > 0)) {
      const shown = options.rollingCountBuckets
      throw new RangeError(`rollingCountBuckets must be a whole number above zero, got ${shown}`)
    }
    if (!(Number.isFinite(span) && span > 0)) {
      const shown = options.rollingCountTimeout
      throw new RangeError(`rollingCountTimeout must be a finite duration above zero, got ${shown}`)
    }
    this.rollingPercentilesEnabled = options.rollingPercentilesEnabled !== false
    this.enableSnapshots = options.enableSnapshots !== false
    this.rotateBucketController = options.rotateBucketController

    const seed = options.stats
    const latencyTimes = [...(seed?.latencyTimes ?? [])]
    this.#newest = new Slice(seed ? { ...emptyBucket(), ...seed, latencyTimes } : emptyBucket())
    const older = Array.from({ length: buckets - 1 }, () => new Slice(emptyBucket()))
    this.#slices = [this.#newest, ...older]

    const background = this[BACKGROUND]
    const interval = Math.floor(span / buckets)
    const rotate = () => this.#rotate()
    this.rotateBucket = background.listener(rotate, leaving(this.rotateBucketController))
    if (this.rotateBucketController) this.startListeneningForRotateEvent()
    else this.#stopTimers.push(background.every(interval, rotate, buckets))
    if (this.enableSnapshots)
      this.#stopTimers.push(background.every(interval, () => this.#snapshot()))
  }

  get stats(): Stats {
    const self = this[SELF]()
    const stats: Stats & FullBucket = { ...emptyBucket(), latencyMean: -1 }
    for (const counter of COUNTERS) stats[counter] = self.#total(counter)
    const latencies = stats.latencyTimes
    if (this.rollingPercentilesEnabled) {
      for (const slice of self.#slices) {
        for (const latency of slice.bucket.latencyTimes) latencies.push(latency)
        slice.appendTallied(latencies)
      }
      latencies.sort((a, b) => a - b)
      stats.latencyMean = latencies.reduce((sum, next) => sum + next, 0) / (latencies.length || 1)
    }
    for (const share of PERCENTILES) {
      const rank = Math.max(1, Math.ceil(share * latencies.length))
      stats.percentiles[share] = this.rollingPercentilesEnabled ? (latencies[rank - 1] ?? 0) : -1
    }
    return stats
  }

  get window(): Bucket[] {
    return this[SELF]().#slices.map((slice) => slice.complete())
  }

  /** @internal opossum's trip rule: failures over all fires, those in flight included. */
  exceeds(percentage: number, fewestFires: number): boolean {
    const fires = this.#total('fires')
    return fires >= fewestFires && (this.#total('failures') / fires) * 100 > percentage
  }

  /** One counter of `stats`, at a cost that does not depend on the calls made. */
  #total(counter: Counter): number {
    let total = 0
    for (const { bucket } of this.#slices) total += bucket[counter] || 0
    return total
  }

  /** @internal With `succeeded`, it spares a healthy call the look-ups of `increment`. */
  fired(): void {
    this.#newest.bucket.fires++
  }

  /** @internal */
  succeeded(latency: number | undefined): void {
    this.#newest.bucket.successes++
    this.#addLatency(latency || 0)
  }

  /** @internal */
  clear(): void {
    for (let left = this.#slices.length; left > 0; left--) this.#rotate()
  }

  increment(counter: Counter, latency?: number): void {
    const self = this[SELF]()
    self.#newest.bucket[counter]++
    if (counter === 'successes' || counter === 'failures' || counter === 'timeouts') {
      self.#addLatency(latency || 0)
    }
  }

  open(): void {
    this[SELF]().#newest.bucket.isCircuitBreakerOpen = true
  }

  close(): void {
    this[SELF]().#newest.bucket.isCircuitBreakerOpen = false
  }

  shutdown(): void {
    const self = this[SELF]()
    this.removeAllListeners()
    for (const stop of self.#stopTimers) stop()
    this.removeRotateBucketControllerListener()
    self[BACKGROUND].review()
  }

  /** The spelling is opossum's. */
  startListeneningForRotateEvent(): void {
    const controller = this.rotateBucketController
    if (controller?.listenerCount('rotate', this.rotateBucket) === 0) {
      controller.on('rotate', this.rotateBucket)
    }
  }

  removeRotateBucketControllerListener(): void {
    this.rotateBucketController?.removeListener('rotate', this.rotateBucket)
  }

  #addLatency(latency: number): void {
    const listed = this.#newest.bucket.latencyTimes
    if (listed.length < LISTED_LATENCIES) listed.push(latency)
    else this.#newest.tally(latency)
  }

  #rotate(): void {
    this.#newest = new Slice(emptyBucket())
    this.#slices.pop()
    this.#slices.unshift(this.#newest)
  }

  #snapshot(): void {
    // `stats` sorts every latency in the window.
    if (this.listenerCount('snapshot') > 0) this.emit('snapshot', this.stats)
  }
}
