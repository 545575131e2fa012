/** Reads many breakers, a few at a time, so that calls go on meanwhile. */

import { setImmediate as nextTurn } from 'node:timers/promises'
import { isObject, wrongType } from '../arguments.js'
import type { Breaker } from '../breaker.js'
import { CIRCUIT, type Circuit } from '../circuit.js'
import { type Metric, native } from '../native.js'
import type { CircuitBreaker } from '../opossum/circuit-breaker.js'
import { Registry } from '../registry.js'
import type { Anything } from '../types.js'

export type MetricSource = Breaker | CircuitBreaker<Anything, unknown> | Registry
export type Labels = Record<string, string>

const BREAKERS_IN_A_TURN = 250

/** @internal */
export const METRICS = native.metrics()
const SERIES = METRICS.flatMap((metric) => metric.labelValues.map(() => metric))

async function inTurns<Item>(items: Item[], visit: (item: Item, index: number) => void) {
  for (const [index, item] of items.entries()) {
    if (index > 0 && index % BREAKERS_IN_A_TURN === 0) await nextTurn()
    visit(item, index)
  }
}

/** @internal */
export function requireSources(sources: unknown[]): void {
  if (sources.length === 0) throw new TypeError('give at least one breaker or registry to report')
  for (const source of sources) {
    const isSource = source instanceof Registry || (isObject(source) && CIRCUIT in source)
    if (!isSource) throw wrongType('a source', 'a breaker or a registry', source)
  }
}

/** @internal Every series' value at one time. */
export class Scrape {
  private constructor(
    private readonly names: string[],
    private readonly readings: Float64Array,
  ) {}

  static async of(sources: MetricSource[]): Promise<Scrape> {
    const circuits = new Set<Circuit>()
    for (const source of sources) {
      for (const one of source instanceof Registry ? source : [source]) circuits.add(one[CIRCUIT])
    }
    const scrape = native.beginScrape()
    await inTurns([...circuits], (circuit) => {
      circuit.operate((engine) => native.addToScrape(engine, scrape))
    })
    return new Scrape(...native.endScrape(scrape))
  }

  eachSample(metric: Metric, take: (value: number, labels: Labels) => void): Promise<void> {
    const { label, labelValues } = metric
    const first = SERIES.indexOf(metric)
    return inTurns(this.names, (name, index) => {
      let position = index * SERIES.length + first
      for (const labelValue of labelValues) {
        const labels: Labels = { name }
        if (label) labels[label] = labelValue
        take(this.readings[position++] as number, labels)
      }
    })
  }
}
