import { CIRCUIT } from '../circuit.js'
import { stampOn } from '../clock.js'
import { REJECTED } from '../constants.js'
import { adoptAsRejection } from '../errors.js'
import type { Registry } from '../registry.js'
import { rejectSoon, resolved, start, type Work } from '../run.js'
import type { Anything } from '../types.js'
import { Exchange, type Target } from './exchange.js'
import { watchRedirects } from './redirects.js'

/** What differs between HTTP clients. `request` is the first argument of the client's function. */
export interface Client {
  send: Work
  /** None for a request that is not guarded. */
  targetOf(request: Anything, init: Anything): Target | undefined
  admitted?(exchange: Exchange, init: Anything): void
  /** The client's own error for a network that is down. */
  networkError(message: string, request: Anything): Error
  responded(exchange: Exchange, response: Anything, request: Anything): void
  threw(exchange: Exchange, error: Anything, request: Anything, init: Anything): void
}

export function guardClient(registry: Registry, client: Client): Work {
  const { send, targetOf, admitted, networkError, responded, threw } = client
  watchRedirects()
  return (...args) => {
    const request = args[0]
    let exchange: Exchange
    let pending: Promise<unknown>
    try {
      const target = targetOf(request, args[1])
      if (!target) return start(send, undefined, args)
      const circuit = registry.get(target.name)[CIRCUIT]
      const since = stampOn(circuit.clock)
      const ticket = circuit.admit(since)
      if (ticket & REJECTED) {
        // It is made here, since each frame of a stack trace costs ten healthy calls.
        const error = networkError(circuit.explain(ticket), request)
        return rejectSoon(adoptAsRejection(circuit, ticket, error))
      }
      try {
        exchange = new Exchange(circuit, ticket, since, target)
        circuit.watchSlot(ticket, exchange)
        admitted?.(exchange, args[1])
        pending = start(send, undefined, args)
      } catch (error) {
        resolved.then(circuit.abandon.bind(circuit, ticket))
        throw error
      }
    } catch (error) {
      return Promise.reject(error)
    }
    return pending.then(
      (response) => {
        responded(exchange, response, request)
        return response
      },
      (error) => {
        try {
          threw(exchange, error, request, args[1])
        } catch {
          // A property that throws says nothing.
          exchange.threw(error)
        }
        // Throwing it again would cost more than all the rest.
        return pending
      },
    )
  }
}
