// Tests what `npm pack` makes, installed in an empty folder. Packing rebuilds node/dist, so no
// other test may run meanwhile.
import assert from 'node:assert/strict'
import { copyFileSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, before, test } from 'node:test'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import webpack from 'webpack'
import { exec, ROOT, runModule } from '../support.mjs'
import { emptyProject, npm } from './support.mjs'

const cwd = emptyProject({ after })
const inApp = (...path) => join(cwd, ...path)
const here = (path) => new URL(path, import.meta.url)
const binary = `caudao.${process.platform}-${process.arch}.node`

async function survivesAnOutage(script) {
  assert.equal((await exec(process.execPath, [script], { cwd })).stdout, 'closed true\naddon\n')
}

before(async () => {
  // So it is packed as from a git URL, by the usual Rust, which need not have WebAssembly's target.
  const { WASM_RUST, ...env } = { ...process.env, CAUDAO_PROFILE: 'dev' }
  await npm(ROOT, ['pack', '--pack-destination', cwd], env)
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json')))
  const tarball = `file:caudao-${version}.tgz`
  await npm(cwd, ['install', '--offline', '--no-audit', tarball, `opossum@${tarball}`])
  copyFileSync(here('outage.mjs'), inApp('outage.mjs'))
})

test('it guards a real fetch through both APIs', () => survivesAnOutage('outage.mjs'))

test("import and require give the same classes, under opossum's name too", async () => {
  const source = `
    import assert from 'node:assert/strict'
    import { createRequire } from 'node:module'
    import * as imported from 'opossum'
    const required = createRequire(import.meta.url)('opossum')
    const { default: CircuitBreaker, ...named } = imported
    assert.equal(CircuitBreaker, required)
    assert.deepEqual(named, { ...required })
    for (const [name, value] of Object.entries({ CircuitBreaker, ...named })) assert.equal(value.name, name)
    console.log(await new CircuitBreaker(() => typeof named.Breaker).fire())`
  assert.equal((await runModule(source, { cwd })).stdout, 'function\n')
})

test("two copies take each other's breakers, clocks and errors", async () => {
  const source = `
    import assert from 'node:assert/strict'
    import { breakerFetch, CircuitOpenError, ManualClock } from 'caudao'
    import { Registry } from 'opossum'
    const registry = new Registry({ clock: new ManualClock() })
    assert.equal(breakerFetch({ registry }).registry, registry)
    registry.get('db').trip()
    assert.throws(() => registry.get('db').acquire(), CircuitOpenError)`
  await runModule(source, { cwd })
})

const BUNDLERS = {
  esbuild: (outdir, external) =>
    build({
      entryPoints: { main: inApp('outage.mjs') },
      bundle: true,
      minify: true,
      platform: 'node',
      outdir,
      external,
    }),
  async webpack(path, names) {
    const externals = Object.fromEntries(names.map((name) => [name, `commonjs ${name}`]))
    const options = { entry: inApp('outage.mjs'), mode: 'none', target: 'node', output: { path } }
    const stats = await promisify(webpack)({ ...options, externals })
    assert.deepEqual([...stats.compilation.errors, ...stats.compilation.warnings], [])
  },
}

for (const [name, bundle] of Object.entries(BUNDLERS)) {
  test(`${name}: it works as an external`, async () => {
    await bundle(inApp(`${name}-external`), ['caudao'])
    await survivesAnOutage(`${name}-external/main.js`)
  })

  test(`${name}: bundled, it takes an addon that is copied beside it`, async () => {
    await bundle(inApp(name), [])
    copyFileSync(inApp('node_modules/caudao/node/dist', binary), inApp(name, binary))
    await survivesAnOutage(`${name}/main.js`)
  })
}

async function compiles(folder, sources) {
  const files = sources.flatMap((name) =>
    ['mts', 'cts'].map((extension) => {
      copyFileSync(here(`types/${name}.ts`), join(folder, `${name}.${extension}`))
      return `${name}.${extension}`
    }),
  )
  const typeRoots = [join(ROOT, 'node_modules/@types')]
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: 'nodenext',
    target: 'es2022',
    types: ['node'],
    typeRoots,
  }
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }))
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc')
  const { stdout } = await exec(process.execPath, [tsc, '-p', folder]).catch((error) => error)
  assert.equal(stdout, '')
}

test('code written for @types/opossum compiles against it, as does its own API', async (t) => {
  for (const name of ['axios', 'prom-client', '@opentelemetry']) {
    symlinkSync(join(ROOT, 'node_modules', name), inApp('node_modules', name))
  }
  await compiles(cwd, ['opossum-usage', 'breaker-usage'])

  const original = emptyProject(t)
  symlinkSync(join(ROOT, 'node_modules'), join(original, 'node_modules'))
  await compiles(original, ['opossum-usage'])
})
