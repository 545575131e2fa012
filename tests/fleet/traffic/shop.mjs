// The same application as shop.py, under node:cluster.
import cluster from 'node:cluster'
import { appendFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { Breaker, Fleet, isRejection } from 'caudao'

const note = (line) =>
  appendFileSync(`${process.env.SHOP_FOLDER}/notes`, `${process.pid} ${line}\n`)
const breaker = new Breaker('service', { fleet: new Fleet(process.env.SHOP_FLEET) })
breaker.onStateChange(({ to }) => note(to))

const depend = breaker.wrap(async (how) => {
  note(how)
  await sleep(how === 'hung' ? 3_600_000 : 50)
  if (how === 'down') throw new Error('down')
})

if (cluster.isPrimary) {
  for (let worker = 0; worker < 8; worker++) cluster.fork()
} else {
  createServer(async (request, response) => {
    await depend(request.url.slice(1)).catch((error) => isRejection(error) && note('rejected'))
    response.end()
  }).listen(Number(process.argv[2]), '127.0.0.1')
}
