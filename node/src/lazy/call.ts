import { abortedIn, type Signal, signalFlags } from '../aborts.js'
import type { Circuit } from '../circuit.js'
import { classifyError, type Facts } from '../classify.js'
import { type Stamp, stampOn } from '../clock.js'
import { ABANDONED, DEADLINE_PASSED, HOLDS_SLOT } from '../constants.js'
import { Permit, permitFor } from '../permit.js'
import { timers } from '../runtime.js'
import type { Anything } from '../types.js'

// Kept from load time, so that fake timers installed later do not reach them.
const { clearImmediate, clearTimeout, setImmediate, setTimeout } = timers

export type Follower = (call: LazyCall, result: Anything) => void

/** By result: the ids of the circuits that follow it. */
const followers = new WeakMap<object, number[]>()

/** False if the circuit has followed it before. A result that is handed out again is no new work. */
export function isNewTo({ id }: Circuit, result: Anything): boolean {
  const ids = followers.get(result) ?? []
  if (ids.includes(id)) return false
  followers.set(result, [...ids, id])
  return true
}

/**
 * The circuits on which a body broke after it had been counted as unread. A success before each
 * such failure would keep them closed, so from then on they wait longer for a reader.
 */
const readLate = new WeakSet<Circuit>()
const LONGER_WAIT = 1000

/**
 * A call that goes on after its result has been handed over. If nobody begins to read that result,
 * the call lapses: it is a success if the service had answered, and otherwise ignored.
 */
export class LazyCall {
  /** None once it has lapsed or ended. */
  #permit: Permit | undefined
  #hasAnswered = false
  #hasLapsed = false
  #stopWaiting: (() => void) | undefined

  /** `request` is as for `classifyError`. */
  constructor(
    private readonly circuit: Circuit,
    private readonly ticket: number,
    private since: Stamp,
    private readonly request: unknown,
  ) {
    circuit.unwatchSlot(ticket)
    this.#permit = new Permit(circuit, ticket)
  }

  /** Lapses after this turn of the event loop, or sooner if another call may need its place. */
  awaitReader(isRead?: () => boolean): void {
    if (!this.#permit) return
    const { circuit } = this
    const check = () => (isRead?.() ? this.reading() : this.#lapse())
    const timer = this.#hasAnswered && readLate.has(circuit) && setTimeout(check, LONGER_WAIT)
    const turn = timer ? void timer.unref?.() : setImmediate(check)
    if (!this.#hasAnswered || this.ticket & HOLDS_SLOT) {
      circuit.unread ??= new Set()
      circuit.unread.add(check)
    }
    this.#stopWaiting = () => {
      this.#stopWaiting = undefined
      circuit.unread?.delete(check)
      if (timer) clearTimeout(timer)
      else clearImmediate(turn)
    }
  }

  reading(): void {
    this.#stopWaiting?.()
    if (this.#hasLapsed && !this.#hasAnswered) this.#resume()
  }

  answered(): void {
    if (this.#hasAnswered) return
    this.#hasAnswered = true
    this.#permit?.answered()
  }

  succeeded(): void {
    this.#end(undefined)
  }

  /** Its reader has left it. */
  closed(): void {
    this.#end({ flags: ABANDONED })
  }

  threw(error: unknown, flags = 0): void {
    if (!this.#permit && !this.#hasLapsed) return
    const facts = classifyError(this.circuit, error, this.since, this.request, flags)
    if (this.#hasLapsed) {
      readLate.add(this.circuit)
      this.#resume()
      this.#permit?.answered()
    }
    this.#end(facts, error)
  }

  /**
   * For a stream that ends quietly when it is aborted. `signal` is its own, and does not say why.
   * So if its reader `wasWaiting`, this may be a stall that a deadline ended, and is no success.
   */
  aborted(signal: Signal, wasWaiting = false): void {
    const given = abortedIn(this.request) ?? signal
    const flags = signalFlags(given)
    if (this.#hasAnswered && !wasWaiting && flags !== DEADLINE_PASSED) this.closed()
    else this.threw(given.reason, flags)
  }

  #lapse(): void {
    this.closed()
    this.#hasLapsed = true
  }

  /** Goes on as a new call. The caller has its result already, so a rejection only leaves it uncounted. */
  #resume(): void {
    const { circuit } = this
    this.#hasLapsed = false
    if (['open', 'forced_open'].includes(circuit.state())) return
    const permit = permitFor(circuit)
    if (typeof permit !== 'number') this.#permit = permit
    this.since = stampOn(circuit.clock)
  }

  #end(facts: Facts | undefined, error?: unknown): void {
    const permit = this.#permit
    this.#stopWaiting?.()
    this.#permit = undefined
    this.#hasLapsed = false
    permit?.finish(facts, error)
  }
}
