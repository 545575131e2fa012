/** Frees the `maxConcurrent` slot of a call that will never report. */

import type { Circuit } from './circuit.js'
import { ABANDONED, Claim } from './claim.js'
import { HOLDS_SLOT } from './native.js'

/**
 * Only the handlers of a call's promise may keep this. Then it is collected when the promise can no
 * longer settle, and its call is abandoned.
 */
export class SlotWatch {
  readonly #claim: Claim

  constructor(circuit: Circuit, ticket: number) {
    this.#claim = new Claim(circuit, ticket, this)
  }

  /** Says whether it was still watching. */
  stop(): boolean {
    return this.#claim.take() !== 0
  }
}

/** None for a call that holds no slot. */
export function watchSlot(circuit: Circuit, ticket: number): SlotWatch | undefined {
  return ticket & HOLDS_SLOT ? new SlotWatch(circuit, ticket) : undefined
}

/**
 * Ends a call that overflowed the stack in our own code. Where that is caught there may be room
 * only for built-in functions, so use it as `settled.then(abandon.bind(...))`.
 */
export function abandon(circuit: Circuit, ticket: number, watch?: SlotWatch): void {
  if (!watch || watch.stop()) circuit.finish(ticket, ABANDONED)
}
