/** Follows the streams of the OpenAI and Anthropic SDKs. */

import type { Anything } from '../types.js'
import type { LazyCall } from './call.js'
import { intercept } from './intercept.js'
import { followIterator } from './iterators.js'

/** What `stream: true` gives. A loop, `tee` and `toReadableStream` use one of these two methods. */
export function followModelStream(call: LazyCall, stream: Anything): void {
  let isTaken = false
  for (const name of [Symbol.asyncIterator, 'iterator']) {
    intercept(stream, name, (proceed) => {
      const iterator = proceed()
      // One method may call the other, and a second iterator only throws that it is consumed.
      if (!isTaken) followIterator(call, iterator, stream.controller.signal)
      isTaken = true
      return iterator
    })
  }
  call.awaitReader()
}

const ITEM_EVENTS = ['streamEvent', 'chunk', 'event', 'chatCompletion']

/**
 * What `messages.stream()` and its like give, which runs whether or not it is read. A listener for
 * 'error' would hide an error that the caller has not handled.
 */
export function followModelHelper(call: LazyCall, helper: Anything): void {
  // A loop that breaks calls this too. Any other abort comes from a signal, and may be a deadline.
  let isLeft = false
  intercept(helper, 'abort', (proceed) => {
    isLeft = true
    return proceed()
  })
  intercept(helper, '_emit', (proceed, event: string, error: unknown) => {
    if (event === 'error') call.threw(error)
    else if (event === 'abort') call.aborted(helper.controller.signal, !isLeft)
    else if (event === 'end') call.succeeded()
    else if (ITEM_EVENTS.includes(event)) call.answered()
    try {
      return proceed()
    } catch (thrown) {
      // One of the caller's listeners threw, which the helper will report as its own error.
      call.closed()
      throw thrown
    }
  })
}
