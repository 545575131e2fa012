import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NEEDS_REDIS, startRedis } from './redis.mjs'
import { complaintsOf, deadUrl, repeat, runModule, sized } from './support.mjs'

/** Each run is a process in which only workers load the package, and all are terminated. */
async function terminatesCleanly(body) {
  const worker = `
    const { Breaker, Fleet, Registry } = require('caudao')
    const busy = () => require('node:worker_threads').parentPort.postMessage('busy')
    ${body}`
  await repeat(sized(1, 200), async (run) => {
    const { stdout, stderr } = await runModule(`
      import { once } from 'node:events'
      import { setTimeout as sleep } from 'node:timers/promises'
      import { Worker } from 'node:worker_threads'
      const use = async (delay) => {
        const worker = new Worker(${JSON.stringify(worker)}, { eval: true, execArgv: [] })
        await once(worker, 'message')
        await sleep(delay)
        await worker.terminate()
      }
      await Promise.all([use(0), use(${run % 10})])
      await use(2)
      console.log('done')`)
    assert.deepEqual([stdout, complaintsOf({ stderr })], ['done\n', ''])
  })
}

test('workers can be terminated in mid-call', () =>
  terminatesCleanly(`
    const breaker = new Breaker('db', { maxConcurrent: 9 })
    const registry = new Registry({ maxSize: 3 })
    breaker.call(() => new Promise(() => {}), { timeout: 60000 })
    busy()
    for (let i = 0; ; i++) breaker.acquire().success(), breaker.stats(), registry.get('key ' + i).trip()`))

test('workers can be terminated while a fleet talks to them', NEEDS_REDIS, async (t) => {
  const { url } = await startRedis(t)
  await terminatesCleanly(`
    const fleet = new Fleet('${url}')
    const [one, other] = [new Breaker('db', { fleet }), new Breaker('db', { fleet })]
    other.onStateChange(() => {})
    new Fleet('${await deadUrl()}'.replace('http', 'redis')).ready(3)
    process.removeAllListeners('warning')
    fleet.ready(60000).then(async () => {
      busy()
      for (let i = 0; ; i++) {
        i % 2 ? one.reset() : one.trip()
        other.tryAcquire()?.success()
        if (i % 50 === 0) new Fleet('${url}').close()
        if (i % 7 === 0) await new Promise(setImmediate)
      }
    })`)
})
