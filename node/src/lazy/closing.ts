import { finished, isDisturbed } from '../runtime.js'
import type { Anything } from '../types.js'

/** What `finished` waits for. It then waits a tick more, by when the stream's reader has moved on. */
const CLOSED = Symbol.for('nodejs.webstream.isClosedPromise')

/** A loop has let go of a stream by the time that its error is heard. */
export function hasReader(stream: Anything): boolean {
  return stream.locked || isDisturbed(stream)
}

/** Hears how a web stream ends, without reading or locking it. */
export function whenClosed(stream: Anything, then: (error?: unknown) => void): void {
  try {
    if (stream[CLOSED]) stream[CLOSED].promise.then(() => then(), then)
    else finished(stream, (error) => then(error ?? undefined))
  } catch {
    // A polyfill's stream cannot be heard.
  }
}
