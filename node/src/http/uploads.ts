/** Tells an upload whose source failed from a service that did. */

import { whenClosed } from '../lazy/closing.js'
import { intercept } from '../lazy/intercept.js'
import { isErrored } from '../runtime.js'
import type { Anything } from '../types.js'

/**
 * Whether fetch or axios failed because the stream that it was sending did. No other error is
 * believed, since a pipeline also destroys its source with its destination's error.
 */
export function isSourcesError(error: Anything, request: Anything): boolean {
  if (!error?.cause) return false
  if (!error.isAxiosError) return error.message === 'fetch failed' && hasFailed(request?.body)
  const source = error.config?.data
  return hasFailed(source) && (source.getReader || source.errored === error.cause)
}

function hasFailed(source: Anything): boolean {
  if (source?.getReader) return Boolean(isErrored(source))
  // A fetch that gives up destroys its source with an AbortError.
  return Boolean(source?.pipe && source.errored && source.errored.name !== 'AbortError')
}

/** For the bodies that do not show afterwards, on every runtime, that they have failed. */
export function watchSource(body: Anything, onError: () => void): void {
  if (body.getReader) {
    whenClosed(body, (error) => error !== undefined && onError())
  } else if (body[Symbol.toStringTag] === 'AsyncGenerator' && Object.isExtensible(body)) {
    intercept(body, 'next', (proceed) =>
      proceed().catch((error: unknown) => {
        onError()
        throw error
      }),
    )
  }
}
