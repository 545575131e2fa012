/** Finishes the call of a permit that is collected unreported. */

import type { Circuit } from './circuit.js'
import { nextTick } from './clock.js'
import type { Ending } from './judge.js'
import { Kind } from './native.js'

export const ABANDONED: Ending = { kind: Kind.Abandoned }

const unreported = new FinalizationRegistry<Claim>((claim) => claim.abandon())

/**
 * Watching a permit costs a microsecond, and leaves garbage that only a full collection frees. So
 * the newest is merely held, until another is made or the turn ends, in case it is reported by then.
 */
let newest: { claim: Claim; permit: object } | undefined
let isTickPending = false

function watchNewest(): void {
  if (newest) unreported.register(newest.permit, newest.claim, newest.claim)
  newest = undefined
}

function endTurn(): void {
  isTickPending = false
  watchNewest()
}

/** A permit's ticket, kept apart so that it outlives the permit. */
export class Claim {
  /** Weak, or a listener that can reach the permit would keep both alive. */
  readonly #circuit: WeakRef<Circuit>
  /** Zero once reported. */
  ticket: number

  constructor(circuit: Circuit, ticket: number, permit: object) {
    this.#circuit = circuit.weakly()
    this.ticket = ticket
    watchNewest()
    if (!isTickPending) nextTick(endTurn)
    isTickPending = true
    // Last, so that a constructor that overflows the stack leaves nothing watched.
    newest = { claim: this, permit }
  }

  take(): number {
    const { ticket } = this
    if (newest?.claim === this) newest = undefined
    else unreported.unregister(this)
    this.ticket = 0
    return ticket
  }

  abandon(): void {
    this.#circuit.deref()?.finish(this.ticket, ABANDONED)
  }
}
