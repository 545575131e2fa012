// What the shared table leaves out: the adapters' options, and each client's own ways.
import assert from 'node:assert/strict'
import { Readable, Writable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { describe, test } from 'node:test'
import axios from 'axios'
import {
  Breaker,
  BulkheadFullError,
  breakerAdapter,
  breakerFetch,
  CircuitOpenError,
  isRejection,
  ManualClock,
  Registry,
} from 'caudao'
import { boom, counts, deadUrl, noop, only, repeat, serve } from './support.mjs'

/** Answers with the status that the path names. */
const answering = (t) =>
  serve(t, (request, response) => {
    if (request.url === '/endless') response.write('x')
    else if (request.url.startsWith('/to/'))
      response.writeHead(302, { Location: request.url.slice(4) }).end()
    else if (request.url !== '/hang') response.writeHead(Number(request.url.slice(1))).end('hi')
  })

function clientOf(options, settings) {
  const adapter = breakerAdapter(axios, options)
  return Object.assign(axios.create({ proxy: false, adapter, ...settings }), {
    registry: adapter.registry,
  })
}

const MAKERS = {
  fetch: breakerFetch,
  axios: clientOf,
  'axios on fetch': (options) => clientOf({ ...options, adapter: 'fetch' }),
}

for (const [name, make] of Object.entries(MAKERS)) {
  describe(name, () => {
    test('by default, five failures open one origin and no other', async (t) => {
      const [url, dead] = [await answering(t), await deadUrl()]
      const request = make()
      await repeat(5, () => request(`${dead}/a?b`).catch(noop))
      await repeat(5, () => request(`${url}/404`).catch(noop))
      const states = [...request.registry].map((breaker) => [breaker.name, breaker.state])
      assert.deepEqual(Object.fromEntries(states), { [dead]: 'open', [url]: 'closed' })
    })

    test('key names the breaker, and a request with no name is not guarded', async (t) => {
      const url = await answering(t)
      const request = make({ key: (given) => `${given.url ?? given}`.match(/50.$/)?.[0] })
      for (const status of [200, 502, 503]) await request(`${url}/${status}`).catch(noop)
      const failures = [...request.registry].map((b) => `${b.name} ${b.stats().failures}`)
      assert.deepEqual(failures, ['502 1', '503 1'])
    })

    test('a full bulkhead is a rejection, which an outer breaker ignores', async (t) => {
      const url = await answering(t)
      const request = make({ registry: new Registry({ maxConcurrent: 1 }) })
      request(`${url}/hang`).catch(noop)
      const outer = new Breaker('outer')
      await assert.rejects(
        outer.call(() => request(`${url}/200`)),
        (error) =>
          isRejection(error) &&
          error instanceof BulkheadFullError &&
          !(error instanceof CircuitOpenError),
      )
      assert.deepEqual(counts(outer), only('ignored'))
    })

    test("the caller's own mistakes are no failures", async (t) => {
      const url = await answering(t)
      const request = make()
      await assert.rejects(request('not a URL'))
      await assert.rejects(request(`${url}/200`, { headers: { 'bad name': 'x' } }))
      await assert.rejects(request(`${url}/200`, { method: 'bad method' }))
      await assert.rejects(request(`${url}/200`, { signal: AbortSignal.abort() }))
      assert.equal(request.registry.get(url).stats().failures, 0)
    })

    test('a real deadline is a failure', async (t) => {
      const url = await answering(t)
      const request = make()
      await assert.rejects(request(`${url}/hang`, { signal: AbortSignal.timeout(20) }))
      assert.deepEqual(counts(request.registry.get(url)), only('failures'))
    })

    test('a redirect to a dead origin is no failure of the first', async (t) => {
      const [url, between, dead] = [await answering(t), await answering(t), await deadUrl()]
      const request = make()
      await assert.rejects(request(`${url}/to/${dead}`))
      await assert.rejects(request(`${url}/to/${between}/to/${dead}`))
      await assert.rejects(request(`${url}/hang`, { signal: AbortSignal.timeout(20) }))
      assert.deepEqual(counts(request.registry.get(url)), { successes: 2, failures: 1, ignored: 0 })
    })

    test("an upload's source is told from its service", async (t) => {
      const [url, dead] = [await answering(t), await deadUrl()]
      // The source is a download, so its error looks like the network's.
      const reset = Object.assign(new Error('reset'), { code: 'ECONNRESET' })
      for (const extra of [{}, { onUploadProgress: noop }]) {
        const request = make()
        const upload = (to, body) =>
          request(to, { method: 'POST', duplex: 'half', body, data: body, ...extra })
        const broken = new Readable({ read: () => broken.destroy(reset) })
        await assert.rejects(upload(`${url}/hang`, broken))
        assert.deepEqual(counts(request.registry.get(url)), only('ignored'))
        await assert.rejects(upload(dead, Readable.from(Array(9999).fill(Buffer.alloc(999)))))
        assert.deepEqual(counts(request.registry.get(dead)), only('failures'))
      }
    })

    test("a registry's failureOnResult adds to the statuses", async (t) => {
      const url = await answering(t)
      const registry = new Registry({ failureOnResult: ({ status }) => status === 202 })
      const request = make({ registry })
      for (const status of [202, 429, 503]) await request(`${url}/${status}`).catch(noop)
      assert.deepEqual(counts(registry.get(url)), { successes: 0, failures: 2, ignored: 1 })
    })

    test('wrong options are refused by name', () => {
      assert.throws(() => make({ openFor: 1 }), /unknown option openFor/)
      assert.throws(() => make({ key: 'host' }), /key must be a function/)
      assert.throws(() => make({ registry: new Map() }), /registry must be a Registry/)
    })
  })
}

test('every spelling of an origin has one breaker, and no other origin has it', async () => {
  const request = breakerFetch({ fetch: async () => new Response() })
  const names = {
    'https://a.test:443': ['https://a.test', 'HTTPS://A.test:443/x', 'https://a.test?q=/'],
    'https://b.test:443': ['https://a.test@b.test/', 'https://b.test\\@a.test/'],
    'http://[::1]:80': [new URL('http://[::1]/'), new Request('http://[0:0::1]:80/x')],
  }
  await repeat(2, () =>
    Promise.all(Object.values(names).flatMap((urls) => urls.map((url) => request(url)))),
  )
  assert.deepEqual(
    [...request.registry].map((breaker) => [breaker.name, breaker.stats().successes]),
    Object.entries(names).map(([name, urls]) => [name, 2 * urls.length]),
  )
})

test('a plain breaker also ignores an upload whose source fails', async (t) => {
  const url = `${await answering(t)}/hang`
  const breaker = new Breaker('service')
  const broken = () =>
    new Readable({
      read() {
        this.destroy(boom)
      },
    })
  const web = new ReadableStream({ pull: (controller) => controller.error(boom) })
  for (const body of [broken(), web]) {
    await assert.rejects(breaker.wrap(fetch)(url, { method: 'POST', duplex: 'half', body }))
  }
  await assert.rejects(breaker.call(() => axios.post(url, broken(), { proxy: false })))
  assert.deepEqual(counts(breaker), only('ignored', 3))
})

test('an error whose properties throw reaches the caller, and is a failure', async () => {
  const strange = Object.defineProperty(new Error(), 'cause', { get: assert.fail })
  const request = breakerFetch({ fetch: () => Promise.reject(strange), key: () => 'a' })
  await assert.rejects(request('http://a.test'), (error) => error === strange)
  assert.deepEqual(counts(request.registry.get('a')), only('failures'))
})

test('breakerFetch may replace the global fetch', async (t) => {
  const url = await answering(t)
  const guarded = breakerFetch()
  t.mock.method(globalThis, 'fetch', guarded)
  assert.equal(await (await fetch(`${url}/200`)).text(), 'hi')
  assert.deepEqual(counts(guarded.registry.get(url)), only('successes'))
})

describe('axios alone', () => {
  test('baseURL names the origin, unless the URL is absolute', async (t) => {
    const [baseURL, other] = [await answering(t), await answering(t)]
    const client = clientOf({}, { baseURL })
    await client.get('/200')
    await client.get(`${other}/200`)
    assert.deepEqual(
      [...client.registry].map(({ name }) => name),
      [baseURL, other],
    )
  })

  test('the status decides, whatever validateStatus makes of it', async (t) => {
    const url = await answering(t)
    for (const validateStatus of [null, () => true, () => false, noop]) {
      const client = clientOf({}, { validateStatus })
      for (const status of [200, 404, 429, 503]) await client.get(`${url}/${status}`).catch(noop)
      assert.deepEqual(counts(client.registry.get(url)), { successes: 2, failures: 1, ignored: 1 })
    }
  })

  test('env.fetch sends the request', async () => {
    const env = { fetch: async () => new Response('mine') }
    const client = clientOf({ adapter: 'fetch' }, { env })
    assert.equal((await client.get(await deadUrl())).data, 'mine')
  })

  test('an interceptor finds the config on a rejection', async (t) => {
    const url = await answering(t)
    const client = clientOf()
    client.registry.get(url).trip()
    client.interceptors.response.use(null, (error) => axios.isAxiosError(error) && error.config.url)
    assert.equal(await client.get(`${url}/200`), `${url}/200`)
  })

  test("a stream's headers pass a probe, and its destination's error is no failure", async (t) => {
    const url = await answering(t)
    const clock = new ManualClock()
    const client = clientOf({ registry: new Registry({ clock }) }, { responseType: 'stream' })
    const breaker = client.registry.get(url)
    breaker.trip()
    clock.advance(3000)
    const { data } = await client.get(`${url}/endless`)
    assert.equal(breaker.state, 'closed')
    const closed = new Promise((resolve) => data.on('close', resolve))
    await assert.rejects(
      pipeline(data, new Writable({ write: (_c, _e, done) => done(boom) })),
      boom,
    )
    await closed
    assert.deepEqual(counts(breaker), only('successes'))
  })
})
