import assert from 'node:assert/strict'
import { test } from 'node:test'
import { context } from '@opentelemetry/api'
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks'
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base'
import CircuitBreaker, { breakerFetch } from 'caudao'
import { fail, noop, setUp } from './support.mjs'

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable())
const tracer = new BasicTracerProvider().getTracer('test')

const eventsOf = (work) =>
  tracer.startActiveSpan('request', async (span) => {
    await work().catch(noop)
    span.end()
    return span.events.map(({ name, attributes }) => [name, attributes])
  })

const rejected = (name, reason) => [
  'caudao.rejected',
  {
    'caudao.breaker': name,
    'caudao.reason': reason,
    'caudao.explanation': 'it was opened by hand',
  },
]

test('a change of state is on the span of the call that caused it, and no other', async () => {
  const { breaker } = setUp()
  const spans = await Promise.all([1, 2, 3].map(() => eventsOf(() => breaker.call(fail))))
  const attributes = {
    'caudao.breaker': 'db',
    'caudao.from_state': 'closed',
    'caudao.to_state': 'open',
    'caudao.reason': 'consecutive_failures',
    'caudao.shadow': false,
    'caudao.retry_after': 10,
    'caudao.rule': 'consecutive_failures',
    'caudao.failures': 3,
    'caudao.calls': 3,
    'caudao.lasted': 0,
    'caudao.failed_probes': 0,
    'caudao.error_type': 'Error',
    'caudao.processes': 1,
  }
  assert.deepEqual(spans, [[], [], [['caudao.state_change', attributes]]])
})

test('a rejection is on the span, even if a fallback hides it', async () => {
  const { breaker } = setUp()
  breaker.forceOpen()
  const events = await eventsOf(() => breaker.call(noop, { fallback: noop }))
  assert.deepEqual(events, [rejected('db', 'forced_open')])
})

test("so is an adapter's, and that of opossum's class", async () => {
  const fetch = breakerFetch({ fetch: noop })
  fetch.registry.get('http://api.test:80').trip()
  const opossum = new CircuitBreaker(noop, { name: 'api' })
  opossum.open()
  const both = () => Promise.allSettled([fetch('http://api.test'), opossum.fire()])
  assert.deepEqual(await eventsOf(both), [
    rejected('http://api.test:80', 'open'),
    rejected('api', 'open'),
  ])
})
