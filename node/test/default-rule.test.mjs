// The default rule on the real clock, with Node's HTTP/2 client and a server on loopback.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import http2 from 'node:http2'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Breaker, isRejection } from 'caudao'
import { fail, noop, repeat } from './support.mjs'

/** It answers at once, or not at all while `hangs` is set. */
async function startService(t) {
  const server = http2.createServer().listen(0, '127.0.0.1')
  const sockets = []
  const drop = () => {
    for (const socket of sockets.splice(0)) socket.resetAndDestroy()
  }
  await once(server, 'listening')
  const url = `http://127.0.0.1:${server.address().port}`
  const service = { url, hangs: false, unanswered: 0, sockets, drop }
  server.on('connection', (socket) => sockets.push(socket))
  server.on('stream', (stream) => {
    stream.on('error', noop)
    if (service.hangs) service.unanswered++
    else stream.respond({ ':status': 200 }, { endStream: true })
  })
  t.after(() => drop(server.close()))
  return service
}

/** It has no timeout, and keeps one connection. */
function clientOf(url) {
  let session
  return () => {
    if (!session || session.destroyed) session = http2.connect(url).on('error', noop)
    return new Promise((resolve, reject) => {
      const stream = session.request().resume()
      stream.on('response', (headers) => resolve(headers[':status']))
      stream.on('error', reject).on('close', () => reject(new Error('the stream was closed')))
    })
  }
}

/** Gives the milliseconds that it took. */
async function until(holds, each = noop, atMost = 20_000) {
  const start = performance.now()
  while (!holds()) {
    assert.ok(performance.now() - start < atMost)
    each()
    await sleep(20)
  }
  return performance.now() - start
}

test('a dropped connection costs nothing, and a hang is seen and recovered from', async (t) => {
  const service = await startService(t)
  const breaker = new Breaker('service')
  const get = breaker.wrap(clientOf(service.url))
  const errors = []
  let latest
  const call = () => {
    latest = get().catch((error) => errors.push(error))
  }

  const learntAt = performance.now() + 10_500
  await until(() => performance.now() > learntAt, call)
  await latest

  service.hangs = true
  const streams = Promise.allSettled(Array.from({ length: 20 }, get))
  await until(() => service.unanswered === 20)
  assert.equal(service.sockets.length, 1)
  service.hangs = false
  service.drop()
  await streams
  assert.equal(breaker.stats().streak, 20)
  await repeat(20, async () => assert.equal(await get(), 200))
  assert.deepEqual([breaker.stats().opened, errors], [0, []])

  service.hangs = true
  const took = await until(() => errors.length > 0, call)
  assert.ok(took < 2000, `${took} ms`)
  assert.ok(errors.every(isRejection))

  // The calls that hang are never answered, so only a probe can close it.
  service.hangs = false
  await until(() => breaker.state === 'closed', call, 5000)
})

test("one call's retries lengthen the streak once", async () => {
  const breaker = new Breaker('service')
  await assert.rejects(breaker.call(fail, { retries: 6, retryDelay: 0 }))
  assert.deepEqual([breaker.stats().failures, breaker.stats().streak], [7, 1])
})

test("node:test's own fake timers move a breaker too", (t) => {
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'] })
  const breaker = new Breaker('db')
  breaker.trip()
  t.mock.timers.tick(2999)
  assert.equal(breaker.stats().retryAfter, 1)
  t.mock.timers.tick(1)
  assert.equal(breaker.state, 'half_open')
})
