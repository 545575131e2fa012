// A Cloudflare Worker, bundled by wrangler with no settings and no Node.js compatibility.
import assert from 'node:assert/strict'
import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { exec, serve } from '../support.mjs'
import { installApp, over, start, tripsAndRecovers } from '../wasm/support.mjs'
import { env, tool } from './support.mjs'

const OLDEST_DATE = '2025-05-05'
const app = await installApp({ after })
const cwd = join(app, 'out')
const flags = ['--dry-run', '--name=app', `--compatibility-date=${OLDEST_DATE}`, `--outdir=${cwd}`]
await exec(tool('wrangler'), ['deploy', 'handler.mjs', ...flags], { cwd: app, env })
const wasm = readdirSync(cwd).find((name) => name.endsWith('.wasm'))

function serving(date) {
  writeFileSync(
    join(cwd, `${date}.capnp`),
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "app", worker = (compatibilityDate = "${date}", modules = [
          (name = "handler.js", esModule = embed "handler.js"),
          (name = "${wasm}", wasm = embed "${wasm}"),
        ])),
        (name = "internet", network = (allow = ["127.0.0.1/32"])),
      ],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "app")],
    );`,
  )
  return ['serve', `${date}.capnp`]
}

// npm's command is a script, which would not pass on the descriptor or the signal.
const { default: workerd } = (await import('workerd')).default

for (const date of [OLDEST_DATE, '2026-12-01']) {
  test(`it trips and recovers across requests, as of ${date}`, async (t) => {
    const command = [workerd, ...serving(date), '--control-fd=3']
    const call = over(`http://127.0.0.1:${await start(t, command, { cwd }, /"port":(\d+)/, 3)}`)
    const { service, recentFailures } = await tripsAndRecovers(t, call, 'web')

    // opossum's window moves on although no timer outlives a request.
    assert.ok(recentFailures > 0)
    await sleep(11_000)
    assert.equal((await call(service)).recentFailures, 0)
  })
}

test('a streamed body counts when it ends', async (t) => {
  const command = [workerd, ...serving(OLDEST_DATE), '--control-fd=3']
  const call = over(`http://127.0.0.1:${await start(t, command, { cwd }, /"port":(\d+)/, 3)}`)
  const service = await serve(t, (request, response) => {
    response.writeHead(200, { 'Content-Length': 2 })
    if (request.url === '/whole/stream') response.end('ok')
    else response.write('o', () => request.socket.end())
  })
  assert.deepEqual(await call(`${service}/whole/stream`), { successes: 3, failures: 0 })
  assert.deepEqual(await call(`${service}/cut/stream`), { successes: 0, failures: 3 })
})

test('an earlier compatibility date gives an error that names the cure', async () => {
  const run = exec(workerd, serving('2025-05-04'), { cwd, timeout: 60_000 })
  await assert.rejects(run, ({ stderr }) => stderr.includes(`compatibility_date to ${OLDEST_DATE}`))
})
