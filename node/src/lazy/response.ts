/** Follows the body of one of fetch's responses. It stays the same object, with the same stream. */

import type { Anything } from '../types.js'
import type { LazyCall } from './call.js'
import { hasReader, whenClosed } from './closing.js'

interface Following {
  /** More than one when breakers are nested. */
  calls: LazyCall[]
  /** The body's stream, once the caller has asked for it. */
  stream?: ReadableStream
}

const following = new WeakMap<object, Following>()
/** By a response's own prototype: the one that takes its place. */
const prototypes = new WeakMap<object, object>()

const READERS = ['arrayBuffer', 'blob', 'bytes', 'formData', 'json', 'text']

/** Any other response has said all that it will. */
export function hasBodyToFollow(value: Anything): boolean {
  if (value?.[Symbol.toStringTag] !== 'Response' || !Object.isExtensible(value)) return false
  return value.ok && !value.bodyUsed && (following.has(value) || Boolean(value.body))
}

export function followResponse(call: LazyCall, response: Response): void {
  const state = following.get(response) ?? adopt(response, [])
  state.calls.push(call)
  call.answered()
  call.awaitReader(() => state.stream !== undefined && hasReader(state.stream))
}

function adopt(response: Response, calls: LazyCall[]): Following {
  const original = Object.getPrototypeOf(response)
  if (!prototypes.has(original)) prototypes.set(original, prototypeOver(original))
  const state = { calls }
  following.set(response, state)
  Object.setPrototypeOf(response, prototypes.get(original) as object)
  return state
}

function prototypeOver(original: Anything): object {
  const prototype = Object.create(original)
  const define = (name: string, value: (this: Response) => unknown) =>
    Object.defineProperty(prototype, name, { value, writable: true, configurable: true })
  for (const name of READERS.filter((it) => it in original)) {
    define(name, function () {
      const calls = (!this.bodyUsed && following.get(this)?.calls) || []
      return followReading(calls, name, original[name].call(this))
    })
  }
  define('clone', function () {
    const copy = original.clone.call(this)
    adopt(copy, following.get(this)?.calls ?? [])
    return copy
  })
  return Object.defineProperty(prototype, 'body', {
    configurable: true,
    get() {
      const stream = Reflect.get(original, 'body', this)
      const state = following.get(this)
      if (state && stream?.getReader && stream !== state.stream) {
        // Weakly, since fetch frees the connection of a response that is collected unread.
        followStream(state, stream, new WeakRef(this))
      }
      return stream
    },
  })
}

function followReading(calls: LazyCall[], name: string, pending: Promise<unknown>) {
  for (const call of calls) call.reading()
  return pending.then(
    (value) => {
      for (const call of calls) call.succeeded()
      return value
    },
    (error) => {
      // A body that does not parse has still arrived.
      const hasArrived = error?.name === 'SyntaxError' || (name === 'formData' && !error?.cause)
      for (const call of calls) hasArrived ? call.succeeded() : call.threw(error)
      throw error
    },
  )
}

function followStream(state: Following, stream: ReadableStream, response: WeakRef<Response>): void {
  state.stream = stream
  whenClosed(stream, (error) => {
    // A deadline also breaks a body that nobody wants.
    const hasBroken = error !== undefined && (hasReader(stream) || response.deref()?.bodyUsed)
    for (const call of state.calls) hasBroken ? call.threw(error) : call.succeeded()
  })
}
