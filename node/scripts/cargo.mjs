// Builds node/glue, as an addon and as WebAssembly.
import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const WASM = 'wasm32-unknown-unknown'
const cwd = fileURLToPath(new URL('../..', import.meta.url))

/** Gives the path of the library. */
function build(cargo, args, env) {
  const flags = ['--locked', '-p', 'caudao-node', '--message-format=json-render-diagnostics']
  const stdio = ['ignore', 'pipe', 'inherit']
  return execFileSync(cargo, [...args, ...flags], { cwd, env, stdio, encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line))
    .findLast(({ target }) => target?.kind.includes('cdylib'))
    .filenames.find((file) => /\.(so|dylib|dll|wasm)$/.test(file))
}

export function buildAddon() {
  return build('cargo', ['build', '--profile', process.env.CAUDAO_PROFILE ?? 'release'])
}

/** Gives the module, or none if Rust lacks the target. */
export function buildWasm() {
  const { CAUDAO_WASM, WASM_RUST } = process.env
  if (CAUDAO_WASM) return readFileSync(CAUDAO_WASM)
  const [cargo, rustc] = ['cargo', 'rustc'].map((it) =>
    WASM_RUST ? join(WASM_RUST, 'bin', it) : it,
  )
  const library = execFileSync(rustc, ['--print', 'target-libdir', '--target', WASM], { cwd })
  if (!existsSync(String(library).trim())) return undefined
  // This also keeps out flags that are meant for the addon, such as musl's.
  const env = { ...process.env, RUSTC: rustc, RUSTFLAGS: '-C link-arg=--compress-relocations' }
  const args = ['build', '--profile', 'wasm', '--target', WASM, '--target-dir', 'target/wasm']
  return readFileSync(build(cargo, args, env))
}
