// Prints overhead per call beside the fastest peer's. An argument is a pattern for the cases' names.
import { execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { cases, memoryCases } from './cases.mjs'
import { cell, row } from './row.mjs'

const script = fileURLToPath(new URL('measure.mjs', import.meta.url))
const measure = (...args) =>
  JSON.parse(execFileSync(process.execPath, ['--expose-gc', script, ...args], { encoding: 'utf8' }))
const pattern = new RegExp(process.argv[2] ?? '')
const wanted = (name) => pattern.test(name)

console.log(`Node ${process.version}: nanoseconds per call, less the bare call`)
for (const name of Object.keys(cases).filter(wanted)) {
  console.log(row(name, measure('time', name)))
}

if (wanted('memory')) {
  console.log('Growth in KiB over 10 million calls that never yield to timers')
  for (const name of Object.keys(memoryCases)) {
    const { heap, rss } = measure('memory', name)
    console.log(`${name.padEnd(36)}heap${cell(heap / 1024, 8)}  resident${cell(rss / 1024, 8)}`)
  }
}
