/** Finds the status and the Retry-After header in what HTTP clients return and throw. */

import { isObject } from '../arguments.js'
import { native } from '../native.js'

function statusOf(response: unknown): number | undefined {
  if (!isObject(response)) return undefined
  const { status } = response
  const candidate = Number.isInteger(status) ? status : response.statusCode
  return Number.isInteger(candidate) ? (candidate as number) : undefined
}

/**
 * @internal The status that a server really sent. An error that a program makes for its own
 * clients, as with http-errors, has a status too, but no response and no headers.
 */
export function statusOfError(error: unknown): number | undefined {
  if (!isObject(error)) return undefined
  if (isObject(error.$metadata)) return statusOf({ status: error.$metadata.httpStatusCode })
  return statusOf(error.response) ?? (isObject(error.headers) ? statusOf(error) : undefined)
}

/** @internal The Retry-After header of a response, or of an error that carries one. */
export function retryAfterOf(source: unknown): number | undefined {
  if (!isObject(source)) return undefined
  const response = source.response ?? source.$response
  const headers = (isObject(response) && response.headers) || source.headers
  if (!isObject(headers)) return undefined
  const header =
    typeof headers.get === 'function'
      ? headers.get('retry-after')
      : (headers['retry-after'] ?? headers['Retry-After'])
  if (typeof header !== 'string' && typeof header !== 'number') return undefined
  return native.parseRetryAfter(String(header)) ?? undefined
}

/** A `failureOnResult` for responses: true for 408, 429, and 5xx except 501 and 505. */
export function httpFailure(response: unknown): boolean {
  const status = statusOf(response)
  return status !== undefined && native.isFailureStatus(status)
}
