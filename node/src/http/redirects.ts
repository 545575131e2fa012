/**
 * Finds where a redirected request failed. fetch's error does not say, but Node's fetch and Bun's
 * publish it. Following redirects here instead would change the caller's response.
 */

import { isObject } from '../arguments.js'
import { subscribe } from '../runtime.js'
import type { Anything } from '../types.js'
import { originOf } from './origins.js'

/** More than any process has under way at once. */
const MOST_REDIRECTS = 1000

/** By origin: the other origins that it has lately redirected to. */
const redirects = new Map<string | undefined, Set<string>>()
let redirectCount = 0
const failedAt = new WeakMap<object, string>()
let isWatching = false

export function watchRedirects(): void {
  if (isWatching) return
  isWatching = true
  subscribe('undici:request:headers', noteResponse)
  subscribe('undici:request:error', ({ request, error }: Anything) => {
    if (redirectCount > 0 && isObject(error)) failedAt.set(error, String(request?.origin))
  })
}

function noteResponse({ request, response }: Anything): void {
  if (!(response?.statusCode > 300 && response.statusCode < 400)) return
  const from = originOf(String(request?.origin))
  const location = locationIn(response.headers)
  const to = originOf(location.startsWith('//') ? from?.split('//')[0] + location : location)
  if (to === undefined || to === from || redirects.get(from)?.has(to)) return
  if (++redirectCount > MOST_REDIRECTS) {
    redirects.clear()
    redirectCount = 1
  }
  redirects.set(from, (redirects.get(from) ?? new Set<string>()).add(to))
}

/** The headers are a list of names and values in turn, or else an object. */
function locationIn(headers: Anything): string {
  if (!Array.isArray(headers)) return String(headers?.location)
  const at = headers.findIndex((it, index) => index % 2 === 0 && /^location$/i.test(it))
  return at < 0 ? '' : String(headers[at + 1])
}

const DENOS_MESSAGE = /^error sending request (?:from \S+ )?for (?:url \()?(https?:\/\/[^\s/)]+)/

/**
 * The origin that Deno's error names. Believe it only of the runtime's own fetch, since a caller's
 * may send a request for one origin to another.
 */
export function originNamedBy(error: Anything): string | undefined {
  return DENOS_MESSAGE.exec(error?.cause?.message)?.[1]
}

/**
 * The origin at which this error arose, if `first` is known to redirect there. That it differs is
 * not enough, since a dispatcher may send a request for one origin to another.
 */
export function redirectThatFailed(first: string | undefined, error: Anything): string | undefined {
  if (!redirects.has(first) || !isObject(error)) return undefined
  // Not `error.cause`, which may be a getter that throws.
  const cause = Object.getOwnPropertyDescriptor(error, 'cause')?.value
  const last = originOf(failedAt.get(cause ?? error) ?? '')
  const reached = new Set(redirects.get(first))
  for (const origin of reached) for (const next of redirects.get(origin) ?? []) reached.add(next)
  return last !== undefined && reached.has(last) ? last : undefined
}
