// Replays tests/failover, and checks what is particular to JavaScript.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { FailoverError, httpFailure, isRejection, ManualClock, Registry } from 'caudao'
import { casesIn } from './cases.mjs'
import { boom, counts, fail, never, noop, only } from './support.mjs'

const KEYS = ['a', 'b', 'c']

async function replay({ before, does, tries, gives, after }, style) {
  const clock = new ManualClock()
  const registry = new Registry({ consecutiveFailures: 1, openFor: 10_000, clock })
  const made = (state) =>
    KEYS.filter((key) => before[key] === state).map((key) => registry.get(key))
  const probes = made('probing').map((breaker) => {
    breaker.trip()
    clock.advance(10_000)
    return breaker.acquire()
  })
  for (const breaker of made('open')) breaker.trip()
  for (const breaker of made('forced_open')) breaker.forceOpen()

  const tried = []
  const tags = new Map()
  function work(key) {
    tried.push(key)
    const [kind, tag] = does[key].split(':')
    if (kind === 'returns') return `value:${tag}`
    const error = Object.assign(new Error(tag), { response: { status: Number(tag) } })
    tags.set(error, tag)
    throw error
  }
  function describe(error) {
    if (!(error instanceof FailoverError)) return `error:${tags.get(error)}`
    assert.deepEqual([...error.errors.keys()], KEYS)
    assert.equal(isRejection(error), tried.length === 0)
    assert.equal(error.cause, [...tags.keys()].at(-1))
    return `all:${[...error.errors.values()].map((it) => (isRejection(it) ? 'rejection' : tags.get(it)))}`
  }
  assert.equal(await registry.failover(KEYS, style(work)).catch(describe), gives)
  assert.deepEqual(tried, tries)
  for (const key in after) assert.equal(registry.get(key).state, after[key])
  for (const probe of probes) probe.ignore()
}

for (const [, cases] of casesIn(undefined, 'tests/failover')) {
  for (const one of cases()) {
    test(one.name, async () => {
      await replay(one, (work) => work)
      await replay(one, (work) => async (key) => work(key))
    })
  }
}

test("the message has each key once, with its error's type and nothing more", async () => {
  class ApiError extends Error {}
  const registry = new Registry()
  registry.get('c').forceOpen()
  const errors = { a: new ApiError('secret'), b: undefined }
  await assert.rejects(
    registry.failover(['a', 'b', 'a', 'c'], (key) => Promise.reject(errors[key])),
    {
      name: 'FailoverError',
      message: 'no key answered: "a" (ApiError), "b" (undefined), "c" (CircuitOpenError)',
    },
  )
  assert.deepEqual(counts(registry.get('a')), only('failures'))
})

test("another breaker's rejection causes no early probe", async () => {
  const registry = new Registry()
  registry.get('a').trip()
  registry.get('inner').forceOpen()
  const result = registry.failover(['a', 'b'], () => registry.get('inner').call(noop))
  await assert.rejects(result, isRejection)
  assert.equal(registry.get('a').stats().rejected, 1)
})

test('a response that is passed over is cancelled', async () => {
  const responses = { a: new Response('busy', { status: 503 }), b: new Response('tea') }
  const registry = new Registry({ failureOnResult: httpFailure })
  assert.equal(await (await registry.failover(KEYS, (key) => responses[key])).text(), 'tea')
  assert.equal(responses.a.bodyUsed, true)
})

test('a stream that breaks counts against its key, and does not fail over', async () => {
  const registry = new Registry()
  const stream = await registry.failover(KEYS, async function* (key) {
    yield key
    throw boom
  })
  assert.equal((await stream.next()).value, 'a')
  await assert.rejects(stream.next(), boom)
  assert.deepEqual(
    ['a', 'b'].map((key) => counts(registry.get(key))),
    [only('failures'), only('failures', 0)],
  )
})

test('a timeout moves on, and an abort does not', async () => {
  const controller = new AbortController()
  const signals = []
  function work(key, { signal }) {
    signals.push(signal)
    if (key === 'b') controller.abort(boom)
    return never()
  }
  const result = new Registry().failover(KEYS, work, { timeout: 1, signal: controller.signal })
  await assert.rejects(result, boom)
  assert.deepEqual(
    signals.map(({ reason }) => reason.name),
    ['TimeoutError', 'Error'],
  )
})

test('wrong arguments are refused before anything runs', () => {
  const registry = new Registry()
  for (const [message, ...args] of [
    [/keys must be a list/, 'ab', fail],
    [/keys must be a list/, undefined, fail],
    [/at least one key/, [], fail],
    [/each key must be a string/, ['a', 5], fail],
    [/second argument/, KEYS],
    [/retries/, KEYS, fail, { retries: 1 }],
    [/timeout/, KEYS, fail, { timeout: -1 }],
  ]) {
    assert.throws(() => registry.failover(...args), message)
  }
  assert.equal(registry.size, 0)
})

test('a spare key that is no valid name is refused before any call', (t) => {
  const work = t.mock.fn()
  assert.throws(() => new Registry().failover(['a', ''], work), /name must be 1 to/)
  assert.equal(work.mock.callCount(), 0)
})
