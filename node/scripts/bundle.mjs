// Bundles node/src for each runtime. One file loads in a quarter of the time that fifty do.
import { createHash } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { deflateRawSync } from 'node:zlib'
import { build } from 'esbuild'

const src = fileURLToPath(new URL('../src', import.meta.url))
const dist = fileURLToPath(new URL('../dist', import.meta.url))
const require = createRequire(import.meta.url)

/** By module: the one that stands in for it, or a file in dist that is left out of the bundle. */
const NODE = { 'wasm/inline.js': './wasm.js' }
const WEB = {
  'runtime.js': 'web/runtime.ts',
  'binary.js': 'web/binary.ts',
  'opossum/event-emitter.js': 'web/event-emitter.ts',
  'lazy/closing.js': 'web/closing.ts',
}
const EDGE = {
  ...WEB,
  'opossum/schedule.js': 'web/edge-schedule.ts',
  'wasm/inline.js': 'web/edge-module.ts',
}
/** How each edge runtime's bundler is asked for a compiled module. */
const EDGE_IMPORTS = { workerd: './caudao.wasm', 'edge-light': './caudao.wasm?module' }

function replacing(standIns) {
  const byPath = new Map(Object.entries(standIns).map(([from, to]) => [join(src, from), to]))
  const resolve = ({ path, resolveDir }) => {
    const to = path.startsWith('.') ? byPath.get(join(resolveDir, path)) : standIns[path]
    return to && (to.startsWith('./') ? { path: to, external: true } : { path: join(src, to) })
  }
  return [{ name: 'stand-ins', setup: (it) => it.onResolve({ filter: /./ }, resolve) }]
}

/** The names that `import` gives, and the modules that they come from. */
async function exported() {
  const options = { format: 'esm', metafile: true, write: false }
  const { metafile } = await build({ entryPoints: [join(src, 'index.mts')], ...options })
  const [{ exports, imports }] = Object.values(metafile.outputs)
  const modules = imports.map(({ path }) => path).filter((path) => path !== './index.js')
  return { names: exports.filter((name) => name !== 'default'), modules }
}

/** Each export's module is an entry, so that an app's bundler can leave out the files of the rest. */
async function buildInParts(modules, options) {
  const parts = [...modules, './library.js'].map((it) => join(src, it.replace(/js$/, 'ts')))
  const { outputFiles } = await build({
    ...options,
    entryPoints: [
      { in: join(src, 'index.mts'), out: 'browser' },
      ...parts.map((part, index) => ({ in: part, out: `unused-${index}` })),
    ],
    plugins: replacing({ ...WEB, 'index.js': 'library.ts' }),
    format: 'esm',
    splitting: true,
    outdir: dist,
    chunkNames: 'browser-[hash]',
    outExtension: { '.js': '.mjs' },
    write: false,
  })
  for (const { path, contents } of outputFiles) {
    if (basename(path).startsWith('browser')) writeFileSync(path, contents)
  }
}

/** An ES module that gives the very classes that the CommonJS one at `path` does. */
const moduleOver = (path, names) => `import CircuitBreaker from '${path}'
export const { ${names.join(', ')} } = CircuitBreaker
export default CircuitBreaker
`

function licencesOf(...packages) {
  const textOf = (name) => readFileSync(join(require.resolve(`${name}/package.json`), '../LICENSE'))
  return packages.map((name) => `${name}\n\n${textOf(name)}`).join('\n\n')
}

/** `wasm` is the module, if there is one. */
export async function bundle(wasm = Buffer.alloc(0)) {
  const write = (name, contents) => writeFileSync(join(dist, name), contents)
  const { names, modules } = await exported()
  const entryPoints = [join(src, 'index.ts')]
  const node = { bundle: true, platform: 'node', target: 'node20' }
  const main = { ...node, entryPoints, plugins: replacing(NODE) }

  const [{ contents }] = (await build({ ...main, write: false })).outputFiles
  const hash = createHash('sha256').update(contents).update(wasm).digest('hex').slice(0, 16)
  // Deflated first, since base 64 would add a quarter to what a server's gzip makes of it.
  const packed = wasm.length > 0 ? deflateRawSync(wasm, { level: 9 }).toString('base64') : ''
  const define = (kind, isEdge = false) => ({
    BUILD: JSON.stringify(`${hash} ${kind}`),
    PACKED_WASM: JSON.stringify(packed),
    IS_EDGE: String(isEdge),
  })

  await build({ ...main, define: define('node'), outfile: join(dist, 'index.js') })
  write('index.mjs', moduleOver('./index.js', names))

  const web = { bundle: true, platform: 'browser', target: 'es2022' }
  const inline = { ...web, entryPoints: [join(src, 'wasm/inline.ts')], format: 'cjs' }
  await build({ ...inline, define: define('node'), outfile: join(dist, 'wasm.js') })

  async function bundleForWeb(name, standIns) {
    const inject = [join(src, 'web/requirements.ts')]
    const options = { ...web, inject, define: define(name, name !== 'browser') }
    const plugins = replacing(standIns)
    const stdin = { contents: moduleOver('./index.ts', names), resolveDir: src }
    const outfile = join(dist, name)
    await build({ ...options, plugins, entryPoints, format: 'cjs', outfile: `${outfile}.js` })
    if (name === 'browser') await buildInParts(modules, { ...web, define: options.define })
    else await build({ ...options, plugins, stdin, format: 'esm', outfile: `${outfile}.mjs` })
  }
  await bundleForWeb('browser', WEB)
  // A bundler can `require` an ES module, and then has one copy for both ways of loading.
  write('browser-required.js', "module.exports = require('./browser.mjs').default\n")
  for (const [name, path] of Object.entries(EDGE_IMPORTS)) {
    // Without a module, the browser's build says what to do.
    if (!packed) {
      await bundleForWeb(name, WEB)
      continue
    }
    // Only an ES module may import one, so CommonJS goes through this file.
    write(`${name}-wasm.mjs`, `import compiled from '${path}'\nexport { compiled }\n`)
    await bundleForWeb(name, { ...EDGE, 'caudao:wasm': `./${name}-wasm.mjs` })
  }
  if (packed) write('caudao.wasm', wasm)
  write('bundled-licences.txt', licencesOf('events', 'fflate'))
}
