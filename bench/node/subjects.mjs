// The functions that are guarded, and the peer's ways of guarding them.
import * as cockatiel from 'cockatiel'

export const HOUR = 3_600_000

// The same for every contender: a promise takes longer to resolve with an object than with a number.
const answer = { id: 42 }
export const work = async () => answer
const error = new Error('down')
export const fail = async () => {
  throw error
}

/** Three calls in four go badly, which keeps every contender closed. */
export function mostly(bad, good) {
  let turn = 0
  return () => (turn++ % 4 === 0 ? good() : bad())
}

export const policy = (
  breaker = new cockatiel.ConsecutiveBreaker(5),
  handled = cockatiel.handleAll,
) => cockatiel.circuitBreaker(handled, { halfOpenAfter: HOUR, breaker })
