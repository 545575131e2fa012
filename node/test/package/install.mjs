// Installs the release build in each way that users can. It is too slow for CI.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { exec, ROOT } from '../support.mjs'
import { emptyProject, fleetErrorIn, npm, registryOf, runReadme } from './support.mjs'

test('from the packages in dist/', async (t) => {
  const cwd = emptyProject(t)
  const install = await registryOf(t, join(ROOT, 'dist'))
  await install(cwd, 'caudao')
  await runReadme(cwd)
  assert.match(await fleetErrorIn(cwd), /^RangeError/)
})

test('from the git URL of the last commit', async (t) => {
  const cwd = emptyProject(t)
  const { stdout: commit } = await exec('git', ['rev-parse', 'HEAD'], { cwd: ROOT })
  const url = `git+${pathToFileURL(ROOT)}#${commit.trim()}`
  await npm(cwd, ['install', '--no-audit', url])
  await runReadme(cwd)
  assert.match(await fleetErrorIn(cwd), /^RangeError/)
})
