// Next.js: a route on Node.js, a route on the edge runtime, and a page in Chromium.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { cpSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { dirname, join } from 'node:path'
import { after, test } from 'node:test'
import { launchChromium } from '../chromium.mjs'
import { emptyProject } from '../package/support.mjs'
import { exec } from '../support.mjs'
import { installApp, over, startServer, tripsAndRecovers } from '../wasm/support.mjs'
import { env, MODULES } from './support.mjs'

const app = await installApp({ after })
// Next.js follows no link out of a project.
for (const name of readdirSync(MODULES).filter(
  (it) => !/^\.|bun|oven|deno|cloudf|wrangler|workerd/.test(it),
)) {
  cpSync(join(MODULES, name), join(app, 'node_modules', name), { recursive: true })
}

const ROUTE = "export { handle as GET } from '../../handler.mjs'"
const FILES = {
  'app/node/route.js': ROUTE,
  'app/edge/route.js': `${ROUTE}\nexport const runtime = 'edge'`,
  'app/layout.js': 'export default ({ children }) => <html><body>{children}</body></html>',
  'app/page.js': `'use client'
    import { call } from '../guarded.mjs'
    globalThis.call = call
    export default () => <p>Hello</p>`,
}
for (const [path, source] of Object.entries(FILES)) {
  mkdirSync(dirname(join(app, path)), { recursive: true })
  writeFileSync(join(app, path), source)
}

const NEXT = 'node_modules/next/dist/bin/next'

async function build(config, ...flags) {
  writeFileSync(join(app, 'next.config.mjs'), `export default ${JSON.stringify(config)}`)
  await exec(process.execPath, [NEXT, 'build', ...flags], { cwd: app, env })
}

async function startStandalone(t) {
  const cwd = emptyProject(t)
  cpSync(join(app, '.next/standalone'), cwd, { recursive: true, verbatimSymlinks: true })
  // It takes port 0 for no port.
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address()
  await once(probe.close(), 'close')
  const address = { HOSTNAME: '127.0.0.1', PORT: port }
  return startServer(t, [process.execPath, 'server.js'], { cwd, env: { ...env, ...address } })
}

for (const bundler of ['--turbopack', '--webpack']) {
  test(`with no settings, ${bundler}`, async (t) => {
    await build({}, bundler)
    const command = [process.execPath, NEXT, 'start', '--hostname=127.0.0.1', '--port=0']
    const url = await startServer(t, command, { cwd: app, env })
    await tripsAndRecovers(t, over(`${url}/node`), 'either')
    await tripsAndRecovers(t, over(`${url}/edge`), 'web')

    const browser = await launchChromium()
    t.after(() => browser.close())
    const page = await browser.newPage()
    await page.goto(url)
    assert.equal(await page.textContent('p'), 'Hello')
    await page.waitForFunction('window.call')
    await tripsAndRecovers(t, (service) => page.evaluate((it) => window.call(it), service), 'web')
  })
}

const EXTERNAL = { serverExternalPackages: ['caudao'] }
const TRACED = { outputFileTracingIncludes: { '/*': ['node_modules/@caudao/**'] } }
const STANDALONE = [
  ['and nothing else', {}, 'fallback'],
  ['as an external package', EXTERNAL, 'fallback'],
  ["with the guide's settings for a fleet", { ...EXTERNAL, ...TRACED }, 'addon'],
]

for (const [name, config, engine] of STANDALONE) {
  test(`standalone, ${name}`, async (t) => {
    await build({ output: 'standalone', ...config })
    await tripsAndRecovers(t, over(`${await startStandalone(t)}/node`), engine)
  })
}
