// Runs on Node.js, Bun and Deno, whose fetches fail in different ways. It prints what goes wrong.
import assert from 'node:assert/strict'
import process from 'node:process'
import { Readable } from 'node:stream'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { Breaker, breakerFetch, httpFailure } from '../../dist/index.mjs'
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
console.log('passed')
process.exit()
