// That the comparison is fair, and that the page's hints are true. `make` bundles the simulation.
import assert from 'node:assert/strict'
import test from 'node:test'
import { Simulation } from '../../.tools/playground/simulation.mjs'

const USUAL = { condition: 'healthy', rate: 20, timeout: 5000 }
const TROUBLES = ['hanging', 'crashed', 'flaky', 'overloaded']

/** Each step is a condition and its length in seconds. */
function play(steps, settings = {}, simulation = new Simulation({ ...USUAL, ...settings })) {
  for (const [condition, seconds] of steps) {
    simulation.advance(seconds * 1000, { ...USUAL, ...settings, condition })
  }
  return simulation.lanes
}

const sum = (counts) => Object.values(counts).reduce((a, b) => a + b)
const arrivals = (lane) => lane.bars.all.map((bar) => [bar.start, sum(bar.calls)])
const opening = (lane) => lane.states.all.find(({ value }) => value === 'open').start
const everyTrouble = TROUBLES.flatMap((trouble) => [
  [trouble, 7],
  ['healthy', 3],
])

test('every lane gets the same calls, at the rate that was asked for', () => {
  const { none, classic, default: ours } = play(everyTrouble)
  assert.deepEqual(arrivals(classic), arrivals(none))
  assert.deepEqual(arrivals(ours), arrivals(none))
  assert.ok(Math.abs(sum(none.totals) / (80 * USUAL.rate) - 1) < 0.1)
})

test('a breaker that rejects nothing fares exactly as no breaker does', () => {
  const simulation = new Simulation(USUAL)
  simulation.lanes.default.breaker.forceClosed()
  const { none, default: ours } = play(everyTrouble, {}, simulation)
  assert.deepEqual([ours.totals, ours.wasted], [none.totals, none.wasted])
})

test("the figures agree with the engine's own", () => {
  const { classic, default: ours } = play(everyTrouble)
  for (const { totals, breaker } of [classic, ours]) {
    const { successes, failures, rejected } = breaker.stats()
    assert.deepEqual(
      [totals.answered, totals.failed, totals.lost + totals.rejected],
      [successes, failures, rejected],
    )
  }
})

test('the lost calls are the answers that a breaker costs', () => {
  const { none, classic } = play([
    ['crashed', 10],
    ['healthy', 10],
  ])
  assert.ok(classic.totals.lost > 0)
  assert.equal(classic.totals.lost, none.totals.answered - classic.totals.answered)
})

test('each hung call wastes its whole timeout', () => {
  const lanes = play([
    ['hanging', 10],
    ['healthy', 10],
  ])
  for (const { totals, wasted } of Object.values(lanes)) {
    assert.equal(wasted, totals.failed * USUAL.timeout)
  }
})

test('the frame rate changes nothing', () => {
  const frames = Array.from({ length: 64 * 20 }, () => ['hanging', 1 / 64])
  assert.deepEqual(play(frames).default.bars, play([['hanging', 20]]).default.bars)
})

test('it keeps only what the timelines show', () => {
  const { bars, states } = play([
    ['crashed', 10],
    ['healthy', 60],
  ]).default
  assert.equal(bars.all.length, 81)
  assert.equal(states.all.length, 1)
})

test('the default opens first in a hang, but the classic rule wins under a short timeout', () => {
  const usual = play([['hanging', 10]])
  assert.ok(opening(usual.default) < opening(usual.classic))
  const short = play([['hanging', 10]], { timeout: 1000 })
  assert.ok(short.classic.wasted < short.default.wasted)
})

test('in a crash the default opens later, and probes more often', () => {
  const { classic, default: ours } = play([['crashed', 20]])
  assert.ok(opening(ours) > opening(classic))
  assert.ok(ours.breaker.stats().opened > classic.breaker.stats().opened)
})

test('a flaky service opens the classic rule by bad luck', () => {
  const { classic, default: ours } = play([['flaky', 60]])
  assert.ok(classic.totals.lost > 0)
  assert.equal(ours.totals.lost, 0)
})

test('under overload, a limit gets more answers than opening does', () => {
  const simulation = new Simulation(USUAL)
  simulation.lanes.default.breaker.reconfigure({ maxConcurrent: 'auto' })
  const limited = play([['overloaded', 60]], {}, simulation).default
  for (const lane of Object.values(play([['overloaded', 60]]))) {
    assert.ok(limited.totals.answered > lane.totals.answered + 200)
  }
})
