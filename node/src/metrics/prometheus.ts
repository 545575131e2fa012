import { wrongType } from '../arguments.js'
import type { Anything } from '../types.js'
import { type Labels, METRICS, Scrape } from './scrape.js'
import { type MetricSource, Sources } from './sources.js'

/** A prom-client `Registry`. */
interface Register {
  registerMetric(metric: Anything): void
  removeSingleMetric(name: string): void
}

const reported = new WeakMap<Register, Sources>()

/**
 * Reports the sources, or else every breaker, at each scrape of a prom-client registry. Returns a
 * function that stops.
 */
export function reportToPrometheus(register: Register, ...sources: MetricSource[]): () => void {
  if (typeof register?.registerMetric !== 'function') {
    throw wrongType(
      'the first argument',
      'a prom-client registry, such as its `register`',
      register,
    )
  }
  const all = reported.get(register) ?? new Sources()
  reported.set(register, all)
  const stop = all.add(sources, () => removeMetrics(register))
  // Any that are there may be from before this package was reloaded, as in a development server.
  removeMetrics(register)
  addMetrics(register, all)
  return stop
}

function removeMetrics(register: Register): void {
  for (const { name } of METRICS) register.removeSingleMetric(name)
}

function addMetrics(register: Register, sources: Sources): void {
  // prom-client asks for all metrics at once, and they share one reading.
  let reading: Promise<Scrape> | undefined
  const read = () => {
    reading ??= Scrape.of(sources.circuits()).finally(() => {
      reading = undefined
    })
    return reading
  }
  // It then formats each without a pause, so they are handed over one after another.
  let queue: Promise<unknown> = Promise.resolve()

  for (const metric of METRICS) {
    const samples = async (scrape: Scrape) => {
      const values: { value: number; labels: Labels }[] = []
      await scrape.eachSample(metric, (value, labels) => values.push({ value, labels }))
      return values
    }
    register.registerMetric({
      name: metric.name,
      help: metric.help,
      type: metric.kind === 'counter' ? 'counter' : 'gauge',
      // How an `AggregatorRegistry` merges a cluster's workers.
      aggregator: metric.kind === 'seconds' ? 'max' : 'sum',
      reset() {},
      async get() {
        const scrape = await read()
        const values = queue.then(() => samples(scrape))
        queue = values.then(() => {})
        // For OpenMetrics, prom-client rewrites `name`.
        const { name, help, type, aggregator } = this
        return { name, help, type, aggregator, values: await values }
      },
    })
  }
}
