/** Abandons a call once the only object that could report it has been collected. */

import type { Circuit } from './circuit.js'

export interface Watch {
  /** Weak, or a listener that can reach the reporter would keep both alive. */
  readonly circuit: WeakRef<Circuit>
  ticket: number
}

const watches = new FinalizationRegistry<Watch>(({ circuit, ticket }) => {
  circuit.deref()?.abandon(ticket)
})

export function watch(reporter: object, circuit: Circuit, ticket: number): Watch {
  const made = { circuit: circuit.weakly, ticket }
  watches.register(reporter, made, made)
  return made
}

export function unwatch(made: Watch | undefined): void {
  if (made) watches.unregister(made)
}
