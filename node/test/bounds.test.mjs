// A wrapper's deadline and signal. The deadline's rules are in tests/calls/deadline.json.
import assert from 'node:assert/strict'
import { getEventListeners } from 'node:events'
import { describe, test } from 'node:test'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { httpFailure } from 'caudao'
import {
  block,
  boom,
  counts,
  fail,
  fakeTimers,
  MANY,
  never,
  noop,
  only,
  repeat,
  setUp,
} from './support.mjs'

const reason = new Error('the visitor left')
const same = (expected) => (error) => error === expected

describe('deadline', () => {
  test('it spans attempts and waits, and aborts the last attempt', async (t) => {
    const timers = fakeTimers(t)
    const signals = []
    const work = ({ signal }) => signals.push(signal) && never()
    const options = { timeout: 100, deadline: 250, retries: 9, retryDelay: 0 }
    const result = setUp()
      .breaker.call(work, options)
      .catch((error) => error)
    await timers.tickAsync(249)
    assert.deepEqual(
      signals.map(({ aborted }) => aborted),
      [true, true, false],
    )
    await timers.tickAsync(1)
    assert.equal(await result, signals[2].reason)
    assert.match(`${await result}`, /^TimeoutError.*deadline of 250 ms/)
    assert.equal(timers.countTimers(), 0)
  })

  test('each wait is held against the time that is left', async (t) => {
    const timers = fakeTimers(t)
    const { breaker } = setUp({ retryAfter: () => 600 })
    const result = breaker.call(fail, { deadline: 1000, retries: 9 }).catch((error) => error)
    await timers.tickAsync(600)
    assert.equal(timers.countTimers(), 0)
    assert.equal(await result, boom)
    assert.deepEqual(counts(breaker), only('failures', 2))
  })

  test('a wait whose timer is late starts no attempt', async () => {
    const { breaker } = setUp()
    const result = breaker.call(fail, { deadline: 20, retries: 1, retryDelay: 0 })
    queueMicrotask(() => block(25))
    await assert.rejects(result, boom)
    assert.deepEqual(counts(breaker), only('failures'))
  })

  test('a retry that had waited long enough is a failure', async (t) => {
    const timers = fakeTimers(t)
    const { breaker, clock } = setUp({ cancelCountsAfter: 500 })
    const attempts = [fail, never]
    const options = { deadline: 1000, retries: 1, retryDelay: 0 }
    breaker.call(() => attempts.shift()(), options).catch(noop)
    await timers.tickAsync(1)
    clock.advance(500)
    await timers.tickAsync(999)
    assert.deepEqual(counts(breaker), only('failures', 2))
  })

  test('calls that share a timer still expire', async () => {
    const guarded = setUp().breaker.wrap((work) => work(), { deadline: 10 })
    await repeat(MANY, () => guarded(noop))
    await assert.rejects(guarded(never), { name: 'TimeoutError' })
  })
})

describe('signal', () => {
  const options = { retries: 3, fallback: () => 'substitute' }

  test('it ends the attempt, which is judged by the reason', async () => {
    for (const [given, waited, outcome] of [
      [reason, 5000, 'ignored'],
      [new DOMException('', 'TimeoutError'), 0, 'failures'],
      [undefined, 0, 'ignored'],
      [undefined, 5000, 'failures'],
    ]) {
      const { breaker, clock } = setUp({ cancelCountsAfter: 1000, maxConcurrent: 1 })
      const controller = new AbortController()
      const { signal } = controller
      const attempts = []
      const result = breaker.call((it) => attempts.push(it) && never(), { ...options, signal })
      clock.advance(waited)
      controller.abort(given)
      await assert.rejects(result, same(signal.reason))
      assert.deepEqual(
        attempts.map((it) => it.signal.reason),
        [signal.reason],
      )
      assert.deepEqual([counts(breaker), breaker.stats().inFlight], [only(outcome), 0])
    }
  })

  test("it ends a Retry-After wait, and frees the last attempt's response", async (t) => {
    const timers = fakeTimers(t)
    const { breaker } = setUp({ failureOnResult: httpFailure })
    const controller = new AbortController()
    const response = new Response('busy', { status: 503, headers: { 'Retry-After': '8' } })
    const result = breaker.wrap(() => response, { ...options, signal: controller.signal })()
    await timers.tickAsync(500)
    controller.abort(reason)
    await assert.rejects(result, same(reason))
    assert.deepEqual([timers.countTimers(), response.bodyUsed], [0, true])
    assert.deepEqual(counts(breaker), only('failures'))
  })

  test('one that is already aborted runs nothing', async () => {
    const { breaker } = setUp()
    const signal = AbortSignal.abort(reason)
    await assert.rejects(breaker.call(assert.fail, { ...options, signal }), same(reason))
    assert.deepEqual(counts(breaker), only('ignored', 0))
  })

  test('the work or a listener may abort it', async (t) => {
    const fallback = t.mock.fn()
    for (const by of ['work', 'open', 'half_open']) {
      const { breaker, clock } = setUp({ consecutiveFailures: 1 })
      const controller = new AbortController()
      if (by === 'half_open') breaker.trip()
      breaker.onStateChange(({ to }) => to === by && controller.abort(reason))
      clock.advance(10_000)
      const work = by === 'work' ? () => controller.abort(reason) : fail
      const result = breaker.call(work, { fallback, signal: controller.signal })
      await assert.rejects(result, same(reason))
      await nextTurn()
      assert.deepEqual(counts(breaker), only(by === 'open' ? 'failures' : 'ignored'))
    }
    assert.equal(fallback.mock.callCount(), 0)
  })

  test('calls share one listener, and leave none however they end', async () => {
    const { signal } = new AbortController()
    const { breaker } = setUp()
    const listeners = () => getEventListeners(signal, 'abort').length
    for (const [fallback, isOpen] of [[null], [noop], [null, true], [noop, true]]) {
      if (isOpen) breaker.trip()
      const guarded = breaker.wrap((work) => work(), { signal, timeout: 1, fallback })
      const calls = Promise.allSettled([noop, fail, never].map((work) => guarded(work)))
      assert.ok(listeners() <= 1)
      await calls
      assert.equal(listeners(), 0)
    }
  })

  test('a stream that it breaks later is not held against the service', async () => {
    const { breaker } = setUp()
    const controller = new AbortController()
    const { signal } = controller
    async function* items(first) {
      yield first
      signal.throwIfAborted()
    }
    const stream = await breaker.wrap((first) => items(first), { signal })('tea')
    await stream.next()
    controller.abort(reason)
    await assert.rejects(stream.next(), same(reason))
    assert.deepEqual(counts(breaker), only('ignored'))
  })

  test('it ends every call that is still running', async () => {
    const controller = new AbortController()
    const guarded = setUp().breaker.wrap((work) => work(), { signal: controller.signal })
    const calls = Array.from({ length: 20 }, () => guarded(never).catch((error) => error))
    await guarded(noop)
    controller.abort(reason)
    assert.deepEqual(await Promise.all(calls), Array(20).fill(reason))
  })
})

test('passSignal gives a wrapped function, but not its fallback, the attempt first', async () => {
  const { breaker } = setUp()
  function work({ signal }, item) {
    return item === 'tea' ? [this, signal.aborted] : fail()
  }
  const guarded = breaker.wrap(work, { passSignal: true })
  assert.deepEqual([await guarded.call('self', 'tea'), guarded.length], [['self', false], 1])
  const fallback = (...args) => args
  assert.deepEqual(await breaker.wrap(work, { passSignal: true, fallback })('gin'), [boom, 'gin'])
})
