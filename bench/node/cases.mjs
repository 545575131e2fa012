// Each case gives the bare function, ours, the peers that can do the same job, and perhaps a floor.
import { setTimeout as sleep } from 'node:timers/promises'
import CircuitBreaker, { Breaker, Fleet, Registry, setLogger } from 'caudao'
import * as cockatiel from 'cockatiel'
import Opossum from 'opossum'
import { startRedis } from '../../node/test/redis.mjs'
import { casesByOrigin } from './by-origin.mjs'
import * as floors from './floors.mjs'
import { grpcCase } from './grpc.mjs'
import { fail, HOUR, mostly, policy, work } from './subjects.mjs'

setLogger(null)

const { ConsecutiveBreaker, CountBreaker, SamplingBreaker } = cockatiel
const NEVER = 1e9

const mostlyFail = mostly(fail, work)

const executing =
  (made, fn = work) =>
  () =>
    made.execute(fn)
const firing = (made) => (value) => made.fire(value)
const breaker = (options) => new Breaker('bench', options)

/** It learns its service from successes that are spread over ten seconds. */
async function learnt() {
  const made = breaker()
  await made.call(work)
  return sleep(10_100, made)
}

function inTurn(make) {
  const made = Array.from({ length: 10_000 }, make)
  let next = 0
  return () => made[next++ % made.length]()
}

async function drain(stream) {
  for (const _ of stream());
}

async function drainAsync(stream) {
  for await (const _ of stream());
}

function streaming(consume, stream) {
  const guarded = breaker().wrap(stream)
  const made = policy()
  return {
    target: null,
    bare: () => consume(stream),
    ours: () => consume(guarded),
    cockatiel: () => made.execute(() => consume(stream)),
  }
}

function timingOut(timeoutOf) {
  const [ours, theirs] = [breaker(), policy()]
  const timed = (call) => cockatiel.timeout(timeoutOf(call), 'aggressive')
  return {
    target: 2,
    ours: (call) => ours.call(work, { timeout: timeoutOf(call) }),
    cockatiel: (call) => theirs.execute(() => timed(call).execute(work)),
  }
}

function opened(made) {
  made.open()
  return made
}

export const cases = {
  wrap: async () => ({
    target: 2.5,
    ours: (await learnt()).wrap(work),
    cockatiel: executing(policy()),
    floor: floors.following(work),
  }),
  'wrap, under 32 calls a millisecond': async () => ({
    ...(await cases.wrap()),
    pace: 'sparse',
    floor: floors.timing(work),
  }),
  'wrap, 1,000 calls a second': async () => ({
    ...(await cases.wrap()),
    pace: 'paced',
    floor: floors.timing(work),
  }),
  // The compiler can then no longer tell which function a breaker will run.
  'wrap, among other functions': async () => {
    for (const other of [
      async () => 1,
      async () => 'a',
      async () => [],
      async () => null,
      async () => new Date(),
    ]) {
      const guarded = [breaker().wrap(other), executing(policy(), other)]
      for (let i = 0; i < 5000; i++) await guarded[i % 2](i)
    }
    return { ...(await cases.wrap()), target: 2 }
  },
  'wrap, 10,000 in flight': async () => ({ ...(await cases.wrap()), target: 2, pace: 'together' }),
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
    pace: 'crowded',
    ours: inTurn(() => breaker().wrap(work)),
    cockatiel: inTurn(() => executing(policy())),
    floor: inTurn(() => floors.counting(work)),
  }),
  'fallback, not needed': () => ({
    target: 2,
    ours: breaker().wrap(work, { fallback: work }),
    cockatiel: executing(cockatiel.wrap(cockatiel.fallback(cockatiel.handleAll, work), policy())),
  }),
  'three failures in four': async () => ({
    target: 1,
    bare: mostlyFail,
    ours: (await learnt()).wrap(mostlyFail),
    cockatiel: executing(policy(), mostlyFail),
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
  'call, one timeout': () => timingOut(() => 10_000),
  'call, a timeout that varies': () => timingOut((call) => 10_000 + (call % 1000)),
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
    floor: floors.watching(work),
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
    pace: 'crowded',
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
  'rejection, 10,000 breakers': () => ({
    target: 1,
    pace: 'crowded',
    ours: inTurn(() => breaker({ openFor: HOUR, consecutiveFailures: 1 }).wrap(fail)),
    cockatiel: inTurn(() => executing(policy(new ConsecutiveBreaker(1)), fail)),
  }),
  // No peer has these three.
  deadline: () => ({
    ...cases.call(),
    target: null,
    ours: breaker().wrap(work, { deadline: 10_000 }),
  }),
  signal: () => {
    const [ours, theirs, { signal }] = [breaker(), policy(), new AbortController()]
    return {
      target: null,
      ours: () => ours.call(work, { signal }),
      cockatiel: () => theirs.execute(work, signal),
    }
  },
  'maxConcurrent, auto': () => ({
    ...cases.call(),
    target: null,
    ours: breaker({ maxConcurrent: 'auto' }).wrap(work),
  }),
  'failover, not needed': () => {
    const registry = new Registry()
    return {
      ...cases['fallback, not needed'](),
      target: null,
      ours: () => registry.failover(['eu', 'us'], work),
    }
  },
  slowCall: () => ({ ...cases.call(), target: null, ours: breaker({ slowCall: HOUR }).wrap(work) }),
  generator: () =>
    streaming(drain, function* () {
      yield 1
    }),
  'async generator': () =>
    streaming(drainAsync, async function* () {
      yield 1
    }),
  ...casesByOrigin,
  breakerInterceptor: grpcCase,
  fire: () => ({
    target: 3,
    ours: firing(new CircuitBreaker(work)),
    opossum: firing(new Opossum(work)),
    floor: floors.firing(work),
  }),
  'fire, 10,000 in flight': () => ({ ...cases.fire(), target: 2, pace: 'together' }),
  'fire, 10,000 breakers': () => ({
    target: 2,
    pace: 'crowded',
    ours: inTurn(() => firing(new CircuitBreaker(work))),
    opossum: inTurn(() => firing(new Opossum(work))),
  }),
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
