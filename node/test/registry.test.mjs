// The order of eviction is the core's. These check that it sees what happens in JavaScript.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ManualClock, Registry } from 'caudao'
import { collected, counts, fail, noop, only, repeat } from './support.mjs'

const names = (registry) => [...registry].map(({ name }) => name)

test('a key gives one breaker, with the options and filters of the registry', async () => {
  const registry = new Registry({ ignoreOn: Error })
  assert.equal(registry.get('a'), registry.get('a'))
  await registry.get('b').call(fail).catch(noop)
  assert.deepEqual([registry.size, names(registry)], [2, ['a', 'b']])
  assert.deepEqual(counts(registry.get('b')), only('ignored'))
})

test('any text is a key, even text that UTF-8 cannot tell apart', () => {
  const keys = ['__proto__', 'a"b\n', '\ud800', '\ud801']
  const registry = new Registry({ maxSize: keys.length })
  for (const key of keys) registry.get(key)
  assert.deepEqual(names(registry), keys)
  for (const key of 'wxyz') registry.get(key)
  assert.deepEqual(names(registry), [...'wxyz'])
})

test('one listener hears every breaker, after its own listeners', () => {
  const registry = new Registry()
  const heard = []
  registry.get('a').onStateChange(() => heard.push('own'))
  const stop = registry.onStateChange(({ name }) => heard.push(name))
  for (const key of 'ab') registry.get(key).trip()
  stop()
  registry.get('c').trip()
  assert.deepEqual(heard, ['own', 'a', 'b'])
})

test('a flood of keys spares breakers that are used, failing, open or forced', async () => {
  const registry = new Registry({ maxSize: 10, clock: new ManualClock() })
  const held = registry.get('called').wrap(noop)
  await registry.get('failing').call(fail).catch(noop)
  registry.get('open').trip()
  registry.get('forced').forceClosed()
  const lookedUp = registry.get('looked up')
  await repeat(1000, async (i) => {
    await held()
    assert.equal(registry.get('looked up'), lookedUp)
    registry.get(`key ${i}`)
  })
  assert.equal(registry.size, 10)
  assert.deepEqual(names(registry).slice(0, 5), [
    'called',
    'failing',
    'open',
    'forced',
    'looked up',
  ])
})

test('forced breakers stay even past maxSize', () => {
  const registry = new Registry({ maxSize: 1 })
  for (const key of 'abc') registry.get(key).forceOpen()
  assert.equal(registry.size, 3)
})

test('an evicted breaker is collected', async () => {
  const registry = new Registry({ maxSize: 1 })
  const first = new WeakRef(registry.get('a'))
  registry.get('b')
  await collected(first)
  assert.deepEqual(names(registry), ['b'])
})

test('mistakes show when it is made, and a bad key evicts nothing', () => {
  assert.throws(() => new Registry({ maxSize: 0 }), { name: 'RangeError', message: /maxSize/ })
  assert.throws(() => new Registry({ probes: 0 }), /probes/)
  assert.throws(() => new Registry({ failureOn: 1 }), /failureOn/)
  const registry = new Registry({ maxSize: 1 })
  registry.get('a')
  assert.throws(() => registry.get(7), /key must be a string/)
  assert.throws(() => registry.get(''), RangeError)
  assert.deepEqual(names(registry), ['a'])
})

const picked = (breaker, ...names) => names.map((name) => breaker.options[name])

test('overrides are laid over the shared options, filters included', async () => {
  const shared = { failureRate: 0.5, window: 9000, openFor: 100, ignoreOn: Error }
  const own = { windowCalls: 50, openFor: 200, ignoreOn: null, maxConcurrent: 'auto' }
  for (const overrides of [{ slow: own }, new Map([['slow', own]])]) {
    const registry = new Registry({ ...shared, overrides })
    const read = (key) => picked(registry.get(key), 'failureRate', 'window', ...Object.keys(own))
    assert.deepEqual(read('slow'), [0.5, undefined, 50, 200, undefined, 'auto'])
    assert.deepEqual(read('constructor'), [0.5, 9000, undefined, 100, Error, undefined])
  }
})

test('a wrong override is refused at once, with its key', () => {
  for (const [own, name] of [
    [{ probes: 0 }, 'RangeError'],
    [{ prbes: 1 }, 'TypeError'],
    [{ ignoreOn: 1 }, 'TypeError'],
    [{ clock: new ManualClock() }, 'RangeError'],
    [5, 'TypeError'],
  ]) {
    const make = () => new Registry({ overrides: { slow: own } })
    assert.throws(make, { name, message: /^for the key "slow": / })
  }
})

test('reconfigure reaches present and later breakers, keeps their state, and yields to overrides', () => {
  const overrides = { slow: { openFor: 200_000 } }
  const registry = new Registry({ openFor: 100_000, ignoreOn: RangeError, overrides })
  registry.get('old').trip()
  registry.get('slow').reconfigure({ probes: 9, successOn: Error })
  overrides.slow.openFor = 1
  registry.reconfigure({ openFor: 300_000, failureOn: TypeError })
  registry.reconfigure({ probes: 2 })
  const read = (key) =>
    picked(registry.get(key), 'openFor', 'probes', 'ignoreOn', 'failureOn', 'successOn')
  const rest = [2, RangeError, TypeError, undefined]
  assert.deepEqual(['old', 'new', 'slow'].map(read), [
    [300_000, ...rest],
    [300_000, ...rest],
    [200_000, ...rest],
  ])
  assert.equal(registry.get('old').state, 'open')
})

test('reconfigure changes nothing if it would make any key wrong', () => {
  const registry = new Registry({ openFor: 100, overrides: { slow: { maxOpenFor: 200 } } })
  const old = registry.get('old')
  assert.throws(() => registry.reconfigure({ openFor: 300 }), /for the key "slow"/)
  assert.throws(() => registry.reconfigure({ openFor: 150, ignoreOn: 1 }), /ignoreOn/)
  assert.throws(() => registry.reconfigure({ fleet: null }), /fleet/)
  assert.deepEqual([old.options.openFor, registry.get('new').options.openFor], [100, 100])
})

test("reconfigure can put an adapter's breakers on a test's clock", () => {
  const [registry, clock] = [new Registry(), new ManualClock()]
  registry.get('old')
  registry.reconfigure({ clock })
  for (const key of ['old', 'new']) registry.get(key).trip()
  clock.advance(3000)
  assert.deepEqual(
    Array.from(registry, ({ state }) => state),
    ['half_open', 'half_open'],
  )
})
