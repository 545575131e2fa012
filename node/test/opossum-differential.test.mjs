// Drives opossum and our class through the same seeded sequences, and compares all that a user
// could see: results, events in order with their arguments, properties and stats.
import assert from 'node:assert/strict'
import { EventEmitter } from 'node:events'
import { test } from 'node:test'
import FakeTimers from '@sinonjs/fake-timers'
import CircuitBreaker from 'caudao'
import Opossum from 'opossum'
import { repeat, seeded, sized } from './support.mjs'

const SEEDS = sized(100, 3000)
const STEPS = 60
const EVENTS = `fire success failure timeout reject semaphoreLocked fallback open halfOpen close
  shutdown healthCheckFailed cacheHit cacheMiss coalesceCacheHit coalesceCacheMiss`.split(/\s+/)
const PROPERTIES = `name group closed opened halfOpen pendingClose isShutdown enabled warmUp
  volumeThreshold`.split(/\s+/)

/** A copy that can be compared across the two classes. */
function plain(Class, value) {
  if (value instanceof Error) {
    const { name, message } = value
    return { name, message, own: Object.entries(value), isOurs: Class.isOurError(value) }
  }
  if (value instanceof Promise) return 'a promise'
  if (Array.isArray(value)) return value.map((item) => plain(Class, item))
  if (typeof value !== 'object' || value === null) return value
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(Class, item)]))
}

function randomOptions(pick, log) {
  const store = new Map()
  const transport = {
    get: (key) => store.get(key),
    set: (key, value, expiresAt) => log('set', key, expiresAt) ?? store.set(key, value),
    flush: () => log('flush') ?? store.clear(),
  }
  const options = {
    name: pick(undefined, 'users'),
    group: pick(undefined, 'api'),
    timeout: pick(undefined, false, 0, 20, 50, '50'),
    resetTimeout: pick(undefined, 0, 1, 30, 100, 100),
    errorThresholdPercentage: pick(undefined, 0, 25, 75, 100),
    volumeThreshold: pick(undefined, undefined, 3, 8),
    rollingCountTimeout: pick(undefined, 200, 500),
    rollingCountBuckets: pick(undefined, 1, 3),
    rollingPercentilesEnabled: pick(undefined, undefined, false),
    capacity: pick(undefined, undefined, 1, 3),
    allowWarmUp: pick(undefined, undefined, undefined, true),
    errorFilter: pick(undefined, (error, { key }) => error.message === 'excused' || key === 0),
    enabled: pick(...Array(9), false),
    cache: pick(undefined, undefined, undefined, true),
    cacheTTL: pick(undefined, 40),
    cacheSize: pick(undefined, 2),
    cacheGetKey: pick(undefined, ({ key }) => `key ${key}`),
    cacheTransport: pick(undefined, undefined, transport),
    coalesce: pick(undefined, undefined, undefined, true),
    coalesceTTL: pick(undefined, 15),
    coalesceSize: pick(undefined, 2),
    coalesceResetOn: pick(undefined, ['error'], ['success', 'timeout', 'bogus']),
    abortController: pick(undefined, new AbortController()),
    autoRenewAbortController: pick(undefined, true),
    enableSnapshots: pick(undefined, undefined, false),
    rotateBucketController: pick(undefined, undefined, new EventEmitter()),
    status: pick(...Array(7), { fires: 9, failures: 4, latencyTimes: [7, 3] }),
    state: pick(...Array(9), { closed: false }, { closed: false, halfOpen: true }),
    somethingUnknown: pick(undefined, 1),
  }
  // opossum never expires an entry whose lifetime is text, which `opossum-differences` covers.
  if (options.timeout === '50') options.coalesceTTL = 50
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined))
}

/**
 * opossum lets any call decide a half-open trial, and wedges when a probe fails during warm-up.
 * A run is compared up to the step that meets either, which `opossum-differences` covers.
 */
function watchForKnownDifferences(breaker, run) {
  let trial = 0
  let probe
  breaker.on('halfOpen', () => trial++)
  const decides = (call) => {
    if (breaker.halfOpen && !(call === probe?.call && probe.trial === trial)) run.diverged = true
  }
  breaker.prependListener('failure', () => {
    if (breaker.halfOpen && breaker.warmUp) run.diverged = true
  })
  return {
    began(call) {
      if (breaker.halfOpen && breaker.enabled) probe = { call, trial }
    },
    ends: decides,
  }
}

/** Like the stores of Vue and others, it also wraps the objects that are read through it. */
function deepProxy(target) {
  const isWrapped = (value) => Object.prototype.toString.call(value) === '[object Object]'
  return new Proxy(target, {
    get(...args) {
      const value = Reflect.get(...args)
      return isWrapped(value) ? deepProxy(value) : value
    },
  })
}

async function drive(Class, seed, clock, stepCount) {
  const random = seeded(seed)
  const pick = (...choices) => choices[Math.floor(random() * choices.length)]
  const run = { steps: [], diverged: false }
  let entries = []
  const log = (...entry) => void entries.push(plain(Class, entry))

  const timedOut = new WeakSet()
  function action(call) {
    log('action', call, this === action ? 'itself' : this)
    const guarded = breaker.enabled
    watch.began(call)
    const end = () => {
      if (guarded && !timedOut.has(call)) watch.ends(call)
      if (call.outcome === 'ok') return `value ${call.key}`
      throw new Error(call.outcome)
    }
    if (call.delay === 'sync') return end()
    if (call.delay === 'none') return Promise.resolve().then(end)
    return new Promise((resolve) => setTimeout(resolve, call.delay)).then(end)
  }

  const options = randomOptions(pick, log)
  const made = new Class(action, options)
  assert.equal(made.options, options)
  const breaker = pick(made, made, new Proxy(made, {}))
  log(
    Object.keys(options).sort(),
    breaker.eventNames().sort(),
    EVENTS.map((e) => breaker.listenerCount(e)),
  )
  log(
    Object.entries(options)
      .filter(([, value]) => !['object', 'function'].includes(typeof value))
      .sort(),
  )
  const watch = watchForKnownDifferences(breaker, run)
  breaker.on('timeout', (_error, _latency, [call]) => {
    timedOut.add(call)
    watch.ends(call)
  })
  const properties = () => PROPERTIES.map((name) => breaker[name])
  for (const event of EVENTS) {
    breaker.on(event, (...args) => log(event, args, properties(), breaker.stats))
  }
  breaker.status.on('snapshot', (stats) => log('snapshot', stats))

  function fire() {
    const outcome = pick('ok', 'ok', 'ok', 'down', 'down', 'excused')
    const call = { key: pick(0, 1, 2, 3), outcome, delay: pick('sync', 'none', 'none', 5, 20, 60) }
    try {
      const result = pick(true, true, false)
        ? breaker.fire(call, 'more')
        : breaker.call('this', call)
      result.then(
        (value) => log('resolved', call, value),
        (error) => log('rejected', call, error),
      )
    } catch (error) {
      log('threw', error)
    }
  }
  const fallbacks = [
    (...args) => log('fallback ran', args) ?? 'substitute',
    async () => 'later substitute',
    () => undefined,
    () => assert.fail('no substitute'),
    new Class(async ({ key }) => `backup ${key}`, { name: 'backup' }),
  ]
  const rare = [
    () => breaker.open(),
    () => breaker.close(),
    () => breaker.close(),
    () => breaker[pick('enable', 'enable', 'enable', 'disable')](),
    () => breaker.clearCache(),
    () => breaker.fallback(pick(...fallbacks)),
    () => options.rotateBucketController?.emit('rotate'),
    () =>
      Object.assign(
        options,
        pick({ resetTimeout: 45 }, { timeout: 10 }, { errorThresholdPercentage: 60 }),
      ),
    () => breaker.once('open', () => breaker.close()),
    () => breaker.once('halfOpen', fire),
    () => breaker.healthCheck(async () => assert.ok(random() < 0.7, 'unwell'), 170),
  ]
  const burst = () => [1, 2, 3].forEach(fire)
  const wait = () => clock.tickAsync(pick(1, 5, 10, 30, 100))

  await repeat(stepCount, async () => {
    if (run.diverged) return
    await pick(fire, fire, fire, burst, wait, wait, wait, pick(...rare))()
    await clock.tickAsync(0)
    // opossum's is the time of construction, and ours that of the last opening.
    const { lastTimerAt: _, ...saved } = breaker.toJSON().state
    log(properties(), saved, breaker.status.window, breaker.semaphore.count)
    log(breaker.getSignal()?.aborted, breaker.getAbortController() === options.abortController)
    if (!run.diverged) run.steps.push(entries)
    entries = []
  })

  if (!run.diverged && stepCount === STEPS) {
    breaker.shutdown()
    fire()
    await clock.tickAsync(0)
    run.steps.push([...entries, properties(), breaker.eventNames()])
  }
  return run.steps
}

async function withFakeTimers(act) {
  const toFake = ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'Date']
  const clock = FakeTimers.install({ now: 1_000_000, toFake })
  try {
    return await act(clock)
  } finally {
    clock.uninstall()
  }
}

test('seeded sequences look the same through both classes', async () => {
  const seen = new Set()
  let compared = 0
  for (let seed = 1; seed <= SEEDS; seed++) {
    const theirs = await withFakeTimers((clock) => drive(Opossum, seed, clock, STEPS))
    const stepCount = Math.min(theirs.length, STEPS)
    const ours = await withFakeTimers((clock) => drive(CircuitBreaker, seed, clock, stepCount))
    for (const [index, step] of theirs.entries()) {
      assert.deepEqual({ seed, index, step: ours[index] }, { seed, index, step })
      for (const entry of step) seen.add(entry[0])
    }
    compared += theirs.length
  }
  assert.deepEqual(
    EVENTS.filter((event) => !seen.has(event)),
    [],
    'events that never happened',
  )
  assert.ok(compared > (SEEDS * STEPS) / 2, `only ${compared} steps were compared`)
})

/** Runs `act` on both classes under fake timers, and compares what it returns or throws. */
async function compare(act) {
  const outcome = (Class) =>
    withFakeTimers(async (clock) => act(Class, clock)).then(
      (value) => ({ value: plain(Class, value) }),
      (error) => ({ error: plain(Class, error) }),
    )
  const [theirs, ours] = [await outcome(Opossum), await outcome(CircuitBreaker)]
  assert.deepEqual(ours, theirs)
  return ours
}

const echo = async (value) => value

test('every public member exists', () => {
  const theirs = new Opossum(echo, { cache: true })
  const ours = new CircuitBreaker(echo, { cache: true })
  const parts = [
    (b) => b,
    (b) => b.constructor,
    (b) => b.status,
    (b) => b.semaphore,
    (b) => b.options.cacheTransport,
  ]
  for (const part of parts) {
    const names = [part(theirs), Object.getPrototypeOf(part(theirs))].flatMap(
      Object.getOwnPropertyNames,
    )
    assert.deepEqual(
      names.filter((name) => !name.startsWith('_') && !(name in part(ours))),
      [],
    )
  }
  assert.deepEqual(ours.eventNames(), theirs.eventNames())
  assert.ok(ours instanceof EventEmitter)
})

test('mistakes throw the same TypeErrors', async () => {
  const mistakes = [
    (Class) => new Class(),
    (Class) => new Class(echo, { cache: true, cacheTransport: { get() {} } }),
    (Class) => new Class(echo, { abortController: {} }),
    (Class) => new Class(echo).healthCheck('not a function'),
    (Class) => new Class(echo).healthCheck(echo, 'soon'),
  ]
  for (const mistake of mistakes) assert.equal((await compare(mistake)).error.name, 'TypeError')
})

test('an action may be a value or a promise, and may have no name', async () => {
  const { value } = await compare(async (Class) => [
    await new Class('text').fire(),
    await new Class(Promise.resolve(7)).fire(),
    /^[\da-f-]{36}$/.test(new Class(() => 1).name),
    new Class(echo, { name: 'é'.repeat(2000) }).name.length,
  ])
  assert.deepEqual(value, ['text', 7, true, 2000])
})

test('maxFailures prints the same deprecation', async (t) => {
  const printed = t.mock.method(console, 'error', () => {})
  await compare((Class) => new Class(echo, { maxFailures: 1 }).closed)
  const [theirs, ours] = printed.mock.calls.map((call) => call.arguments)
  assert.deepEqual(ours, theirs)
  assert.match(ours[0], /deprecated/)
})

test('a shared status opens one breaker for the failures of another', async () => {
  const { value } = await compare(async (Class) => {
    const status = Class.newStatus({ stats: { fires: 2, successes: 2 }, rollingCountBuckets: 2 })
    const [a, b] = [1, 2].map(() => new Class(assert.fail, { status }))
    for (const breaker of [a, a, b]) await breaker.fire('down').catch(() => {})
    return [a.opened, b.opened, a.status === b.status, status.stats, status.window]
  })
  assert.deepEqual(value.slice(0, 3), [false, true, true])
})

test('stats stay exact past the latencies that a bucket lists', async () => {
  const { value } = await compare(async (Class, clock) => {
    const breaker = new Class((ms) => clock.setSystemTime(Date.now() + ms) ?? 'done')
    await repeat(2500, (i) => breaker.fire((i * 7) % 13))
    return [breaker.stats, breaker.status.window[0].latencyTimes.toSorted(), breaker.stats]
  })
  assert.equal(value[0].latencyTimes.length, 2500)
})

test("state saved by opossum's toJSON loads", async () => {
  const preparations = {
    closed: () => {},
    opened: (breaker) => breaker.open(),
    halfOpen: (breaker, clock) => breaker.open() ?? clock.tick(30_000),
    isShutdown: (breaker) => breaker.shutdown(),
    warmUp: (breaker) => breaker.disable(),
  }
  for (const [expected, prepare] of Object.entries(preparations)) {
    const { value } = await compare(async (Class, clock) => {
      const source = new Opossum(echo, { allowWarmUp: expected === 'warmUp' })
      await source.fire(1)
      prepare(source, clock)
      const breaker = new Class(echo, JSON.parse(JSON.stringify(source)))
      const loaded = [breaker[expected], PROPERTIES.map((name) => breaker[name]), breaker.stats]
      return [...loaded, await breaker.fire(2).catch((error) => error), breaker.closed]
    })
    assert.equal(value[0], true, expected)
  }
})

test('subclasses, spies and events emitted by hand see the same calls', async () => {
  const { value } = await compare(async (Class, clock) => {
    const seen = []
    class Traced extends Class {
      emit(event, ...args) {
        seen.push(event)
        return super.emit(event, ...args)
      }
      call(...args) {
        seen.push('call()')
        return super.call(...args)
      }
      open() {
        seen.push('open()')
        super.open()
      }
    }
    const breaker = new Traced(assert.fail)
    await breaker.fire('down').catch(() => {})
    clock.tick(30_000)
    breaker.action = echo
    await breaker.fire(1)
    breaker.emit('failure', new Error(), 4)
    return [seen, breaker.stats, breaker.emit('unheard')]
  })
  assert.equal(
    value[0].join(' '),
    'call() fire failure open() open halfOpen call() fire success close failure unheard',
  )
})

test("a probe's end goes through overridden open and close, before the state changes", async () => {
  const { value } = await compare(async (Class, clock) => {
    const breaker = new Class((work) => work(), { resetTimeout: 100 })
    const seen = []
    for (const method of ['open', 'close']) {
      breaker[method] = function () {
        seen.push(`${method}() when halfOpen is ${this.halfOpen}`)
        this.options.resetTimeout *= 2
        Class.prototype[method].call(this)
      }
    }
    for (const work of [assert.fail, assert.fail, echo]) {
      const began = clock.now
      await breaker.fire(work).catch(() => {})
      while (breaker.opened) clock.tick(1)
      seen.push(clock.now - began)
    }
    return seen
  })
  assert.deepEqual(value.slice(2), [
    'open() when halfOpen is true',
    400,
    'close() when halfOpen is true',
    0,
  ])
})

test('every public member works behind a deep proxy', async () => {
  const { value } = await compare(async (Class) => {
    const status = deepProxy(Class.newStatus({}))
    const breaker = deepProxy(new Class(echo, { status }))
    const seen = []
    breaker.fallback(() => 'substitute').prependListener('open', () => seen.push('open'))
    breaker.status.addListener('snapshot', echo).increment('timeouts', 3)
    breaker.healthCheck(echo)
    for (const method of ['open', 'close', 'disable', 'enable', 'clearCache', 'shutdown']) {
      seen.push(await breaker.fire(1), breaker[method](), breaker.toJSON().status)
      seen.push(PROPERTIES.map((name) => breaker[name]))
    }
    return [seen, breaker.status.stats, breaker.status.window, breaker.semaphore.count]
  })
  assert.deepEqual(value[0].slice(0, 2), ['open', 1])
})

test('open and close lift a shutdown', async () => {
  for (const method of ['open', 'close']) {
    const { value } = await compare(async (Class) => {
      const breaker = new Class(echo)
      breaker.shutdown()
      breaker[method]()
      return [await breaker.fire(1), PROPERTIES.map((name) => breaker[name]), breaker.stats]
    })
    assert.equal(value[0], 1)
  }
})

test('the semaphore can be taken by hand', async () => {
  const { value } = await compare(async (Class, clock) => {
    const breaker = new Class(echo, { capacity: 1, errorThresholdPercentage: 100 })
    const release = await breaker.semaphore.take()
    const late = breaker.semaphore.take(10).catch((error) => error)
    clock.tick(10)
    const next = breaker.semaphore.take()
    const locked = await breaker.fire(1).catch((error) => error.code)
    release()
    ;(await next)()
    return [locked, await late, breaker.semaphore.count]
  })
  assert.equal(value[0], 'ESEMLOCKED')
})
