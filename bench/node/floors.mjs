// The parts of a call that caudao cannot do without, done with no breaker.
import { AsyncResource } from 'node:async_hooks'
import { EventEmitter } from 'node:events'
import { performance } from 'node:perf_hooks'

/** Where results go, so that the compiler cannot drop the work of making them. */
const kept = { time: 0, call: undefined }

/** It learns how the call ended, and which call that was. */
export const following = (work) => (call) =>
  work().then(
    (value) => value,
    (error) => Promise.reject(new Error(`call ${call}`, { cause: error })),
  )

/** It also keeps a state and a count, in an object that its other functions could share. */
export const counting = (work, circuit = { isOpen: false, successes: 0 }) =>
  function (...args) {
    if (circuit.isOpen) throw new Error('open')
    return work.apply(this, args).then(
      (value) => {
        circuit.successes++
        return value
      },
      (error) => Promise.reject(new Error('failed', { cause: error })),
    )
  }

/** It also reads the clock. */
export const timing = (work) => {
  const follow = following(work)
  return (call) => {
    kept.time = performance.now()
    return follow(call)
  }
}

/** It also learns if the call's promise is collected before it has settled. */
export const watching =
  (work, registry = new FinalizationRegistry(() => {})) =>
  (call) => {
    const token = { call }
    const onValue = (value) => {
      registry.unregister(token)
      return value
    }
    registry.register(onValue, token, token)
    return work().then(onValue)
  }

/** It emits two events, measures a latency, and keeps a promise and an async context for a timeout. */
export const firing =
  (work, events = new EventEmitter()) =>
  (...args) =>
    new Promise((resolve, reject) => {
      events.emit('fire', args)
      const start = performance.now()
      kept.call = { reject, start, context: new AsyncResource('Floor') }
      work(...args).then((value) => {
        events.emit('success', value, performance.now() - start)
        resolve(value)
      }, reject)
    })
