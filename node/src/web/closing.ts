/**
 * Stands in for `../lazy/closing.ts` in browsers and edge runtimes, where only its reader can hear
 * how a stream ends. A stream of our own in its place would make a proxy copy every chunk through
 * JavaScript, so this listens to each way of reading instead.
 */

import { intercept } from '../lazy/intercept.js'
import { timers } from '../runtime.js'
import type { Anything } from '../types.js'

const heard = new WeakSet<object>()

/** False of a stream that the runtime itself reads, as it does for `new Response(stream)`. */
export function hasReader(stream: object): boolean {
  return heard.has(stream)
}

/** `root` is the stream of which this one is a branch. */
export function whenClosed(stream: Anything, then: (error?: unknown) => void, root = stream): void {
  if (!Object.isExtensible(stream)) return
  const { getReader } = stream
  const ended = () => then()
  let readers = 0

  function onReading(name: string | symbol, listen: (result: Anything) => unknown): void {
    intercept(stream, name, (proceed) => {
      const result = proceed()
      heard.add(root)
      readers++
      return listen(result)
    })
  }

  onReading('getReader', (reader) => {
    let hasLetGo = false
    intercept(reader, 'releaseLock', (proceed) => {
      proceed()
      hasLetGo = true
      // Unless another reader takes over, the stream has been left.
      const readersSoFar = readers
      timers.setImmediate(() => readers === readersSoFar && ended())
    })
    reader.closed.then(ended, (error: unknown) => hasLetGo || then(error))
    return reader
  })

  for (const name of ['values', Symbol.asyncIterator]) {
    onReading(name, (iterator) => {
      for (const step of ['next', 'return']) {
        intercept(iterator, step, async (proceed) => {
          try {
            const result = await proceed()
            if (result.done) ended()
            return result
          } catch (error) {
            then(error)
            throw error
          }
        })
      }
      return iterator
    })
  }

  onReading('pipeTo', (piping) =>
    piping.then(ended, (error: unknown) => {
      if (stream.locked) throw error
      // A pipe also fails with its destination's error, but the stream keeps only its own.
      const reader = getReader.call(stream)
      reader.closed.then(ended, (kept: unknown) => then(kept === error ? error : undefined))
      reader.releaseLock()
      throw error
    }),
  )

  intercept(stream, 'pipeThrough', (proceed, pair, options) => {
    if (stream.locked || pair?.writable?.locked !== false) return proceed()
    // The error also reaches whoever reads `readable`.
    stream.pipeTo(pair.writable, options).catch(() => {})
    return pair.readable
  })

  intercept(stream, 'tee', (proceed) => {
    const branches = proceed()
    for (const branch of branches) whenClosed(branch, then, root)
    return branches
  })
}
