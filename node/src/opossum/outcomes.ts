/** What follows from the way a `fire` ended: its event, the core's report, and the fallback. */

import type { Circuit } from '../circuit.js'
import type { Facts } from '../classify.js'
import { REPORTED_IGNORED } from '../constants.js'
import { promiseOf } from '../run.js'
import { warnOfThrow } from '../warnings.js'
import type { CircuitBreaker } from './circuit-breaker.js'
import type { Core } from './core.js'
import { type RejectionCode, rejection } from './errors.js'
import type { Phase } from './phase.js'
import type { RollingStatus } from './status.js'

/** Users assign to its members and override them, so they are read at each use. */
type Facade = Omit<CircuitBreaker, 'fire' | 'call' | 'on'>

/** The end of a probe, which is reported when the breaker's own `method` is reached. */
interface ProbeEnd {
  readonly method: 'open' | 'close'
  readonly report: () => void
  isReported: boolean
}

export class Outcomes {
  readonly circuit: Circuit
  fallback: ((...args: unknown[]) => unknown) | undefined
  /** The call that the `success` event now being emitted is about; zero for none. */
  #passingTicket = 0
  #passingFacts: Facts | undefined
  #probeEnd: ProbeEnd | undefined

  constructor(
    readonly breaker: Facade,
    private readonly core: Core,
    private readonly phase: Phase,
    private readonly status: RollingStatus,
  ) {
    this.circuit = core.circuit
  }

  /** Emits `success`, which reports the call. No facts mean a true success. */
  passed(ticket: number, value: unknown, latency: number, facts?: Facts): void {
    this.#passingTicket = ticket
    this.#passingFacts = facts
    this.breaker.emit('success', value, latency)
    // A subclass or a test's mock may have swallowed the event.
    if (this.#passingTicket !== 0) this.reportPass()
  }

  /** Call this while `success` is being emitted. */
  reportPass(): void {
    const ticket = this.#passingTicket
    this.#passingTicket = 0
    if (ticket === 0) {
      // Someone emitted the event by hand.
      if (this.breaker.halfOpen) this.breaker.close()
    } else if (this.#passingFacts) {
      this.#forget(ticket)
      this.circuit.finish(ticket, this.#passingFacts)
    } else if (this.#forget(ticket) && this.core.hasOneProbe) {
      this.#endProbe('close', ticket)
    } else {
      this.circuit.succeed(ticket)
    }
  }

  /** Emits `failure`, reports the call, and applies the percentage rule. */
  failed(ticket: number, error: unknown, latency: number, args: unknown[], facts: Facts): void {
    const { breaker, core } = this
    breaker.emit('failure', error, latency, args)
    if (breaker.warmUp || breaker.isShutdown) {
      this.ignore(ticket)
      return
    }
    core.refreshPeriod()
    if (!core.takesHints) facts.hint = undefined
    if (this.#forget(ticket)) {
      this.#endProbe('open', ticket, facts, error)
      return
    }
    const { timesOpened } = this.phase
    this.circuit.finish(ticket, facts, error)
    const openedIt = this.phase.timesOpened !== timesOpened
    if (openedIt || core.hasOwnRule || this.phase.isOpen) return
    const { volumeThreshold, options } = breaker
    const isOver = this.status.exceeds(options.errorThresholdPercentage, volumeThreshold)
    if (isOver && breaker.closed) this.openByRule()
  }

  /** Forgets a call that has ended, and says whether it was a probe of the present trial. */
  #forget(ticket: number): boolean {
    return this.phase.probes?.delete(ticket) === true && this.breaker.halfOpen
  }

  /** opossum ends a trial through `open` or `close`, so an override can watch, prepare or refuse. */
  #endProbe(method: ProbeEnd['method'], ticket: number, facts?: Facts, error?: unknown): void {
    const { breaker, circuit } = this
    const report = () => circuit.report(ticket, facts, error)
    const end = { method, report, isReported: false }
    this.#probeEnd = end
    try {
      breaker[method]()
    } catch (thrown) {
      warnOfThrow(`${method}()`, breaker.name, thrown)
    }
    this.#probeEnd = undefined
    if (!end.isReported) this.ignore(ticket)
  }

  /** Says whether `method` was called for a probe. Then the core decides, and needs no command. */
  reportProbe(method: ProbeEnd['method']): boolean {
    const end = this.#probeEnd
    if (end?.method !== method || end.isReported) return false
    end.isReported = true
    end.report()
    return true
  }

  /** In a fleet, `open` is an order to every member, where a rule has only a vote. */
  openByRule(): void {
    if (this.core.hasFleet) this.circuit.command('tripByRate')
    else this.breaker.open()
  }

  ignore(ticket: number): void {
    this.#forget(ticket)
    this.circuit.finish(ticket, { flags: REPORTED_IGNORED })
    if (this.breaker.halfOpen) this.phase.pendingClose = true
  }

  /** The result of a call that the core did not admit. */
  rejected(code: RejectionCode, error: Error, args: unknown[]): Promise<unknown> {
    rejection(code, this.circuit.id, error)
    if (code === 'ESEMLOCKED') this.breaker.emit('semaphoreLocked', error, 0)
    else this.breaker.emit('reject', error)
    return this.fallBack(error, args) ?? Promise.reject(error)
  }

  /** None if there is no fallback. */
  fallBack(error: unknown, args: unknown[]): Promise<unknown> | undefined {
    const { fallback } = this
    if (!fallback) return undefined
    try {
      const result = fallback.call(fallback, ...args, error)
      this.breaker.emit('fallback', result, error)
      return promiseOf(result)
    } catch (thrown) {
      return Promise.reject(thrown)
    }
  }
}
