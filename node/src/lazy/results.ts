/** Knows the results whose work is not over when they are returned. */

import { isObject } from '../arguments.js'
import type { Anything } from '../types.js'
import type { Follower, LazyCall } from './call.js'
import { followGrpcCall } from './grpc.js'
import { followIterator } from './iterators.js'
import { followModelHelper, followModelStream } from './models.js'
import { followResponse, hasBodyToFollow } from './response.js'

/** False of nearly every result, which then pays for nothing else. */
export function mayBeLazy(value: unknown): boolean {
  try {
    return (
      isObject(value) &&
      (Symbol.toStringTag in value ||
        'subscribe' in value ||
        'controller' in value ||
        'getPeer' in value)
    )
  } catch {
    // A proxy that throws says nothing.
    return false
  }
}

/** None for a plain value, and for an Observable, which cannot be followed. */
export function followerOf(value: Anything): Follower | undefined {
  try {
    if (!Object.isExtensible(value)) return undefined
    const tag = value[Symbol.toStringTag]
    if (tag === 'Generator' || tag === 'AsyncGenerator') return followGenerator
    if (hasBodyToFollow(value)) return followResponse
    if (value.controller?.signal && Symbol.asyncIterator in value) {
      if (typeof value.iterator === 'function') return followModelStream
      if (typeof value._emit === 'function' && value.ended === false) return followModelHelper
    }
    if (value.getPeer && value.cancel && value.once && !value.destroyed) return followGrpcCall
  } catch {
    // A property that throws says nothing.
  }
  return undefined
}

function followGenerator(call: LazyCall, generator: object): void {
  followIterator(call, generator)
  call.awaitReader()
}

export function isObservable(value: object): boolean {
  const key = (Symbol as { observable?: symbol }).observable ?? '@@observable'
  try {
    return 'subscribe' in value && key in value
  } catch {
    return false
  }
}
