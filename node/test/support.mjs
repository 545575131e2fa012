import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import net from 'node:net'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import FakeTimers from '@sinonjs/fake-timers'
import { Breaker, ManualClock, setLogger } from 'caudao'

setLogger(null)

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const exec = promisify(execFile)
export const noop = () => {}
export const never = () => new Promise(noop)
export const boom = new Error('boom')
export const fail = () => Promise.reject(boom)
export const throwing = (error) => () => {
  throw error
}
export const abortError = () => new DOMException('aborted', 'AbortError')
/** Enough calls that their timeouts share a timer and their start times a reading. */
export const MANY = 200

/** The size of a run in CI, or under `make stress-node`. */
export const sized = (quick, long) => (process.env.CAUDAO_STRESS ? long : quick)

/** Three failures open it, for ten seconds, on a manual clock. */
export function setUp(options) {
  const clock = new ManualClock()
  const breaker = new Breaker('db', { consecutiveFailures: 3, openFor: 10_000, clock, ...options })
  const events = []
  breaker.onStateChange((event) => events.push(event))
  return { breaker, clock, events }
}

export function setUpHalfOpen(options) {
  const made = setUp(options)
  made.breaker.trip()
  made.clock.advance(10_000)
  return made
}

export function counts(breaker) {
  const { successes, failures, ignored } = breaker.stats()
  return { successes, failures, ignored }
}

/** What `counts` gives when every call had one outcome. */
export function only(outcome, times = 1) {
  return { successes: 0, failures: 0, ignored: 0, [outcome]: times }
}

export function deferred() {
  const made = {}
  made.promise = new Promise((resolve, reject) => Object.assign(made, { resolve, reject }))
  return made
}

export async function repeat(times, step) {
  for (let i = 0; i < times; i++) await step(i)
}

setFlagsFromString('--expose-gc')
export const gc = runInNewContext('gc')

/** Waits until the target of a weak reference is gone, and finalizers have had their turns. */
export async function collected(reference) {
  for (let round = 0; reference.deref(); round++) {
    if (round === 20) throw new Error('it was never collected')
    await nextTurn()
    gc()
  }
  await repeat(10, () => nextTurn())
}

/** The warnings emitted during the test, as text. They are not printed. */
export function warningsOf(test) {
  const warnings = []
  test.mock.method(process, 'emitWarning', (message, { detail } = {}) => {
    warnings.push(`${message}\n${detail}`)
  })
  return warnings
}

/** Runs an ES module in a process of its own. It rejects unless the exit code is 0. */
export function runModule(source, options) {
  const args = ['--input-type=module', '-e', source]
  return exec(process.execPath, args, { cwd: ROOT, timeout: 600_000, ...options })
}

/** The JavaScript samples of a Markdown page. */
export function samplesOf(page) {
  return Array.from(readFileSync(page, 'utf8').matchAll(/^```js\n(.*?)^```/gms), ([, code]) => code)
}

/** What a program printed on stderr, but for the lines about its circuits. */
export const complaintsOf = ({ stderr }) => stderr.replace(/^caudao: .*\n/gm, '')

/** Whether a sample imports a client that only `make test-clients-node` installs. */
export const needsClients = (sample) => /from '(pg|openai|@grpc\/grpc-js)'/.test(sample)

/** Starts a loopback server for the length of a test, and gives its URL. */
export async function serve(test, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  test.after(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}`
}

let deadPort

/** A loopback URL that refuses connections. A client holds its port, so no server can take it. */
export async function deadUrl() {
  deadPort ??= (async () => {
    const server = net.createServer((socket) => socket.unref()).unref()
    await once(server.listen(0, '127.0.0.1'), 'listening')
    const host = '127.0.0.1'
    const client = net.connect({ port: server.address().port, host, localAddress: host })
    await once(client, 'connect')
    return client.unref().localPort
  })()
  return `http://127.0.0.1:${await deadPort}`
}

/** Installs fake timers until the test ends. */
export function fakeTimers(test) {
  const toFake = ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'Date']
  const clock = FakeTimers.install({ now: 1_000_000, toFake })
  test.after(() => clock.uninstall())
  return clock
}

/** Lets time pass without letting any timer fire. */
export function block(milliseconds) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds)
}

/** Runs `step` at each of the last depths of the stack, so that it overflows at every point. */
export function nearStackLimit(step) {
  let returns = 0
  const descend = () => {
    try {
      descend()
    } catch {}
    if (returns > 50) return
    // Each extra argument takes one word, which is finer than a frame.
    for (let words = 15; words >= 0; words--) {
      try {
        step(...Array(words))
        returns++
      } catch {
        returns = 0
      }
    }
  }
  // Compiling a function needs far more room than calling it, so a second run overflows elsewhere.
  descend()
  returns = 0
  descend()
}

/** A seeded generator of numbers from 0 up to 1. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1
  return () => {
    state ^= state << 13
    state ^= state >>> 17
    state ^= state << 5
    return (state >>> 0) / 2 ** 32
  }
}
