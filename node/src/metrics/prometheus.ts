import { wrongType } from '../arguments.js'
import { nextTurn } from '../turns.js'
import type { Anything } from '../types.js'
import { METRICS, type Sample, Scrape } from './scrape.js'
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
  // It then formats each without a pause, so they are handed over in turns of their own.
  let queue: Promise<unknown> = Promise.resolve()
  const readInTurn = async () => {
    const scrape = await read()
    queue = queue.then(nextTurn)
    await queue
    return scrape
  }

  for (const metric of METRICS) {
    register.registerMetric({
      name: metric.name,
      help: metric.help,
      type: metric.kind === 'counter' ? 'counter' : 'gauge',
      // How an `AggregatorRegistry` merges a cluster's workers.
      aggregator: metric.kind === 'seconds' ? 'max' : 'sum',
      reset() {},
      // For the text. Holding the samples of 10,000 breakers at once makes the collector pause for 12 ms.
      async getForPromString() {
        const values = (await readInTurn()).samples(metric)
        // For OpenMetrics, prom-client rewrites `name`.
        const { name, help, type, aggregator } = this
        return { name, help, type, aggregator, values }
      },
      // For JSON, and for a cluster.
      async get() {
        const values: Sample[] = []
        await (await read()).eachSample(metric, (sample) => values.push(sample))
        const { name, help, type, aggregator } = this
        return { name, help, type, aggregator, values }
      },
    })
  }
}
