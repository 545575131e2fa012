// Guards a real fetch, through both APIs, to a loopback server that dies and recovers.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import CircuitBreaker, { Breaker, CircuitOpenError, Fleet, ManualClock } from 'caudao'

async function main() {
  const server = createServer((_, response) => response.setHeader('Connection', 'close').end('ok'))
  // It keeps its port while it is dead, so that no other program can take it.
  let isDead = false
  server.on('connection', (socket) => isDead && socket.resetAndDestroy())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const get = async () => (await fetch(`http://127.0.0.1:${server.address().port}`)).text()

  const clock = new ManualClock()
  const breaker = new Breaker('service', { clock })
  const opossum = new CircuitBreaker(get, {
    timeout: false,
    resetTimeout: 500,
    rollingCountTimeout: 600_000,
  })
  assert.deepEqual([await breaker.call(get), await opossum.fire()], ['ok', 'ok'])

  isDead = true
  for (let i = 0; i < 5; i++) await assert.rejects(breaker.call(get), /fetch failed/)
  await assert.rejects(breaker.call(get), CircuitOpenError)
  let refused
  opossum.once('open', () => {
    refused = assert.rejects(opossum.fire(), { code: 'EOPENBREAKER' })
  })
  const halfOpen = once(opossum, 'halfOpen')
  for (let i = 0; i < 2; i++) await assert.rejects(opossum.fire(), /fetch failed/)
  await Promise.all([refused, halfOpen])

  isDead = false
  clock.advance(3000)
  assert.deepEqual([await breaker.call(get), await opossum.fire()], ['ok', 'ok'])
  console.log(breaker.state, opossum.closed)
  server.close()

  // Only the addon gets as far as reading a fleet's URL.
  assert.throws(() => new Fleet('nonsense'), RangeError)
  console.log('addon')
}

main()
