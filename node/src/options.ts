/** Splits a breaker's options into those for the core and those that stay in JavaScript. */

import { checked, entriesOf, given, isGiven, requireOptions, wrongType } from './arguments.js'
import { type Clock, systemClock } from './clock.js'
import { Fleet } from './fleet.js'
import { ManualClock } from './manual-clock.js'
import { type Given, type GivenOptions, native } from './native.js'
import { PREDICATE_NAMES, type Predicates, predicatesWith } from './predicates.js'
import type { BreakerOptions, CoreOptions } from './types.js'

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

/** @internal */
export function requireNoFleet({ fleet }: BreakerOptions): void {
  if (fleet !== undefined) throw new RangeError('fleet can be given only when a breaker is made')
}

/**
 * Reads options from text such as `30s`, `50%` or `true`, as in `process.env`. It takes the keys that
 * begin with `prefix`, and each of those must be an option.
 */
export function parseOptions(mapping: object, prefix = ''): CoreOptions {
  if (typeof prefix !== 'string') throw wrongType('prefix', 'a string', prefix)
  const entries = entriesOf('the first argument of parseOptions', mapping)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]): [string, Given, boolean] =>
      typeof value === 'string' ? [key, value, true] : [key, given(value), false],
    )
  return Object.fromEntries(checked(() => native.parseOptions(entries, prefix)))
}
