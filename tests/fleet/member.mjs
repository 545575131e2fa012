import { createInterface } from 'node:readline'
import { Breaker, CircuitOpenError, Fleet } from 'caudao'

const fleet = new Fleet(process.argv[2], { quorum: Number(process.argv[3]) })
const options = { consecutiveFailures: 3, openFor: 1000, probeTimeout: 600_000, fleet }
const breaker = new Breaker('db', options)
const held = []
const DOWN = new Error('down')

const commands = {
  ready: () => fleet.ready(30_000),
  state: () => breaker.state,
  export: () => breaker.exportState(),
  restore: (text) => breaker.restoreState(text) === undefined,
  order: (name) => breaker[name.replace(/_(.)/, (_, letter) => letter.toUpperCase())](),
  hold: () => held.push(...Array.from({ length: 50 }, () => breaker.tryAcquire()).filter(Boolean)),
  release: () => held.splice(0).map((permit) => permit.success()).length,
  fail: async () => (await commands.traffic('down', 1)).ran === 1,
  async traffic(service, calls = 20) {
    let ran = 0
    const work = breaker.wrap(async () => {
      ran++
      if (service === 'down') throw DOWN
    })
    const start = performance.now()
    for (let call = 0; call < calls; call++) {
      await work().catch((error) => {
        if (error !== DOWN && !(error instanceof CircuitOpenError)) throw error
      })
    }
    return { ran, seconds: (performance.now() - start) / 1000 }
  },
}

for await (const line of createInterface({ input: process.stdin })) {
  const [command, ...argument] = line.split(' ')
  console.log(JSON.stringify((await commands[command](argument.join(' '))) ?? null))
}
