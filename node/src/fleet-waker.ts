/** Hears the fleets' threads. It is set up when the first fleet is made. */

import type { Circuit } from './circuit.js'
import { native } from './native.js'
import { log, warn } from './warnings.js'

export class Waker {
  readonly handle = native.createWaker(() => this.drain())
  readonly #circuits = new Map<number, WeakRef<Circuit>>()
  readonly #collected = new FinalizationRegistry<number>((id) => this.#circuits.delete(id))

  add(circuit: Circuit): void {
    this.#circuits.set(circuit.id, new WeakRef(circuit))
    this.#collected.register(circuit, circuit.id)
  }

  /** Logs the lines, and dispatches the events, that those threads have left. */
  drain(onWarning: (line: string) => void = warn): void {
    const [ids, lines] = native.takePending(this.handle)
    for (const [isWarning, line] of lines) {
      if (isWarning) onWarning(line)
      else log(line)
    }
    for (const id of ids) {
      const circuit = this.#circuits.get(id)?.deref()
      // Its local count would go on admitting calls.
      circuit?.flush()
      circuit?.onEvents()
    }
  }
}
