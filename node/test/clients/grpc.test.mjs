import assert from 'node:assert/strict'
import { once } from 'node:events'
import { test } from 'node:test'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { promisify } from 'node:util'
import { Client, credentials } from '@grpc/grpc-js'
import { Breaker } from '../../dist/index.mjs'
import {
  CASES,
  caseOf,
  checkCall,
  checkStream,
  counts,
  HOST,
  noop,
  only,
  timeoutOf,
} from './support.mjs'

function connect(t, one) {
  const client = new Client(`${HOST}:${one.port}`, credentials.createInsecure(), {
    'grpc.enable_retries': 0,
    'grpc.enable_http_proxy': 0,
  })
  t.after(() => client.close())
  const request = () => [
    Buffer.from,
    Buffer.from,
    one.request,
    { deadline: Date.now() + timeoutOf(one) },
  ]
  return {
    get: (callback) => client.makeUnaryRequest('/s/Get', ...request(), callback),
    upload: (callback) =>
      client.makeClientStreamRequest('/s/Get', ...request().toSpliced(2, 1), callback),
    watch: () => client.makeServerStreamRequest('/s/Watch', ...request()),
  }
}

const byEvents = (stream) =>
  new Promise((resolve, reject) => stream.on('data', noop).on('error', reject).on('end', resolve))

for (const one of CASES.filter((it) => it.protocol === 'grpc')) {
  test(one.situation, async (t) => {
    await checkCall(one.verdict, () => promisify(connect(t, one).get)())
    await checkStream(one.verdict, connect(t, one).watch)
    await checkStream(one.verdict, connect(t, one).watch, byEvents)
    const byStatus = async (call) => assert.equal((await once(call, 'status'))[0].code, 0)
    await checkStream(one.verdict, () => connect(t, one).get(noop), byStatus)
    const send = (call) => byStatus(call.end(one.request))
    await checkStream(one.verdict, () => connect(t, one).upload(noop), send)
  })
}

test('a stream that is left, cancelled or never read is no failure, and frees its slot', async (t) => {
  const { watch } = connect(t, caseOf('grpc', 'healthy'))
  const breaker = new Breaker('service', { maxConcurrent: 1 })
  for await (const _ of await breaker.call(watch)) break
  await nextTurn()

  const cancelled = await breaker.call(watch)
  cancelled.cancel()
  await once(cancelled, 'error')

  const unread = (await breaker.call(watch)).on('error', noop)
  await once(unread, 'metadata')
  await breaker.call(noop)
  unread.cancel()
  await once(unread, 'error')
  assert.deepEqual(counts(breaker), { ...only('successes', 3), ignored: 1 })
})
