// Tests the packages that go to a registry: one without an addon, and one for each platform.
import assert from 'node:assert/strict'
import { cpSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { emptyProject, fleetErrorIn, npm, registryOf, runReadme } from '../package/support.mjs'
import { ROOT, runModule } from '../support.mjs'
import { ENGINES, PACKAGES } from './support.mjs'

function packagesFor(t) {
  const folder = emptyProject(t)
  cpSync(PACKAGES, folder, { recursive: true })
  return folder
}

test('an install takes the addon of its own platform, and WebAssembly without one', async (t) => {
  const [folder, cwd] = [packagesFor(t), emptyProject(t)]
  const other = process.platform === 'darwin' ? 'win32-x64' : 'darwin-arm64'
  await npm(ROOT, ['run', 'dist', '--', folder, other])
  const install = await registryOf(t, folder)

  await install(cwd, '--omit=optional', 'caudao')
  await runReadme(cwd)
  assert.match(await fleetErrorIn(cwd), /no addon for \w+-\w+ here.*: missing.*optional dep.*git/s)

  await install(cwd)
  const [name, ...others] = readdirSync(join(cwd, 'node_modules/@caudao'))
  assert.deepEqual([name.startsWith(process.platform), others], [true, []])
  await runReadme(cwd)
  assert.match(await fleetErrorIn(cwd), ENGINES.addon)

  const binary = `caudao.${process.platform}-${process.arch}.node`
  writeFileSync(join(cwd, 'node_modules/@caudao', name, binary), 'not a library')
  await runReadme(cwd)
  assert.match(await fleetErrorIn(cwd), new RegExp(`@caudao/${name}: (?!missing).*${binary}`))
})

test("with the guide's override, a library that depends on opossum gets caudao", async (t) => {
  const [folder, library, cwd] = [packagesFor(t), emptyProject(t), emptyProject(t)]
  const manifest = { name: 'library', version: '1.0.0', dependencies: { opossum: '^10' } }
  writeFileSync(join(library, 'package.json'), JSON.stringify(manifest))
  writeFileSync(join(library, 'index.js'), "module.exports = require('opossum')")
  const sources = [library, join(ROOT, 'node_modules/opossum')]
  await npm(folder, ['pack', '--ignore-scripts', ...sources])
  const install = await registryOf(t, folder)

  await install(cwd, 'opossum', 'library')
  await npm(cwd, ['pkg', 'set', 'overrides.opossum=$opossum'])
  await install(cwd, '--omit=optional', 'opossum@npm:caudao')
  const source = "import theirs from 'library'; console.log(theirs.Breaker?.name)"
  assert.equal((await runModule(source, { cwd })).stdout, 'Breaker\n')
})
