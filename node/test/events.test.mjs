import assert from 'node:assert/strict'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { test } from 'node:test'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { inspect } from 'node:util'
import CircuitBreaker, { Breaker } from 'caudao'
import {
  boom,
  collected,
  fail,
  nearStackLimit,
  noop,
  repeat,
  seeded,
  setUp,
  throwing,
  warningsOf,
} from './support.mjs'

test('the call that trips it gets its own error, which the event carries', async () => {
  const { breaker, events } = setUp()
  await repeat(3, () => assert.rejects(breaker.call(fail), boom))
  const expected = { name: 'db', from: 'closed', to: 'open', reason: 'consecutive_failures' }
  assert.deepEqual(events, [{ ...expected, error: boom, explanation: breaker.stats().explanation }])
})

test('a function may be subscribed twice, and each subscription ended alone', (t) => {
  const { breaker } = setUp()
  const listener = t.mock.fn()
  const [stop] = [breaker.onStateChange(listener), breaker.onStateChange(listener)]
  breaker.trip()
  stop()
  stop()
  breaker.reset()
  assert.equal(listener.mock.callCount(), 3)
})

test('a listener may read stats, call through the breaker and force it open', async () => {
  const { breaker } = setUp()
  const heard = []
  breaker.onStateChange(({ to }) => {
    if (to !== 'open') return
    heard.push(breaker.stats().state, breaker.tryAcquire())
    breaker.forceOpen()
  })
  breaker.onStateChange(({ to }) => heard.push(to))
  breaker.trip()
  assert.deepEqual(heard, ['open', null, 'open', 'forced_open'])
})

test('a listener that throws or rejects harms neither the call nor other listeners', async (t) => {
  const warnings = warningsOf(t)
  const breaker = new Breaker('db', { consecutiveFailures: 1 })
  const last = t.mock.fn()
  const error = new Error('bad listener')
  for (const listener of [throwing(error), () => Promise.reject(error), last])
    breaker.onStateChange(listener)
  await assert.rejects(breaker.call(fail), boom)
  await nextTurn()
  assert.equal(last.mock.callCount(), 1)
  assert.equal(warnings.filter((text) => /"db".*bad listener/s.test(text)).length, 2)
})

test('an error that cannot be printed is warned of, and silences no listener', async (t) => {
  const warnings = warningsOf(t)
  const unprintable = { [inspect.custom]: throwing(boom) }
  const breaker = new Breaker('db')
  const opossum = new CircuitBreaker(noop)
  const heard = []
  breaker.onStateChange(throwing(unprintable))
  breaker.onStateChange(() => Promise.reject(unprintable))
  breaker.onStateChange(({ to }) => heard.push(to))
  opossum.on('open', throwing(unprintable)).on('open', () => heard.push('opened'))
  breaker.trip()
  breaker.reset()
  opossum.open()
  await nextTurn()
  assert.deepEqual(heard, ['open', 'closed', 'opened'])
  assert.equal(warnings.filter((text) => /cannot be printed/.test(text)).length, 5)
})

test('listeners go on after the stack overflows in delivery', async (t) => {
  warningsOf(t)
  const { breaker, events } = setUp({ consecutiveFailures: 1 })
  nearStackLimit(() => {
    breaker.reset()
    breaker.acquire().failure(new Error('earlier'))
  })
  breaker.reset()
  events.length = 0
  await assert.rejects(breaker.call(fail), boom)
  assert.deepEqual(
    events.map(({ to, error }) => [to, error]),
    [['open', boom]],
  )
})

test("in 20,000 forced transitions, each event's from is the previous to", () => {
  const { breaker, events } = setUp()
  const random = seeded(1)
  const force = () =>
    breaker[['trip', 'forceOpen', 'forceClosed', 'reset'][Math.floor(random() * 4)]]()
  breaker.onStateChange(() => random() < 0.5 && force())
  while (events.length < 20_000) force()
  const states = ['closed', ...events.map(({ to }) => to)]
  assert.deepEqual([...events.map(({ from }) => from), breaker.state], states)
})

test("a slow listener does not use up a probe's slowCall", async () => {
  const { breaker, clock } = setUp({ slowCall: 100 })
  breaker.onStateChange(({ to }) => to === 'half_open' && clock.advance(500))
  breaker.trip()
  clock.advance(10_000)
  await breaker.call(noop)
  assert.equal(breaker.state, 'closed')
})

test('both classes publish on the diagnostics channel', (t) => {
  const heard = []
  const listener = ({ name, to }) => heard.push(`${name} ${to}`)
  subscribe('caudao:state-change', listener)
  t.after(() => unsubscribe('caudao:state-change', listener))
  new Breaker('db').trip()
  new CircuitBreaker(noop, { name: 'api' }).open()
  assert.deepEqual(heard, ['db open', 'api open'])
})

test('an owner whose method is a listener is collected, even with a permit out', async () => {
  class Owner {
    breaker = new Breaker('db')
    stop = this.breaker.onStateChange(() => this.permit)
    permit = this.breaker.acquire()
  }
  await assert.doesNotReject(collected(new WeakRef(new Owner())))
})
