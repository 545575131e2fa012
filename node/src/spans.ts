/** Puts events on OpenTelemetry's active span, if the program has one. */

import type { Anything } from './types.js'

// Every copy of @opentelemetry/api 1.x finds the others' state by these keys, so it need not be loaded.
const API = Symbol.for('opentelemetry.js.api.1')
const SPAN = Symbol.for('OpenTelemetry Context Key SPAN')

interface Span {
  addEvent(name: string, attributes: object): void
}

export function activeSpan(): Span | undefined {
  const span = (globalThis as Anything)[API]?.context?.active().getValue(SPAN)
  // A timer or a fleet's news may come in the context of a span that has long ended.
  return span?.isRecording() ? span : undefined
}
