// The protocol is the core's to test. These are about the event loop, exit and opossum's API.
import assert from 'node:assert/strict'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { inspect } from 'node:util'
import CircuitBreaker, {
  Breaker,
  CircuitOpenError,
  Fleet,
  health,
  Registry,
  setLogger,
} from 'caudao'
import { NEEDS_REDIS, startRedis } from './redis.mjs'
import { collected, deadUrl, fail, noop, repeat, runModule, warningsOf } from './support.mjs'

const LONG = 60_000
const HOUR = 3_600_000

async function until(condition) {
  const deadline = performance.now() + LONG
  while (!condition()) {
    assert.ok(performance.now() < deadline, `never came true: ${condition}`)
    await sleep(2)
  }
}

function makeFolder(t) {
  const folder = mkdtempSync(`${tmpdir()}/caudao-fleet-`)
  t.after(() => rmSync(folder, { recursive: true }))
  return { url: pathToFileURL(folder).href }
}

/** A store, and a way to join it as another process would. */
async function setUpOn(startStore, t, options) {
  const fleets = []
  t.after(() => Promise.all(fleets.map((fleet) => fleet.close())))
  const store = await startStore(t)
  const join = async () => {
    const fleet = new Fleet(store.url, options)
    fleets.push(fleet)
    assert.equal(await fleet.ready(LONG), true)
    return fleet
  }
  const member = async (more) => new Breaker('db', { openFor: HOUR, fleet: await join(), ...more })
  return { store, join, member }
}

function reasonsHeard(source) {
  const heard = []
  source.onStateChange(({ to, reason }) => heard.push(`${to} ${reason}`))
  return heard
}

function onAnyStore(startStore) {
  const setUp = (t, options) => setUpOn(startStore, t, options)

  test('a listener hears of a remote trip and recovery with no local call', async (t) => {
    const { member } = await setUp(t)
    const [here, there] = [await member(), await member({ consecutiveFailures: 1, openFor: 300 })]
    const heard = reasonsHeard(here)
    await there.call(fail).catch(noop)
    await until(() => heard.length > 0)
    await until(() => there.tryAcquire()?.success() ?? there.state === 'closed')
    await until(() => heard.at(-1) === 'closed fleet')
    assert.match(heard[0], /^(half_)?open fleet$/)
    assert.equal(here.state, 'closed')
  })

  test('a member is told why another opened', async (t) => {
    const { member } = await setUp(t)
    const [here, there] = [await member(), await member({ consecutiveFailures: 2 })]
    await repeat(2, () => there.call(() => Promise.reject(new RangeError())).catch(noop))
    await until(() => here.state === 'open')
    const { explanation } = await here.call(noop).catch((error) => error)
    assert.match(explanation.text, /the last with RangeError, as seen by /)
    assert.ok(explanation.seenBy.includes(process.pid))
  })

  const STARVERS = {
    'awaited calls': async (breaker) => (await breaker.call(noop).catch(() => 'rejected')) ?? false,
    permits(breaker) {
      const permit = breaker.tryAcquire()
      permit?.success()
      return permit === null
    },
    'reads of the state': (breaker) => breaker.state === 'open',
  }
  for (const [name, isOpen] of Object.entries(STARVERS)) {
    test(`a loop of ${name} that never yields sees a remote trip`, async (t) => {
      const { member } = await setUp(t)
      const [here, there] = [await member(), await member()]
      await repeat(100, () => here.call(noop))
      assert.equal(here.state, 'closed')
      there.trip()
      const deadline = performance.now() + LONG
      while (!(await isOpen(here))) assert.ok(performance.now() < deadline)
      assert.ok(here.stats().successes >= 100)
    })
  }

  test('a remote trip ends the local count by the time that listeners hear of it', async (t) => {
    const { member } = await setUp(t)
    const [here, there] = [await member({ consecutiveFailures: 9 }), await member()]
    const admitted = new Promise((resolve) => here.onStateChange(() => resolve(here.tryAcquire())))
    await repeat(100, () => here.call(noop))
    there.trip()
    const alive = setInterval(noop, LONG)
    t.after(() => clearInterval(alive))
    assert.equal(await admitted, null)
  })

  test('a new breaker, or a key of a registry, obeys at once', async (t) => {
    const { join, member } = await setUp(t)
    const [there, watcher] = [await member(), await member()]
    there.forceOpen()
    await until(() => watcher.state === 'forced_open')
    const registry = new Registry({ fleet: await join() })
    const heard = reasonsHeard(registry)
    const breaker = registry.get('db')
    await until(() => heard.length > 0)
    await assert.rejects(breaker.call(noop), CircuitOpenError)
    assert.deepEqual([heard, registry.get('other').state], [['forced_open fleet'], 'closed'])
  })

  for (const ending of ['', 'process.exit()', "throw new Error('boom')"]) {
    test(`an order reaches the fleet from a script that ends with: ${ending}`, async (t) => {
      const { store, member } = await setUp(t)
      await runModule(`
        import { Breaker, Fleet } from 'caudao'
        new Breaker('db', { fleet: new Fleet('${store.url}') }).forceOpen()
        ${ending}`).catch((error) => assert.match(error.stderr, /Error: boom/))
      assert.equal((await member()).state, 'forced_open')
    })
  }

  test('a process that goes on after beforeExit is still a member', async (t) => {
    const { store, member } = await setUp(t)
    await runModule(`
      import { Breaker, Fleet } from 'caudao'
      const breaker = new Breaker('db', { fleet: new Fleet('${store.url}') })
      process.once('beforeExit', () => setTimeout(() => breaker.forceOpen(), 50))`)
    assert.equal((await member()).state, 'forced_open')
  })

  test('a dropped breaker is collected, and one whose fleet is closed goes on alone', async (t) => {
    const { join } = await setUp(t)
    const fleet = await join()
    await collected(new WeakRef(new Breaker('db', { fleet })))
    const breaker = new Breaker('db', { fleet, consecutiveFailures: 1, openFor: HOUR })
    await Promise.all([fleet.close(), fleet.close()])
    await breaker.call(fail).catch(noop)
    assert.equal(breaker.state, 'open')
    assert.equal(new Breaker('db', { fleet: await join() }).state, 'closed')
  })

  test("opossum's percentage is a vote, and its events follow the fleet", async (t) => {
    const { join, member } = await setUp(t, { quorum: 2 })
    const make = async () =>
      new CircuitBreaker(fail, { name: 'db', resetTimeout: HOUR, fleet: await join() })
    const [first, second, idle] = [await make(), await make(), await make()]
    const heard = []
    for (const event of ['open', 'halfOpen', 'close']) idle.on(event, () => heard.push(event))

    await first.fire().catch(noop)
    await first.options.fleet.close()
    assert.deepEqual([first.opened, (await member()).state], [true, 'closed'])
    await second.fire().catch(noop)
    await until(() => heard.length === 1)

    const operator = await member({ openFor: 300 })
    operator.forceOpen()
    await assert.rejects(idle.fire(), { code: 'EOPENBREAKER' })
    operator.forceClosed()
    await until(() => heard.length === 2)
    await assert.rejects(idle.fire(), /boom/)
    assert.equal(idle.closed, true)
    operator.trip()
    await until(() => heard.at(-1) === 'halfOpen')
    assert.deepEqual(heard.slice(0, 2), ['open', 'close'])
  })
}

describe('on files', () => onAnyStore(makeFolder))

describe('with a server', NEEDS_REDIS, () => {
  onAnyStore(startRedis)

  test('calls go on while the server is frozen or dead, and it warns once and rejoins', async (t) => {
    const warnings = warningsOf(t)
    const { store: redis, member } = await setUpOn(startRedis, t)
    const here = await member({ consecutiveFailures: 1 })
    redis.freeze()
    assert.equal(await here.call(() => 'ran'), 'ran')
    await here.call(fail).catch(noop)
    assert.equal(here.state, 'open')
    await redis.kill()
    await until(() => warnings.length > 0)
    await redis.start()
    const there = await member()
    there.forceClosed()
    await until(() => here.state === 'forced_closed')
    assert.equal(warnings.length, 1)
    assert.match(warnings[0], /out of reach/)
  })

  test('a password works, and a wrong one is in no warning', async (t) => {
    const warnings = warningsOf(t)
    const { url } = await startRedis(t, '--requirepass', 'hunter2')
    const [right, wrong] = ['hunter2', 'hunter3'].map((pass) => new Fleet(`${url}?pass=${pass}`))
    assert.equal(await right.ready(LONG), true)
    await until(() => warnings.length > 0)
    await Promise.all([right.close(), wrong.close()])
    assert.doesNotMatch(inspect([warnings, right, wrong], { showHidden: true }), /hunter/)
  })
})

test('with no server, ready says no, and a script says what it lost and exits', async () => {
  const url = (await deadUrl()).replace('http://', 'redis://user:hunter2@')
  const { stdout, stderr } = await runModule(`
    import { Breaker, Fleet } from 'caudao'
    const fleet = new Fleet(new URL('${url}'))
    console.log(await fleet.ready(10), fleet)
    new Breaker('db', { fleet }).forceOpen()`)
  assert.match(stdout, /^false Fleet { server: '127.0.0.1:\d+' }\n$/)
  assert.match(stderr, /CaudaoWarning: .*before it could pass on an order/)
  assert.doesNotMatch(stderr, /hunter2/)
})

test('mistakes are refused by name, and show no password', async (t) => {
  warningsOf(t)
  const url = (await deadUrl()).replace('http://', 'redis://:hunter2@')
  const fleet = new Fleet(url)
  t.after(() => fleet.close())
  const mistakes = [
    [/URL/, () => new Fleet(url.replace('redis', 'http'))],
    [/URL/, () => new Fleet({ url })],
    [/options/, () => new Fleet(url, 'hunter2')],
    [/password/, () => new Fleet(url, { password: 'hunter2' })],
    [/quorum/, () => new Fleet(url, { quorum: 0 })],
    [/prefix/, () => new Fleet(url, { prefix: '{a}' })],
    [/prefix/, () => new Fleet(url, { prefix: 1 })],
    [/timeout/, () => fleet.ready()],
    [/fleet must be a Fleet/, () => new Breaker('db', { fleet: url })],
    [/fleet must be a Fleet/, () => new Registry({ fleet: url })],
    [/only when a breaker is made/, () => new Breaker('db').reconfigure({ fleet })],
  ]
  for (const [pattern, mistake] of mistakes) {
    await assert.rejects(
      async () => mistake(),
      (error) => pattern.test(error.message) && !inspect(error).includes('hunter2'),
      `${mistake}`,
    )
  }
})

test('a store that dies shows in ready(), in health() and in the log', NEEDS_REDIS, async (t) => {
  const records = []
  t.after(setLogger((record) => records.push(record)))
  const { store, join } = await setUpOn(startRedis, t)
  const fleet = await join()
  const breaker = new Breaker('db', { fleet })
  const connections = async () =>
    (await health()).fleets.filter((it) => store.url.endsWith(it.address)).map((it) => it.connected)
  assert.deepEqual([await fleet.ready(LONG), await connections()], [true, [true]])
  await store.kill()
  await until(() => records.some(({ level }) => level === 'warn'))
  assert.deepEqual([await fleet.ready(10), await connections()], [false, [false]])
  assert.equal(breaker.state, 'closed')
})
