// Each difference of docs/migrating-from-opossum.md: what opossum does, and what we do.
import assert from 'node:assert/strict'
import { EventEmitter } from 'node:events'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import CircuitBreaker, { isRejection, ManualClock } from 'caudao'
import Opossum from 'opossum'
import {
  block,
  boom,
  collected,
  deferred,
  fail,
  fakeTimers,
  MANY,
  never,
  noop,
  repeat,
  throwing,
  warningsOf,
} from './support.mjs'

const follow = (result) => result
const outcome = (promise) => promise.catch((error) => error.code ?? error.name)

function differs(name, expected, act) {
  for (const [who, Class] of Object.entries({ opossum: Opossum, caudao: CircuitBreaker })) {
    test(`${name}: ${who}`, async (t) => assert.deepEqual(await act(Class, t), expected[who]))
  }
}

differs('an old call closes the circuit', { opossum: true, caudao: false }, async (Class, t) => {
  const timers = fakeTimers(t)
  const breaker = new Class(follow, { timeout: false })
  const old = deferred()
  const result = breaker.fire(old.promise)
  breaker.open()
  timers.tick(30_000)
  await (old.resolve(1) ?? result)
  return breaker.closed
})

differs('a call after a hung probe', { opossum: 'EOPENBREAKER', caudao: 'ran' }, (Class, t) => {
  const timers = fakeTimers(t)
  const breaker = new Class(follow, { timeout: false })
  breaker.open()
  timers.tick(30_000)
  breaker.fire(never())
  timers.tick(10_000)
  return outcome(breaker.fire('ran'))
})

differs(
  'a call after a probe that failed in warm-up',
  { opossum: 'EOPENBREAKER', caudao: 'ran' },
  async (Class, t) => {
    const timers = fakeTimers(t)
    const breaker = new Class(follow, { allowWarmUp: true, resetTimeout: 10 })
    breaker.open()
    timers.tick(10)
    await outcome(breaker.fire(fail()))
    return outcome(breaker.fire('ran'))
  },
)

differs(
  'a call after the period, with starved timers',
  { opossum: 'EOPENBREAKER', caudao: 'ran' },
  (Class) => {
    const breaker = new Class(follow, { resetTimeout: 10 })
    breaker.open()
    block(30)
    return outcome(breaker.fire('ran'))
  },
)

/** Fake timers are never shared, so this needs real time. The timeout is 100 ms. */
async function answerOnBlockedLoop(Class, after) {
  const breaker = new Class(follow, { timeout: 100 })
  await repeat(MANY, () => breaker.fire(1))
  block(50)
  const result = outcome(breaker.fire(sleep(after, 'answered')))
  block(250)
  return result
}

differs(
  'an overdue answer on a blocked loop is no different',
  { opossum: 'ETIMEDOUT', caudao: 'ETIMEDOUT' },
  (Class) => answerOnBlockedLoop(Class, 240),
)

differs(
  "an answer from a timer that was due in time, on a loop blocked past the call's timeout",
  { opossum: 'answered', caudao: 'ETIMEDOUT' },
  (Class) => answerOnBlockedLoop(Class, 75),
)

differs(
  'the wait after loading 20 s into a 30 s period',
  { opossum: 30_000, caudao: 10_000 },
  (Class, t) => {
    const timers = fakeTimers(t)
    const source = new Class(follow)
    source.open()
    timers.tick(20_000)
    const breaker = new Class(follow, JSON.parse(JSON.stringify(source)))
    const loadedAt = timers.now
    while (!breaker.halfOpen) timers.next()
    return timers.now - loadedAt
  },
)

differs(
  'a synchronous action returns nothing',
  { opossum: ['TypeError', 'TypeError'], caudao: [undefined, null] },
  (Class) => Promise.all([undefined, null].map((value) => outcome(new Class(follow).fire(value)))),
)

differs(
  "a call after an override has refused a probe's close",
  { opossum: [true, 'EOPENBREAKER'], caudao: [true, 'ran'] },
  async (Class, t) => {
    const timers = fakeTimers(t)
    const breaker = new Class(follow)
    breaker.close = noop
    breaker.open()
    timers.tick(30_000)
    await breaker.fire('probe')
    return [breaker.halfOpen, await outcome(breaker.fire('ran'))]
  },
)

differs('loading a saved state calls close', { opossum: 1, caudao: 0 }, (Class, t) => {
  const close = t.mock.method(Class.prototype, 'close')
  new Class(follow, { state: { closed: true } }).shutdown()
  return close.mock.callCount()
})

differs(
  'a call that fails after shutdown lifts it',
  { opossum: true, caudao: false },
  async (Class) => {
    const breaker = new Class(follow, { status: { fires: 1, failures: 9 } })
    const result = outcome(breaker.fire(fail()))
    breaker.shutdown()
    await result
    return breaker.opened
  },
)

differs('health checks after shutdown', { opossum: 3, caudao: 0 }, (Class, t) => {
  const timers = fakeTimers(t)
  const check = t.mock.fn(async () => {})
  const breaker = new Class(follow)
  breaker.healthCheck(check, 100)
  breaker.shutdown()
  timers.tick(300)
  return check.mock.callCount() - 1
})

differs(
  'it opens and recovers after removeAllListeners',
  { opossum: [false, false], caudao: [true, true] },
  async (Class, t) => {
    const timers = fakeTimers(t)
    const breaker = new Class(fail).removeAllListeners()
    await outcome(breaker.fire())
    const { opened } = breaker
    timers.tick(30_000)
    return [opened, breaker.halfOpen]
  },
)

differs(
  'a listener for success throws',
  { opossum: ['Error', 1, 0], caudao: ['ran', 0, 1] },
  async (Class, t) => {
    const warnings = warningsOf(t)
    const breaker = new Class(follow).on('success', throwing(boom))
    return [await outcome(breaker.fire('ran')), breaker.stats.failures, warnings.length]
  },
)

differs('a dropped breaker is collected', { opossum: false, caudao: true }, (Class) => {
  const make = () => {
    const breaker = new Class(follow, { allowWarmUp: true, resetTimeout: 600_000 })
    breaker.on('open', () => breaker.name).open()
    return new WeakRef(breaker)
  }
  return collected(make()).then(
    () => true,
    () => false,
  )
})

differs(
  'a failure works out the stats of the whole window',
  { opossum: true, caudao: false },
  async (Class, t) => {
    const breaker = new Class(follow)
    await repeat(10, () => breaker.fire(1))
    const stats = t.mock.getter(breaker.status, 'stats')
    await outcome(breaker.fire(fail()))
    return stats.mock.callCount() > 0
  },
)

differs('a lifetime given as text ends', { opossum: 'old', caudao: 'new' }, async (Class, t) => {
  const timers = fakeTimers(t)
  const breaker = new Class(follow, { cache: true, cacheTTL: '100', cacheGetKey: () => 'key' })
  await breaker.fire('old')
  timers.tick(100)
  return breaker.fire('new')
})

const APPS_OWN = {
  jitter: [true, 'full', 250],
  window: [60_000, { size: 5 }],
  retryAfter: [5000, true],
  probes: [['/health'], 0, 1.5],
  clock: [Date, 'utc'],
  fleet: ['eu-west', { id: 7 }],
  shadow: ['mirror', 0.1],
  adaptive: ['yes', {}],
}

for (const [name, values] of Object.entries(APPS_OWN)) {
  const states = values.flatMap(() => [true, true, true])
  differs(
    `an app's own ${name} is no different`,
    { opossum: states, caudao: states },
    async (Class, t) => {
      const timers = fakeTimers(t)
      const seen = []
      for (const value of values) {
        const breaker = new Class(follow, { [name]: value })
        await outcome(breaker.fire(fail()))
        timers.tick(29_999)
        seen.push((await outcome(breaker.fire(1))) === 'EOPENBREAKER')
        timers.tick(1)
        await breaker.fire(1)
        seen.push(breaker.closed, breaker.options[name] === value)
      }
      return seen
    },
  )
}

differs(
  "a key that can be Breaker's option",
  { opossum: 'EOPENBREAKER', caudao: 'ran' },
  (Class) => {
    const breaker = new Class(follow, { shadow: true })
    breaker.open()
    return outcome(breaker.fire('ran'))
  },
)

test('a dropped breaker lives on while someone awaits its halfOpen', async (t) => {
  const timers = fakeTimers(t)
  const listener = t.mock.fn(() => {})
  new CircuitBreaker(follow).on('halfOpen', listener).open()
  await collected(new WeakRef({}))
  timers.tick(30_000)
  assert.equal(listener.mock.callCount(), 1)
})

test('a dropped breaker leaves a shared rotateBucketController', async () => {
  const rotateBucketController = new EventEmitter()
  await collected(new WeakRef(new CircuitBreaker(follow, { rotateBucketController }).status))
  rotateBucketController.emit('rotate')
  assert.equal(rotateBucketController.listenerCount('rotate'), 0)
})

test('dates years apart are no trouble', async (t) => {
  const timers = fakeTimers(t)
  const breaker = new CircuitBreaker(follow, { state: { closed: false, lastTimerAt: -1e12 } })
  assert.equal(breaker.halfOpen, true)
  timers.setSystemTime(new Date('2040-01-01'))
  assert.equal(await breaker.fire('ran'), 'ran')
})

test("Breaker's options replace the percentage, and add probes and filters", async () => {
  const clock = new ManualClock()
  const options = { consecutiveFailures: 3, probes: 2, resetTimeout: 500, successOn: RangeError }
  const breaker = new CircuitBreaker((work) => work(), { ...options, clock })
  const states = []
  const step = async (work) => {
    await breaker.fire(work).catch(noop)
    states.push(['closed', 'opened', 'halfOpen'].find((state) => breaker[state]))
  }
  for (const work of [fail, fail, throwing(new RangeError()), fail, fail, fail]) await step(work)
  assert.ok(isRejection(await breaker.fire(noop).catch(follow)))
  clock.advance(500)
  await repeat(2, () => step(noop))
  assert.deepEqual(states, [...Array(5).fill('closed'), 'opened', 'halfOpen', 'closed'])
})

test('adaptive replaces the percentage, and picks its own period', async () => {
  const clock = new ManualClock()
  const breaker = new CircuitBreaker(fail, { adaptive: true, clock })
  await outcome(breaker.fire())
  assert.equal(breaker.closed, true)
  await repeat(50, () => outcome(breaker.fire()))
  assert.equal(breaker.opened, true)
  clock.advance(10_000)
  assert.equal(breaker.halfOpen, true)
})

test('a probe that passes after shutdown does not lift it', async () => {
  const breaker = new CircuitBreaker(follow, { state: { closed: false, halfOpen: true } })
  const result = breaker.fire(1)
  breaker.shutdown()
  await result
  assert.equal(breaker.isShutdown, true)
})

test('an override of close that throws does not change the result of a probe', async (t) => {
  const warnings = warningsOf(t)
  const breaker = new CircuitBreaker(follow, { state: { closed: false, halfOpen: true } })
  breaker.close = throwing(boom)
  assert.deepEqual([await breaker.fire(1), warnings.length], [1, 1])
})

test('a probe passes even if a mock swallows its event', async (t) => {
  const breaker = new CircuitBreaker(follow, { state: { closed: false, halfOpen: true } })
  t.mock.method(breaker, 'emit', noop)
  await breaker.fire(1)
  assert.equal(breaker.closed, true)
})
