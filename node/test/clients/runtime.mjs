// Runs on Node.js, Bun and Deno, whose fetches fail in different ways. It prints what goes wrong.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import process from 'node:process'
import { Readable } from 'node:stream'
import { setImmediate as nextTurn } from 'node:timers/promises'
import axios from 'axios'
import { Breaker, breakerAdapter, breakerFetch, httpFailure } from '../../dist/index.mjs'
import { CASES, caseOf, counts, drain, HOST, noop, only, timeoutOf } from './support.mjs'

const GUARDS = {
  wrap() {
    const breaker = new Breaker('service', { failureOnResult: httpFailure })
    return [breaker.wrap(fetch), breaker]
  },
  breakerFetch() {
    const guarded = breakerFetch({ key: () => 'service' })
    return [guarded, guarded.registry.get('service')]
  },
}
const READERS = {
  json: (response) => response.json(),
  loop: (response) => drain(response.body),
  clone: (response) => response.clone().text(),
}
const COUNTERS = { failure: 'failures', throttled: 'ignored' }

async function check(guard, name, one, counter, use) {
  const [guarded, breaker] = GUARDS[guard]()
  const error = await use(guarded, `http://${HOST}:${one.port}/`).then(noop, (thrown) => thrown)
  await nextTurn()
  try {
    assert.ok(!(error instanceof assert.AssertionError))
    assert.deepEqual(counts(breaker), only(counter))
  } catch {
    console.log(guard, name, one.situation, JSON.stringify(counts(breaker)), String(error))
  }
}

const [healthy, hung, refused] = ['healthy', 'hung', 'refused'].map((it) => caseOf('http', it))
const upload = (body) => (send, url) => send(url, { method: 'POST', duplex: 'half', body: body() })
const chunk = () => new Uint8Array(1000)
const disk = new Error('disk')
const SOURCES = {
  'a web stream': (fails) =>
    new ReadableStream({ pull: (it) => (fails ? it.error(disk) : it.enqueue(chunk())) }),
  'a Node stream': (fails) =>
    new Readable({
      read() {
        setImmediate(() => (fails ? this.destroy(disk) : this.push(chunk())))
      },
    }),
  'a generator': async function* (fails) {
    yield chunk()
    if (fails) throw disk
  },
}

for (const guard in GUARDS) {
  for (const one of CASES.filter((it) => it.protocol === 'http')) {
    for (const [name, read] of Object.entries(READERS)) {
      await check(guard, name, one, COUNTERS[one.verdict] ?? 'successes', (send, url) =>
        send(url, { signal: AbortSignal.timeout(timeoutOf(one)) }).then(read),
      )
    }
  }
  await check(guard, 'unread', healthy, 'successes', async (send, url) => {
    const response = await send(url)
    assert.ok(response instanceof Response && response.url === url && !response.redirected)
  })
  await check(guard, 'a reason', hung, 'ignored', (send, url) => {
    const controller = new AbortController()
    setTimeout(() => controller.abort('the user left'))
    return send(url, { signal: controller.signal })
  })
  for (const init of [{ headers: { 'a b': 'x' } }, { headers: { a: 'x\ny' } }, { body: 'x' }]) {
    await check(guard, JSON.stringify(init), healthy, 'ignored', (send, url) => send(url, init))
  }
}
for (const [name, source] of Object.entries(SOURCES)) {
  const [broken, sound] = [true, false].map((fails) => upload(() => source(fails)))
  await check('breakerFetch', name, hung, 'ignored', broken)
  await check('breakerFetch', name, refused, 'failures', sound)
}

const redirecting = createServer((request, response) =>
  response.writeHead(302, { Location: `http://${HOST}:${request.url.slice(1)}/` }).end(),
)
await once(redirecting.listen(0, HOST), 'listening')
const first = { port: redirecting.address().port }
GUARDS.axios = () => {
  const adapter = breakerAdapter(axios, { key: () => 'service', adapter: 'fetch' })
  return [axios.create({ adapter }), adapter.registry.get('service')]
}
const resetting = createServer((request) => request.socket.destroy())
await once(resetting.listen(0, HOST), 'listening')
const reset = { situation: 'reset', port: resetting.address().port }
for (const guard of ['breakerFetch', 'axios']) {
  for (const { port, situation } of [refused, reset, hung, caseOf('http', 'unavailable')]) {
    // Deno names a URL only in the network's errors.
    const counter = process.versions.deno && situation === 'hung' ? 'failures' : 'successes'
    await check(guard, `redirect, ${situation}`, first, counter, (send, url) =>
      send(url + port, { signal: AbortSignal.timeout(situation === 'hung' ? 1000 : 20_000) }),
    )
  }
}
for (const one of [healthy, caseOf('http', 'cut off midway')]) {
  await check('axios', 'loop', one, COUNTERS[one.verdict] ?? 'successes', async (send, url) =>
    drain((await send(url, { responseType: 'stream' })).data),
  )
}
GUARDS.rerouting = () => {
  const guarded = breakerFetch({
    key: () => 'service',
    fetch: () => fetch(`http://${HOST}:${refused.port}`),
  })
  return [guarded, guarded.registry.get('service')]
}
await check('rerouting', 'no redirect', healthy, 'failures', (send, url) => send(url))
console.log('passed')
process.exit()
