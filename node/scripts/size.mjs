// Checks what the browser's build adds to a page: minified, as a bundler leaves it, and gzipped.
import { readFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import { transformSync } from 'esbuild'

/** The target is 80,000, which docs/speed.md says is missed. This keeps it from growing unseen. */
const MOST_BYTES = 180_000

const read = (name) => readFileSync(new URL(`../dist/${name}`, import.meta.url))
const gzipped = (contents) => gzipSync(contents, { level: 9 }).length
const all = gzipped(transformSync(read('browser.mjs'), { minify: true }).code)
const module = gzipped(read('caudao.wasm'))

console.log(`the browser's build is ${all} bytes gzipped, of which WebAssembly is ${module}`)
if (all >= MOST_BYTES) {
  console.error(`it must be under ${MOST_BYTES}`)
  process.exitCode = 1
}
