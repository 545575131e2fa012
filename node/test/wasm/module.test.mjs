// What can go wrong between JavaScript and WebAssembly's memory.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { runModule } from '../support.mjs'

async function outputOf(body) {
  const source = `
    import { setImmediate as nextTurn } from 'node:timers/promises'
    let memory
    const { Instance } = WebAssembly
    WebAssembly.Instance = function (...args) {
      const made = new Instance(...args)
      memory = made.exports.memory
      return made
    }
    const { Breaker, Registry } = await import('caudao')
    ${body}`
  const env = { ...process.env, NODE_OPTIONS: '--no-addons --expose-gc' }
  return JSON.parse((await runModule(source, { env })).stdout)
}

test('breakers that are collected give their memory back', async () => {
  const [early, late] = await outputOf(`
    async function churn(rounds) {
      for (; rounds > 0; rounds--) {
        for (let i = 0; i < 1000; i++) new Breaker('db')
        await nextTurn()
        gc()
        await nextTurn()
      }
      return memory.buffer.byteLength
    }
    console.log(JSON.stringify([await churn(5), await churn(25)]))`)
  assert.ok(late < 1.5 * early, `it grew from ${early} to ${late} bytes`)
})

test('text and events survive memory that grows in the middle of a call', async () => {
  const [grew, heard, message] = await outputOf(String.raw`
    const breaker = new Breaker('é\u{1f600}')
    const registry = new Registry()
    const before = memory.buffer.byteLength
    const heard = []
    breaker.onStateChange(({ to }) => {
      heard.push(to)
      if (to === 'closed') return
      for (let i = 0; i < 5000; i++) registry.get('key ' + i)
      breaker.reset()
    })
    breaker.trip()
    const grew = memory.buffer.byteLength > before
    let message
    try {
      breaker.restoreState('é'.repeat(5_000_000))
    } catch (error) {
      message = error.message
    }
    console.log(JSON.stringify([grew, heard, message]))`)
  assert.deepEqual([grew, heard], [true, ['open', 'closed']])
  assert.match(message, /10000000 bytes long/)
})
