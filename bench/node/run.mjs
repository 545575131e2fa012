// Prints overhead per call beside the fastest peer's. Arguments pick cases by name, or `memory`.
import { execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { cases, memoryCases } from './cases.mjs'

const script = fileURLToPath(new URL('measure.mjs', import.meta.url))
const measure = (...args) =>
  JSON.parse(execFileSync(process.execPath, ['--expose-gc', script, ...args], { encoding: 'utf8' }))
const picked = process.argv.slice(2)
const wanted = (name) => picked.length === 0 || picked.includes(name)
const cell = (number, width) => number.toFixed(0).padStart(width)

console.log(`Node ${process.version}: nanoseconds per call, less the bare call`)
for (const name of Object.keys(cases).filter(wanted)) {
  const { target, ns } = measure('time', name)
  const { bare, ours, floor, ...peers } = ns
  const [peer, theirs] = Object.entries(peers).sort(([, a], [, b]) => a - b)[0]
  const ratio = (theirs - bare) / (ours - bare)
  const verdict = target === null ? '' : `  target ${target}x${ratio < target ? ' MISSED' : ''}`
  const times = `caudao${cell(ours - bare, 6)}  ${peer.padEnd(9)}${cell(theirs - bare, 7)}`
  const least = floor ? `  floor${cell(floor - bare, 4)}` : ''
  console.log(`${name.padEnd(36)}${times}${ratio.toFixed(2).padStart(7)}x${verdict}${least}`)
}

if (wanted('memory')) {
  console.log('Growth in KiB over 10 million calls that never yield to timers')
  for (const name of Object.keys(memoryCases)) {
    const { heap, rss } = measure('memory', name)
    console.log(`${name.padEnd(36)}heap${cell(heap / 1024, 8)}  resident${cell(rss / 1024, 8)}`)
  }
}
