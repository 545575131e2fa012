// No peer has a registry or an adapter, so each is set against what a cockatiel user would write.
import axios from 'axios'
import { breakerAdapter, breakerFetch, Registry } from 'caudao'
import * as cockatiel from 'cockatiel'
import * as floors from './floors.mjs'
import { fail, HOUR, mostly, policy, work } from './subjects.mjs'

const URLS = Array.from({ length: 100 }, (_, i) => `https://host${i}.test/users/42`)
// The quickest way, which is right only for a URL as plain as these.
const originOf = (url) => url.slice(0, url.indexOf('/', 'https://'.length))

function answering(status) {
  const response = new Response(null, { status })
  return async () => response
}
const [respond, refuse] = [answering(200), answering(503)]

function byKey(make) {
  const made = new Map()
  return (key) => made.get(key) ?? made.set(key, make()).get(key)
}

const isFailure = ({ status }) => status >= 500
const httpPolicy = () => policy(undefined, cockatiel.handleAll.orWhenResult(isFailure))

const CLIENTS = {
  breakerFetch: {
    guard: (fetch, registry) => breakerFetch({ fetch, registry }),
    requestTo: (url) => url,
    urlOf: (url) => url,
  },
  breakerAdapter: {
    guard: (adapter, registry) => breakerAdapter(axios, { adapter, registry }),
    requestTo: (url) => ({ url }),
    urlOf: (config) => config.url,
  },
}

/** `makeService` is called for each contender, since a service keeps count of its turns. */
function through({ guard, requestTo, urlOf }, target, makeService) {
  // Each origin gets four calls in a row, and so its share of the successes.
  const on = (send) => {
    let call = 0
    return () => send(requestTo(URLS[(call++ >> 2) % URLS.length]))
  }
  const [policyFor, service] = [byKey(httpPolicy), makeService()]
  const followerFor = byKey(() => floors.following(respond))
  return {
    target,
    // A rejected request is never sent.
    bare: on(service === refuse ? respond : makeService()),
    ours: on(guard(makeService(), new Registry({ openFor: HOUR }))),
    cockatiel: on((request) => policyFor(originOf(urlOf(request))).execute(() => service(request))),
    ...(service === respond && {
      floor: on((request) => followerFor(new URL(urlOf(request)).origin)(request)),
    }),
  }
}

export const casesByOrigin = {
  'registry look-up and call': () => {
    const registry = new Registry()
    const policyFor = byKey(policy)
    return {
      target: null,
      ours: (i) => registry.get(URLS[i % URLS.length]).call(work),
      cockatiel: (i) => policyFor(URLS[i % URLS.length]).execute(work),
    }
  },
}

// A response is new each time, since its body can be read only once.
casesByOrigin['breakerFetch, with a body'] = () => {
  const send = async () => new Response('tea')
  const reading = (get) => async () => (await get(URLS[0])).text()
  const made = httpPolicy()
  return {
    target: null,
    bare: reading(send),
    ours: reading(breakerFetch({ fetch: send })),
    cockatiel: () => made.execute(reading(send)),
  }
}

for (const [name, client] of Object.entries(CLIENTS)) {
  Object.assign(casesByOrigin, {
    [name]: () => through(client, 2, () => respond),
    [`${name}, 503`]: () => through(client, null, () => mostly(refuse, respond)),
    [`${name}, error`]: () => through(client, null, () => mostly(fail, respond)),
    [`${name}, rejection`]: () => through(client, null, () => refuse),
  })
}
