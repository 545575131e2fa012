// Runs every JavaScript sample in the docs.
import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { NEEDS_REDIS, startRedis } from '../redis.mjs'
import { complaintsOf, needsClients, ROOT, runModule, samplesOf } from '../support.mjs'

const manual = readdirSync(join(ROOT, 'docs'), { recursive: true })
  .filter((file) => file.endsWith('.md'))
  .map((file) => join('docs', file))
const samples = ['README.md', 'node/README.md', ...manual].flatMap((page) =>
  samplesOf(join(ROOT, page)).map((source, index) => [`${page}, sample ${index + 1}`, source]),
)
assert.ok(samples.length > 0)

for (const [name, source] of samples) {
  if (needsClients(source)) continue
  const needsRedis = source.includes('REDIS_URL')
  test(name, needsRedis ? NEEDS_REDIS : {}, async (t) => {
    const env = { ...process.env, REDIS_URL: needsRedis ? (await startRedis(t)).url : '' }
    assert.equal(complaintsOf(await runModule(source, { env })), '')
  })
}
