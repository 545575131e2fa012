// What JavaScript's own errors and values count as. tests/calls has what all languages share.
import assert from 'node:assert/strict'
import { get } from 'node:http'
import { describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { inspect } from 'node:util'
import axios from 'axios'
import CircuitBreaker, {
  Breaker,
  CircuitOpenError,
  httpFailure,
  isFailure,
  isRejection,
} from 'caudao'
import { of } from 'rxjs'
import {
  abortError,
  boom,
  counts,
  deadUrl,
  deferred,
  fail,
  MANY,
  noop,
  only,
  repeat,
  runModule,
  serve,
  setUp,
  setUpHalfOpen,
  throwing,
  warningsOf,
} from './support.mjs'

class NotFound extends Error {}
const notFound = new NotFound()
const always = () => true
const withStatus = (status) => Object.assign(new Error('http'), { response: { status } })
const rejection = new CircuitOpenError('open', { breakerName: 'other', reason: 'open' })
const cyclic = new Error('cyclic')
cyclic.cause = cyclic
const ring = new AggregateError([])
ring.errors.push(ring, ring)
ring.cause = ring
const deadline = new DOMException('late', 'TimeoutError')
const having = (fields, cause) => Object.assign(new Error('no', { cause }), fields)
const refused = having({ code: 'ECONNREFUSED' })
const breaking = (name, error) => Object.defineProperty(error, name, { get: throwing(boom) })

const RAISED = [
  ['status 429', {}, withStatus(429), 'ignored'],
  ['status 429 with countThrottling', { countThrottling: true }, withStatus(429), 'failures'],
  ["a framework's 404", {}, having({ status: 404, expose: true }), 'successes'],
  ['a 404 that a refusal caused', {}, having({ statusCode: 404 }, refused), 'failures'],
  ['a 404 whose body was reset', {}, having({ code: 'ECONNRESET', statusCode: 404 }), 'failures'],
  ['a group of refusals', {}, new AggregateError([refused, refused]), 'failures'],
  ['a group of answers', {}, new AggregateError([withStatus(404), withStatus(409)]), 'successes'],
  ['a group with an unknown error', {}, new AggregateError([withStatus(404), boom]), 'failures'],
  ['a duplicate key', {}, having({ code: '23505', severity: 'ERROR' }), 'successes'],
  ['a code that only looks like a SQLSTATE', {}, having({ code: '23505' }), 'failures'],
  ["gRPC's NOT_FOUND", {}, having({ code: 5, details: '', metadata: {} }), 'successes'],
  ["a DOMException's number", {}, new DOMException('', 'InvalidCharacterError'), 'failures'],
  ['a plain TypeError', {}, new TypeError('x is not a function'), 'failures'],
  ['a lost Redis command', {}, having({ name: 'AbortError', command: {} }), 'failures'],
  ['a code that throws', {}, breaking('code', new Error()), 'failures'],
  ['a cause that throws', {}, breaking('cause', withStatus(404)), 'successes'],
  [
    'a header that throws',
    {},
    having({ status: 404, headers: { get: throwing(boom) } }),
    'successes',
  ],
  ['undefined', {}, undefined, 'failures'],
  ['text', {}, 'down', 'failures'],
  ['an error that is its own cause', {}, cyclic, 'failures'],
  ['a match of a class', { successOn: NotFound }, notFound, 'successes'],
  ['a group that holds itself', {}, ring, 'failures'],
  ['an empty group', {}, new AggregateError([]), 'failures'],
  ['a large group of rejections', {}, new AggregateError(Array(500).fill(rejection)), 'ignored'],
  ['a match in a list', { failureOn: [RangeError, (error) => error === boom] }, boom, 'failures'],
  ['a miss of failureOn', { failureOn: NotFound }, boom, 'ignored'],
  ['status 404', {}, withStatus(404), 'successes'],
  ['status 503', {}, withStatus(503), 'failures'],
  ['status 200', {}, withStatus(200), 'failures'],
  ['a negative status', {}, withStatus(-1), 'failures'],
  ['a status that only wraps round to 404', {}, withStatus(2 ** 32 + 404), 'failures'],
  ['status 404 that failureOn matches', { failureOn: Error }, withStatus(404), 'failures'],
  ['a status that no server sent', {}, Object.assign(new Error(), { status: 404 }), 'failures'],
  [
    "an SDK's status beside headers",
    {},
    Object.assign(new Error(), { status: 402, headers: {} }),
    'successes',
  ],
  [
    "the AWS SDK's status",
    {},
    Object.assign(new Error(), { $metadata: { httpStatusCode: 404 } }),
    'successes',
  ],
  [
    'an abort by a deadline',
    { ignoreOn: always },
    Object.assign(abortError(), { cause: deadline }),
    'failures',
  ],
  ['a bare TimeoutError, which filters may excuse', { ignoreOn: always }, deadline, 'ignored'],
]

const STYLES = {
  wrap: (breaker, work) => breaker.wrap(work)(),
  call: (breaker, work) => breaker.call(work),
  'call with a timeout': (breaker, work) => breaker.call(work, { timeout: 600_000 }),
}

for (const [styleName, run] of Object.entries(STYLES)) {
  describe(styleName, () => {
    const thrownBy = (breaker, work) => run(breaker, work).then(assert.fail, (error) => error)

    for (const [name, options, error, outcome] of RAISED) {
      test(`${name} counts among ${outcome}`, async () => {
        const { breaker } = setUp(options)
        assert.equal(await thrownBy(breaker, throwing(error)), error)
        assert.equal(await thrownBy(breaker, () => Promise.reject(error)), error)
        assert.deepEqual(counts(breaker), only(outcome, 2))
      })
    }

    test('a value, a promise and a thenable count when they have resolved', async () => {
      const { breaker } = setUp({ failureOnResult: (value) => value === 'bad' })
      // biome-ignore lint/suspicious/noThenProperty: a thenable is the point
      const thenable = { then: (resolve) => resolve('bad') }
      assert.equal(await run(breaker, () => null), null)
      assert.equal(await run(breaker, async () => 'bad'), 'bad')
      assert.equal(await run(breaker, () => thenable), 'bad')
      assert.deepEqual(counts(breaker), { successes: 1, failures: 2, ignored: 0 })
    })

    test('one cancelled fan-out does not trip it', async () => {
      const { breaker, clock } = setUp()
      const work = deferred()
      const calls = Array.from({ length: 20 }, () => thrownBy(breaker, () => work.promise))
      clock.advance(1000)
      work.reject(abortError())
      await Promise.all(calls)
      assert.deepEqual([breaker.state, breaker.stats().failures], ['closed', 20])
    })

    test('a predicate that throws is warned of, and the call ignored', async (t) => {
      const warnings = warningsOf(t)
      const broken = throwing(new Error('bad predicate'))
      const { breaker } = setUp({ failureOn: broken, failureOnResult: broken })
      assert.equal(await run(breaker, () => 7), 7)
      assert.equal(await thrownBy(breaker, fail), boom)
      assert.deepEqual(counts(breaker), only('ignored', 2))
      assert.equal(warnings.filter((text) => text.includes('bad predicate')).length, 2)
    })

    test('an Observable is refused, and not counted against the service', async () => {
      const { breaker } = setUp()
      for (const work of [() => of(1), async () => of(1)]) {
        await assert.rejects(run(breaker, work), { name: 'TypeError', message: /firstValueFrom/ })
      }
      assert.deepEqual(counts(breaker), only('ignored', 2))
    })

    test('a probe that is guarded twice passes, with one warning', async (t) => {
      const warnings = warningsOf(t)
      const { breaker } = setUpHalfOpen()
      assert.ok(isRejection(await thrownBy(breaker, () => run(breaker, noop))))
      assert.deepEqual([breaker.state, warnings.length], ['closed', 1])
    })
  })
}

test('a rejection prints as its class, with its fields and its caller', async () => {
  const { breaker } = setUp()
  breaker.trip()
  const caller = () => breaker.call(noop)
  const printed = inspect(await caller().catch((error) => error))
  assert.match(printed, /^CircuitOpenError: .*"db".*at caller .*retryAfter: 10000\n}$/s)
})

test("a rejection's message gives its reason", () => {
  const messages = [{}, { maxConcurrent: 1 }, {}].map((options, index) => {
    const { breaker } = setUp(options)
    const held = breaker[['trip', 'acquire', 'forceOpen'][index]]()
    return breaker.call(noop).catch((error) => held?.ignore() ?? error.message)
  })
  return Promise.all(messages).then((all) =>
    assert.match(all.join('|'), /open.*10.*\|.*(full|flight).*\|.*forced/),
  )
})

test('a failure or a rejection that nobody handles is reported once', async () => {
  const { stdout } = await runModule(`
    import { Breaker } from 'caudao'
    process.on('unhandledRejection', (error) => console.log(error.name))
    const breaker = new Breaker('db')
    breaker.call(() => Promise.reject(new RangeError()))
    setImmediate(() => breaker.trip() ?? breaker.call(() => {}))`)
  assert.equal(stdout, 'RangeError\nCircuitOpenError\n')
})

test('wrap keeps arguments, this, name and length', async () => {
  function add(a, b) {
    return this.base + a + b
  }
  for (const options of [undefined, { retries: 1 }]) {
    const object = { base: 1, add: setUp().breaker.wrap(add, options) }
    assert.deepEqual([await object.add(2, 3), object.add.name, object.add.length], [6, 'add', 2])
  }
})

test('a broken retryAfter is warned of, and the failure still counts', async (t) => {
  const warnings = warningsOf(t)
  const { breaker } = setUp({ consecutiveFailures: 1, retryAfter: () => 'soon' })
  await breaker.call(fail).catch(noop)
  assert.deepEqual([breaker.stats().retryAfter, warnings.length], [10_000, 1])
})

test('calls of a burst, which share a start time, are timed on the real clock', async () => {
  const breaker = new Breaker('db', { consecutiveFailures: 1000, cancelCountsAfter: 5 })
  const hung = deferred()
  const calls = Array.from({ length: MANY * 10 }, () => breaker.call(() => hung.promise))
  await sleep(1).then(() => sleep(10))
  hung.reject(abortError())
  await Promise.allSettled(calls)
  assert.deepEqual(counts(breaker), only('failures', calls.length))
})

test('httpFailure is false for what is not a response', () => {
  for (const value of [undefined, null, 503, '503', {}, { status: '503' }, boom]) {
    assert.equal(httpFailure(value), false)
  }
})

test('isFailure gives the verdict of an error or a response', () => {
  const failing = [boom, refused, withStatus(503), new Response(null, { status: 503 })]
  const others = [withStatus(404), withStatus(429), { status: 429 }, rejection, abortError(), 7, {}]
  assert.deepEqual([...failing, ...others].filter(isFailure), failing)
})

test("httpFailure's 429 is throttling, and a predicate's own is a failure", async () => {
  const PREDICATES = [
    [httpFailure, 'ignored'],
    [(response) => httpFailure(response), 'ignored'],
    [(response) => response.status === 429, 'failures'],
  ]
  for (const [failureOnResult, outcome] of PREDICATES) {
    const { breaker } = setUp({ failureOnResult })
    await breaker.call(() => ({ status: 429 }), { retries: 1, retryDelay: 0 })
    assert.deepEqual(counts(breaker), only(outcome, 2))
  }
})

test("a cause's Retry-After is the hint", async () => {
  const { breaker } = setUp({ consecutiveFailures: 1 })
  const cause = having({ status: 503, headers: { 'retry-after': '42' } })
  await breaker.call(throwing(having({}, cause))).catch(noop)
  assert.equal(breaker.stats().retryAfter, 42_000)
})

test("opossum's API looks nothing up", async () => {
  const options = { errorThresholdPercentage: 100, failureOnResult: httpFailure }
  const breaker = new CircuitBreaker((work) => work(), options)
  await breaker.fire(throwing(withStatus(404))).catch(noop)
  await breaker.fire(() => ({ status: 429 }))
  assert.equal(breaker.stats.failures, 2)
  breaker.shutdown()
})

test('at a thousand calls a second, a healthy call reads the clock once', async () => {
  const { stdout } = await runModule(`
    let [time, readings] = [0, 0]
    performance.now = () => ++readings && time
    const { Breaker } = await import('caudao')
    const guarded = new Breaker('db').wrap(async () => {})
    for (; time < 1000; time++) await guarded()
    console.log(readings)`)
  assert.ok(stdout >= 1000 && stdout < 1100, stdout)
})

describe('real clients', () => {
  const answering = (t) =>
    serve(t, (request, response) => {
      if (request.url !== '/hang')
        response.writeHead(Number(request.url.slice(1)), { 'Retry-After': '42' }).end()
    })
  const client = axios.create({ proxy: false })

  test('twenty 402s through axios leave it closed, and refused connections open it', async (t) => {
    const [url, dead] = [await answering(t), await deadUrl()]
    for (const request of [client.get, fetch]) {
      const { breaker } = setUp()
      await repeat(20, () => breaker.call(() => request(`${url}/402`)).catch(noop))
      assert.deepEqual(counts(breaker), only('successes', 20))
      await repeat(3, () => breaker.call(() => request(dead)).catch(noop))
      assert.equal(breaker.state, 'open')
    }
  })

  test('Retry-After lengthens the period, from an error or from a response', async (t) => {
    const url = await answering(t)
    const nodeGet = (target) => new Promise((resolve) => get(target, (r) => resolve(r.resume())))
    for (const request of [client.get, fetch, nodeGet]) {
      const { breaker } = setUp({ consecutiveFailures: 1, failureOnResult: httpFailure })
      await breaker.call(() => request(`${url}/503`)).catch(noop)
      assert.equal(breaker.stats().retryAfter, 42_000)
    }
  })

  test("an abort's own reason is ignored however late, unless it says that time is up", async (t) => {
    const url = `${await answering(t)}/hang`
    for (const request of [client.get, fetch]) {
      const { breaker, clock } = setUp()
      for (const reason of ['the user left', new Error('shutting down'), 'timed out']) {
        const controller = new AbortController()
        const pending = breaker.wrap(request)(url, { signal: controller.signal })
        clock.advance(5000)
        controller.abort(reason)
        await assert.rejects(pending)
      }
      assert.deepEqual(counts(breaker), { successes: 0, failures: 1, ignored: 2 })
    }
  })

  test("a caller's deadline is a failure, and a plain abort is not", async (t) => {
    const url = `${await answering(t)}/hang`
    const nodeGet = (target, options) =>
      new Promise((_, reject) => get(target, options).on('error', reject))
    for (const request of [client.get, fetch, nodeGet]) {
      const { breaker } = setUp()
      for (const signal of [AbortSignal.timeout(1), AbortSignal.abort()]) {
        await assert.rejects(breaker.call(() => request(url, { signal })))
      }
      assert.deepEqual(counts(breaker), { successes: 0, failures: 1, ignored: 1 })
    }
  })
})
