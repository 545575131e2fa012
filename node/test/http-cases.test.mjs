// Replays tests/http/cases.json through each adapter, with the real client and a real server.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { inspect } from 'node:util'
import axios from 'axios'
import { breakerAdapter, breakerFetch, CircuitOpenError, ManualClock, Registry } from 'caudao'
import { translate } from './cases.mjs'
import { counts, deadUrl, deferred, noop, only, ROOT } from './support.mjs'

const cases = JSON.parse(readFileSync(join(ROOT, 'tests/http/cases.json')))
const COUNTERS = { success: 'successes', failure: 'failures', ignored: 'ignored' }

async function start(t, { send = '', then }, other) {
  const asked = deferred()
  const server = { asked: asked.promise, requests: 0 }
  if (then === 'refuse') return { ...server, origin: await deadUrl() }
  const listener = createServer((socket) => {
    t.after(() => socket.destroy())
    socket.on('error', noop).once('data', () => {
      server.requests++
      socket.write(send.replace('{other}', other?.origin))
      if (then === 'close') socket.end()
      if (then === 'reset') socket.resetAndDestroy()
      asked.resolve()
    })
  })
  await once(listener.listen(0, '127.0.0.1'), 'listening')
  t.after(() => listener.close())
  return Object.assign(server, { origin: `http://127.0.0.1:${listener.address().port}` })
}

async function read(stream, how) {
  let body = ''
  if (how === 'nothing') return void (await (stream.destroy?.() ?? stream.cancel()))
  for await (const chunk of stream ?? []) {
    if (how === 'first_chunk') return undefined
    body += Buffer.from(chunk)
  }
  return body
}

function throughAxios(options, settings) {
  const client = axios.create({ proxy: false, adapter: breakerAdapter(axios, options) })
  return (url, options) =>
    client.get(url, { ...settings, ...options }).catch((error) => {
      if (/^Request failed with status/.test(error.message)) return error.response
      throw error
    })
}

// `connect` gives a function that makes a request, and gives the status and a way to read the body.
const CLIENTS = {
  fetch: {
    ownError: TypeError,
    // Node 20's fetch takes this for a whole body.
    skips: ({ name }) => name === 'chunked body cut short',
    connect: (registry) => async (url, signal) => {
      const response = await breakerFetch({ registry })(url, { signal })
      return { status: response.status, read: (how) => read(response.body, how) }
    },
    adapt: ({ name, expect }) =>
      name === 'password in the URL' ? { error: 'request', outcome: 'ignored' } : expect,
  },
  axios: {
    ownError: axios.AxiosError,
    skips: ({ client }) => client?.read !== undefined,
    hasTimeout: true,
    connect: (registry) => async (url, signal, timeout) => {
      const { status, data } = await throughAxios({ registry })(url, { signal, timeout })
      return { status, read: () => data }
    },
    // It reads the body before it gives anything.
    adapt: ({ expect }) =>
      expect.error === 'body' ? { ...expect, status: undefined, error: 'request' } : expect,
  },
  'axios, streaming': {
    ownError: axios.AxiosError,
    connect: (registry) => async (url, signal) => {
      const request = throughAxios({ registry }, { responseType: 'stream' })
      const { status, data } = await request(url, { signal })
      const closed = new Promise((resolve) => data.on('close', resolve))
      return { status, read: (how) => read(data, how).finally(() => closed) }
    },
    adapt: ({ expect }) => expect,
  },
  'axios on fetch, streaming': {
    ownError: axios.AxiosError,
    // Its stream cannot be cancelled while it waits for a chunk.
    skips: (example) => CLIENTS.fetch.skips(example) || CLIENTS.axios.skips(example),
    connect: (registry) => async (url, signal) => {
      const request = throughAxios({ registry, adapter: 'fetch' }, { responseType: 'stream' })
      const { status, data } = await request(url, { signal })
      return { status, read: (how) => read(data, how) }
    },
    adapt: ({ expect }) => expect,
  },
}

async function replay(t, kind, example) {
  const { client = {} } = example
  const expect = kind.adapt(example)
  const server = await start(t, example.server, await start(t, example.other_server ?? {}))
  const url = (client.url ?? 'http://{address}/').replace('{address}', new URL(server.origin).host)
  const clock = new ManualClock()
  const registry = new Registry({
    consecutiveFailures: 1,
    clock,
    ...translate(example.options ?? {}),
  })
  const request = kind.connect(registry)

  const controller = new AbortController()
  // A signal's deadline passes when the test says so, since a real one could pass too early.
  const expire = () => controller.abort(new DOMException('late', 'TimeoutError'))
  const waitsFor = client.timeout && !kind.hasTimeout && expect.error
  server.asked.then(() => {
    if (waitsFor === 'request') expire()
    if (client.cancel_after === undefined) return
    clock.advance(client.cancel_after * 1000)
    controller.abort()
  })

  const got = { status: undefined, body: undefined, error: 'request' }
  try {
    const response = await request(url, controller.signal, (client.timeout ?? 0) * 1000)
    Object.assign(got, { status: response.status, error: 'body' })
    const reading = response.read(client.read)
    if (waitsFor === 'body') expire()
    Object.assign(got, { body: await reading, error: undefined })
  } catch (error) {
    assert.ok(!(error instanceof assert.AssertionError || error instanceof CircuitOpenError))
    if (client.cancel_after !== undefined) {
      assert.match(error.name, /^(Abort|Canceled)Error$/)
      got.error = 'cancelled'
    }
  }
  assert.deepEqual(got, { status: expect.status, body: expect.body, error: expect.error })

  await nextTurn()
  assert.ok([...registry].every(({ name }) => name === server.origin))
  const breaker = registry.get(server.origin)
  const seen = counts(breaker)
  if (expect.outcome === 'ignored') seen.ignored ||= 1
  assert.deepEqual(seen, only(COUNTERS[expect.outcome]))
  assert.equal(breaker.stats().retryAfter, expect.open_for ? expect.open_for * 1000 : null)
  if (!expect.open_for) return

  const { requests } = server
  const error = await request(url).then(assert.fail, (rejection) => rejection)
  assert.ok(error instanceof CircuitOpenError && error instanceof kind.ownError)
  assert.deepEqual([error.breakerName, error.reason], [server.origin, 'open'])
  assert.doesNotMatch(inspect(error) + JSON.stringify(error), /hunter2/)
  assert.equal(server.requests, requests)
}

for (const [name, kind] of Object.entries(CLIENTS)) {
  describe(name, () => {
    for (const example of cases) {
      if (!kind.skips?.(example)) test(example.name, (t) => replay(t, kind, example))
    }
  })
}
