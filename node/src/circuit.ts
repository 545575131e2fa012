/** The one door to a native engine. It keeps the loan that lets healthy calls stay in JavaScript. */

import { channel } from 'node:diagnostics_channel'
import { checked, givenOptions } from './checks.js'
import type { Clock } from './clock.js'
import type { Fleet } from './fleet.js'
import type { Ending } from './judge.js'
import {
  CAUSED,
  type Command,
  type EngineHandle,
  LENDS,
  NEWS,
  native,
  type PlanHandle,
  RENEWS,
  type Refusal,
  type RosterHandle,
  type ScrapeHandle,
} from './native.js'
import type { BreakerStats, State, StateChange } from './types.js'
import { log, warn } from './warnings.js'

const stateChanges = channel('caudao:state-change')

/** Rounding must never carry a call past the end of its loan. */
const LOAN_MARGIN = 0.001

/** The key under which both public classes keep their circuit. */
export const CIRCUIT = Symbol('circuit')

export class Circuit {
  // What a healthy call reads comes first, to share a cache line.
  clock: Clock
  /** A copy of what its guard's judge says, which spares a healthy call reading either. */
  judgesResults = false
  /** While not zero: the ticket of every call, whose success is merely counted in `#owed`. */
  #loan = 0
  #owed = 0
  #admitted = 0
  /** With a time window, when the loan runs out. */
  #loanEnds: number | undefined
  /** Under the default rule, when the engine wants to see a call again. */
  #admitsUntil: number | undefined
  /** In a fleet: the word that a remote change alters, and its value when the loan was made. */
  readonly #word: Int32Array | undefined
  #wordOnLoan = 0

  readonly name: string
  readonly id: number
  /** The engine is freed when this is collected. */
  readonly owner: object
  readonly #engine: EngineHandle
  readonly #onNews: () => void
  /** The errors that caused notices still in the engine's outbox, oldest first. */
  readonly #causes: unknown[] = []
  /** Nothing changes the state without ending the loan, so one reading lasts as long. */
  #stateOnLoan: State | undefined
  #weakSelf: WeakRef<Circuit> | undefined

  /** `onNews` is called after an operation that left `changes` to be collected. */
  constructor(
    name: string,
    options: object,
    clock: Clock,
    fleet: Fleet | undefined,
    onNews: () => void,
  ) {
    const [owner, engine] = checked(() =>
      native.create(name, givenOptions(options), clock.handle, fleet?.handle),
    )
    this.owner = owner
    this.#engine = engine
    this.name = name
    this.id = native.id(this.#engine)
    this.clock = clock
    this.#onNews = onNews
    this.#word = fleet?.bell.word
    fleet?.bell.add(this)
  }

  stir(): void {
    this.#onNews()
  }

  weakly(): WeakRef<Circuit> {
    this.#weakSelf ??= new WeakRef(this)
    return this.#weakSelf
  }

  /**
   * Gives a ticket, to be finished exactly once, or else the refusal. A caller that has just taken
   * a stamp says so, which spares a second reading of the clock.
   */
  admit(hasStamp = false): number | Refusal {
    const word = this.#word
    const until = this.#admitsUntil
    const isOnLoan =
      this.#loan !== 0 &&
      (word === undefined || word[0] === this.#wordOnLoan) &&
      (until === undefined || (hasStamp ? this.clock.stampedAt() : this.clock.now()) < until)
    if (!isOnLoan) return this.#admitNatively()
    this.#admitted++
    return this.#loan
  }

  explain({ reason, retryAfter }: Refusal): string {
    return native.rejectionMessage(this.#engine, retryAfter, reason === 'open' ? undefined : reason)
  }

  succeed(ticket: number): void {
    const ends = this.#loanEnds
    if (ticket === this.#loan && (ends === undefined || this.clock.now() < ends)) this.#owed++
    else this.#succeedNatively(ticket)
  }

  /** Gives the next step: `FALL_BACK`, `RETRY` with its delay, or neither. */
  finish(ticket: number, ending: Ending, cause?: unknown, plan?: PlanHandle, retried = 0): number {
    const { kind, detail, status } = ending
    const wasOnLoan = ticket === this.#loan
    const step = native.finish(this.#cross(), ticket, kind, detail, status, plan, retried)
    if (step & RENEWS && wasOnLoan) this.#loan = ticket
    else if (step & RENEWS) this.#borrow()
    if (step & CAUSED) this.#causes.push(cause)
    if (step & NEWS) this.#onNews()
    return step
  }

  /** `keep` gets the ticket to finish the call with, before any listener could finish it. */
  answered(ticket: number, keep: (ticket: number) => void): void {
    const answer = native.answered(this.#cross(), ticket)
    keep(Math.abs(answer))
    if (answer < 0) this.#onNews()
  }

  state(): State {
    if (this.#stateOnLoan && this.#readWord() === this.#wordOnLoan) return this.#stateOnLoan
    const loan = this.#loan
    const state = this.#operate(native.state)
    // The same ticket means that no listener or fleet has changed the state meanwhile.
    if (loan !== 0 && this.#borrow() && this.#loan === loan) this.#stateOnLoan = state
    return state
  }

  stats(): BreakerStats {
    const stats = this.#operate(native.stats)
    const byReason = Object.fromEntries(stats.rejectedByReason)
    return { ...stats, rejectedByReason: byReason as BreakerStats['rejectedByReason'] }
  }

  command(command: Command): void {
    this.#operate((engine) => native.command(engine, command))
  }

  /** `accepted` runs once the options have passed, before any listener hears of their effects. */
  reconfigure(options: object, clock = this.clock, accepted?: () => void): void {
    this.#operate((engine) => {
      checked(() => native.reconfigure(engine, givenOptions(options), clock.handle))
      this.clock = clock
      accepted?.()
    })
  }

  exportState(): string {
    return this.#operate(native.exportState)
  }

  restoreState(text: string): void {
    this.#operate((engine) => checked(() => native.restoreState(engine, text)))
  }

  /** Gives the ids of the circuits that the roster gives up for this one. */
  enrol(roster: RosterHandle, visit: (id: number) => boolean): number[] {
    return native.enrol(roster, this.#cross(), visit)
  }

  /** Lets the engine see every call so far. No listener is called. */
  settle(): void {
    this.#cross()
  }

  addTo(scrape: ScrapeHandle): void {
    this.#operate((engine) => native.addToScrape(engine, scrape))
  }

  /** The events of the `changes` that is running, if one is. */
  #delivering: StateChange[] | undefined

  /** Visits the changes not yet heard of. A call from within `visit` leaves them to the outer one. */
  changes(visit: (event: StateChange) => void): void {
    const events = this.#delivering ?? []
    const notices = native.takeNotices(this.#engine)
    // All are taken, so that an overflow here cannot leave one behind for a later event.
    const causes = this.#causes.splice(0)
    for (const { change, hasCause, line } of notices) {
      if (!change) {
        if (line) warn(line)
        continue
      }
      const [from, to, reason] = change
      const error = hasCause ? causes.shift() : undefined
      events.push(Object.freeze({ name: this.name, from, to, reason, error }))
      if (line) log(line)
    }
    if (this.#delivering) return
    this.#delivering = events
    try {
      for (const event of events) {
        stateChanges.publish(event)
        visit(event)
      }
    } finally {
      // After a stack overflow there may be no room for a call, but there is for an assignment.
      this.#delivering = undefined
    }
  }

  #admitNatively(): number | Refusal {
    const answer = native.admit(this.#cross())
    if (typeof answer === 'number')
      return answer > 0 ? answer : { reason: 'open', retryAfter: -answer }
    const [verdict, retryAfter, hasNews] = answer
    if (hasNews) this.#onNews()
    return typeof verdict === 'number' ? verdict : { reason: verdict, retryAfter }
  }

  #succeedNatively(ticket: number): void {
    const answer = native.succeed(this.#cross(), ticket)
    if (answer & LENDS) this.#borrow()
    if (answer & NEWS) this.#onNews()
  }

  #borrow(): boolean {
    const now = this.clock.now()
    // It is read first, so that a change made just after the loan still ends it.
    this.#wordOnLoan = this.#readWord()
    const loan = native.lend(this.#engine)
    if (loan === null) return false
    const [ticket, lasts, admitsFor] = typeof loan === 'number' ? [loan, null, null] : loan
    this.#loan = ticket
    this.#loanEnds = lasts === null ? undefined : now + lasts - LOAN_MARGIN
    this.#admitsUntil = admitsFor === null ? undefined : now + admitsFor - LOAN_MARGIN
    return true
  }

  /** A loop that does nothing but look could have a plain read lifted out of it. */
  #readWord(): number {
    return this.#word ? Atomics.load(this.#word, 0) : 0
  }

  #operate<T>(operation: (engine: EngineHandle) => T): T {
    try {
      return operation(this.#cross())
    } finally {
      // Even an operation that is refused has first caught up with the clock.
      if (native.hasNotices(this.#engine)) this.#onNews()
    }
  }

  /** Ends the loan and hands over its counts, as the engine needs before any operation. */
  #cross(): EngineHandle {
    if (this.#admitted + this.#owed > 0)
      native.repay(this.#engine, this.#loan, this.#admitted, this.#owed)
    this.#loan = 0
    this.#admitted = 0
    this.#owed = 0
    this.#stateOnLoan = undefined
    this.clock.sync?.()
    return this.#engine
  }
}
