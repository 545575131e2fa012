// Bad input. The rules that the core applies are in tests/scenarios/refusals.json.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { inspect } from 'node:util'
import CircuitBreaker, { Breaker, ManualClock, parseOptions } from 'caudao'
import { boom, counts, fail, noop, only, setUp } from './support.mjs'

const { breaker } = setUp()
const TAKERS = {
  openFor: (value) => new Breaker('db', { openFor: value }),
  slowCall: (value) => breaker.reconfigure({ slowCall: value }),
  timeout: (value) => breaker.wrap(noop, { timeout: value }),
  deadline: (value) => breaker.wrap(noop, { deadline: value }),
  retryDelay: (value) => breaker.call(noop, { retries: 1, retryDelay: value }),
  retryAfter: (value) => breaker.acquire().failure({ retryAfter: value }),
  advance: (value) => new ManualClock().advance(value),
  resetTimeout: (value) => new CircuitBreaker(noop, { resetTimeout: value }),
}

for (const [name, take] of Object.entries(TAKERS)) {
  test(`${name} refuses nonsense by name`, () => {
    const message = new RegExp(name)
    for (const value of [Number.NaN, -1, Number.POSITIVE_INFINITY]) {
      assert.throws(() => take(value), { name: 'RangeError', message }, inspect(value))
    }
    for (const value of ['soon', true, 5n, Symbol(), {}, [], noop, Object.create(null)]) {
      assert.throws(() => take(value), { name: 'TypeError', message }, inspect(value))
    }
  })
}

test("opossum's limits refuse what is not a number, which would switch them off", () => {
  for (const name of ['timeout', 'errorThresholdPercentage', 'coalesceTTL']) {
    const make = (value) => new CircuitBreaker(noop, { coalesce: true, [name]: value })
    const message = new RegExp(name)
    assert.throws(() => make(Number.NaN), { name: 'RangeError', message })
    for (const value of ['50%', {}])
      assert.throws(() => make(value), { name: 'TypeError', message })
    for (const value of [0, '50', 101, false]) make(value)
  }
  const changed = new CircuitBreaker(noop)
  changed.options.timeout = Number.NaN
  assert.throws(() => changed.fire(), { name: 'RangeError', message: /timeout/ })
})

test('a wrong argument throws an error that names it', () => {
  const mistakes = [
    [/name/, () => new Breaker()],
    [/name/, () => new Breaker('')],
    [/options/, () => new Breaker('db', 5)],
    [/open_for/, () => new Breaker('db', { open_for: 5 })],
    [/timeout/, () => new Breaker('db', { timeout: 5 })],
    [/probes/, () => new Breaker('db', { probes: 1.5 })],
    [/probes/, () => new Breaker('db', { probes: 1e300 })],
    [/clock/, () => new Breaker('db', { clock: Date })],
    [/ignoreOn/, () => new Breaker('db', { ignoreOn: ['ENOENT'] })],
    [/failureOn must be synchronous/, () => new Breaker('db', { failureOn: async () => true })],
    [/failureOnResult/, () => new Breaker('db', { failureOnResult: true })],
    [/wrap/, () => breaker.wrap(Promise.resolve())],
    [/call/, () => breaker.call()],
    [/options/, () => breaker.call(noop, null)],
    [/fallback/, () => breaker.wrap(noop, { fallback: 0 })],
    [/retry/, () => breaker.call(noop, { retry: 1 })],
    [/retries/, () => breaker.wrap(noop, { retries: -1 })],
    [/signal/, () => breaker.call(noop, { signal: new AbortController() })],
    [/passSignal/, () => breaker.wrap(noop, { passSignal: 'yes' })],
    [/deadline.*stream/, () => breaker.wrap(function* () {}, { deadline: 5 })],
    [/signal.*stream/, () => breaker.call(function* () {}, { signal: AbortSignal.abort() })],
    [/passSignal.*stream/, () => breaker.wrap(function* () {}, { passSignal: true })],
    [/maxConcurrent.*"auto"/, () => new Breaker('db', { maxConcurrent: 'automatic' })],
    [/maxConcurrent/, () => new CircuitBreaker(noop, { maxConcurrent: 'auto' })],
    [/openFor/, () => new Breaker('db', { openFor: 'auto' })],
    [/retryBudget/, () => new Breaker('db', { retryBudget: -1 })],
    [/listener/, () => breaker.onStateChange({})],
    [/saved state/, () => breaker.restoreState({})],
    [/retry_after/, () => breaker.acquire().failure({ retry_after: 1 })],
    [/rollingCountBuckets/, () => new CircuitBreaker(noop, { rollingCountBuckets: -1 })],
    [/openFor/, () => new CircuitBreaker(noop, { openFor: 'soon' })],
    [/window/, () => new CircuitBreaker(noop, { failureRate: 0.5, window: {} })],
  ]
  for (const [message, mistake] of mistakes)
    assert.throws(mistake, { name: /^(Type|Range)Error$/, message })
})

test('the stats give the limit and the calls in flight', () => {
  for (const [maxConcurrent, limit, inFlight] of [
    [null, null, 0],
    [3, 3, 1],
    ['auto', null, 1],
  ]) {
    const { breaker } = setUp({ maxConcurrent })
    const permit = breaker.acquire()
    assert.deepEqual([breaker.stats().limit, breaker.stats().inFlight], [limit, inFlight])
    permit.success()
    assert.equal(breaker.stats().inFlight, 0)
  }
})

test('a refused reconfigure changes no filter, and null removes one', async () => {
  const { breaker } = setUp({ ignoreOn: Error })
  const guarded = breaker.wrap(fail)
  assert.throws(() => breaker.reconfigure({ ignoreOn: null, probes: 0 }), RangeError)
  breaker.reconfigure({ ignoreOn: undefined, probes: 2 })
  await assert.rejects(guarded(), boom)
  assert.deepEqual(counts(breaker), only('ignored'))
  breaker.reconfigure({ ignoreOn: null })
  await assert.rejects(guarded(), boom)
  assert.equal(counts(breaker).failures, 1)
})

test('a breaker prints as its name and state', () => {
  assert.equal(inspect(new Breaker('db')), "Breaker { name: 'db', state: 'closed' }")
})

test('parseOptions reads what people type, and leaves other keys alone', () => {
  const env = {
    DB_OPEN_FOR: ' "1.5 s" ',
    'db.failure-rate': '50%',
    db_maxConcurrent: 'AUTO',
    DB_SHADOW: 'yes',
    DB_PROBES: 2,
    DB_RETRY_BUDGET: 'off',
    DB_JITTER: '',
    DB_RAMP_UP: undefined,
    DBUS_ADDRESS: Symbol(),
  }
  const expected = { openFor: 1500, failureRate: 0.5, maxConcurrent: 'auto', shadow: true }
  for (const mapping of [env, new Map(Object.entries(env))]) {
    const options = parseOptions(mapping, 'DB_')
    assert.deepEqual(options, { ...expected, probes: 2, retryBudget: null })
    assert.equal(new Breaker('db', options).options.maxConcurrent, 'auto')
  }
  assert.deepEqual(parseOptions(process.env, 'NO_SUCH_BREAKER'), {})
})

test("parseOptions's errors name the key as it was written, and show no secret", () => {
  const refuses = (mapping, name, message) =>
    assert.throws(() => parseOptions(mapping, 'DB'), { name, message })
  refuses({ DB_OPEN_FOR: '30' }, 'RangeError', /^DB_OPEN_FOR: openFor needs a unit/)
  refuses({ DB_OPEN_FOR: 30 }, 'RangeError', /needs a unit/)
  refuses({ DB_PROBES: ['2'] }, 'TypeError', /^DB_PROBES: /)
  refuses({ DB_PASSWORD: 'hunter2' }, 'TypeError', 'unknown option DB_PASSWORD')
  refuses('DB_PASSWORD=hunter2', 'TypeError', /must be an object or a Map, got string$/)
})

test('options reads back what is in force, and makes a breaker that is the same', () => {
  const ignoreOn = [RangeError, () => false]
  const given = { failureRate: 0.25, window: 5000, openFor: 250, ignoreOn, failureOn: Error }
  const breaker = new Breaker('db', given)
  const { options } = breaker
  assert.deepEqual({ ...options, ...given, shadow: false }, options)
  assert.deepEqual(new Breaker('copy', options).options, options)
  assert.ok(Object.isFrozen(options))
  breaker.reconfigure({ openFor: 500, failureOn: null })
  const { failureOn, ...rest } = options
  assert.deepEqual(breaker.options, { ...rest, openFor: 500 })
})
