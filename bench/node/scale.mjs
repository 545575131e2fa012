// Prints the costs that are not those of a call: loading, many keys, and a large scrape.
import { execFileSync } from 'node:child_process'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { Registry, reportToPrometheus } from 'caudao'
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

reportToPrometheus(client.register, registry)
await client.register.metrics()
let isScraping = true
let longest = 0
const start = performance.now()
client.register.metrics().then(() => {
  isScraping = false
})
for (let last = start; isScraping; last = performance.now()) {
  await nextTurn()
  longest = Math.max(longest, performance.now() - last)
}
const [all, pause] = [performance.now() - start, longest].map(Math.round)
console.log(`Scraping ${registry.size} breakers: ${all} ms, with a longest pause of ${pause} ms`)
