/** Tells the log, the active span and the diagnostics channel what a circuit has done. */

import type { Circuit } from './circuit.js'
import { reasonOf } from './errors.js'
import { errorOf, explanationOf } from './explanation.js'
import { log, print } from './logging.js'
import type { Event } from './native.js'
import { channel } from './runtime.js'
import { activeSpan } from './spans.js'
import type { StateChange } from './types.js'
import { debug, warn } from './warnings.js'

const stateChanges = channel('caudao:state-change')

/** Gives the event for listeners, if there is one. */
export function announce(
  circuit: Circuit,
  pending: Event,
  failure: unknown,
): StateChange | undefined {
  const { name } = circuit
  const { change, line, logFields = [], spanFields } = pending
  if (line) {
    const [isWarning, message] = line
    const fields = { ...Object.fromEntries(logFields), breaker: name }
    // opossum prints nothing, and its users have listeners that do.
    const byDefault = circuit.breaker ? print : debug
    log({ level: isWarning ? 'warn' : 'info', message, ...fields }, change ? byDefault : warn)
  }
  if (!change) return undefined
  if (spanFields) {
    const attributes = spanFields.map(([field, value]) => [`caudao.${field}`, value])
    activeSpan()?.addEvent('caudao.state_change', Object.fromEntries(attributes))
  }
  const [from, to, reason] = change
  const explanation = explanationOf(pending.explanation)
  const event = Object.freeze({ name, from, to, reason, error: errorOf(failure), explanation })
  stateChanges.publish(event)
  return event
}

export function noteRejection(circuit: Circuit, answer: number): void {
  const span = activeSpan()
  if (!span) return
  const text = circuit.explanation()?.text
  span.addEvent('caudao.rejected', {
    'caudao.breaker': circuit.name,
    'caudao.reason': reasonOf(answer),
    ...(text && { 'caudao.explanation': text }),
  })
}
