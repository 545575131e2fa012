// Why a circuit opened: on its event, stats and rejections, and in the log.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as nextTurn } from 'node:timers/promises'
import axios from 'axios'
import {
  Breaker,
  breakerAdapter,
  breakerFetch,
  FailedResultError,
  httpFailure,
  Registry,
  resetAll,
  setLogger,
} from 'caudao'
import {
  boom,
  collected,
  deadUrl,
  fail,
  noop,
  repeat,
  runModule,
  serve,
  setUp,
  throwing,
  warningsOf,
} from './support.mjs'

class DatabaseError extends Error {
  severity = 'FATAL'
  code = '08006'
}

function recordsOf(t) {
  const records = []
  t.after(setLogger((record) => records.push(record)))
  return records
}

async function outage({ breaker, clock }) {
  const work = throwing(new DatabaseError('password=hunter2'))
  await repeat(3, () => {
    clock.advance(750)
    return breaker.call(work).catch(noop)
  })
}

const TEXT = '3 calls failed in a row over 1.5 s, the last with DatabaseError (SQLSTATE 08006)'
const EVIDENCE = {
  rule: 'consecutive_failures',
  failures: 3,
  calls: 3,
  lasted: 1500,
  failedProbes: 0,
  errorType: 'DatabaseError',
  code: 'SQLSTATE 08006',
  processes: 1,
}

test('the event, the stats and each rejection give the evidence, until the circuit closes', async () => {
  const made = setUp()
  const { breaker, events } = made
  await outage(made)
  const rejection = await breaker.call(noop).catch((error) => error)
  for (const { explanation } of [events[0], breaker.stats(), rejection]) {
    assert.deepEqual(explanation, { text: TEXT, ...EVIDENCE, status: null, seenBy: null })
    assert.equal(`${explanation}`, TEXT)
  }
  assert.equal(rejection.message, `circuit "db" is open: ${TEXT}; retry in 10 s`)
  breaker.reset()
  assert.deepEqual([events[1].explanation, breaker.stats().explanation], [null, null])
})

test("a rejection's explanation keeps up with failed probes and with orders", async () => {
  const made = setUp()
  const { breaker, clock } = made
  const why = () => breaker.call(noop).catch((error) => error.explanation)
  await outage(made)
  assert.equal((await why()).failedProbes, 0)
  clock.advance(10_000)
  await breaker.call(fail).catch(noop)
  assert.match((await why()).text, /1 probe has failed since, the last with Error$/)
  breaker.trip()
  assert.deepEqual(await why(), breaker.stats().explanation)
})

test('a logger gets the opening and the recovery, with their fields', async (t) => {
  const records = recordsOf(t)
  const made = setUp()
  await outage(made)
  made.clock.advance(10_000)
  await made.breaker.call(noop)
  const common = { breaker: 'db', shadow: false }
  assert.deepEqual(records, [
    {
      level: 'warn',
      message: `circuit "db" opened: ${TEXT}; next probe in 10 s`,
      ...common,
      fromState: 'closed',
      toState: 'open',
      reason: 'consecutive_failures',
      retryAfter: 10_000,
      ...EVIDENCE,
    },
    {
      level: 'info',
      message: 'circuit "db" is closed (probes_passed)',
      ...common,
      fromState: 'half_open',
      toState: 'closed',
      reason: 'probes_passed',
    },
  ])
})

test('a shadow breaker says that it is one', async (t) => {
  const records = recordsOf(t)
  await outage(setUp({ shadow: true }))
  assert.match(records[0].message, /^shadow circuit "db" opened, but rejects nothing: 3 calls/)
  assert.equal(records[0].shadow, true)
})

test("by default a Breaker's lines are on stderr, and opossum's class keeps quiet", async () => {
  const source = `import CircuitBreaker, { Breaker, setLogger } from 'caudao'
    new CircuitBreaker(() => {}, { name: 'api' }).open()
    const restore = setLogger(null)
    new Breaker('quiet').trip()
    restore()
    const breaker = new Breaker('%s\\n')
    breaker.trip()
    breaker.reset()`
  assert.deepEqual(await runModule(source), {
    stdout: '',
    stderr: `caudao: circuit "%s\\n" opened: it was opened by hand; next probe in 3 s
caudao: circuit "%s\\n" is closed (manual)\n`,
  })
  const { stderr } = await runModule(source, { env: { ...process.env, NODE_DEBUG: 'caudao' } })
  assert.match(stderr, /^CAUDAO \d+: circuit "api" opened/)
})

test('a logger that throws or rejects harms no listener', async (t) => {
  const warnings = warningsOf(t)
  for (const logger of [throwing(boom), fail]) {
    const restore = setLogger(logger)
    const { breaker, events } = setUp()
    breaker.trip()
    restore()
    assert.equal(events.length, 1)
  }
  await nextTurn()
  assert.equal(warnings.filter((text) => /the logger of circuit "db" threw/.test(text)).length, 2)
  assert.throws(() => setLogger(console), /the logger must be a function/)
})

const caused = (cause) => new Error('outer', { cause })
const LAST_FAILURES = [
  ['a message that looks like a code', new Error('AKIAIOSFODNN7'), 'Error'],
  ['a thrown string', 'HUNTER2', 'String'],
  ['a code on a cause', caused(caused(new DatabaseError())), 'Error (SQLSTATE 08006)'],
  ['a status', Object.assign(new RangeError(), { statusCode: 502 }), 'RangeError (HTTP 502)'],
  ['a gRPC status', { code: 14, details: 'x', metadata: {} }, 'Object (gRPC UNAVAILABLE)'],
  [
    "a Redis reply's first word",
    { name: 'ReplyError', message: 'LOADING x' },
    'ReplyError (Redis LOADING)',
  ],
  ['an error that cannot be read', new Proxy({}, { get: throwing(boom) }), 'object'],
]

for (const [name, error, expected] of LAST_FAILURES) {
  test(`the last failure is described: ${name}`, async () => {
    const { breaker } = setUp({ consecutiveFailures: 1 })
    await breaker.call(throwing(error)).catch(noop)
    assert.equal(breaker.stats().explanation.text, `1 call failed, the last with ${expected}`)
  })
}

test("an adapter's event has the response or the error, and its explanation no URL", async (t) => {
  const [busy, dead] = [
    await serve(t, (_, response) => response.writeHead(503).end()),
    await deadUrl(),
  ]
  const clients = [
    (registry) => breakerFetch({ registry }),
    (registry) => axios.create({ adapter: breakerAdapter(axios, { registry }), proxy: false }),
    (registry) => registry.get('plain').wrap(fetch),
    (registry) => registry.get('timed').wrap(fetch, { timeout: 60_000 }),
  ]
  for (const make of clients) {
    const registry = new Registry({ consecutiveFailures: 1, failureOnResult: httpFailure })
    const events = []
    registry.onStateChange((event) => event.to === 'open' && events.push(event))
    for (const url of [busy, dead]) {
      await make(registry)(`${url}/?key=hunter2`).catch(noop)
      for (const breaker of registry) breaker.reset()
    }
    assert.ok(events[0].error instanceof FailedResultError)
    assert.equal(events[0].error.result.status, 503)
    assert.equal(events[0].explanation.text, '1 call failed, the last with HTTP 503')
    assert.match(events[1].explanation.text, /^1 call failed, the last with \w+ \(ECONNREFUSED\)$/)
  }
})

test('a breaker that waits for calls in flight names the failure, and lets go of it', async () => {
  const { breaker, clock } = setUp({ consecutiveFailures: undefined })
  const permits = Array.from({ length: 20 }, () => breaker.acquire())
  const failWithNew = (permit) => {
    const error = new DatabaseError()
    permit.failure(error)
    return new WeakRef(error)
  }
  await collected(permits.splice(0, 5).map(failWithNew).at(-1))
  assert.equal(breaker.state, 'closed')
  clock.advance(1000)
  assert.match(breaker.stats().explanation.text, /^5 calls .* DatabaseError \(SQLSTATE 08006\)$/)
  for (const permit of permits) permit.ignore()
})

test('a fallback that hides an unknown error logs that once for each type', async (t) => {
  resetAll()
  const records = recordsOf(t)
  const breaker = new Breaker('db', { consecutiveFailures: 100 })
  const hide = (error, fallback = noop) => breaker.call(throwing(error), { fallback }).catch(noop)
  const stream = breaker.wrap(
    function* () {
      yield JSON.parse('hunter2')
    },
    { fallback: () => [] },
  )
  await repeat(2, async () => {
    await hide(new TypeError('hunter2'))
    await hide(new DatabaseError())
    await hide(new RangeError(), (error) => Promise.reject(error))
    Array.from(stream())
  })
  assert.deepEqual(
    records.map(({ level, breaker, errorType }) => [level, breaker, errorType]),
    [
      ['warn', 'db', 'TypeError'],
      ['warn', 'db', 'SyntaxError'],
    ],
  )
  assert.match(records[0].message, /^circuit "db" used its fallback for TypeError, which/)
  resetAll()
  await hide(new TypeError())
  assert.equal(records.length, 3)
})
