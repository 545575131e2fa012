/** Follows a call of grpc-js. Each kind is an emitter that ends with 'status'. */

import type { Duplex } from 'node:stream'
import { errorMonitor } from '../runtime.js'
import type { LazyCall } from './call.js'

export function followGrpcCall(call: LazyCall, stream: Duplex): void {
  // A stream's status waits behind its messages, so one that is never read never ends.
  const isRead = () => stream.readableFlowing !== null || stream.readableDidRead
  let isUnread = () => false
  const answered = () => {
    call.answered()
    isUnread = () => !isRead()
    call.awaitReader(isRead)
  }
  if (stream.readableDidRead || stream.readableLength > 0) answered()
  else stream.once('metadata', answered)
  const failed = (error: unknown) => (isUnread() ? call.closed() : call.threw(error))
  // A listener for 'error' itself would hide an error that the caller has not handled.
  stream.on(errorMonitor, (error: { code?: unknown }) => {
    // Any other is its reader's, as when a loop or a pipeline destroys it.
    if (typeof error?.code === 'number' && 'details' in error) failed(error)
    else call.closed()
  })
  stream.prependOnceListener('status', (status: { code: number; details: string }) => {
    if (status.code === 0) call.succeeded()
    else failed(Object.assign(new Error(status.details), status))
  })
  stream.once('close', () => {
    // An upload closes once it is all written, which is before its status comes.
    if (typeof stream.read === 'function' || !stream.writableEnded) call.closed()
  })
}
