/** Every circuit of this thread, held weakly. */

import type { Circuit } from './circuit.js'

const circuits = new Map<number, WeakRef<Circuit>>()
const collected = new FinalizationRegistry<number>((id) => circuits.delete(id))

export function addCircuit(circuit: Circuit): void {
  circuits.set(circuit.id, new WeakRef(circuit))
  collected.register(circuit, circuit.id)
}

export function circuitWithId(id: number): Circuit | undefined {
  return circuits.get(id)?.deref()
}

/** Oldest first. It may be read over many turns, and ends even if more are made meanwhile. */
export function* liveCircuits(): Generator<Circuit> {
  for (const reference of [...circuits.values()]) {
    const circuit = reference.deref()
    if (circuit && !circuit.isRetired) yield circuit
  }
}
