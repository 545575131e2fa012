// What an app on any platform has: breakers that are made as it loads, and serve every request.
import { Breaker, breakerFetch, Fleet, isRejection, Registry, setLogger } from 'caudao'
import CircuitBreaker from 'dependent'

setLogger(null)

const PERIOD = 1000
const read = async (response) => (await response).text()
const get = (url) => read(fetch(url))

const options = { openFor: PERIOD, maxOpenFor: PERIOD }
const breaker = new Breaker('service', options)
const guardedFetch = breakerFetch({ registry: new Registry(options) })
const opossum = new CircuitBreaker((url) => get(url), { resetTimeout: PERIOD })

const WAYS = {
  breaker: breaker.wrap(get, { timeout: 60_000 }),
  fetch: (url) => read(guardedFetch(url)),
  // It looks first, as many apps do, so it recovers only if time alone ends the period.
  opossum: (url) => (opossum.opened ? 'rejected' : opossum.fire(url)),
}

async function outcomeOf(way, url) {
  try {
    return await way(url)
  } catch (error) {
    return isRejection(error) ? 'rejected' : 'failed'
  }
}

function fleetError() {
  try {
    // Only the addon gets as far as reading the URL.
    new Fleet('nonsense')
  } catch (error) {
    return String(error)
  }
}

/** Calls the service once in each way, and says what happened. */
export async function call(url) {
  const outcomes = {}
  for (const name in WAYS) outcomes[name] = await outcomeOf(WAYS[name], `${url}/${name}`)
  const states = [breaker, ...guardedFetch.registry].map(({ state }) => state)
  return {
    outcomes,
    states: [...states, opossum.closed ? 'closed' : 'not closed'],
    isOneCopy: CircuitBreaker.Breaker === Breaker,
    recentFailures: opossum.stats.failures,
    fleet: fleetError(),
  }
}

/** Reads a body as a stream in three ways, and gives the breaker's counts. */
export async function stream(url) {
  const guarded = breakerFetch()
  const readers = [
    (body) => new Response(body.pipeThrough(new TransformStream())).text(),
    async (body) => {
      for await (const _ of body);
    },
    async (body) => {
      for (const reader = body.getReader(); !(await reader.read()).done; );
    },
  ]
  for (const reader of readers) await reader((await guarded(url)).body).catch(() => {})
  await new Promise((resolve) => setTimeout(resolve))
  const { successes, failures } = [...guarded.registry][0].stats()
  return { successes, failures }
}
