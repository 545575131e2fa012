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
  const { CAUDAO_PROFILE = 'release', CAUDAO_ZIG_TARGET } = process.env
  const command = CAUDAO_ZIG_TARGET ? ['zigbuild', '--target', CAUDAO_ZIG_TARGET] : ['build']
  return build('cargo', [...command, '--profile', CAUDAO_PROFILE])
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
  // Flags that are meant for the addon, such as musl's, do not apply.
  const { RUSTFLAGS, ...env } = { ...process.env, RUSTC: rustc }
  const args = ['build', '--profile', 'wasm', '--target', WASM, '--target-dir', 'target/wasm']
  return readFileSync(build(cargo, args, env))
}
