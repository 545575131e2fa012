import assert from 'node:assert/strict'
import { test } from 'node:test'
import { exec } from '../support.mjs'

for (const pool of ['forks', 'threads']) {
  test(`Vitest's fake timers move a Breaker, in its pool of ${pool}`, async () => {
    const args = ['node_modules/vitest/vitest.mjs', 'run', '.spec.', `--pool=${pool}`]
    const { stdout } = await exec(process.execPath, [...args, '--reporter=json'], {
      cwd: import.meta.dirname,
    })
    assert.ok(JSON.parse(stdout).numPassedTests > 0)
  })
}
