/** Reads many breakers, a few at a time, so that calls go on meanwhile. */

import type { Circuit } from '../circuit.js'
import { type Metric, native } from '../native.js'
import { inTurns } from '../turns.js'

export type Labels = Record<string, string>
export type Sample = { value: number; labels: Labels }

const SAMPLES_IN_A_TURN = 1000

/** @internal */
export const METRICS = native.metrics()
const SERIES = METRICS.flatMap((metric) => metric.labelValues.map(() => metric))

/** @internal Every series' value at one time. */
export class Scrape {
  private constructor(
    readonly names: string[],
    private readonly readings: Float64Array,
  ) {}

  static async of(circuits: Iterable<Circuit>): Promise<Scrape> {
    const seen = new Set<number>()
    const scrape = native.beginScrape()
    await inTurns(circuits, (circuit) => {
      if (!seen.has(circuit.id)) circuit.operate((engine) => native.addToScrape(engine, scrape))
      seen.add(circuit.id)
    })
    return new Scrape(...native.endScrape(scrape))
  }

  *samples(metric: Metric): Generator<Sample> {
    const { label, labelValues } = metric
    const first = SERIES.indexOf(metric)
    for (const [index, name] of this.names.entries()) {
      let position = index * SERIES.length + first
      for (const labelValue of labelValues) {
        const labels: Labels = { name }
        if (label) labels[label] = labelValue
        yield { value: this.readings[position++] as number, labels }
      }
    }
  }

  eachSample(metric: Metric, take: (sample: Sample) => void): Promise<void> {
    return inTurns(this.samples(metric), take, SAMPLES_IN_A_TURN)
  }
}
