// Builds the addon, the WebAssembly module and the JavaScript into node/dist. It reads:
//   CAUDAO_PROFILE  `dev` leaves the addon unoptimised
//   CAUDAO_WASM     a module that is built already
//   WASM_RUST       a toolchain that has the WebAssembly target, if the usual one has not
import { execFileSync } from 'node:child_process'
import { copyFileSync, mkdirSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { bundle } from './bundle.mjs'
import { buildAddon, buildWasm } from './cargo.mjs'

const folder = fileURLToPath(new URL('..', import.meta.url))
const dist = join(folder, 'dist')

function writeTypes() {
  const typescript = dirname(createRequire(import.meta.url).resolve('typescript/package.json'))
  execFileSync(process.execPath, [join(typescript, 'bin/tsc'), '-p', folder], { stdio: 'inherit' })
}

try {
  const addon = buildAddon()
  const wasm = buildWasm()
  if (!wasm) {
    console.warn(
      'Building caudao without WebAssembly, which browsers, edge runtimes and bundles need. ' +
        'To have it, run `rustup target add wasm32-unknown-unknown` first.',
    )
  }
  rmSync(dist, { recursive: true, force: true })
  mkdirSync(dist)
  copyFileSync(addon, join(dist, `caudao.${process.platform}-${process.arch}.node`))
  writeTypes()
  await bundle(wasm)
} catch (error) {
  const lacksCargo = error.code === 'ENOENT' && error.path === 'cargo'
  console.error(
    lacksCargo ? 'Building caudao needs Rust, and cargo is not on PATH.' : error.message,
  )
  process.exitCode = 1
}
