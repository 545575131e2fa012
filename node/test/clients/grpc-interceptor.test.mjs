// Replays tests/grpc, and then tries what only grpc-js can do.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { test } from 'node:test'
import { Client, credentials, InterceptingCall, Metadata, status } from '@grpc/grpc-js'
import {
  Breaker,
  BulkheadFullError,
  breakerInterceptor,
  CircuitOpenError,
  isRejection,
  Registry,
  setLogger,
} from '../../dist/index.mjs'

setLogger(null)

const CASES = JSON.parse(readFileSync(process.env.CAUDAO_GRPC, 'utf8'))
const TARGET = `127.0.0.1:${CASES[0].calls[0].port}`
const COUNTERS = { success: 'successes', failure: 'failures' }
const NOTHING = { successes: 0, failures: 0, ignored: 0, rejected: 0 }
const noop = () => {}

function connect(t, target, ...interceptors) {
  const options = { interceptors, 'grpc.enable_retries': 0, 'grpc.enable_http_proxy': 0 }
  const client = new Client(target, credentials.createInsecure(), options)
  t.after(() => client.close())
  return client
}

function counts(breaker, before = NOTHING) {
  const stats = breaker.stats()
  return Object.fromEntries(Object.keys(NOTHING).map((it) => [it, stats[it] - before[it]]))
}

function begin(client, { method, script, deadline = 20 }, callback = noop) {
  const metadata = new Metadata()
  metadata.set('script', script)
  const path = [`/play/${method}`, Buffer.from, Buffer.from]
  const rest = [metadata, { deadline: Date.now() + deadline * 1000 }]
  if (method === 'Unary') return client.makeUnaryRequest(...path, 'tea', ...rest, callback)
  if (method === 'ServerStream') return client.makeServerStreamRequest(...path, 'tea', ...rest)
  if (method === 'ClientStream') return client.makeClientStreamRequest(...path, ...rest, callback)
  return client.makeBidiStreamRequest(...path, ...rest)
}

/** Makes a call of the table, and gives what its caller saw. */
function play(client, one) {
  return new Promise((resolve) => {
    const seen = { items: 0 }
    const cancelIfDue = () => one.cancel && seen.items === one.items && call.cancel()
    const end = (error) => resolve({ ...seen, error, status: status[error?.code ?? 0] })
    const call = begin(client, one, (error) => {
      seen.items += error ? 0 : 1
      end(error)
    })
    if (call.read) {
      call.on('end', end).on('error', end)
      call.on('data', () => {
        seen.items++
        cancelIfDue()
      })
    }
    call.write?.('one')
    // A number cannot be serialised, which is how a source fails in grpc-js.
    if (one.source !== 'stalls') call.end?.(one.source === 'fails' ? 2 : 'two')
    cancelIfDue()
  })
}

for (const { name, calls } of CASES) {
  test(`${name}: ${calls[0].method}`, async (t) => {
    const registry = new Registry({ openFor: 60_000, cancelCountsAfter: 60_000 })
    const clients = {}
    for (const one of calls) {
      const target = `127.0.0.1:${one.port}`
      clients[target] ??= connect(t, target, breakerInterceptor({ registry }))
      const before = counts(registry.get(target))
      const { items, status, error } = await play(clients[target], one)
      assert.deepEqual([items, status], [one.items, one.status ?? status], error?.stack)
      const counter = COUNTERS[one.counts] ?? one.counts
      assert.deepEqual(counts(registry.get(target), before), { ...NOTHING, [counter]: 1 })
      assert.equal(isRejection(error), counter === 'rejected')
      if (counter !== 'rejected') continue
      const outer = new Breaker('outer')
      await assert.rejects(outer.call(() => Promise.reject(error)))
      assert.deepEqual(counts(outer), { ...NOTHING, ignored: 1 })
    }
    assert.equal(registry.size, Object.keys(clients).length)
  })
}

const healthy = { method: 'Unary', script: 'item OK' }

function setUp(t, options, ...before) {
  const guard = breakerInterceptor({ registry: new Registry(options) })
  return { client: connect(t, TARGET, ...before, guard), breaker: guard.registry.get(TARGET) }
}

test("a rejection is grpc-js's error and ours, and reaches no later interceptor", async (t) => {
  const guard = breakerInterceptor()
  const start = t.mock.fn()
  const later = (options, next) => new InterceptingCall(next(options), { start })
  guard.registry.get(TARGET).trip()
  const { error } = await play(connect(t, `dns:///${TARGET}`, guard, later), healthy)
  assert.ok(error instanceof CircuitOpenError && error.metadata instanceof Metadata)
  assert.deepEqual([error.breakerName, error.reason], [TARGET, 'open'])
  assert.ok(error.retryAfter > 0 && error.explanation.rule === 'manual')
  assert.match(error.message, /^14 UNAVAILABLE: circuit "127/)
  assert.equal(start.mock.callCount(), 0)
})

test('a rejected stream can be awaited before its error is listened for', async (t) => {
  const { client, breaker } = setUp(t)
  breaker.trip()
  const stream = begin(client, { ...healthy, method: 'ServerStream' })
  await new Promise(process.nextTick)
  assert.ok(isRejection((await once(stream, 'error'))[0]))
})

test('a rejected upload leaves no pipeline waiting', async (t) => {
  const { client, breaker } = setUp(t)
  breaker.trip()
  const callback = t.mock.fn()
  const upload = begin(client, { ...healthy, method: 'ClientStream' }, callback)
  await pipeline(Readable.from(Array(100).fill('tea')), upload)
  assert.ok(isRejection(callback.mock.calls[0].arguments[0]))
})

test('an earlier interceptor that holds the reply until the status gets a rejection too', async (t) => {
  const holding = (options, next) => {
    let release
    const listener = {
      onReceiveMessage(message, pass) {
        release = () => pass(message)
      },
      onReceiveStatus(status, pass) {
        release()
        pass(status)
      },
    }
    return new InterceptingCall(next(options), { start: (md, _, pass) => pass(md, listener) })
  }
  const { client, breaker } = setUp(t, {}, holding)
  breaker.trip()
  assert.ok(isRejection((await play(client, healthy)).error))
})

test('a call that is cancelled before an earlier interceptor starts it takes no slot', async (t) => {
  let start
  const slow = (options, next) =>
    new InterceptingCall(next(options), {
      start(metadata, listener, pass) {
        start = () => pass(metadata, listener)
      },
    })
  const { client, breaker } = setUp(t, { maxConcurrent: 1 }, slow)
  begin(client, healthy).cancel()
  start()
  assert.equal(breaker.stats().inFlight, 0)
})

test('a stream holds its slot to its end, and passes a probe at its headers', async (t) => {
  const { client, breaker } = setUp(t, { maxConcurrent: 1, openFor: 1 })
  const watch = () => begin(client, { method: 'ServerStream', script: 'headers hang' })
  const first = watch().on('error', noop)
  await once(first, 'metadata')
  assert.ok((await play(client, healthy)).error instanceof BulkheadFullError)
  first.cancel()

  breaker.trip()
  while (breaker.state === 'open');
  const probe = watch().on('error', noop)
  await once(probe, 'metadata')
  assert.equal(breaker.state, 'closed')
  probe.cancel()
})

test('a deadline counts against a stream only if its reader was waiting', async (t) => {
  const { client, breaker } = setUp(t)
  await play(client, healthy)
  const stalling = { method: 'ServerStream', script: 'item hang', deadline: 1 }
  await Promise.all([once(begin(client, stalling), 'error'), play(client, stalling)])
  assert.deepEqual(counts(breaker), { ...NOTHING, successes: 2, failures: 1 })
})

test('a deadline that had already passed says nothing of the service', async (t) => {
  const { client, breaker } = setUp(t)
  assert.equal((await play(client, { ...healthy, deadline: -1 })).status, 'DEADLINE_EXCEEDED')
  assert.deepEqual(counts(breaker), NOTHING)
})

test('key names the breaker, or leaves a call unguarded', async (t) => {
  const key = (target, method) => (method === '/play/Unary' ? target + method : null)
  const guard = breakerInterceptor({ key })
  const client = connect(t, TARGET, guard)
  await play(client, healthy)
  await play(client, { ...healthy, method: 'ServerStream' })
  assert.deepEqual(
    Array.from(guard.registry, ({ name }) => name),
    [`${TARGET}/play/Unary`],
  )
  assert.throws(() => breakerInterceptor({ openFor: 1 }), /go to the registry/)
})
