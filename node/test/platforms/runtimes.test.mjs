// Bun and Deno, with the addon and without it; and ncc's bundles.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { emptyProject } from '../package/support.mjs'
import { exec } from '../support.mjs'
import { installApp, over, startServer, tripsAndRecovers } from '../wasm/support.mjs'
import { env, tool } from './support.mjs'

const DENO = [tool('deno'), 'run', '--no-prompt', '--allow-net=127.0.0.1']
const RUNS = [
  ['Bun', [tool('bun'), '--no-install'], 'addon'],
  ['Bun without the addon', [tool('bun'), '--no-install'], 'fallback', '--omit=optional'],
  ['Deno', [...DENO, '--allow-ffi', '--allow-read', '--allow-env'], 'addon'],
  ['Deno with no permission but the network', DENO, 'fallback'],
]

for (const [name, command, engine, ...flags] of RUNS) {
  test(name, async (t) => {
    const cwd = await installApp(t, ...flags)
    const url = await startServer(t, [...command, 'server.mjs'], { cwd, env })
    await tripsAndRecovers(t, over(url), engine)
  })
}

for (const extension of ['mjs', 'cjs']) {
  test(`ncc, as .${extension}`, async (t) => {
    const [app, cwd] = [await installApp(t), emptyProject(t)]
    const entry = `main.${extension}`
    const source = extension === 'mjs' ? "import './server.mjs'" : "require('./server.mjs')"
    writeFileSync(join(app, entry), source)
    await exec(tool('ncc'), ['build', entry, '--no-cache', '--out', cwd], { cwd: app, env })
    const url = await startServer(t, [process.execPath, `index.${extension}`], { cwd })
    await tripsAndRecovers(t, over(url), 'fallback')
  })
}
