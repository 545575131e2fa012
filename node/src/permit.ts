import { refuseUnknown, requireOptions } from './arguments.js'
import { checkDuration } from './checks.js'
import type { Circuit } from './circuit.js'
import { ABANDONED, Claim } from './claim.js'
import type { Ending } from './judge.js'
import { HOLDS_SLOT, Kind, type Refusal } from './native.js'
import { settled } from './run.js'
import { abandon } from './slot.js'

const IGNORED: Ending = { kind: Kind.Ignored }

export interface FailureDetails {
  /** The server's hint, in milliseconds. If this failure opens the circuit, it stays open so long. */
  retryAfter?: number | null | undefined
  /** Passed on to listeners if this failure opens the circuit. */
  error?: unknown
}

/** @internal */
export function permitFor(circuit: Circuit): Permit | Refusal {
  const ticket = circuit.admit()
  if (typeof ticket !== 'number') return ticket
  try {
    return new Permit(circuit, ticket)
  } catch (error) {
    settled.then(abandon.bind(undefined, circuit, ticket, undefined))
    throw error
  }
}

/** Leave to make one call. Only its first report counts. */
export class Permit {
  readonly #circuit: Circuit
  readonly #claim: Claim

  /** @internal */
  constructor(circuit: Circuit, ticket: number) {
    this.#circuit = circuit
    this.#claim = new Claim(circuit, ticket, this)
  }

  success(): void {
    this.finish(undefined)
  }

  failure(details: FailureDetails | Error = {}): void {
    requireOptions(details)
    // Passing the bare error can mean only one thing, and throwing from a `catch` would hide it.
    const named: FailureDetails =
      'stack' in details ? { error: details } : (details as FailureDetails)
    const { retryAfter, error, ...unknown } = named
    refuseUnknown(unknown)
    const hint = retryAfter ?? undefined
    const detail = hint === undefined ? undefined : checkDuration('retryAfter', hint)
    this.finish({ kind: Kind.Failed, detail }, error)
  }

  /** The call says nothing about the service. */
  ignore(): void {
    this.finish(IGNORED)
  }

  /** The service has begun to answer. This stops the `slowCall` clock, and passes a probe at once. */
  answered(): void {
    const claim = this.#claim
    if (claim.ticket === 0) return
    this.#circuit.answered(claim.ticket, (ticket) => {
      claim.ticket = ticket
    })
  }

  /** A permit that is still unreported is ignored, or is a success if it was `answered`. */
  [Symbol.dispose](): void {
    this.finish(ABANDONED)
  }

  /** @internal No ending means a success. */
  finish(ending: Ending | undefined, cause?: unknown): number {
    if (this.#claim.ticket === 0) return 0
    const circuit = this.#circuit
    const ticket = this.#claim.take()
    try {
      if (ending) return circuit.finish(ticket, ending, cause)
      circuit.succeed(ticket)
      return 0
    } catch (error) {
      // The report may have arrived before the stack overflowed. But a slot that is freed twice
      // admits one call too many for a while, and one that is never freed is lost for good.
      if (ticket & HOLDS_SLOT) settled.then(abandon.bind(undefined, circuit, ticket, undefined))
      throw error
    }
  }
}
