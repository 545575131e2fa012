import type { Signal } from '../aborts.js'
import { isGiven, isObject, wrongType } from '../arguments.js'
import type { LazyCall } from '../lazy/call.js'
import type { Registry } from '../registry.js'
import type { Anything } from '../types.js'
import { followBody, followWebBody } from './body.js'
import { guardClient } from './client.js'
import type { Exchange, Target } from './exchange.js'
import { type AdapterOptions, registryOf } from './options.js'
import { originOf } from './origins.js'
import { originNamedBy } from './redirects.js'

type Fetch = (request: Anything, init?: Anything) => Promise<Anything>
type AnyAdapter = (config: Anything) => Promise<unknown>

/** The caller hands over axios, since `import` and `require` give different copies of its classes. */
interface Axios<Adapter> {
  getAdapter(adapters: Anything, config?: Anything): Adapter
  AxiosError: new (message?: string, code?: string) => Error & { toJSON(): object }
  defaults: { adapter?: unknown }
}

interface Config {
  url?: string
  baseURL?: string
  allowAbsoluteUrls?: boolean
  socketPath?: string
  signal?: Signal
  env?: { fetch?: Fetch }
  validateStatus?: ((status: number) => boolean) | null
}

/** Node's request, an XMLHttpRequest or fetch's. */
interface Sent {
  res?: { responseUrl?: string }
  responseURL?: string
  /** These two are follow-redirects', until there is a response. */
  _isRedirect?: boolean
  _currentUrl?: string
}

interface Response {
  status: number
  data?: Anything
  request?: Sent
}

interface Failure {
  message?: string
  response?: Response
  request?: Sent
}

export interface AxiosOptions<Adapter extends AnyAdapter>
  extends AdapterOptions<[config: Parameters<Adapter>[0]]> {
  /** What sends the requests, as axios's own `adapter` option takes it. */
  adapter?: Adapter | string | (Adapter | string)[] | undefined
}

/** `axios.getUri` would say the same, but it merges the whole config anew. */
function urlWithOrigin({ url = '', baseURL, allowAbsoluteUrls }: Config): string {
  const usesBase = baseURL && (allowAbsoluteUrls === false || !/^([a-z][\w+.-]*:)?\/\//i.test(url))
  return String(usesBase ? baseURL : url)
}

/** By fetch's request: where it was redirected to, which axios does not pass on. */
const redirected = new WeakMap<object, string>()
/** axios keeps an adapter for each fetch for good, so each gets only one of these. */
const notingFetches = new WeakMap<Fetch, Fetch>()
const globalFetch: Fetch = (request, init) => fetch(request, init)

function noting(send = globalFetch): Fetch {
  const known = notingFetches.get(send)
  if (known) return known
  const made: Fetch = async (request, init) => {
    const response = await send(request, init)
    if (response?.redirected && isObject(request)) redirected.set(request, response.url)
    return response
  }
  notingFetches.set(send, made)
  return made
}

function finalUrlOf(sent: Sent | undefined, config: Config): string | undefined {
  // Over a socket it has no host.
  if (!sent || config.socketPath) return undefined
  if (sent._isRedirect) return sent._currentUrl
  return sent.res?.responseUrl ?? sent.responseURL ?? redirected.get(sent)
}

function followData(call: LazyCall, { data }: Response): void {
  if (data.pipe) followBody(call, data)
  else followWebBody(call, data)
}

function responded(exchange: Exchange, response: Response, config: Config): void {
  const isStream = typeof (response?.data?.pipe ?? response?.data?.getReader) === 'function'
  const finalUrl = finalUrlOf(response?.request, config)
  exchange.responded(response, finalUrl, isStream ? followData : undefined)
}

function threw(exchange: Exchange, error: Failure | undefined, config: Config): void {
  const response = error?.response
  const finalUrl = finalUrlOf(response?.request ?? error?.request, config)
  // axios also attaches the response when its body was cut short.
  if (response && config.validateStatus && !config.validateStatus(response.status)) {
    exchange.responded(response, finalUrl)
    return
  }
  // The caller's own limit, which axios reports with the code of a 5xx.
  exchange.isCallersMistake = /^maxContentLength size/.test(String(error?.message))
  exchange.threw(error, finalUrl ?? (config.env?.fetch ? undefined : originNamedBy(error)))
}

/** Interceptors need the config. It may hold a password, so it is kept out of logs. */
function networkError(axios: Axios<unknown>, message: string, config: Config): Error {
  const error = new axios.AxiosError(message, 'ERR_NETWORK')
  const { toJSON } = error
  return Object.defineProperties(error, {
    config: { value: config, writable: true, enumerable: false },
    toJSON: { value: () => ({ ...toJSON.call(error), config: undefined }), writable: true },
  })
}

/** An axios adapter with a breaker for each origin. */
export function breakerAdapter<Adapter extends AnyAdapter>(
  axios: Axios<Adapter>,
  options: AxiosOptions<NoInfer<Adapter>> = {},
): Adapter & { readonly registry: Registry } {
  if (typeof axios?.getAdapter !== 'function') {
    throw wrongType('the first argument', "axios's default export", axios)
  }
  const registry = registryOf(options, 'adapter')
  const { key, adapter = axios.defaults.adapter } = options

  function targetOf(config: Config): Target | undefined {
    const origin = originOf(urlWithOrigin(config))
    const name = key ? key(config) : origin
    return isGiven(name) ? { name, origin, signal: config.signal } : undefined
  }

  // A wrong name is refused now, not at the first request.
  axios.getAdapter(adapter)
  const guarded = guardClient(registry, {
    send(config: Config) {
      // The fetch adapter is made from each request's `env`.
      const env = { ...config.env, fetch: noting(config.env?.fetch ?? undefined) }
      return axios.getAdapter(adapter, { env })(config)
    },
    targetOf,
    networkError: networkError.bind(undefined, axios),
    responded,
    threw,
  })
  return Object.assign(guarded as Adapter, { registry })
}
