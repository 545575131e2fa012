// Tests the packages that go to a registry: one without a binary, and one for each platform.
import assert from 'node:assert/strict'
import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { emptyProject, registryOf, runReadme } from '../package/support.mjs'
import { exec, ROOT, runModule } from '../support.mjs'

// Only the addon gets as far as reading the URL.
const FLEET = "import { Fleet } from 'caudao'; new Fleet('nonsense')"

test('an install takes the binary of its own platform, and WebAssembly without one', async (t) => {
  const [folder, cwd] = [emptyProject(t), emptyProject(t)]
  const other = process.platform === 'darwin' ? 'win32-x64' : 'darwin-arm64'
  for (const platform of [[], [other]]) {
    await exec('npm', ['run', 'dist', '--', folder, ...platform], { cwd: ROOT })
  }
  const install = await registryOf(t, folder)
  const fleetFailsWith = (message) => assert.rejects(runModule(FLEET, { cwd }), { message })

  await install(cwd, '--omit=optional', 'caudao')
  await runReadme(cwd)
  await fleetFailsWith(
    /A Fleet needs the addon.*no addon for \w+-\w+ here.*@caudao\/.*: missing.*optional dependencies.*git/s,
  )

  await install(cwd)
  const [name, ...others] = readdirSync(join(cwd, 'node_modules/@caudao'))
  assert.deepEqual([name.startsWith(process.platform), others], [true, []])
  await runReadme(cwd)
  await fleetFailsWith(/RangeError/)

  const binary = `caudao.${process.platform}-${process.arch}.node`
  writeFileSync(join(cwd, 'node_modules/@caudao', name, binary), 'not a library')
  await runReadme(cwd)
  await fleetFailsWith(new RegExp(`@caudao/${name}: (?!missing).*${binary}`))
})
