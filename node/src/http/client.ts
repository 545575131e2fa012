import { GUARD } from '../breaker.js'
import { adoptAsRejection } from '../errors.js'
import type { Registry } from '../registry.js'
import { rejectSoon, settled, start, type Work } from '../run.js'
import { abandon, type SlotWatch, watchSlot } from '../slot.js'
import type { Anything } from '../types.js'
import { Exchange, type Signal } from './exchange.js'

/** A request that is to be guarded. */
export interface Target {
  name: string
  url: string
  signal: Signal | null | undefined
}

/** What differs between HTTP clients. `request` is the first argument of the client's function. */
export interface Client {
  send: Work
  /** None for a request that is not guarded. */
  targetOf(request: Anything, init: Anything): Target | undefined
  /** The client's own error for a network that is down. */
  networkError(message: string, request: Anything): Error
  responded(exchange: Exchange, response: Anything, request: Anything): void
  threw(exchange: Exchange, error: Anything, request: Anything): void
}

export function guardClient(registry: Registry, client: Client): Work {
  const { send, targetOf, networkError, responded, threw } = client
  return (...args) => {
    const request = args[0]
    let exchange: Exchange
    let watch: SlotWatch | undefined
    let pending: Promise<unknown>
    try {
      const target = targetOf(request, args[1])
      if (!target) return start(send, undefined, args)
      const guard = registry.get(target.name)[GUARD]
      const { circuit } = guard
      const since = circuit.clock.stamp()
      const ticket = circuit.admit(true)
      if (typeof ticket !== 'number') {
        // It is made here, since each frame of a stack trace costs ten healthy calls.
        const error = networkError(circuit.explain(ticket), request)
        return rejectSoon(adoptAsRejection(error, circuit, ticket))
      }
      try {
        watch = watchSlot(circuit, ticket)
        exchange = new Exchange(guard, ticket, since, target.url, target.signal)
        pending = start(send, undefined, args)
      } catch (error) {
        settled.then(abandon.bind(undefined, circuit, ticket, watch))
        throw error
      }
    } catch (error) {
      return Promise.reject(error)
    }
    return pending.then(
      (response) => {
        watch?.stop()
        responded(exchange, response, request)
        return response
      },
      (error) => {
        watch?.stop()
        threw(exchange, error, request)
        // Throwing it again would cost more than all the rest.
        return pending
      },
    )
  }
}
