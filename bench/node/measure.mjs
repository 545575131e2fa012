// Measures one case and prints the result as JSON. A process of its own keeps cases from
// spoiling each other's optimised code.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { bare, cases, memoryCases } from './cases.mjs'
import { time } from './timing.mjs'

async function growth(name) {
  const fn = memoryCases[name]()
  const after = async (calls) => {
    for (let i = 0; i < calls; i++) await fn(i)
    globalThis.gc()
    return process.memoryUsage()
  }
  const [before, later] = [await after(1_000_000), await after(10_000_000)]
  return { heap: later.heapUsed - before.heapUsed, rss: later.rss - before.rss }
}

const [kind, name] = process.argv.slice(2)
const result = kind === 'time' ? time(await cases[name](), bare, nextTurn) : growth(name)
console.log(JSON.stringify(await result))
