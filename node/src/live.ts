import type { Circuit } from './circuit.js'

/** Circuits by their ids, held weakly. */
export class WeakCircuits implements Iterable<Circuit> {
  readonly #byId = new Map<number, WeakRef<Circuit>>()
  readonly #collected = new FinalizationRegistry<number>((id) => this.#byId.delete(id))

  add(circuit: Circuit): void {
    this.#byId.set(circuit.id, circuit.weakly)
    this.#collected.register(circuit, circuit.id)
  }

  delete(circuit: Circuit): void {
    this.#byId.delete(circuit.id)
  }

  get(id: number): Circuit | undefined {
    return this.#byId.get(id)?.deref()
  }

  /** Oldest first. It may be read over many turns, and ends even if more are added meanwhile. */
  *[Symbol.iterator](): Iterator<Circuit> {
    for (const reference of [...this.#byId.values()]) {
      const circuit = reference.deref()
      if (circuit) yield circuit
    }
  }
}

/** Every circuit of this thread, but for those that have been evicted or shut down. */
export const liveCircuits = new WeakCircuits()
