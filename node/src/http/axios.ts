import type { Signal } from '../aborts.js'
import { isGiven, wrongType } from '../arguments.js'
import type { LazyCall } from '../lazy/call.js'
import type { Registry } from '../registry.js'
import type { Anything } from '../types.js'
import { followBody } from './body.js'
import { guardClient } from './client.js'
import type { Exchange, Target } from './exchange.js'
import { type AdapterOptions, registryOf } from './options.js'
import { originOf } from './origins.js'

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
  validateStatus?: ((status: number) => boolean) | null
}

interface Response {
  status: number
  data?: Anything
  request?: { res?: { responseUrl?: string } }
}

interface Failure {
  message?: string
  response?: Response
  /** Until there is a response, it is follow-redirects' request. */
  request?: { _isRedirect?: boolean; _currentUrl?: string }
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

function finalUrlOf(response: Response | undefined, config: Config): string | undefined {
  // Over a socket it has no host.
  return config.socketPath ? undefined : response?.request?.res?.responseUrl
}

const followData = (call: LazyCall, response: Response) => followBody(call, response.data)

function responded(exchange: Exchange, response: Response, config: Config): void {
  const isStream = typeof response?.data?.pipe === 'function'
  exchange.responded(response, finalUrlOf(response, config), isStream ? followData : undefined)
}

function threw(exchange: Exchange, error: Failure | undefined, config: Config): void {
  const response = error?.response
  const finalUrl = finalUrlOf(response, config)
  // axios also attaches the response when its body was cut short.
  if (response && config.validateStatus && !config.validateStatus(response.status)) {
    exchange.responded(response, finalUrl)
    return
  }
  // The caller's own limit, which axios reports with the code of a 5xx.
  exchange.isCallersMistake = /^maxContentLength size/.test(String(error?.message))
  const sent = error?.request
  exchange.threw(error, finalUrl ?? (sent?._isRedirect ? sent._currentUrl : undefined))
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
    // The fetch adapter is made from each request's `env`.
    send: (config) => axios.getAdapter(adapter, config)(config),
    targetOf,
    networkError: networkError.bind(undefined, axios),
    responded,
    threw,
  })
  return Object.assign(guarded as Adapter, { registry })
}
