/** The one way to a native engine. It keeps the local count of healthy calls. */

import { announce, noteRejection } from './announce.js'
import { checked } from './arguments.js'
import type { Breaker } from './breaker.js'
import type { Facts } from './classify.js'
import { type Clock, type Stamp, systemClock } from './clock.js'
import {
  ABANDONED,
  HAS_EVENTS,
  HOLDS_SLOT,
  KEPT_CAUSE,
  MAY_COUNT_LOCALLY,
  REJECTED,
} from './constants.js'
import { describeFailure, explanationOf } from './explanation.js'
import { dateIsFromTestRunner } from './fakes.js'
import { HostClock } from './host-clock.js'
import { liveCircuits } from './live.js'
import { type Command, type Handle, native } from './native.js'
import type { SplitOptions } from './options.js'
import type { Policy } from './policy.js'
import type { Predicates } from './predicates.js'
import { activeSpan } from './spans.js'
import type { BreakerStats, Explanation, State, StateChange } from './types.js'
import { unwatch, type Watch, watch } from './watch.js'

/** Rounding must never carry a call past the end of a local count. */
const MARGIN = 0.001

/** The key under which both public classes keep their circuit. */
export const CIRCUIT = Symbol('circuit')

export class Circuit {
  clock: Clock
  predicates: Predicates
  /** While not zero, every call's ticket. With this `wrap` takes 51 ns, and without it 468. */
  #localTicket = 0
  #admitted = 0
  #successes = 0
  /** With a time window, until when successes may be counted. */
  #countsUntil: number | undefined
  /** Under the default rule or in a fleet, when the engine wants to see a call again. */
  #admitsUntil: number | undefined

  readonly name: string
  readonly id: number
  readonly weakly = new WeakRef(this)
  /** It is in the fleet for as long as it keeps this. */
  readonly membership: Handle<'membership'> | undefined
  readonly #engine: Handle<'engine'>
  /** Called after an operation that left events to `dispatch`. */
  readonly onEvents: () => void
  /** By ticket: the errors that caused events which are still waiting. */
  #causes: Map<number, unknown> | undefined
  /** By ticket: the calls that hold a `maxConcurrent` slot. */
  #slots: Map<number, Watch> | undefined
  /** Each ends a call whose result nobody is reading, so that it holds no slot or probe. */
  unread: Set<() => void> | undefined
  /** None under opossum's class. */
  breaker: Breaker | undefined
  /** Clears what opossum's class keeps beside the circuit. */
  onRenew: (() => void) | undefined
  /** Kept between rejections, which would otherwise each fetch its eleven fields. */
  #explanation: Explanation | null | undefined

  constructor(name: string, options: SplitOptions, onEvents: () => void) {
    const [engine, id] = checked(() => native.create(name, options.core, options.clock.handle))
    this.#engine = engine
    this.id = id
    this.name = name
    this.clock = options.clock
    this.predicates = options.predicates
    this.onEvents = onEvents
    this.membership = options.fleet?.join(this, engine)
    liveCircuits.add(this)
  }

  /**
   * Gives a ticket, to be finished exactly once, or else an answer with the bit `REJECTED`. A
   * caller's fresh stamp spares a second reading of the clock.
   */
  admit(stamp?: Stamp): number {
    const until = this.#admitsUntil
    const isLocal =
      this.#localTicket !== 0 &&
      (until === undefined || (stamp ? stamp.earliest : this.clock.now()) < until)
    if (!isLocal) return this.#admitNatively()
    this.#admitted++
    return this.#localTicket
  }

  explain(rejection: number): string {
    return native.rejectionMessage(this.#engine, rejection)
  }

  explanation(): Explanation | null {
    if (this.#explanation === undefined) {
      this.#explanation = explanationOf(native.explanation(this.#engine))
    }
    return this.#explanation
  }

  succeed(ticket: number): void {
    const until = this.#countsUntil
    const isLocal =
      ticket === this.#localTicket && (until === undefined || this.clock.now() < until)
    if (isLocal) this.#successes++
    else this.#succeedNatively(ticket)
  }

  /** Gives the core's next step. */
  finish(
    ticket: number,
    facts: Facts,
    cause?: unknown,
    policy?: Policy,
    retried = 0,
    timeLeft?: number,
  ): number {
    const wasLocal = ticket === this.#localTicket
    const { flags, hint, waited } = facts
    const isPlain =
      wasLocal &&
      !(policy || hint || waited || this.#successes || this.clock.sync || dateIsFromTestRunner())
    const step = isPlain
      ? this.#finishLocal(ticket, flags)
      : native.finish(
          this.flush(),
          ticket,
          flags,
          hint,
          waited,
          retried,
          policy?.retries ?? 0,
          policy?.retryDelay,
          timeLeft,
        )
    this.unwatchSlot(ticket)
    if (step & MAY_COUNT_LOCALLY && wasLocal) this.#localTicket = ticket
    else if (step & MAY_COUNT_LOCALLY) this.#startLocalCount()
    if (step & KEPT_CAUSE) {
      this.#causes = new Map(this.#causes).set(ticket, cause)
      describeFailure(this.#engine, cause)
    }
    if (step & HAS_EVENTS) this.onEvents()
    return step
  }

  /** No facts mean a success. */
  report(ticket: number, facts: Facts | undefined, cause?: unknown): void {
    if (facts) this.finish(ticket, facts, cause)
    else this.succeed(ticket)
  }

  /**
   * Ends a call that will never report. Where a stack overflow is caught there may be room only for
   * built-in functions, so there use `resolved.then(circuit.abandon.bind(circuit, ticket))`.
   */
  abandon(ticket: number): void {
    this.finish(ticket, { flags: ABANDONED })
  }

  /** The call gets its new ticket before any listener could finish it. */
  answered(call: { ticket: number }): void {
    call.ticket = native.answered(this.flush(), call.ticket)
    if (call.ticket & HAS_EVENTS) this.onEvents()
  }

  /**
   * Frees a call's slot if its promise can no longer settle. Only that promise's handlers may keep
   * `reporter`, so that it is collected with them.
   */
  watchSlot(ticket: number, reporter: object): void {
    if (!(ticket & HOLDS_SLOT)) return
    this.#slots ??= new Map()
    this.#slots.set(ticket, watch(reporter, this, ticket))
  }

  unwatchSlot(ticket: number): void {
    unwatch(this.#slots?.get(ticket))
    this.#slots?.delete(ticket)
  }

  state(): State {
    return this.operate(native.state)
  }

  stats(): BreakerStats {
    const stats = this.operate(native.stats)
    const byReason = Object.fromEntries(stats.rejectedByReason)
    return {
      ...stats,
      rejectedByReason: byReason as BreakerStats['rejectedByReason'],
      explanation: explanationOf(stats.explanation),
    }
  }

  command(command: Command): void {
    this.operate((engine) => native.command(engine, command))
  }

  /** With `replaceOptions`, those that are not given get their defaults. */
  reconfigure({ core, clock: given, predicates }: SplitOptions, apply = native.reconfigure): void {
    this.operate((engine) => {
      // A change of clock would reset a breaker that has only begun to follow fake timers.
      const clock = given === systemClock && this.clock instanceof HostClock ? this.clock : given
      checked(() => apply(engine, core, clock.handle))
      this.clock = clock
      this.predicates = predicates
    })
  }

  /** Runs any other operation on the engine, and has its events dispatched. */
  operate<T>(operation: (engine: Handle<'engine'>) => T): T {
    try {
      return operation(this.flush())
    } finally {
      this.#explanation = undefined
      // Even an operation that throws has first caught up with the clock.
      if (native.hasEvents(this.#engine)) this.onEvents()
    }
  }

  /** Ends the local count and hands it over, as the engine needs before any operation. */
  flush(): Handle<'engine'> {
    if (this.#admitted + this.#successes > 0) {
      native.flush(this.#engine, this.#localTicket, this.#admitted, this.#successes)
    }
    this.#localTicket = this.#admitted = this.#successes = 0
    // A fleet's thread needs the time while JavaScript is not there to tell it.
    if (this.clock === systemClock && dateIsFromTestRunner() && !this.membership) {
      this.clock = new HostClock(native.detachClock(this.#engine), Math.floor(systemClock.now()))
    }
    this.clock.sync?.()
    return this.#engine
  }

  /** Passes each waiting change to `listener`, and any that it causes in turn. */
  dispatch(listener: (event: StateChange) => void): void {
    native.dispatch(this.#engine, activeSpan() !== undefined, (pending) => {
      const { cause = 0 } = pending
      const failure = this.#causes?.get(cause)
      this.#causes?.delete(cause)
      this.#explanation = undefined
      const event = announce(this, pending, failure)
      if (event) listener(event)
    })
  }

  #admitNatively(): number {
    if (this.unread) for (const release of this.unread) release()
    const answer = native.admit(this.flush())
    try {
      if (answer & HAS_EVENTS) this.onEvents()
      if (answer & REJECTED) noteRejection(this, answer)
    } catch {
      // The stack has overflowed. The caller must get its ticket, and the events can wait.
    }
    return answer
  }

  #finishLocal(ticket: number, flags: number): number {
    const step = native.finishLocal(this.#engine, ticket, flags, this.#admitted)
    this.#localTicket = this.#admitted = 0
    return step
  }

  #succeedNatively(ticket: number): void {
    const answer = native.succeed(this.flush(), ticket)
    this.unwatchSlot(ticket)
    if (answer & MAY_COUNT_LOCALLY) this.#startLocalCount()
    if (answer & HAS_EVENTS) this.onEvents()
  }

  #startLocalCount(): void {
    const now = this.clock.now()
    const count = native.localCount(this.#engine)
    if (count === null) return
    const [ticket, lasts, admitsFor] = count
    this.#localTicket = ticket
    this.#countsUntil = lasts === null ? undefined : now + lasts - MARGIN
    this.#admitsUntil = admitsFor === null ? undefined : now + admitsFor - MARGIN
  }
}
