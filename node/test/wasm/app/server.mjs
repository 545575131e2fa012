import { createServer } from 'node:http'
import { call } from './guarded.mjs'

const server = createServer(async (request, response) => {
  const service = new URL(request.url, 'http://app').searchParams.get('service')
  response.end(JSON.stringify(await call(service)))
})
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`))
