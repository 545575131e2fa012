import { call } from './guarded.mjs'

export async function handle(request) {
  return Response.json(await call(new URL(request.url).searchParams.get('service')))
}

export default { fetch: handle }
