// Installs a small app from the packages that `make pack-wasm` makes, and takes it through an outage.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { emptyProject, registryOf } from '../package/support.mjs'
import { ROOT, serve } from '../support.mjs'

export const PACKAGES = join(ROOT, 'target/npm')

/** By what runs the core: what making a fleet with a bad URL throws. */
export const ENGINES = {
  addon: /^RangeError/,
  fallback: /^Error: A Fleet needs the addon.*mark 'caudao' as external/s,
  either: /^RangeError|^Error: A Fleet needs the addon/,
  web: /^Error: A Fleet needs Node.js, Bun or Deno.*Leave out the fleet option/,
}

/** Gives the app's folder. */
export async function installApp(test, ...flags) {
  const cwd = emptyProject(test)
  const install = await registryOf(test, PACKAGES)
  await install(cwd, ...flags, 'caudao')
  cpSync(new URL('app', import.meta.url), cwd, { recursive: true })
  // Libraries that use opossum are mostly CommonJS.
  const dependent = join(cwd, 'node_modules/dependent')
  mkdirSync(dependent)
  // Turbopack's edge runtime cannot `require` anything that has WebAssembly.
  const exports = { 'edge-light': './index.mjs', default: './index.js' }
  writeFileSync(join(dependent, 'package.json'), JSON.stringify({ name: 'dependent', exports }))
  writeFileSync(join(dependent, 'index.mjs'), "export { default } from 'caudao'")
  writeFileSync(join(dependent, 'index.js'), "module.exports = require('caudao')")
  return cwd
}

/** Runs a program for the length of a test, and gives the first match in what it writes to `fd`. */
export async function start(test, [program, ...args], options, pattern, fd = 1) {
  const stdio = ['ignore', 'pipe', 'inherit', 'pipe']
  const child = spawn(program, args, { ...options, stdio })
  const exited = once(child, 'exit')
  test.after(() => child.kill('SIGKILL') && exited)
  for await (const line of createInterface(child.stdio[fd])) {
    if (pattern.test(line)) return line.match(pattern)[1]
  }
  assert.fail(`${program} ended before it was ready`)
}

/** Starts an app that prints its URL. */
export function startServer(test, command, options) {
  return start(test, command, options, /(http:\/\/127\.0\.0\.1:\d+)/)
}

/** The `call` of an app that answers at this URL. */
export function over(url) {
  return async (service) => {
    const text = await (await fetch(`${url}?service=${service}`)).text()
    return text.startsWith('{') ? JSON.parse(text) : assert.fail(text)
  }
}

const each = (value) => ({ breaker: value, fetch: value, opossum: value })

/** `call` is the app's, and is given the service's URL. It gives the app's last answer. */
export async function tripsAndRecovers(test, call, engine) {
  let isDead = false
  const reached = new Set()
  const service = await serve(test, (request, response) => {
    reached.add(request.url.slice(1))
    if (isDead) return request.socket.resetAndDestroy()
    response.writeHead(200, { 'Access-Control-Allow-Origin': '*', Connection: 'close' }).end('ok')
  })

  const { outcomes, isOneCopy, fleet } = await call(service)
  assert.deepEqual([outcomes, isOneCopy], [each('ok'), true])
  assert.match(fleet, ENGINES[engine])

  isDead = true
  const seen = each('')
  for (let i = 0; i < 20 && !Object.values(seen).every((it) => it.includes('rejected')); i++) {
    reached.clear()
    for (const [way, outcome] of Object.entries((await call(service)).outcomes)) {
      assert.equal(reached.has(way), outcome === 'failed')
      seen[way] += `${outcome} `
    }
  }
  for (const way in seen) assert.match(seen[way], /^(failed )+rejected/, way)

  isDead = false
  let answer
  for (let i = 0; i < 100; i++) {
    answer = await call(service)
    if (Object.values(answer.outcomes).every((it) => it === 'ok')) break
    await sleep(200)
  }
  assert.deepEqual([answer.outcomes, answer.states], [each('ok'), Array(3).fill('closed')])
  return { ...answer, service }
}
