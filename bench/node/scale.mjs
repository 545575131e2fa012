// Prints the costs that are not those of a call: loading, many keys, and a large scrape.
import { execFileSync } from 'node:child_process'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { health, Registry, reportToOpenTelemetry, reportToPrometheus, setLogger } from 'caudao'
import client from 'prom-client'

function loadTime(name) {
  const source = `const start = performance.now()
    require('${name}')
    console.log(performance.now() - start)`
  const run = () => Number(execFileSync(process.execPath, ['-e', source]))
  return `${name} ${Math.min(...Array.from({ length: 5 }, run)).toFixed(1)} ms`
}
console.log(`Loading: ${['caudao', 'opossum', 'cockatiel'].map(loadTime).join(', ')}`)

const registry = new Registry()
for (let key = 0; key < 10_000; key++) registry.get(`host ${key}`)

/** The medians of five runs. */
async function report(name, work) {
  const [totals, pauses] = [[], []]
  for (let run = 0; run < 5; run++) {
    await nextTurn()
    const start = performance.now()
    let [isRunning, last, longest] = [true, start, 0]
    work().then(() => {
      isRunning = false
    })
    while (isRunning) {
      await nextTurn()
      longest = Math.max(longest, performance.now() - last)
      last = performance.now()
    }
    totals.push(last - start)
    pauses.push(longest)
  }
  const [all, pause] = [totals, pauses].map((it) => it.sort((a, b) => a - b)[2].toFixed(1))
  console.log(
    `${name}: ${all} ms, with a longest pause of ${pause} ms (at worst ${pauses[4].toFixed(1)})`,
  )
}

let collect
const noop = () => {}
reportToPrometheus(client.register)
reportToOpenTelemetry({
  createObservableCounter: noop,
  createObservableGauge: noop,
  addBatchObservableCallback(callback) {
    collect = callback
  },
})
setLogger(null)
for (const breaker of registry) if (breaker.name.endsWith('0')) breaker.trip()

console.log(`Of ${registry.size} breakers, a tenth are open`)
await report('health()', health)
await report("OpenTelemetry, without the SDK's work", () => collect({ observe: noop }))
const readSamples = async (metric) => {
  for (const _ of (await metric.getForPromString()).values);
}
await report("Prometheus, without prom-client's formatting", () =>
  Promise.all(client.register.getMetricsAsArray().map(readSamples)),
)
await report('Prometheus as JSON, as in a cluster', () => client.register.getMetricsAsJSON())
await report('Prometheus, in all', () => client.register.metrics())

const tenths = []
for (let key = 0; key < 1_000_000; ) {
  const start = performance.now()
  do {
    registry.get(`key ${key}`)
    // Engines are freed between turns.
    if (++key % 1000 === 0) await nextTurn()
  } while (key % 100_000 !== 0)
  tenths.push(((performance.now() - start) / 100).toFixed(1))
}
console.log(`Microseconds for a new key, in each tenth of a million: ${tenths.join(' ')}`)
