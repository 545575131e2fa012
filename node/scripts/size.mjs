// Checks what the browser's build adds to a page: bundled, minified and gzipped.
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'
import { buildSync } from 'esbuild'

/** The target is 80,000, which docs/speed.md says is missed. These keep it from growing unseen. */
const MOST_BYTES = { Breaker: 154_000, default: 169_000 }

const resolveDir = fileURLToPath(new URL('.', import.meta.url))
const gzipped = (contents) => gzipSync(contents, { level: 9 }).length
const options = { bundle: true, minify: true, format: 'esm', write: false, logLevel: 'error' }

const module = readFileSync(new URL('../dist/caudao.wasm', import.meta.url))
console.log(`WebAssembly is ${gzipped(module)} bytes gzipped`)
for (const [name, most] of Object.entries(MOST_BYTES)) {
  const stdin = { contents: `export { ${name} } from 'caudao'`, resolveDir }
  const size = gzipped(buildSync({ ...options, stdin }).outputFiles[0].contents)
  console.log(`a page that imports ${name} gets ${size}`)
  if (size >= most) {
    console.error(`it must be under ${most}`)
    process.exitCode = 1
  }
}
