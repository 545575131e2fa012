// A wrapper's timeout, retries and fallback.
import assert from 'node:assert/strict'
import { AsyncLocalStorage } from 'node:async_hooks'
import { describe, test } from 'node:test'
import { setImmediate as nextTurn } from 'node:timers/promises'
import CircuitBreaker, { CircuitOpenError } from 'caudao'
import {
  boom,
  counts,
  deferred,
  fail,
  fakeTimers,
  MANY,
  never,
  noop,
  repeat,
  setUp,
  throwing,
} from './support.mjs'

describe('timeout', () => {
  test("only the late call's signal aborts, and its later rejection is handled", async (t) => {
    const timers = fakeTimers(t)
    const { breaker } = setUp()
    const begin = () => {
      const work = deferred()
      const keepSignal = ({ signal }) => Object.assign(work, { signal }).promise
      return Object.assign(work, { result: breaker.call(keepSignal, { timeout: 100 }) })
    }
    const first = begin()
    timers.tick(60)
    const second = begin()
    timers.tick(40)
    await assert.rejects(first.result, (error) => error === first.signal.reason)
    assert.deepEqual([first.signal.aborted, second.signal.aborted], [true, false])
    first.reject(boom)
    second.resolve('in time')
    assert.equal(await second.result, 'in time')
    await nextTurn()
    assert.deepEqual(counts(breaker), { successes: 1, failures: 1, ignored: 0 })
  })

  test('a signal that is first read after the timeout is already aborted', async () => {
    let attempt
    const keep = (given) => {
      attempt = given
      return never()
    }
    await setUp().breaker.call(keep, { timeout: 1 }).catch(noop)
    assert.equal(attempt.signal.aborted, true)
  })

  test('calls that share a timer each expire, in order and never early', async () => {
    const { breaker } = setUp({ consecutiveFailures: 1000 })
    const guarded = breaker.wrap((hangs) => (hangs ? never() : 'done'), { timeout: 10 })
    await repeat(MANY, () => guarded(false))
    const expired = []
    const calls = []
    await repeat(60, async (i) => {
      const began = performance.now()
      calls.push(guarded(i % 2).catch(() => expired.push([i, performance.now() - began >= 10])))
      if (i % 7 === 0) await nextTurn()
    })
    await Promise.all(calls)
    assert.deepEqual(
      expired,
      Array.from({ length: 30 }, (_, i) => [2 * i + 1, true]),
    )
  })

  test('2³¹ ms stays long', async (t) => {
    const timers = fakeTimers(t)
    const { breaker } = setUp()
    const opossum = new CircuitBreaker(never, {
      timeout: 2 ** 31,
      resetTimeout: 2 ** 31,
      rollingCountTimeout: 2 ** 40,
    })
    const calls = Promise.allSettled([breaker.call(never, { timeout: 2 ** 31 }), opossum.fire()])
    const seen = () => [breaker.stats().failures, opossum.stats.timeouts, opossum.halfOpen]
    timers.tick(2 ** 31 - 1)
    assert.deepEqual(seen(), [0, 0, false])
    timers.tick(1)
    await calls
    timers.tick(2 ** 31 - 1)
    assert.deepEqual(seen(), [1, 1, false])
    timers.tick(1)
    assert.equal(opossum.halfOpen, true)
  })
})

describe('retries', () => {
  test('each attempt is counted, and has a signal of its own', async () => {
    const { breaker } = setUp()
    const signals = []
    const work = ({ signal }) => [never, fail, () => 'third'][signals.push(signal) - 1]()
    assert.equal(await breaker.call(work, { timeout: 1, retries: 2, retryDelay: 0 }), 'third')
    assert.deepEqual(
      signals.map((signal) => signal.aborted),
      [true, false, false],
    )
    assert.deepEqual(counts(breaker), { successes: 1, failures: 2, ignored: 0 })
  })

  test('one that is rejected after its wait ends with the last real error', async () => {
    const { breaker } = setUp()
    let attempts = 0
    const work = () => Promise.reject(new Error(`attempt ${++attempts}`))
    const waiting = breaker.call(work, { retries: 9, retryDelay: 0 })
    queueMicrotask(() => breaker.trip())
    await assert.rejects(waiting, /attempt 1/)
  })

  test("a retry waits at least for the server's hint", async (t) => {
    const timers = fakeTimers(t)
    const { breaker } = setUp({ retryAfter: () => 5000 })
    const work = t.mock.fn(fail)
    const result = breaker.call(work, { retries: 1 }).catch(noop)
    await timers.tickAsync(4999)
    assert.equal(work.mock.callCount(), 1)
    await timers.tickAsync(1)
    await result
    assert.equal(work.mock.callCount(), 2)
  })
})

describe('fallback', () => {
  test('it gets the error, the arguments and this', async () => {
    const { breaker } = setUp()
    function fallback(...args) {
      return [this, ...args]
    }
    const guarded = breaker.wrap(fail, { fallback })
    assert.deepEqual(await guarded.call('self', 1, 2), ['self', boom, 1, 2])
    breaker.trip()
    assert.ok((await guarded())[1] instanceof CircuitOpenError)
  })

  test("its own error is the caller's", async () => {
    const error = new Error('no substitute')
    await assert.rejects(setUp().breaker.call(fail, { fallback: throwing(error) }), error)
  })
})

test('under AsyncLocalStorage, action and fallback see their own store', async () => {
  const storage = new AsyncLocalStorage()
  const action = (id) => {
    assert.equal(storage.getStore(), id)
    return id % 2 ? never() : fail()
  }
  const fallback = (...args) => [
    storage.getStore(),
    args.some((arg) => arg?.code === 'ERR_ASSERTION'),
  ]
  const options = { consecutiveFailures: 10_000 }
  const opossum = new CircuitBreaker(action, { timeout: 5, ...options }).fallback(fallback)
  const wrapped = setUp(options).breaker.wrap(action, {
    timeout: 5,
    retries: 1,
    retryDelay: 1,
    fallback,
  })
  const ids = [...Array(MANY).keys()]
  for (const guarded of [wrapped, (id) => opossum.fire(id)]) {
    const seen = await Promise.all(ids.map((id) => storage.run(id, guarded, id)))
    assert.deepEqual(
      seen,
      ids.map((id) => [id, false]),
    )
  }
})
