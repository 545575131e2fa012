/** What follows from the way a `fire` ended: its event, the core's report, and the fallback. */

import type { Circuit } from '../circuit.js'
import { type Ending, JUDGE_OPTIONS, Judge } from '../judge.js'
import { CAUSED, Kind } from '../native.js'
import { warnOfThrow } from '../warnings.js'
import type { CircuitBreaker } from './circuit-breaker.js'
import { type RejectionCode, rejection } from './errors.js'
import type { Gate } from './gate.js'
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

const IGNORED: Ending = { kind: Kind.Ignored }

export class Outcomes {
  readonly breaker: Facade
  readonly circuit: Circuit
  /** None unless one of `Breaker`'s filters is given. */
  readonly judge: Judge | undefined
  fallback: ((...args: unknown[]) => unknown) | undefined
  readonly #gate: Gate
  readonly #phase: Phase
  readonly #status: RollingStatus
  /** The call that the `success` event now being emitted is about; zero for none. */
  #passingTicket = 0
  #passingEnding: Ending | undefined
  #probeEnd: ProbeEnd | undefined

  constructor(breaker: Facade, gate: Gate, phase: Phase, status: RollingStatus) {
    const { options } = breaker
    const needsJudge = gate.takesHints || JUDGE_OPTIONS.some((name) => options[name] !== undefined)
    this.breaker = breaker
    this.circuit = gate.circuit
    this.judge = needsJudge ? Judge.PLAIN.with(options) : undefined
    this.#gate = gate
    this.#phase = phase
    this.#status = status
  }

  /** Emits `success`, which reports the call. No ending means a true success. */
  passed(ticket: number, value: unknown, latency: number, ending?: Ending): void {
    this.#passingTicket = ticket
    this.#passingEnding = ending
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
    } else if (this.#passingEnding) {
      this.#forget(ticket)
      this.circuit.finish(ticket, this.#passingEnding)
    } else if (this.#forget(ticket) && (this.breaker.options.probes ?? 1) === 1) {
      this.#endProbe('close', ticket)
    } else {
      this.circuit.succeed(ticket)
    }
  }

  /** Emits `failure`, reports the call, and applies the percentage rule. */
  failed(ticket: number, error: unknown, latency: number, args: unknown[], ending: Ending): void {
    const { breaker } = this
    const gate = this.#gate
    breaker.emit('failure', error, latency, args)
    if (breaker.warmUp || breaker.isShutdown) {
      this.ignore(ticket)
      return
    }
    gate.refreshPeriod()
    const heeded = gate.takesHints || ending.detail === undefined ? ending : { kind: ending.kind }
    if (this.#forget(ticket)) {
      this.#endProbe('open', ticket, heeded, error)
      return
    }
    const openedIt = this.circuit.finish(ticket, heeded, error) & CAUSED
    if (openedIt || gate.hasOwnRule || this.#phase.isOpen) return
    const { volumeThreshold, options } = breaker
    const isOver = this.#status.exceeds(options.errorThresholdPercentage, volumeThreshold)
    if (isOver && breaker.closed) this.openByRule()
  }

  /** Forgets a call that has ended, and says whether it was a probe of the present trial. */
  #forget(ticket: number): boolean {
    return this.#phase.probes?.delete(ticket) === true && this.breaker.halfOpen
  }

  /** opossum ends a trial through `open` or `close`, so an override can watch, prepare or refuse. */
  #endProbe(method: ProbeEnd['method'], ticket: number, ending?: Ending, error?: unknown): void {
    const { breaker, circuit } = this
    const report = () => (ending ? circuit.finish(ticket, ending, error) : circuit.succeed(ticket))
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
    if (this.#gate.hasFleet) this.circuit.command('tripByRate')
    else this.breaker.open()
  }

  ignore(ticket: number): void {
    this.#forget(ticket)
    this.circuit.finish(ticket, IGNORED)
    if (this.breaker.halfOpen) this.#phase.pendingClose = true
  }

  /** The result of a call that the core did not admit. */
  refused(code: RejectionCode, error: Error, args: unknown[]): Promise<unknown> {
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
      return result instanceof Promise ? result : Promise.resolve(result)
    } catch (thrown) {
      return Promise.reject(thrown)
    }
  }
}
