/** Follows a response's body that a client hands over as a stream. */

import type { ClientRequest } from 'node:http'
import type { Readable } from 'node:stream'
import type { LazyCall } from '../lazy/call.js'
import { hasReader, whenClosed } from '../lazy/closing.js'
import { errorMonitor } from '../runtime.js'

/** A pipeline also destroys its source with its destination's error, which is not the service's. */
const BROKEN_OFF = /^(ECONN|ETIMEDOUT$|ERR_CANCELED$|ERR_HTTP2_|HPE_|Z_)/

export function followWebBody(call: LazyCall, body: ReadableStream): void {
  call.answered()
  call.awaitReader(() => hasReader(body))
  whenClosed(body, (error) => {
    // A deadline also breaks a body that nobody wants. The network's errors are TypeErrors.
    const hasBroken =
      error !== undefined && (hasReader(body) || (error as Error)?.name === 'TypeError')
    if (hasBroken) call.threw(error)
    else call.succeeded()
  })
}

export function followBody(call: LazyCall, body: Readable & { req?: ClientRequest }): void {
  call.answered()
  const isRead = () => body.readableFlowing !== null || body.readableDidRead
  call.awaitReader(isRead)
  const report = (error: NodeJS.ErrnoException | null) => {
    // When a loop or a pipeline leaves a response, Node aborts its request and reports a reset.
    const wasLeft = error?.code === 'ECONNRESET' && body.req?.aborted
    if (!error || wasLeft || !BROKEN_OFF.test(String(error.code))) call.succeeded()
    else call.threw(error)
  }
  if (body.destroyed) report(body.errored)
  // A listener for 'error' itself would hide an error that the caller has not handled.
  body.once(errorMonitor, report)
  for (const event of ['end', 'close']) body.once(event, () => report(body.errored))
}
