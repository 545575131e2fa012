import { wrongType } from '../arguments.js'
import type { Anything } from '../types.js'
import { type Labels, METRICS, Scrape } from './scrape.js'
import { type MetricSource, Sources } from './sources.js'
import { dropSeries } from './stale-series.js'

type Create = (name: string, options: { description: string; unit: string }) => unknown
type Callback = (result: {
  observe(instrument: Anything, value: number, attributes: Labels): void
}) => Promise<void>

/** An OpenTelemetry `Meter`. */
interface Meter {
  createObservableCounter: Create
  createObservableGauge: Create
  addBatchObservableCallback(callback: Callback, instruments: Anything[]): void
}

const reported = new WeakMap<Meter, Sources>()

/**
 * Reports the sources, or else every breaker, at each collection of a meter. Returns a function
 * that stops.
 */
export function reportToOpenTelemetry(meter: Meter, ...sources: MetricSource[]): () => void {
  if (typeof meter?.addBatchObservableCallback !== 'function') {
    throw wrongType('the first argument', 'an OpenTelemetry Meter', meter)
  }
  const all = reported.get(meter) ?? addInstruments(meter)
  reported.set(meter, all)
  return all.add(sources)
}

/** The callback stays when the sources have all gone, since it is what drops their series. */
function addInstruments(meter: Meter): Sources {
  const sources = new Sources()
  const instruments = METRICS.map(({ name, help, kind }) => {
    const options = { description: help, unit: kind === 'seconds' ? 's' : '' }
    return kind === 'counter'
      ? meter.createObservableCounter(name, options)
      : meter.createObservableGauge(name, options)
  })
  let names: string[] = []
  meter.addBatchObservableCallback(async (result) => {
    const scrape = await Scrape.of(sources.circuits())
    const gone = new Set(names)
    names = scrape.names
    for (const name of names) gone.delete(name)
    for (const [index, metric] of METRICS.entries()) {
      const instrument = instruments[index]
      if (gone.size > 0) dropSeries(instrument, gone)
      await scrape.eachSample(metric, ({ value, labels }) =>
        result.observe(instrument, value, labels),
      )
    }
  }, instruments)
  return sources
}
