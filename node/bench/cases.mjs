// Each case gives the bare function, ours, the peers that can do the same job, and perhaps a floor.
import axios from 'axios'
import CircuitBreaker, { Breaker, breakerAdapter, breakerFetch, Fleet, Registry } from 'caudao'
import * as cockatiel from 'cockatiel'
import Opossum from 'opossum'
import { startRedis } from '../test/redis.mjs'
import * as floors from './floors.mjs'

const { ConsecutiveBreaker, CountBreaker, SamplingBreaker } = cockatiel
const HOUR = 3_600_000
const NEVER = 1e9

// The same for every contender: a promise takes longer to resolve with an object than with a number.
const answer = { id: 42 }
const work = async () => answer
const error = new Error('down')
const fail = async () => {
  throw error
}

let turn = 0
const mostlyFail = () => (turn++ % 4 === 0 ? work() : fail())

const policy = (breaker = new ConsecutiveBreaker(5), handled = cockatiel.handleAll) =>
  cockatiel.circuitBreaker(handled, { halfOpenAfter: HOUR, breaker })
const executing =
  (made, fn = work) =>
  () =>
    made.execute(fn)
const firing = (made) => (value) => made.fire(value)
const breaker = (options) => new Breaker('bench', options)

const URLS = Array.from({ length: 100 }, (_, i) => `https://host${i}.test/users/42`)
// The quickest way, which is right only for a URL as plain as these.
const originOf = (url) => url.slice(0, url.indexOf('/', 'https://'.length))
const response = new Response()
const respond = async () => response

function byKey(make) {
  const made = new Map()
  return (key) => made.get(key) ?? made.set(key, make()).get(key)
}

const isFailure = ({ status }) => status >= 500
const httpPolicy = () => policy(undefined, cockatiel.handleAll.orWhenResult(isFailure))

function inTurn(make) {
  const made = Array.from({ length: 10_000 }, make)
  let next = 0
  return () => made[next++ % made.length]()
}

function opened(made) {
  made.open()
  return made
}

export const cases = {
  wrap: () => ({
    target: 2.5,
    ours: breaker().wrap(work),
    cockatiel: executing(policy()),
    floor: floors.following(work),
  }),
  'wrap, under 32 calls a millisecond': () => ({
    ...cases.wrap(),
    target: 2,
    pace: 'sparse',
    floor: floors.timing(work),
  }),
  // The compiler can then no longer tell which function a breaker will run.
  'wrap, among other functions': async () => {
    for (const other of [
      async () => 1,
      async () => 'a',
      async () => [],
      async () => null,
      respond,
    ]) {
      const guarded = [breaker().wrap(other), executing(policy(), other)]
      for (let i = 0; i < 5000; i++) await guarded[i % 2](i)
    }
    return { ...cases.wrap(), target: 2 }
  },
  'wrap, 10,000 in flight': () => ({ ...cases.wrap(), target: 2, pace: 'together' }),
  call: () => {
    const made = breaker()
    return { target: 2, ours: () => made.call(work), cockatiel: executing(policy()) }
  },
  permit: () => {
    const made = breaker()
    const ours = async () => {
      const permit = made.acquire()
      const result = await work()
      permit.success()
      return result
    }
    // No peer has permits.
    return { target: null, ours, cockatiel: executing(policy()) }
  },
  'time window': () => ({
    target: 2,
    ours: breaker({ failureRate: 0.5 }).wrap(work),
    cockatiel: executing(policy(new SamplingBreaker({ threshold: 0.5, duration: 10_000 }))),
    floor: floors.timing(work),
  }),
  'count window': () => ({
    target: 2,
    ours: breaker({ failureRate: 0.5, windowCalls: 100 }).wrap(work),
    cockatiel: executing(policy(new CountBreaker({ threshold: 0.5, size: 100 }))),
  }),
  'count window of 1,000,000': () => ({
    target: 2,
    ours: breaker({ failureRate: 0.5, windowCalls: 1e6 }).wrap(work),
    cockatiel: executing(policy(new CountBreaker({ threshold: 0.5, size: 1e6 }))),
  }),
  '10,000 breakers in turn': () => ({
    target: 2,
    ours: inTurn(() => breaker().wrap(work)),
    cockatiel: inTurn(() => executing(policy())),
    floor: inTurn(() => floors.following(work)),
  }),
  'fallback, not needed': () => ({
    target: 2,
    ours: breaker().wrap(work, { fallback: work }),
    cockatiel: executing(cockatiel.wrap(cockatiel.fallback(cockatiel.handleAll, work), policy())),
  }),
  adaptive: () => ({
    ...cases['time window'](),
    target: 1,
    ours: breaker({ adaptive: true }).wrap(work),
  }),
  'with a fleet': async () => {
    const stops = []
    const { url } = await startRedis({ after: (stop) => stops.push(stop) })
    const fleet = new Fleet(url)
    // After the fleet's own handler, which closes it.
    process.on('exit', ...stops)
    const ours = breaker({ fleet }).wrap(work)
    if (!(await fleet.ready(10_000))) throw new Error('Redis did not answer')
    return { target: 0.9, ours, 'no fleet': breaker().wrap(work) }
  },
  timeout: () => ({
    target: 2,
    ours: breaker().wrap(work, { timeout: 10_000 }),
    cockatiel: executing(cockatiel.wrap(policy(), cockatiel.timeout(10_000, 'aggressive'))),
    opossum: firing(new Opossum(work)),
  }),
  'retries, none needed': () => ({
    target: 2,
    ours: breaker().wrap(work, { retries: 2 }),
    cockatiel: executing(
      cockatiel.wrap(cockatiel.retry(cockatiel.handleAll, { maxAttempts: 2 }), policy()),
    ),
  }),
  maxConcurrent: () => ({
    target: 1,
    ours: breaker({ maxConcurrent: 100 }).wrap(work),
    cockatiel: executing(cockatiel.wrap(cockatiel.bulkhead(100), policy())),
    opossum: firing(new Opossum(work, { capacity: 100, timeout: false })),
  }),
  failure: () => ({
    target: 1,
    bare: fail,
    ours: breaker({ consecutiveFailures: NEVER }).wrap(fail),
    cockatiel: executing(policy(new ConsecutiveBreaker(NEVER)), fail),
  }),
  'failure, 10,000 breakers': () => ({
    target: 1,
    bare: fail,
    ours: inTurn(() => breaker({ consecutiveFailures: NEVER }).wrap(fail)),
    cockatiel: inTurn(() => executing(policy(new ConsecutiveBreaker(NEVER)), fail)),
  }),
  'failures, window of 1,000,000': () => ({
    target: 1,
    bare: mostlyFail,
    ours: breaker({ failureRate: 0.99, windowCalls: 1e6 }).wrap(mostlyFail),
    cockatiel: executing(policy(new CountBreaker({ threshold: 0.99, size: 1e6 })), mostlyFail),
  }),
  rejection: async () => {
    const [ours, theirs] = [breaker({ openFor: HOUR }), policy(new ConsecutiveBreaker(1))]
    ours.trip()
    await theirs.execute(fail).catch(() => {})
    return {
      target: 1,
      ours: ours.wrap(work),
      cockatiel: executing(theirs),
      opossum: firing(opened(new Opossum(work, { resetTimeout: HOUR }))),
    }
  },
  // No peer has these three, so each is set against what a cockatiel user would write.
  'registry look-up and call': () => {
    const registry = new Registry()
    const policyFor = byKey(policy)
    return {
      target: null,
      ours: (i) => registry.get(URLS[i % URLS.length]).call(work),
      cockatiel: (i) => policyFor(URLS[i % URLS.length]).execute(work),
    }
  },
  breakerFetch: () => {
    const guarded = breakerFetch({ fetch: respond })
    const policyFor = byKey(httpPolicy)
    const theirs = (url) => policyFor(originOf(url)).execute(() => respond(url))
    const on = (send) => (i) => send(URLS[i % URLS.length])
    const followerFor = byKey(() => floors.following(respond))
    const floor = on((url) => followerFor(originOf(url))(url))
    return { target: 2, bare: on(respond), ours: on(guarded), cockatiel: on(theirs), floor }
  },
  breakerAdapter: () => {
    const guarded = breakerAdapter(axios, { adapter: respond })
    const policyFor = byKey(httpPolicy)
    const theirs = (config) => policyFor(originOf(config.url)).execute(() => respond(config))
    const on = (send) => (i) => send({ url: URLS[i % URLS.length] })
    return { target: 2, bare: on(respond), ours: on(guarded), cockatiel: on(theirs) }
  },
  fire: () => ({
    target: 3,
    ours: firing(new CircuitBreaker(work)),
    opossum: firing(new Opossum(work)),
    floor: floors.firing(work),
  }),
  'fire, 10,000 in flight': () => ({ ...cases.fire(), target: 2, pace: 'together' }),
  'fire, rejection': () => ({
    target: 1,
    ours: firing(opened(new CircuitBreaker(work, { resetTimeout: HOUR }))),
    opossum: firing(opened(new Opossum(work, { resetTimeout: HOUR }))),
  }),
  'fire, failure': () => ({
    target: 1,
    bare: fail,
    // opossum's cost grows with the calls in its window, so this keeps them to about 2,000.
    calls: 100,
    ours: firing(new CircuitBreaker(fail, { errorThresholdPercentage: 100 })),
    opossum: firing(new Opossum(fail, { errorThresholdPercentage: 100 })),
  }),
}

export const memoryCases = {
  wrap: () => breaker().wrap(work),
  'wrap with a timeout': () => breaker().wrap(work, { timeout: 10_000 }),
  'time window': () => breaker({ failureRate: 0.5 }).wrap(work),
  fire: () => firing(new CircuitBreaker(work)),
}

export { work as bare }
