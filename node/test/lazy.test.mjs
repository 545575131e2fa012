// Results whose work goes on after they are returned. clients/ has the SDKs' and gRPC's streams.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { get } from 'node:http'
import { describe, test } from 'node:test'
import { setImmediate as nextTurn } from 'node:timers/promises'
import {
  Breaker,
  breakerFetch,
  FailedResultError,
  httpFailure,
  ManualClock,
  Registry,
} from 'caudao'
import {
  boom,
  collected,
  counts,
  noop,
  only,
  repeat,
  serve,
  setUp,
  setUpHalfOpen,
} from './support.mjs'

async function drain(stream) {
  for await (const _ of stream);
}

function* steps(...script) {
  for (const step of script) {
    if (step instanceof Error) throw step
    yield step
  }
}

const GENERATORS = {
  generator: steps,
  'async generator': async function* (...script) {
    yield* steps(...script)
  },
}

for (const [name, make] of Object.entries(GENERATORS)) {
  describe(`a returned ${name}`, () => {
    test('it is the same object, and its end decides', async () => {
      for (const options of [undefined, { retries: 1 }]) {
        const { breaker } = setUp({ failureOnResult: () => true })
        const made = make(1, boom)
        assert.equal(await breaker.call(async () => made, options), made)
        assert.deepEqual(counts(breaker), only('successes', 0))
        await assert.rejects(drain(made), boom)
        await drain(await breaker.call(() => make(1), options))
        assert.deepEqual(counts(breaker), { successes: 1, failures: 1, ignored: 0 })
      }
    })

    test('one that is handed out again is then a plain value', async () => {
      const [{ breaker }, shared] = [setUp(), make(boom)]
      await Promise.all([1, 2, 3].map(() => breaker.call(() => shared)))
      await assert.rejects(drain(shared), boom)
      assert.deepEqual(counts(breaker), { successes: 2, failures: 1, ignored: 0 })
    })

    test('leaving it, or throwing into it, after an item is a success', async () => {
      const { breaker } = setUp()
      for await (const _ of await breaker.call(() => make(1, 2))) break
      const other = await breaker.call(() => make(1, 2))
      await other.next()
      await assert.rejects(async () => other.throw(boom), boom)
      assert.deepEqual(counts(breaker), only('successes', 2))
    })

    test('unread, it gives up its probe, and read late, it is a call of its own', async () => {
      const { breaker } = setUpHalfOpen()
      const late = await breaker.call(() => make(boom))
      await nextTurn()
      assert.deepEqual([counts(breaker), breaker.state], [only('ignored'), 'half_open'])
      await assert.rejects(drain(late), boom)
      assert.equal(breaker.state, 'open')
    })

    test('it holds its slot while it is read, and until it is collected', async () => {
      const { breaker } = setUp({ maxConcurrent: 1 })
      const held = [await breaker.call(() => make(1, 2))]
      await held[0].next()
      assert.equal(breaker.tryAcquire(), null)
      await collected(new WeakRef(held.pop()))
      assert.deepEqual(counts(breaker), only('successes'))
    })
  })
}

test('other iterables, and objects that only share a name with a stream, are plain values', async () => {
  const { breaker } = setUp()
  const cursor = { [Symbol.iterator]: () => steps(boom) }
  const values = [cursor, new Map(), Buffer.alloc(1), { controller: null }, { getPeer: noop }]
  for (const value of values) assert.equal(await breaker.call(() => value), value)
  assert.deepEqual(counts(breaker), only('successes', values.length))
})

/** `/open` sends half a body, and leaves the rest to the test. */
async function service(t) {
  const open = []
  const url = await serve(t, (request, response) => {
    const [, path, status = 200] = request.url.split('/')
    if (path === 'moved') return response.writeHead(302, { Location: '/whole' }).end()
    if (path === 'whole') return response.end('"tea"')
    if (path === 'prose') return response.end('tea')
    response.writeHead(Number(status), { 'Content-Length': 10 }).write('"te')
    open.push(response)
  })
  return { url, open, cut: () => open.pop().destroy() }
}

const GUARDS = {
  'wrap(fetch)': (options) => {
    const breaker = new Breaker('service', options)
    return [breaker.wrap(fetch), breaker]
  },
  breakerFetch: (options) => {
    const guarded = breakerFetch({ registry: new Registry(options), key: () => 'service' })
    return [guarded, guarded.registry.get('service')]
  },
}

const READERS = {
  json: (response) => response.json(),
  arrayBuffer: (response) => response.arrayBuffer(),
  'a loop': (response) => drain(response.body),
  'a pipe': (response) => drain(response.body.pipeThrough(new TextDecoderStream())),
  'another response': (response) => new Response(response.body).text(),
  'a clone': (response) => response.clone().text(),
}

for (const [guardName, guard] of Object.entries(GUARDS)) {
  describe(`a body under ${guardName}`, () => {
    for (const [name, read] of Object.entries(READERS)) {
      test(`read by ${name}, its end decides`, async (t) => {
        const { url, cut } = await service(t)
        const [send, breaker] = guard()
        await read(await send(`${url}/whole`))
        const reading = read(await send(`${url}/open`))
        await nextTurn()
        assert.deepEqual(counts(breaker), only('successes'))
        cut()
        await assert.rejects(reading, TypeError)
        assert.deepEqual(counts(breaker), { successes: 1, failures: 1, ignored: 0 })
      })
    }

    test('the response keeps its type, its properties and its own errors', async (t) => {
      const { url } = await service(t)
      const [send, breaker] = guard()
      const response = await send(`${url}/moved`)
      assert.ok(response instanceof Response && response.constructor === Response)
      assert.deepEqual([response.url, response.redirected], [`${url}/whole`, true])
      assert.deepEqual([await response.clone().text(), await response.json()], ['"tea"', 'tea'])
      await assert.rejects(response.text(), TypeError)
      await assert.rejects((await send(`${url}/prose`)).json(), SyntaxError)
      assert.deepEqual(counts(breaker), only('successes', 2))
    })

    test('unread, it is a success that holds no probe or slot, and is not slow', async (t) => {
      const { url } = await service(t)
      const clock = new ManualClock()
      const [send, breaker] = guard({ clock, maxConcurrent: 1, slowCall: 100 })
      breaker.trip()
      clock.advance(3000)
      const controller = new AbortController()
      await repeat(3, async () => {
        assert.ok((await send(`${url}/open`, { signal: controller.signal })).body)
        clock.advance(1000)
      })
      await nextTurn()
      controller.abort(new DOMException('late', 'TimeoutError'))
      await nextTurn()
      assert.deepEqual([counts(breaker), breaker.state], [only('successes', 3), 'closed'])
    })

    test('bodies that break open the circuit even if each is read late', async (t) => {
      const { url, cut } = await service(t)
      const [send, breaker] = guard({ consecutiveFailures: 3, clock: new ManualClock() })
      await repeat(3, async () => {
        const response = await send(`${url}/open`)
        await nextTurn()
        cut()
        await assert.rejects(response.text())
      })
      assert.equal(breaker.state, 'open')
    })
  })
}

test('nested breakers both see a body break', async (t) => {
  const { url, cut } = await service(t)
  const [send, inner] = GUARDS.breakerFetch()
  const outer = new Breaker('outer')
  const reading = (await outer.wrap(send)(`${url}/open`)).text()
  cut()
  await assert.rejects(reading)
  assert.deepEqual([inner, outer].map(counts), [only('failures'), only('failures')])
})

describe('a failed response', () => {
  const nodeGet = (url) => new Promise((resolve) => get(url, resolve))
  const guarded = (send, options) =>
    new Breaker('service', { failureOnResult: httpFailure }).wrap(send, options)

  test('its connection is closed once a retry or a fallback replaces it', async (t) => {
    for (const send of [fetch, nodeGet]) {
      const { url, open } = await service(t)
      const fallback = (error) => error instanceof FailedResultError && httpFailure(error.result)
      const options = { retries: 1, retryDelay: 0, fallback }
      assert.equal(await guarded(send, options)(`${url}/open/503`), true)
      assert.equal(open.length, 2)
      await Promise.all(open.map((response) => response.closed || once(response, 'close')))
    }
  })

  test('it can still be read if the caller gets it after all', async (t) => {
    const rethrow = (error) => Promise.reject(error)
    const passOn = ({ result }) => new Response(result.body)
    for (const fallback of [null, ({ result }) => result, passOn, rethrow]) {
      const { url, open } = await service(t)
      const response = await guarded(fetch, { retries: 1, retryDelay: 0, fallback })(
        `${url}/open/503`,
      )
      open.pop().end('a time"')
      assert.equal(await response.json(), 'tea time')
    }
  })
})

test('a proxy that throws when it is asked what it has is a plain value', async () => {
  const breaker = new Breaker('db', { maxConcurrent: 1 })
  for (const known of [undefined, Symbol.toStringTag]) {
    const has = (_, key) => key === known || assert.fail('no such key')
    const proxy = new Proxy({}, { has })
    assert.ok((await breaker.call(async () => proxy)) === proxy)
  }
  assert.deepEqual(counts(breaker), only('successes', 2))
})
