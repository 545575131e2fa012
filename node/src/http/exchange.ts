import { isDeadline } from '../aborts.js'
import type { Stamp } from '../clock.js'
import { isRejection } from '../errors.js'
import type { Guard } from '../guard.js'
import type { Ending } from '../judge.js'
import { Kind } from '../native.js'
import { Permit } from '../permit.js'
import { isMistake } from './mistakes.js'
import { originOf } from './origins.js'
import { httpFailure, retryAfterOf } from './responses.js'

export interface Signal {
  readonly aborted: boolean
  readonly reason?: unknown
}

/** One admitted request, whichever client sends it. */
export class Exchange {
  readonly #guard: Guard
  readonly #ticket: number
  readonly #since: Stamp
  readonly #url: string
  readonly #signal: Signal | null | undefined

  constructor(guard: Guard, ticket: number, since: Stamp, url: string, signal: Signal | null | undefined) {
    this.#guard = guard
    this.#ticket = ticket
    this.#since = since
    this.#url = url
    this.#signal = signal
  }

  /** `finalUrl` is where any redirects led. */
  responded(response: unknown, finalUrl: string | undefined): void {
    const guard = this.#guard
    if (this.wasSentOn(finalUrl)) guard.circuit.succeed(this.#ticket)
    else if (!httpFailure(response)) guard.returned(this.#ticket, response)
    else guard.circuit.finish(this.#ticket, { kind: Kind.Failed, detail: retryAfterOf(response) })
  }

  /** Whether the origin redirected to another. Then it has answered, whatever the other did. */
  wasSentOn(finalUrl: string | undefined): boolean {
    if (!finalUrl) return false
    const first = originOf(this.#url)
    return first !== undefined && first !== (originOf(finalUrl) ?? first)
  }

  threw(error: unknown): void {
    this.#guard.circuit.finish(this.#ticket, this.endingOf(error), error)
  }

  /** For good headers, when the body is to decide. */
  answered(): Permit {
    const permit = new Permit(this.#guard.circuit, this.#ticket)
    permit.answered()
    return permit
  }

  endingOf(error: unknown): Ending {
    // An abort's error is whatever reason the caller gave, so only the signal can tell.
    if (this.#signal?.aborted) {
      if (isDeadline(this.#signal.reason)) return { kind: Kind.DeadlinePassed }
      const waited = this.#guard.circuit.clock.now() - this.#since.at
      return { kind: Kind.Cancelled, detail: Math.max(0, waited) }
    }
    if (isMistake(error) && !isRejection(error)) return { kind: Kind.Ignored }
    return this.#guard.endingOf(error, this.#since)
  }
}
