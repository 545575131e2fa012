// Packs node/dist for a registry: the package without a binary, and one platform's binary.
// Usage: npm run dist -- FOLDER [PLATFORM]. Name the platform after a build for another one.
import { execFileSync } from 'node:child_process'
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

const PLATFORMS = [
  'darwin-arm64',
  'darwin-x64',
  'linux-arm64-gnu',
  'linux-arm64-musl',
  'linux-x64-gnu',
  'linux-x64-musl',
  'win32-arm64',
  'win32-x64',
]
const LIBCS = { gnu: ['glibc'], musl: ['musl'] }

const root = fileURLToPath(new URL('../..', import.meta.url))
const host = `${process.platform}-${process.arch}`

function hostPlatform() {
  if (process.platform !== 'linux') return host
  return `${host}-${process.report.getReport().header.glibcVersionRuntime ? 'gnu' : 'musl'}`
}

/** `files` maps each path in the package to its source. */
function pack(destination, manifest, files, filter) {
  const stage = mkdtempSync(join(tmpdir(), 'caudao-pack-'))
  for (const [to, from] of Object.entries({ LICENSE: 'LICENSE', ...files })) {
    cpSync(join(root, from), join(stage, to), { recursive: true, filter })
  }
  writeFileSync(join(stage, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`)
  const args = [process.env.npm_execpath, 'pack', '--pack-destination', destination]
  execFileSync(process.execPath, [...args, '--loglevel=error'], { cwd: stage, stdio: 'inherit' })
  rmSync(stage, { recursive: true })
}

const [folder, platform = hostPlatform()] = process.argv.slice(2)
if (!folder || !PLATFORMS.includes(platform)) {
  console.error(`Usage: npm run dist -- FOLDER [${PLATFORMS.join(' | ')}]`)
  process.exit(2)
}
if (!existsSync(join(root, 'node/dist/caudao.wasm'))) {
  console.error(
    'A release needs WebAssembly: run `rustup target add wasm32-unknown-unknown`, and build again.',
  )
  process.exit(1)
}
const destination = resolve(folder)
mkdirSync(destination, { recursive: true })

const { scripts, devDependencies, ...manifest } = JSON.parse(
  readFileSync(join(root, 'package.json')),
)
const { version, license, repository } = manifest
const optionalDependencies = Object.fromEntries(PLATFORMS.map((p) => [`@caudao/${p}`, version]))
pack(
  destination,
  { ...manifest, optionalDependencies },
  { 'node/dist': 'node/dist', 'README.md': 'node/README.md' },
  (path) => !path.endsWith('.node'),
)

const [os, cpu, libc] = platform.split('-')
const main = `caudao.${os}-${cpu}.node`
pack(
  destination,
  {
    name: `@caudao/${platform}`,
    version,
    description: `caudao's binary for ${platform}`,
    license,
    repository,
    main,
    os: [os],
    cpu: [cpu],
    libc: LIBCS[libc],
  },
  { [main]: `node/dist/caudao.${host}.node` },
)
