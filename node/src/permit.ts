import { checkHint, requireNoOthers, requireOptions } from './arguments.js'
import type { Circuit } from './circuit.js'
import type { Facts } from './classify.js'
import * as core from './constants.js'
import { resolved } from './run.js'
import { unwatch, type Watch, watch } from './watch.js'

export interface FailureDetails {
  /** The server's hint, in milliseconds. If this failure opens the circuit, it stays open so long. */
  retryAfter?: number | null | undefined
  /** Passed on to listeners if this failure opens the circuit. */
  error?: unknown
}

/** @internal A permit, or else the core's rejection. */
export function permitFor(circuit: Circuit): Permit | number {
  const ticket = circuit.admit()
  if (ticket & core.REJECTED) return ticket
  try {
    return new Permit(circuit, ticket)
  } catch (error) {
    resolved.then(circuit.abandon.bind(circuit, ticket))
    throw error
  }
}

/** Permission to make one call. Only its first report counts. */
export class Permit {
  readonly #circuit: Circuit
  /** None once it is reported. */
  #call: Watch | undefined

  /** @internal */
  constructor(circuit: Circuit, ticket: number) {
    this.#circuit = circuit
    this.#call = watch(this, circuit, ticket)
  }

  success(): void {
    this.finish(undefined)
  }

  failure(details: FailureDetails | Error = {}): void {
    requireOptions(details)
    // Passing the bare error can mean only one thing, and throwing from a `catch` would hide it.
    const named: FailureDetails =
      'stack' in details ? { error: details } : (details as FailureDetails)
    const { retryAfter, error, ...others } = named
    requireNoOthers(others)
    this.finish({ flags: core.REPORTED_FAILURE, hint: checkHint(retryAfter) }, error)
  }

  /** The call says nothing about the service. */
  ignore(): void {
    this.finish({ flags: core.REPORTED_IGNORED })
  }

  /** The service has begun to answer. This stops the `slowCall` clock, and passes a probe at once. */
  answered(): void {
    if (this.#call) this.#circuit.answered(this.#call)
  }

  /** A permit that is still unreported is ignored, or is a success if it was `answered`. */
  [Symbol.dispose](): void {
    this.finish({ flags: core.ABANDONED })
  }

  /** @internal Gives the core's next step. No facts mean a success. */
  finish(facts: Facts | undefined, cause?: unknown): number {
    if (!this.#call) return core.DELIVER
    const circuit = this.#circuit
    const { ticket } = this.#call
    unwatch(this.#call)
    this.#call = undefined
    try {
      if (facts) return circuit.finish(ticket, facts, cause)
      circuit.succeed(ticket)
      return core.DELIVER
    } catch (error) {
      // The report may have arrived before the stack overflowed, but a slot is freed only once.
      if (ticket & core.HOLDS_SLOT) resolved.then(circuit.abandon.bind(circuit, ticket))
      throw error
    }
  }
}
