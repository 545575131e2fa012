import { type Signal, signalFlags } from '../aborts.js'
import type { Circuit } from '../circuit.js'
import { classifyError, classifyResult } from '../classify.js'
import type { Stamp } from '../clock.js'
import { CALLERS_MISTAKE } from '../constants.js'
import { FailedResult } from '../explanation.js'
import { type Follower, isNewTo, LazyCall } from '../lazy/call.js'
import { originOf } from './origins.js'
import { redirectThatFailed } from './redirects.js'
import { troubleFlags } from './responses.js'

/** A request that is to be guarded. */
export interface Target {
  name: string
  /** None if the URL is not one of HTTP. */
  origin: string | undefined
  signal: Signal | null | undefined
}

/** One admitted request, whichever client sends it. */
export class Exchange {
  /** Set when the caller is known to have caused whatever error follows. */
  isCallersMistake = false

  constructor(
    private readonly circuit: Circuit,
    private readonly ticket: number,
    private readonly since: Stamp,
    private readonly target: Target,
  ) {}

  /** `finalUrl` is where any redirects led. With a `follower`, a good response's body decides. */
  responded(response: unknown, finalUrl: string | undefined, follower?: Follower): void {
    const { circuit, ticket } = this
    const wasSentOn = this.#wasSentOn(finalUrl)
    const facts = wasSentOn ? undefined : classifyResult(circuit, response, troubleFlags(response))
    if (facts || wasSentOn || !follower || !isNewTo(circuit, response))
      circuit.report(ticket, facts, facts && new FailedResult(response))
    else follower(new LazyCall(circuit, ticket, this.since, this.target), response)
  }

  threw(error: unknown, finalUrl?: string): void {
    const { circuit, ticket, target } = this
    if (this.#wasSentOn(finalUrl ?? redirectThatFailed(target.origin, error))) {
      circuit.succeed(ticket)
      return
    }
    // An abort's error is whatever reason the caller gave, so only the signal can tell.
    const flags = signalFlags(target.signal) | (this.isCallersMistake ? CALLERS_MISTAKE : 0)
    circuit.finish(ticket, classifyError(circuit, error, this.since, target, flags), error)
  }

  /** Whether the origin redirected to another. Then it has answered, whatever the other did. */
  #wasSentOn(finalUrl: string | undefined): boolean {
    if (!finalUrl) return false
    const first = this.target.origin
    return first !== undefined && first !== (originOf(finalUrl) ?? first)
  }
}
