import assert from 'node:assert/strict'
import { afterEach, test } from 'node:test'
import CircuitBreaker, { Breaker, breakerFetch, breakers, health, Registry, resetAll } from 'caudao'
import { collected, counts, fail, noop, only, repeat, setUp } from './support.mjs'

// Each test begins with no breakers.
afterEach(async () => {
  while (breakers().length > 0) await collected(new WeakRef(breakers()[0]))
})

const names = () => breakers().map(({ name }) => name)

test("breakers() has adapters' breakers, but none that is evicted or dropped", async () => {
  const fetch = breakerFetch({ fetch: async () => new Response() })
  await fetch('http://api.test')
  const registry = new Registry({ maxSize: 1 })
  const held = [registry.get('evicted'), registry.get('held'), new Breaker('dropped')]
  assert.deepEqual(names(), ['http://api.test:80', 'held', 'dropped'])
  await collected(new WeakRef(held.pop()))
  assert.deepEqual(breakers(), [...fetch.registry, held[1]])
})

test('health() sums up both classes, with those that are open first', async () => {
  const opossum = new CircuitBreaker(noop, { name: 'api' })
  const { breaker, clock, events } = setUp()
  assert.equal((await health()).healthy, true)
  await repeat(3, () => breaker.call(fail).catch(noop))
  clock.advance(4000)
  const closed = { state: 'closed', retryAfter: null, unhealthyFor: 0, explanation: null }
  assert.deepEqual(await health(), {
    healthy: false,
    total: 2,
    open: 1,
    breakers: [
      {
        name: 'db',
        state: 'open',
        shadow: false,
        retryAfter: 6000,
        unhealthyFor: 4000,
        explanation: '3 calls failed in a row, the last with Error',
      },
      { name: 'api', shadow: false, ...closed },
    ],
    fleets: [],
  })
  clock.advance(6000)
  await health()
  assert.equal(events.at(-1).to, 'half_open')
  opossum.shutdown()
})

test('calls go on while health() reads many breakers', async () => {
  const registry = new Registry()
  await repeat(2000, (i) => registry.get(`host ${i}`))
  registry.get('host 1999').forceOpen()
  let turns = 0
  let next = setImmediate(function count() {
    // Breakers that are made meanwhile must not keep it going.
    for (let i = 0; i < 300; i++) registry.get(`new ${turns} ${i}`)
    turns++
    next = setImmediate(count)
  })
  const { total, breakers } = await health()
  clearImmediate(next)
  assert.deepEqual([total, breakers.length, breakers[0].name], [2000, 200, 'host 1999'])
  assert.ok(turns >= 7, `${turns} turns`)
})

test('resetAll() makes breakers of both classes new again', async () => {
  const { breaker } = setUp()
  const opossum = new CircuitBreaker(fail, { volumeThreshold: 3 })
  await breaker.call(noop)
  await repeat(4, () => Promise.allSettled([breaker.call(fail), opossum.fire()]))
  assert.deepEqual([breaker.state, opossum.opened], ['open', true])
  resetAll()
  assert.deepEqual([counts(breaker), breaker.stats().rejected], [only('successes', 0), 0])
  await repeat(2, () => Promise.allSettled([breaker.call(fail), opossum.fire()]))
  assert.deepEqual([breaker.state, opossum.closed, opossum.stats.fires], ['closed', true, 2])
})
