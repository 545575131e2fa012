import { call, stream } from './guarded.mjs'

export async function handle(request) {
  const service = new URL(request.url).searchParams.get('service')
  return Response.json(await (service.endsWith('/stream') ? stream : call)(service))
}

export default { fetch: handle }
