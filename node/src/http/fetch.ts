import type { Signal } from '../aborts.js'
import { isGiven, isObject, requireFunction } from '../arguments.js'
import { followResponse, hasBodyToFollow } from '../lazy/response.js'
import type { Registry } from '../registry.js'
import { baseUrl } from '../runtime.js'
import type { Anything } from '../types.js'
import { guardClient } from './client.js'
import type { Exchange, Target } from './exchange.js'
import { type AdapterOptions, registryOf } from './options.js'
import { originOf } from './origins.js'
import { originNamedBy } from './redirects.js'
import { isSourcesError, watchSource } from './uploads.js'

type AnyFetch = (input: Anything, init?: Anything) => Promise<{ status: number }>

export interface FetchOptions<Fetch extends AnyFetch = typeof fetch>
  extends AdapterOptions<[url: URL, init: Parameters<Fetch>[1]]> {
  /** The default is the global `fetch`, as it is when the adapter is made. */
  fetch?: Fetch | undefined
}

const networkError = (message: string) => new TypeError(message)

function admitted(exchange: Exchange, init: RequestInit | undefined): void {
  if (!isObject(init?.body)) return
  watchSource(init.body, () => {
    exchange.isCallersMistake = true
  })
}

function responded(exchange: Exchange, response: Response | undefined): void {
  const finalUrl = response?.redirected ? response.url : undefined
  exchange.responded(response, finalUrl, hasBodyToFollow(response) ? followResponse : undefined)
}

/** A `fetch` with a breaker for each origin. */
export function breakerFetch<Fetch extends AnyFetch = typeof fetch>(
  options: FetchOptions<Fetch> = {},
): Fetch & { readonly registry: Registry } {
  const registry = registryOf(options, 'fetch')
  const { key, fetch: send = globalThis.fetch } = options
  requireFunction('fetch', send)

  function targetOf(input: unknown, init: RequestInit | undefined): Target | undefined {
    const request = isObject(input) && typeof input.url === 'string' ? input : undefined
    const url = String(request?.url ?? input)
    const signal = init?.signal === undefined ? (request?.signal as Signal) : init.signal
    const origin = originOf(url)
    // fetch refuses these without asking the service.
    if (origin === undefined || signal?.aborted) return undefined
    const name = key ? key(new URL(url, baseUrl()), init) : origin
    return isGiven(name) ? { name, origin, signal } : undefined
  }

  const isRuntimes = send === globalThis.fetch

  function threw(exchange: Exchange, error: unknown, request: unknown, init: Anything): void {
    // Bun rejects with the source's own error.
    const isSources = isObject(error) && error === init?.body?.errored
    exchange.isCallersMistake ||= isSources || isSourcesError(error, init?.body ? init : request)
    exchange.threw(error, isRuntimes ? originNamedBy(error) : undefined)
  }

  const guarded = guardClient(registry, {
    send,
    targetOf,
    admitted,
    networkError,
    responded,
    threw,
  })
  return Object.assign(guarded as Fetch, { registry })
}
