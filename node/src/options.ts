/** Splits a breaker's options into those for the core and those that stay in JavaScript. */

import { given, isGiven, requireOptions, wrongType } from './arguments.js'
import { type Clock, systemClock } from './clock.js'
import { Fleet } from './fleet.js'
import { ManualClock } from './manual-clock.js'
import type { GivenOptions } from './native.js'
import { PREDICATE_NAMES, type Predicates, predicatesWith } from './predicates.js'
import type { BreakerOptions } from './types.js'

export interface SplitOptions {
  readonly core: GivenOptions
  readonly clock: Clock
  readonly fleet: Fleet | undefined
  readonly predicates: Predicates
}

const DEFAULTS: Pick<SplitOptions, 'clock' | 'predicates'> = { clock: systemClock, predicates: {} }

/** A clock or a predicate that is left out stays as in `before`. */
export function splitOptions(options: BreakerOptions, before = DEFAULTS): SplitOptions {
  requireOptions(options)
  const { clock, fleet, ...rest } = options
  if (isGiven(clock) && !(clock instanceof ManualClock)) {
    throw wrongType('clock', 'a ManualClock', clock)
  }
  if (isGiven(fleet) && !(fleet instanceof Fleet)) {
    throw new TypeError(`fleet must be a Fleet, as made by new Fleet(url), got ${typeof fleet}`)
  }
  return {
    core: Object.entries(rest)
      .filter(([name, value]) => value !== undefined && !PREDICATE_NAMES.some((it) => it === name))
      .map(([name, value]) => [name, given(value)]),
    clock: clock === null ? systemClock : (clock ?? before.clock),
    fleet: fleet ?? undefined,
    predicates: predicatesWith(before.predicates, options),
  }
}
