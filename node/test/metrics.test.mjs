import assert from 'node:assert/strict'
import { test } from 'node:test'
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics'
import CircuitBreaker, {
  Breaker,
  breakerFetch,
  ManualClock,
  Registry,
  reportToOpenTelemetry,
  reportToPrometheus,
} from 'caudao'
import client from 'prom-client'
import { collected, fail, noop, repeat } from './support.mjs'

const NAME = 'say "hi"\n\\'
const LABEL = 'name="say \\"hi\\"\\n\\\\"'

/** Three successes, a failure that opens it, two rejections, and then 1.5 seconds. */
async function afterAnOutage() {
  const clock = new ManualClock()
  const registry = new Registry({ consecutiveFailures: 1, clock })
  for (const work of [noop, noop, noop, fail, noop, noop]) {
    await registry.get(NAME).call(work).catch(noop)
  }
  clock.advance(1500)
  return registry
}

function prometheus(...sources) {
  const register = new client.Registry()
  return Object.assign(register, { stop: reportToPrometheus(register, ...sources) })
}

const aboveZero = (text) => text.split('\n').filter((line) => /^caudao.* (?!0$)[\d.]+$/.test(line))

test('prom-client prints every series, in both of its formats', async () => {
  const register = prometheus(await afterAnOutage())
  for (const format of ['PROMETHEUS', 'OPENMETRICS', 'OPENMETRICS']) {
    register.setContentType(client.Registry[`${format}_CONTENT_TYPE`])
    assert.deepEqual(aboveZero(await register.metrics()), [
      `caudao_state{${LABEL},state="open"} 1`,
      `caudao_calls_total{${LABEL},outcome="success"} 3`,
      `caudao_calls_total{${LABEL},outcome="failure"} 1`,
      `caudao_rejections_total{${LABEL},reason="open"} 2`,
      `caudao_opened_total{${LABEL}} 1`,
      `caudao_unhealthy_seconds{${LABEL}} 1.5`,
    ])
  }
  register.stop()
  assert.deepEqual(register.getMetricsAsArray(), [])
})

test('the limit and the calls in flight are gauges', async () => {
  const breaker = new Breaker('db', { maxConcurrent: 3 })
  const permit = breaker.acquire()
  assert.deepEqual(aboveZero(await prometheus(breaker).metrics()).slice(1), [
    'caudao_in_flight{name="db"} 1',
    'caudao_concurrency_limit{name="db"} 3',
  ])
  permit.success()
})

test('breakers of one name add up, each counted once, and later ones are found', async () => {
  const registry = new Registry()
  const opossum = new CircuitBreaker(noop, { name: 'db' })
  const register = prometheus(registry, registry, opossum)
  await Promise.all([registry.get('db').call(noop), opossum.fire()])
  assert.deepEqual(aboveZero(await register.metrics()), [
    'caudao_state{name="db",state="closed"} 2',
    'caudao_calls_total{name="db",outcome="success"} 2',
  ])
})

test("a cluster's workers add their counts, and give the longest outage", async () => {
  const worker = async () => prometheus(await afterAnOutage()).getMetricsAsJSON()
  const merged = client.AggregatorRegistry.aggregate([await worker(), await worker()])
  const values = aboveZero(await merged.metrics()).map((line) => Number(line.split(' ').at(-1)))
  assert.deepEqual(values, [2, 6, 2, 4, 2, 1.5])
})

test('calls go on during a scrape of many breakers', async () => {
  const registry = new Registry()
  await repeat(2000, (i) => registry.get(`host ${i}`))
  let turns = 0
  let next = setImmediate(function count() {
    turns++
    next = setImmediate(count)
  })
  const text = await prometheus(registry).metrics()
  clearImmediate(next)
  assert.equal(aboveZero(text).length, 2000)
  assert.ok(turns >= 15, `${turns} turns`)
})

const namesIn = (text) => [...new Set(text.match(/(?<=name=")[^"]*/g))]

test('with no list, every live breaker is reported, and none is kept alive', async () => {
  const register = prometheus()
  const fetch = breakerFetch({ fetch: async () => new Response() })
  await fetch('http://all.test')
  const registry = new Registry({ maxSize: 1 })
  const kept = [registry.get('all, evicted'), registry.get('all, held')]
  kept.push(new CircuitBreaker(noop, { name: 'all, opossum' }))
  kept.push(new CircuitBreaker(noop, { name: 'all, shut down' }))
  kept.at(-1).shutdown()
  kept.push(new Breaker('all, dropped'))
  assert.ok(namesIn(await register.metrics()).includes('all, dropped'))
  await collected(new WeakRef(kept.pop()))
  assert.deepEqual(
    namesIn(await register.metrics()).filter((name) => name.includes('all')),
    ['all, held', 'all, opossum', 'http://all.test:80'],
  )
  assert.equal(kept.length + fetch.registry.size, 5)
})

test('a second report to one registry adds to the first, and each stops alone', async () => {
  const [db, api] = [new Breaker('db'), new Breaker('api')]
  const register = prometheus(db)
  const stop = reportToPrometheus(register, db, api)
  assert.deepEqual(aboveZero(await register.metrics()), [
    'caudao_state{name="api",state="closed"} 1',
    'caudao_state{name="db",state="closed"} 1',
  ])
  stop()
  stop()
  assert.deepEqual(namesIn(await register.metrics()), ['db'])
  register.clear()
  reportToPrometheus(register, api)
  assert.ok(namesIn(await register.metrics()).includes('api'))
})

class Reader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

test('OpenTelemetry forgets evicted breakers, so they never crowd out live ones', async () => {
  const readers = [new Reader(), new Reader()]
  const meter = new MeterProvider({ readers }).getMeter('test')
  const registry = new Registry({ maxSize: 100 })
  const stop = reportToOpenTelemetry(meter, registry)
  reportToOpenTelemetry(meter, new Breaker('db'))
  const exported = async (reader) => {
    const { metrics } = (await reader.collect()).resourceMetrics.scopeMetrics[0]
    return new Set(metrics.flatMap((it) => it.dataPoints.map(({ attributes }) => attributes.name)))
  }
  // The SDK's limit is 400 breakers. The second reader collects half as often.
  for (let round = 0; round < 6; round++) {
    await repeat(100, (i) => registry.get(`host ${round} ${i}`))
    const live = new Set(['db', ...Array.from(registry, ({ name }) => name)])
    assert.deepEqual(await exported(readers[0]), live)
    if (round % 2) assert.deepEqual(await exported(readers[1]), live)
  }
  stop()
  assert.deepEqual(await exported(readers[0]), new Set(['db']))
})

test('OpenTelemetry collects the same series', async () => {
  const reader = new Reader()
  const meter = new MeterProvider({ readers: [reader] }).getMeter('test')
  const registry = await afterAnOutage()
  const stop = reportToOpenTelemetry(meter, registry)
  const collect = async () => {
    const { resourceMetrics, errors } = await reader.collect()
    assert.deepEqual(errors, [])
    return resourceMetrics.scopeMetrics.flatMap(({ metrics }) =>
      metrics.flatMap(({ descriptor, dataPoints, isMonotonic = false }) =>
        dataPoints
          .filter(({ value }) => value > 0)
          .map(({ attributes, value }) => [descriptor.name, isMonotonic, attributes, value]),
      ),
    )
  }
  assert.deepEqual(await collect(), [
    ['caudao_state', false, { name: NAME, state: 'open' }, 1],
    ['caudao_calls_total', true, { name: NAME, outcome: 'success' }, 3],
    ['caudao_calls_total', true, { name: NAME, outcome: 'failure' }, 1],
    ['caudao_rejections_total', true, { name: NAME, reason: 'open' }, 2],
    ['caudao_opened_total', true, { name: NAME }, 1],
    ['caudao_unhealthy_seconds', false, { name: NAME }, 1.5],
  ])
  stop()
  registry.get('later')
  assert.doesNotMatch(JSON.stringify(await collect()), /later/)
})

test('wrong arguments are refused', () => {
  assert.throws(() => reportToPrometheus(client, new Breaker('db')), /prom-client registry/)
  assert.throws(() => reportToOpenTelemetry({}, new Breaker('db')), /Meter/)
  assert.throws(() => prometheus([new Breaker('db')]), /a breaker or a registry/)
})
