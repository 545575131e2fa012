// A call that will never report must not keep its `maxConcurrent` slot.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { setFlagsFromString } from 'node:v8'
import CircuitBreaker, { Breaker, breakerFetch, isRejection, Registry } from 'caudao'
import {
  collected,
  counts,
  deferred,
  fail,
  fakeTimers,
  nearStackLimit,
  never,
  noop,
  only,
  repeat,
  setUp,
  warningsOf,
} from './support.mjs'

// With the optimising compilers on, about one run in twenty on Node.js 24 still loses a slot to an
// overflow. Without them, the depths at which the stack overflows are the same in every run.
setFlagsFromString('--max-optimized-bytecode-size=0')
setFlagsFromString('--no-maglev')

const optionsFor = (maxConcurrent) => ({ maxConcurrent, consecutiveFailures: 2 ** 30 })
const run = (work) => work()
const wrapped = (callOptions) => (options) => new Breaker('db', options).wrap(run, callOptions)
const fired = (timeout) => (options) => {
  const breaker = new CircuitBreaker(run, { timeout, ...options })
  return (work) => breaker.fire(work)
}

/** Each makes a function that runs its argument under a breaker. */
const UNTIMED = {
  wrap: wrapped(),
  'wrap with retries': wrapped({ retries: 1, retryDelay: 1 }),
  fire: fired(false),
  fetch(options) {
    const fetch = (_, { work }) => work()
    const guarded = breakerFetch({ registry: new Registry(options), fetch })
    return (work) => guarded('http://127.0.0.1:1', { work })
  },
}
const ALL = {
  ...UNTIMED,
  'wrap with a timeout': wrapped({ timeout: 600_000 }),
  'fire with a timeout': fired(600_000),
  permit(options) {
    const breaker = new Breaker('db', options)
    return (work) => {
      const permit = breaker.acquire()
      const result = work()
      if (result instanceof Promise) return result.finally(() => permit.success())
      permit.success()
    }
  },
}

/** Fills the bulkhead, and says how many calls that took. */
async function freeSlots(guarded, most) {
  const end = deferred()
  let started = 0
  const work = () => ++started && end.promise
  const calls = Array.from({ length: most + 1 }, async () => guarded(work))
  end.resolve()
  await Promise.allSettled(calls)
  return started
}

const collect = () => collected(new WeakRef({}))

describe('a promise that never settles gives up its slot once it is collected', () => {
  for (const [name, make] of Object.entries(UNTIMED)) {
    test(name, async () => {
      const guarded = make(optionsFor(3))
      const alive = deferred()
      // Callers may keep their own promises.
      const kept = [guarded(() => alive.promise), guarded(never), guarded(never)]
      assert.ok(isRejection(await guarded(noop).catch((error) => error)))
      await collect()
      assert.equal(await freeSlots(guarded, 3), 2)
      alive.resolve()
      await kept[0]
      assert.equal(await freeSlots(guarded, 3), 3)
    })
  }

  test('and its call is ignored', async () => {
    const { breaker } = setUp({ maxConcurrent: 1 })
    breaker.call(never)
    await collect()
    assert.deepEqual(counts(breaker), only('ignored'))
  })
})

describe('a call that has ended does not free a second slot when it is collected', () => {
  for (const [name, make] of Object.entries(ALL)) {
    test(name, async () => {
      const guarded = make(optionsFor(2))
      const alive = deferred()
      const kept = guarded(() => alive.promise)
      for (const work of [noop, fail]) await guarded(work)?.catch(noop)
      await collect()
      assert.equal(await freeSlots(guarded, 2), 1)
      alive.resolve()
      await kept
    })
  }
})

describe('a stack overflow leaves every slot free', () => {
  const SLOTS = 5000
  for (const [name, make] of Object.entries(ALL)) {
    test(name, async (t) => {
      // An overflow inside the real `setTimeout` can corrupt Node's own queue of timers.
      if (name.includes('timeout')) fakeTimers(t)
      const guarded = make(optionsFor(SLOTS))
      const calls = []
      nearStackLimit(() => {
        calls[calls.length] = guarded(noop)
      })
      await Promise.allSettled(calls)
      await collect()
      assert.equal(await freeSlots(guarded, SLOTS), SLOTS)
    })
  }

  test('or a probe, if it happens while admitting one dispatches events', async (t) => {
    warningsOf(t)
    const { clock } = setUp()
    const made = Array.from({ length: 4000 }, () => new Breaker('db', { clock, openFor: 1 }))
    for (const one of made) one.trip()
    clock.advance(1)
    const guarded = made.map((one) => one.wrap(noop))
    const calls = []
    let next = 0
    nearStackLimit(() => {
      calls[calls.length] = guarded[next++ % guarded.length]()
    })
    await Promise.allSettled(calls)
    assert.equal(made.filter((one) => !one.tryAcquire()).length, 0)
  })

  test('in a function that calls itself for ever', async () => {
    const guarded = wrapped()(optionsFor(20_000))
    const recurse = () => guarded(recurse)
    await repeat(3, () => assert.rejects(recurse(), /call stack/))
    assert.equal(await freeSlots(guarded, 20_000), 20_000)
  })
})
