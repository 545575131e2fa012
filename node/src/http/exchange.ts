import type { Circuit } from '../circuit.js'
import { abortedFor, classifyError, classifyResult, type Facts } from '../classify.js'
import type { Stamp } from '../clock.js'
import { CALLERS_MISTAKE, REPORTED_FAILURE } from '../constants.js'
import { Permit } from '../permit.js'
import { isMistake } from './mistakes.js'
import { originOf } from './origins.js'
import { httpFailure } from './responses.js'

export interface Signal {
  readonly aborted: boolean
  readonly reason?: unknown
}

/** A request that is to be guarded. */
export interface Target {
  name: string
  /** None if the URL is not one of HTTP. */
  origin: string | undefined
  signal: Signal | null | undefined
}

/** One admitted request, whichever client sends it. */
export class Exchange {
  constructor(
    private readonly circuit: Circuit,
    private readonly ticket: number,
    private readonly since: Stamp,
    private readonly target: Target,
  ) {}

  /** `finalUrl` is where any redirects led. */
  responded(response: unknown, finalUrl: string | undefined): void {
    const { circuit, ticket } = this
    const flags = httpFailure(response) ? REPORTED_FAILURE : 0
    if (this.wasSentOn(finalUrl)) circuit.succeed(ticket)
    else circuit.report(ticket, classifyResult(circuit, response, flags))
  }

  /** Whether the origin redirected to another. Then it has answered, whatever the other did. */
  wasSentOn(finalUrl: string | undefined): boolean {
    if (!finalUrl) return false
    const first = this.target.origin
    return first !== undefined && first !== (originOf(finalUrl) ?? first)
  }

  threw(error: unknown): void {
    this.circuit.finish(this.ticket, this.classify(error), error)
  }

  /** For good headers, when the body is to decide. */
  answered(): Permit {
    this.circuit.unwatchSlot(this.ticket)
    const permit = new Permit(this.circuit, this.ticket)
    permit.answered()
    return permit
  }

  classify(error: unknown): Facts {
    const { signal } = this.target
    // An abort's error is whatever reason the caller gave, so only the signal can tell.
    const aborted = signal?.aborted ? abortedFor(signal.reason) : 0
    const mistake = isMistake(error) ? CALLERS_MISTAKE : 0
    return classifyError(this.circuit, error, this.since, aborted | mistake)
  }
}
