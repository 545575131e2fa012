// It is only compiled, both as an ES module and as CommonJS.
import { metrics } from '@opentelemetry/api'
import axios from 'axios'
import {
  Breaker,
  type BreakerOptions,
  type BreakerState,
  breakerAdapter,
  breakerFetch,
  CircuitOpenError,
  type FailedResultError,
  Fleet,
  isFailure,
  ManualClock,
  Registry,
  reportToOpenTelemetry,
  reportToPrometheus,
  type StateChange,
} from 'caudao'
import { register } from 'prom-client'

const options: BreakerOptions = {
  failureRate: 0.5,
  ignoreOn: [RangeError],
  clock: new ManualClock(),
}
const breaker: Breaker = new Breaker('db', options)
// @ts-expect-error: there is no such option
new Breaker('db', { timeout: 1 })

const charge = breaker.wrap(async (cents: number) => `paid ${cents}`, {
  fallback: (_error, cents) => cents,
})
export const receipt: Promise<string | number> = charge(1)
// @ts-expect-error: the function takes a number
charge('one')

export const aborted: Promise<boolean> = breaker.call(({ signal }) => signal.aborted)
export const rows: AsyncGenerator<number> = breaker.wrap(async function* (first: number) {
  yield first
})(1)

breaker.onStateChange(({ to }: StateChange): BreakerState => to)
export const wait = (error: unknown) => (error instanceof CircuitOpenError ? error.retryAfter : 0)

export function guardByHand(): void {
  using permit = breaker.acquire()
  permit.failure({ retryAfter: 5000 })
}

const registry: Registry = new Registry({ maxSize: 10, openFor: 1000 })
export const guardedFetch: typeof fetch = breakerFetch({ registry, key: (url) => url.hostname })
export const client = axios.create({
  adapter: breakerAdapter(axios, { adapter: 'fetch', key: (config) => config.baseURL }),
})
reportToPrometheus(register, breaker, registry)
reportToOpenTelemetry(metrics.getMeter('app'), breaker, registry)

new Breaker('db', { maxConcurrent: 'auto', retryBudget: 0.1 }).stats().limit?.toFixed()
export const load: (url: string) => Promise<Response> = breaker.wrap(
  ({ signal }, url: string) => fetch(url, { signal }),
  { passSignal: true, deadline: 1000, signal: AbortSignal.abort() },
)
export const region: Promise<'eu' | 'us'> = registry.failover(['eu', 'us'], async (key) => key)
// @ts-expect-error: a string is no list of keys
registry.failover('eu', (key) => key)

export async function share(): Promise<boolean> {
  await using fleet = new Fleet('redis://localhost', { quorum: 2 })
  new Breaker('db', { fleet, adaptive: true })
  return await fleet.ready(1000)
}

new Breaker('model', { countThrottling: true, failureOn: isFailure }).call(() => fetch('data:,'), {
  fallback: (error: FailedResultError<Response>) => error.result.status,
})
