// Replays tests/calls through the real wrappers, once for each calling style.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Breaker, FailedResultError, ManualClock, RejectedError } from 'caudao'
import { casesIn, millis, stylesFor, translate } from './cases.mjs'
import { abortError, fakeTimers, noop, warningsOf } from './support.mjs'

const TIMEOUT = 50
const split = (text) => text.split(/:(.*)/)

function hooksOf({ retry_after: hint, ...lists } = {}) {
  const matching = (tags) => (subject) => {
    const tag = subject.tag ?? subject
    if (tag === 'poison') throw new Error('poison')
    return tags.includes(tag)
  }
  const predicates = Object.entries(lists).map(([name, tags]) => [name, matching(tags)])
  const retryAfter = () => (hint === 'throws' ? assert.fail('no hint') : millis(hint))
  return { ...translate(Object.fromEntries(predicates)), retryAfter: hint ? retryAfter : null }
}

function rejectionOf(breaker) {
  try {
    breaker.acquire()
  } catch (error) {
    return error
  }
  assert.fail('it was admitted')
}

const other = new Breaker('other')
other.forceOpen()

const asAsync = (items) =>
  async function* () {
    yield* items()
  }

/** Each runs work under a breaker. Its streams are of the kind that `stream` makes. */
const STYLES = {
  wrap: { run: (breaker, work, options) => breaker.wrap(work, options)(), stream: (it) => it },
  call: { run: (breaker, work, options) => breaker.call(work, options), stream: (it) => it },
  'wrap, async': {
    run: (breaker, work, options) => breaker.wrap(work, options)(),
    stream: asAsync,
    isAsync: true,
  },
  'call, async': {
    run: (breaker, work, options) => breaker.call(work, options),
    stream: asAsync,
    isAsync: true,
  },
}

async function replay({ options, hooks, steps }, style, timers) {
  const clock = new ManualClock()
  const breaker = new Breaker('service', { ...translate(options), ...hooksOf(hooks), clock })
  const listeners = new Map()
  const heard = []
  let thrown

  function tagged(tag, error = new Error(tag)) {
    const [own, rest] = tag.split(/<(.*)/)
    if (rest) error.cause = tagged(rest)
    if (/^\d+$/.test(own)) error.response = { status: Number(own) }
    thrown = Object.assign(error, { tag })
    return error
  }
  function describe(error) {
    if (error instanceof FailedResultError) return `value:${error.result}`
    if (error.tag) return error === thrown ? `error:${error.tag}` : 'an earlier error'
    if (error instanceof RejectedError) return 'rejection'
    return { TimeoutError: 'timeout', AbortError: 'cancellation' }[error.name] ?? error.stack
  }

  function attempt(script) {
    const [kind, detail] = split(script)
    if (kind === 'returns') return detail
    if (kind === 'throws') throw tagged(detail)
    if (kind === 'rejected by self') throw rejectionOf(breaker)
    if (kind === 'rejected') {
      let error = rejectionOf(other)
      for (let i = 0; i < Number(detail); i++) error = tagged('outer', Error('', { cause: error }))
      throw error
    }
    if (kind === 'group') {
      const member = (tag) => (tag === 'rejected' ? rejectionOf(other) : tagged(tag))
      throw tagged('outer', new AggregateError(detail.split(',').map(member)))
    }
    if (kind === 'cancelled') {
      clock.advance(millis(Number(detail)))
      throw abortError()
    }
    assert.match(kind, /^(hangs|outlives its timeout)$/)
    return new Promise((resolve) => kind !== 'hangs' && setTimeout(resolve, TIMEOUT, 'late'))
  }

  async function call({ attempts, retries, timeout, deadline, fallback }) {
    let ran = 0
    const work = () => attempt(attempts[ran++])
    const given = (retries || timeout || deadline || fallback) && {
      retries,
      retryDelay: 0,
      timeout: timeout ? TIMEOUT : null,
      deadline: millis(deadline),
      fallback: fallback ? (error) => ({ substitute: describe(error) }) : null,
    }
    const gives = style
      .run(breaker, style.isAsync ? async () => work() : work, given || undefined)
      .then((it) => (it.substitute ? `fallback:${it.substitute}` : `value:${it}`), describe)
    await timers.runAllAsync()
    assert.equal(ran, attempts.length)
    return gives
  }

  async function stream({ items, then, fallback }) {
    const [end, tag] = split(then)
    function* source() {
      for (let i = 0; i < items; i++) yield 'a'
      if (end === 'throws') throw tagged(tag)
      if (end !== 'ends') yield 'never read'
      return 'a'
    }
    const given = { fallback: fallback ? (error) => [`fallback:${describe(error)}`] : null }
    const guarded = style.run(breaker, style.stream(source), given)
    let read = 0
    for await (const item of guarded) {
      if (item !== 'a') return item
      if (++read < items) continue
      if (end === 'is closed') break
      if (end === 'is thrown into') await guarded.throw(tagged('reader'))
    }
    return `items:${read}`
  }

  function listen(name, then = '') {
    const [action, target] = split(then)
    const stop = breaker.onStateChange(({ to }) => {
      heard.push(`${name}:${to}`)
      if (action === 'throws') throw new Error('listener')
      if (action === 'removes') unlisten(target)
      if (action === 'adds' && !listeners.has(target)) listen(target)
      if (action === 'resets' && to === 'open') breaker.reset()
    })
    listeners.set(name, stop)
  }
  function unlisten(name) {
    ;(listeners.get(name) ?? noop)()
    listeners.delete(name)
  }

  const actions = {
    call: async (step) => assert.equal(await call(step), step.gives),
    stream: async (step) => assert.equal(await stream(step).catch(describe), step.gives),
    listen: (step) => listen(step.listener, step.then),
    unlisten: (step) => unlisten(step.listener),
    heard: (step) => assert.deepEqual(heard.splice(0), step.events),
    trip: () => breaker.trip(),
    reset: () => breaker.reset(),
    advance: (step) => clock.advance(millis(step.seconds)),
    expect: ({ do: _, ...fields }) => {
      const stats = breaker.stats()
      assert.deepEqual(stats, { ...stats, ...translate(fields) })
    },
  }
  for (const step of steps) await actions[step.do](step)
}

for (const [file, cases] of casesIn(process.env.CAUDAO_CALLS, 'tests/calls')) {
  test(file, async (t) => {
    warningsOf(t)
    // The browser's build warns here.
    t.mock.method(console, 'warn', noop)
    const timers = fakeTimers(t)
    for (const one of cases()) {
      for (const [name, style] of stylesFor(one, STYLES)) {
        await replay(one, style, timers).catch((cause) => {
          throw new Error(`"${one.name}" failed through ${name}`, { cause })
        })
      }
    }
  })
}
