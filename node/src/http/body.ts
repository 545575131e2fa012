/** Follows a response's body when it is a Node stream. */

import { errorMonitor } from 'node:events'
import type { ClientRequest } from 'node:http'
import type { Readable } from 'node:stream'
import type { Exchange } from './exchange.js'

/** A pipeline also destroys its source with its destination's error, which is not the service's. */
const BROKEN_OFF = /^(ECONN|ETIMEDOUT$|ERR_CANCELED$|ERR_HTTP2_|HPE_|Z_)/

export function followBody(exchange: Exchange, body: Readable & { req?: ClientRequest }): void {
  const permit = exchange.answered()
  const report = (error: NodeJS.ErrnoException | null) => {
    // When a loop or a pipeline leaves a response, Node aborts its request and reports a reset.
    const wasLeft = error?.code === 'ECONNRESET' && body.req?.aborted
    if (!error || wasLeft || !BROKEN_OFF.test(String(error.code))) permit.success()
    else permit.finish(exchange.classify(error), error)
  }
  if (body.destroyed) report(body.errored)
  // A listener for 'error' itself would hide an error that the caller has not handled.
  body.once(errorMonitor, report)
  for (const event of ['end', 'close']) body.once(event, () => report(body.errored))
}
