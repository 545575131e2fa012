// The app in Chromium, through Vite with no settings, and what is peculiar to a page.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, test } from 'node:test'
import * as vite from 'vite'
import { launchChromium } from '../chromium.mjs'
import { serve } from '../support.mjs'
import { installApp, tripsAndRecovers } from './support.mjs'

const root = await installApp({ after }, '--omit=optional')
writeFileSync(
  join(root, 'index.html'),
  `<script type="module">
    import * as caudao from 'caudao'
    import { call } from './guarded.mjs'
    Object.assign(window, { call, caudao })
  </script>`,
)
const host = '127.0.0.1'
const settings = { root, logLevel: 'error', server: { host, port: 0 }, preview: { host, port: 0 } }
await vite.build(settings)
const built = await vite.preview(settings)
const browser = await launchChromium()
after(() => Promise.all([browser.close(), built.close()]))

async function open(t, server = built) {
  const page = await browser.newPage()
  t.after(() => page.close())
  await page.goto(server.resolvedUrls.local[0])
  await page.waitForFunction('window.call')
  return page
}

const callIn = (page) => (service) => page.evaluate((url) => window.call(url), service)

test('it trips and recovers', async (t) => {
  await tripsAndRecovers(t, callIn(await open(t)), 'web')
})

test("a relative URL is guarded, under the page's origin", async (t) => {
  const page = await open(t)
  await page.route('**/api', (route) => route.fulfill({ status: 503 }))
  const seen = await page.evaluate(async () => {
    const guarded = caudao.breakerFetch()
    const keyed = caudao.breakerFetch({ key: (url) => url.pathname })
    for (let i = 0; i < 5; i++) await Promise.all([guarded('/api'), keyed('api')])
    return [...guarded.registry, ...keyed.registry].map(({ name, state }) => [name, state])
  })
  assert.deepEqual(seen, [
    [new URL(page.url()).origin, 'open'],
    ['/api', 'open'],
  ])
})

test('being offline is not held against a service', async (t) => {
  const page = await open(t)
  await page.context().setOffline(true)
  await page.waitForFunction('!navigator.onLine')
  const stats = await page.evaluate(async () => {
    const guarded = caudao.breakerFetch()
    for (let i = 0; i < 10; i++) await guarded('/').catch(() => {})
    return [...guarded.registry][0].stats()
  })
  assert.deepEqual([stats.state, stats.ignored], ['closed', 10])
})

test('a body that breaks is a failure, and a streamed one frees its slot', async (t) => {
  const service = await serve(t, (request, response) => {
    response.writeHead(200, { 'Access-Control-Allow-Origin': '*', 'Content-Length': 2 })
    if (request.url === '/whole') response.end('ok')
    else response.write('o', () => request.socket.end())
  })
  const page = await open(t)
  const stats = await page.evaluate(async (url) => {
    const guarded = caudao.breakerFetch({ registry: new caudao.Registry({ maxConcurrent: 1 }) })
    for (let i = 0; i < 3; i++) await new Response((await guarded(`${url}/whole`)).body).text()
    await (await guarded(`${url}/cut`)).text().catch(() => {})
    return [...guarded.registry][0].stats()
  }, service)
  assert.deepEqual([stats.successes, stats.failures, stats.inFlight], [3, 1, 0])
})

test('a streamed body counts when it ends, however it is read', async (t) => {
  const service = await serve(t, (request, response) => {
    response.writeHead(200, { 'Access-Control-Allow-Origin': '*', 'Content-Length': 2 })
    if (request.url === '/whole') response.end('ok')
    else response.write('o', () => request.url === '/cut' && request.socket.end())
  })
  const page = await open(t)
  const seen = await page.evaluate(async (url) => {
    const loop = async (stream) => {
      for await (const _ of stream);
    }
    const READERS = {
      loop,
      async reader(stream) {
        for (const reader = stream.getReader(); !(await reader.read()).done; );
      },
      async 'a second reader'(stream) {
        stream.getReader().releaseLock()
        await READERS.reader(stream)
      },
      pipeTo: (stream) => stream.pipeTo(new WritableStream()),
      pipeThrough: (stream) => new Response(stream.pipeThrough(new TransformStream())).text(),
      tee: (stream) => loop(stream.tee()[1]),
    }
    const LEAVERS = {
      cancel: (stream) => stream.cancel(),
      'a cancelled reader': (stream) => stream.getReader().cancel(),
      'a released reader': async (stream) => stream.getReader().releaseLock(),
      async break(stream) {
        for await (const _ of stream) break
      },
      'a broken destination': (stream) =>
        stream.pipeTo(new WritableStream({ write: () => Promise.reject(new Error('disk')) })),
    }
    async function outcome(path, read) {
      const guarded = caudao.breakerFetch()
      const { body } = await guarded(url + path)
      const hasThrown = await read(body).then(
        () => false,
        () => true,
      )
      await new Promise((resolve) => setTimeout(resolve))
      const { successes, failures, inFlight } = guarded.registry.get(url).stats()
      return [hasThrown, successes, failures, inFlight].join()
    }
    const outcomes = { '/whole': {}, '/cut': {}, '/endless': {} }
    for (const path in outcomes) {
      for (const [name, read] of Object.entries(path === '/endless' ? LEAVERS : READERS)) {
        outcomes[path][name] = await outcome(path, read)
      }
    }
    return outcomes
  }, service)
  const all = (path, value) => Object.fromEntries(Object.keys(seen[path]).map((it) => [it, value]))
  assert.deepEqual(seen, {
    '/whole': all('/whole', 'false,1,0,0'),
    '/cut': all('/cut', 'true,0,1,0'),
    '/endless': { ...all('/endless', 'false,1,0,0'), 'a broken destination': 'true,1,0,0' },
  })
})

test("timeouts, retries, listeners' errors and the errors of bad options", async (t) => {
  const page = await open(t)
  const warned = page.waitForEvent('console', (line) => /threw.*Error: deaf/s.test(line.text()))
  const seen = await page.evaluate(async () => {
    const breaker = new caudao.Breaker('db')
    const hang = () => new Promise(() => {})
    const timedOut = await breaker.call(hang, { timeout: 1, retries: 1 }).catch(({ name }) => name)
    const { failures } = breaker.stats()
    breaker.onStateChange(() => Promise.reject(new Error('deaf')))
    breaker.trip()
    try {
      breaker.reconfigure({ probes: 'two' })
    } catch (error) {
      return [timedOut, failures, String(error)]
    }
  })
  assert.deepEqual(seen.slice(0, 2), ['TimeoutError', 2])
  assert.match(seen[2], /^TypeError: probes must be .*, got 'two'$/)
  await warned
})

test('a policy that forbids WebAssembly gives an error that names the cure', async (t) => {
  const page = await browser.newPage()
  t.after(() => page.close())
  const [url] = built.resolvedUrls.local
  const headers = { 'Content-Type': 'text/html', 'Content-Security-Policy': "script-src 'self'" }
  await page.route(url, async (route) => route.fulfill({ response: await route.fetch(), headers }))
  const [error] = await Promise.all([page.waitForEvent('pageerror'), page.goto(url)])
  assert.match(error.message, /must have 'wasm-unsafe-eval'/)
})

test("it trips and recovers under Vite's development server", async (t) => {
  const server = await (await vite.createServer(settings)).listen()
  t.after(() => server.close())
  await tripsAndRecovers(t, callIn(await open(t, server)), 'web')
})
