// Runs the manual's samples that need a real client.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { complaintsOf, needsClients, ROOT, runModule, samplesOf } from '../support.mjs'
import { caseOf, HOST } from './support.mjs'

const samples = samplesOf(join(ROOT, 'docs/node.md')).filter(needsClients)
assert.ok(samples.length > 0)

const env = {
  ...process.env,
  DATABASE_URL: `postgres://test@${HOST}:${caseOf('postgres', 'healthy').port}/test`,
  OPENAI_BASE_URL: `http://${HOST}:${caseOf('openai', 'healthy').port}`,
  OPENAI_API_KEY: 'test',
}
const built = JSON.stringify(import.meta.resolve('../../dist/index.mjs'))

for (const [index, sample] of samples.entries()) {
  test(`sample ${index + 1}`, async () => {
    const source = sample.replace("'caudao'", built)
    assert.equal(complaintsOf(await runModule(source, { cwd: import.meta.dirname, env })), '')
  })
}
