// Replays tests/scenarios through the public API, once for each calling style.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { Breaker, BulkheadFullError, CircuitOpenError, ManualClock } from 'caudao'
import { camel, casesIn, expectedMillis, millis, stylesFor, translate } from './cases.mjs'
import { abortError, collected, deferred, noop, repeat } from './support.mjs'

function unlessRefused(refused, act) {
  if (!refused) return act()
  assert.throws(act, (error) => {
    assert.equal(error.constructor, { type: TypeError, range: RangeError }[refused.kind])
    for (const name of refused.mentions) assert.match(error.message, new RegExp(camel(name)))
    return true
  })
}

class Excused extends Error {}
const FILTERS = { ignoreOn: Excused, retryAfter: (error) => error.hint }

/** A guarded call in flight, with a permit's methods. It rejects if the call is rejected. */
async function inFlight(begin) {
  const work = deferred()
  let ran = false
  const result = begin(() => {
    ran = true
    return work.promise
  })
  if (!ran) await result
  const end = (settle) => (value) => {
    settle(value)
    return result.catch(noop)
  }
  const [resolve, reject] = [end(work.resolve), end(work.reject)]
  return {
    success: resolve,
    failure: ({ retryAfter } = {}) => reject(Object.assign(new Error(), { hint: retryAfter })),
    ignore: () => reject(new Excused()),
    cancel: () => reject(abortError()),
  }
}

const STYLES = {
  permits: (breaker) => breaker.acquire(),
  wrap: (breaker) => inFlight((work) => breaker.wrap(work)()),
  'call with a timeout': (breaker) => inFlight((work) => breaker.call(work, { timeout: 600_000 })),
}

async function replay(scenario, style) {
  const name = scenario.breaker_name ?? 'service'
  const held = new Map()
  let clock = new ManualClock()
  let breaker
  let events
  let exported

  function build(options) {
    breaker = new Breaker(name, { ...translate(options), ...FILTERS, clock })
    const heard = []
    events = heard
    breaker.onStateChange(({ from, to, reason }) => heard.push({ from, to, reason }))
  }
  // A call cannot be answered or dropped, so a permit stands in for one that will be.
  const needsPermit = (id) =>
    scenario.steps.some((step) => step.permit === id && ['answered', 'drop'].includes(step.do))
  const hold = async (id, begin) => void held.set(id, await begin(breaker))
  const onPermit = (step) => held.get(step.permit)[step.do]()
  const onBreaker = (step) => breaker[camel(step.do)]()
  const unreported = []

  const steps = {
    calls: async ({ outcome }) => (await style(breaker))[outcome](),
    acquire: ({ permit }) => hold(permit, needsPermit(permit) ? STYLES.permits : style),
    start: ({ permit }) => hold(permit, style === STYLES.permits ? STYLES.wrap : style),
    rejected: (step) =>
      assert.rejects(
        async () => style(breaker),
        (error) => {
          assert.ok(
            error instanceof (step.reason === 'full' ? BulkheadFullError : CircuitOpenError),
          )
          const expected = [name, step.reason, expectedMillis(step.retry_after)]
          assert.deepEqual([error.breakerName, error.reason, error.retryAfter], expected)
          return true
        },
      ),
    success: onPermit,
    ignore: onPermit,
    answered: onPermit,
    cancel: onPermit,
    failure: (step) => held.get(step.permit).failure({ retryAfter: millis(step.retry_after) }),
    drop: ({ permit }) => {
      // A collection takes too long for a folder of random traces, and disposal ends the same way.
      if (process.env.CAUDAO_SCENARIOS) return held.get(permit)[Symbol.dispose]()
      const dropped = new WeakRef(held.get(permit))
      held.delete(permit)
      return collected(dropped)
    },
    advance: ({ seconds }) => clock.advance(millis(seconds)),
    trip: onBreaker,
    force_open: onBreaker,
    force_closed: onBreaker,
    reset: onBreaker,
    reconfigure: (step) =>
      unlessRefused(step.refused, () => breaker.reconfigure(translate(step.options))),
    new_clock: () => {
      clock = new ManualClock()
      breaker.reconfigure({ clock })
    },
    new_breaker: ({ options }) => build(options),
    export: ({ starts_with: start = '{' }) => {
      exported = breaker.exportState()
      assert.ok(exported.startsWith(start), exported)
    },
    restore: ({ text = exported, refused }) => {
      if (refused) assert.throws(() => breaker.restoreState(text), /cannot restore/)
      else breaker.restoreState(text)
    },
    events: (step) => assert.deepEqual(events.splice(0), step.events),
    expect: ({ do: _, rejected_by_reason: byReason, ...fields }) => {
      if (fields.state) assert.equal(breaker.state, fields.state)
      const stats = breaker.stats()
      assert.deepEqual(stats, { ...stats, ...translate(fields, expectedMillis) })
      assert.deepEqual(stats.rejectedByReason, { ...stats.rejectedByReason, ...byReason })
    },
  }

  unlessRefused(scenario.refused, () => build(scenario.options))
  for (const step of scenario.steps ?? []) {
    assert.ok(Object.hasOwn(steps, step.do), `unknown step ${step.do}`)
    // A name may be used again, and its earlier holder must not be collected meanwhile.
    if (step.do === 'acquire' || step.do === 'start') unreported.push(held.get(step.permit))
    await repeat(step.times ?? 1, () => steps[step.do](step))
  }
  // Calls left in flight would keep the process waiting for their timeouts.
  for (const call of [...held.values(), ...unreported]) await call?.ignore()
}

for (const [file, scenarios] of casesIn(process.env.CAUDAO_SCENARIOS, 'tests/scenarios')) {
  test(file, async () => {
    for (const scenario of scenarios()) {
      for (const [name, style] of stylesFor(scenario, STYLES)) {
        await replay(scenario, style).catch((cause) => {
          throw new Error(`"${scenario.name}" failed through ${name}`, { cause })
        })
      }
      // Until then nothing that has a WeakRef is collected, and a long replay would fill the heap.
      await nextTurn()
    }
  })
}
