// Each runs in a process of its own, so that nothing else grows meanwhile.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { runModule, sized } from './support.mjs'

/** The bytes that each run of `step` leaves behind, once as many runs have warmed things up. */
async function growth(runs, setUp, step) {
  const { stdout } = await runModule(`
    import CircuitBreaker, { Breaker, Registry } from 'caudao'
    import { setTimeout as sleep } from 'node:timers/promises'
    import { gc } from './node/test/support.mjs'
    ${setUp}
    let i = 0
    const after = async (runs) => {
      for (const end = i + runs; i < end; i++) { ${step} }
      gc()
      return process.memoryUsage()
    }
    const [before, later] = [await after(${Math.min(runs, 2_000_000)}), await after(${runs})]
    const each = (kind) => (later[kind] - before[kind]) / ${runs}
    console.log(JSON.stringify({ heap: each('heapUsed'), resident: each('rss') }))`)
  return JSON.parse(stdout)
}

test('calls that never yield to timers leave nothing behind', async (t) => {
  const runs = sized(150_000, 10_000_000)
  const { heap, resident } = await growth(
    runs,
    `const opossum = new CircuitBreaker(() => 1)
     const breaker = new Breaker('db', { failureRate: 0.5 })
     const plain = breaker.wrap(() => 1)
     const timed = breaker.wrap(() => 1, { timeout: 600_000 })
     const flapping = new Breaker('db', { openFor: 0.01 })`,
    `breaker.acquire().success(); await plain(); await breaker.call(() => 1)
     await timed(); await opossum.fire()
     flapping.tryAcquire()?.[i % 100 < 50 ? 'success' : 'failure']()`,
  )
  t.diagnostic(JSON.stringify({ heap, resident }))
  // The least that a call could leave is one 4-byte slot.
  assert.ok(heap < 4, `${heap} bytes a call`)
  if (runs > 1_000_000) assert.ok(heap < 0.5 && resident < 4, `${resident} resident bytes a call`)
})

// An engine is some hundreds of bytes outside the heap, which only a long run can tell from noise.
const MAKERS = {
  'dropped breakers': [sized(3000, 300_000), '', "new Breaker('db').onStateChange(() => {})"],
  'dropped opossum breakers': [
    sized(3000, 300_000),
    '',
    'new CircuitBreaker(() => 1, { rollingCountTimeout: 10 })',
  ],
  'the keys of a registry': [
    sized(3000, 1_000_000),
    'const registry = new Registry({ maxSize: 100 })',
    "await registry.get('key ' + i).call(() => 1)",
  ],
}

for (const [name, [runs, setUp, step]] of Object.entries(MAKERS)) {
  test(`${name} are freed`, async (t) => {
    const pause = 'if (i % 500 === 499) for (const _ of [1, 2]) gc(), await sleep(2)'
    const { heap, resident } = await growth(runs, setUp, `${step}\n${pause}`)
    t.diagnostic(JSON.stringify({ heap, resident }))
    assert.ok(heap < 200, `${heap} bytes each`)
    if (runs > 100_000) assert.ok(resident < 100, `${resident} resident bytes each`)
  })
}
