/** Puts the same calls through three lanes, on a manual clock. */

import { Breaker, type BreakerState, ManualClock, type Permit } from 'caudao'
import { type Bar, Bars, noCalls, Spans, WINDOW } from './history.js'
import { type Call, type Condition, Service, type Settings, TICK, Traffic } from './traffic.js'

interface Flight {
  readonly ok: boolean
  readonly bar: Bar
  readonly permit: Permit | undefined
}

/** Some callers, their breaker if they have one, and their copy of the service. */
export class Lane {
  readonly breaker: Breaker | undefined
  readonly service = new Service()
  readonly bars = new Bars()
  readonly states = new Spans<BreakerState>()
  readonly totals = noCalls()
  /** The time that all callers together have spent on calls that fail. */
  wasted = 0
  #doomed = 0
  /** By the time at which they end. */
  readonly #flights = new Map<number, Flight[]>()

  constructor(breaker?: Breaker) {
    this.breaker = breaker
  }

  send(call: Call, now: number, succeedsUnguarded: boolean): void {
    const bar = this.bars.at(now)
    const permit = this.breaker?.tryAcquire()
    if (permit === null) {
      this.#count(bar, succeedsUnguarded ? 'lost' : 'rejected', 1)
      return
    }
    const { after, ok } = this.service.reply(call, now)
    this.service.accept(call, now)
    this.#flights.set(now + after, [...(this.#flights.get(now + after) ?? []), { ok, bar, permit }])
    this.#count(bar, 'waiting', 1)
    if (!ok) this.#doomed++
  }

  /** Ends the calls that are due. Only now does the breaker learn how they went. */
  tick(now: number): void {
    this.wasted += this.#doomed * TICK
    const latest = this.bars.at(now)
    latest.callers = Math.max(latest.callers, this.totals.waiting)
    for (const { ok, bar, permit } of this.#flights.get(now) ?? []) {
      if (ok) permit?.success()
      else permit?.failure()
      this.#count(bar, 'waiting', -1)
      this.#count(bar, ok ? 'answered' : 'failed', 1)
      if (!ok) this.#doomed--
    }
    this.#flights.delete(now)
    if (this.breaker) this.states.record(this.breaker.state, now)
  }

  #count(bar: Bar, outcome: keyof Bar['calls'], by: number): void {
    bar.calls[outcome] += by
    this.totals[outcome] += by
  }
}

export class Simulation {
  now = 0
  readonly conditions = new Spans<Condition>()
  readonly #clock = new ManualClock()
  readonly #traffic = new Traffic()
  /** Time that has passed, but is less than a tick. */
  #spare = 0

  readonly lanes = {
    none: new Lane(),
    classic: new Lane(new Breaker('classic', { clock: this.#clock, consecutiveFailures: 5 })),
    default: new Lane(new Breaker('default', { clock: this.#clock })),
  }

  /** It begins with a window of healthy traffic, from which the default rule learns. */
  constructor(settings: Settings) {
    this.advance(WINDOW, { ...settings, condition: 'healthy' })
  }

  advance(by: number, settings: Settings): void {
    const lanes = Object.values(this.lanes)
    for (this.#spare += by; this.#spare >= TICK; this.#spare -= TICK) {
      this.now += TICK
      this.#clock.advance(TICK)
      this.conditions.record(settings.condition, this.now)
      for (const lane of lanes) lane.tick(this.now)
      for (const call of this.#traffic.arrivals(settings)) {
        const { ok } = this.lanes.none.service.reply(call, this.now)
        for (const lane of lanes) lane.send(call, this.now, ok)
      }
    }
  }
}
