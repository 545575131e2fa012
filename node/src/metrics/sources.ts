import { isObject, wrongType } from '../arguments.js'
import type { Breaker } from '../breaker.js'
import { CIRCUIT, type Circuit } from '../circuit.js'
import { liveCircuits } from '../live.js'
import type { CircuitBreaker } from '../opossum/circuit-breaker.js'
import { Registry } from '../registry.js'
import type { Anything } from '../types.js'

export type MetricSource = Breaker | CircuitBreaker<Anything, unknown> | Registry

/** @internal What one registry or meter reports: the lists of all the calls that were given it. */
export class Sources {
  readonly #lists = new Set<MetricSource[]>()

  /** Returns a function that takes the list out, and calls `onEmpty` if that was the last. */
  add(list: MetricSource[], onEmpty?: () => void): () => void {
    for (const source of list) {
      const isSource = source instanceof Registry || (isObject(source) && CIRCUIT in source)
      if (!isSource) throw wrongType('a source', 'a breaker or a registry', source)
    }
    this.#lists.add(list)
    return () => {
      if (this.#lists.delete(list) && this.#lists.size === 0) onEmpty?.()
    }
  }

  /** An empty list stands for every live breaker. A circuit may come more than once. */
  *circuits(): Generator<Circuit> {
    for (const list of [...this.#lists]) {
      if (list.length === 0) yield* liveCircuits
      for (const source of list) {
        for (const one of source instanceof Registry ? source : [source]) yield one[CIRCUIT]
      }
    }
  }
}
