import { checked, entriesOf, isGiven } from './arguments.js'
import { native } from './native.js'
import { splitOptions } from './options.js'
import { PREDICATE_NAMES } from './predicates.js'
import type { BreakerOptions } from './types.js'

/** Of these, a later value simply replaces an earlier one. The core lays the rest over each other. */
const HOST_NAMES: readonly string[] = [...PREDICATE_NAMES, 'clock', 'fleet']

function hostPart(options: BreakerOptions): BreakerOptions {
  const isHosts = ([name, value]: [string, unknown]) =>
    value !== undefined && HOST_NAMES.includes(name)
  return Object.fromEntries(Object.entries(options).filter(isHosts))
}

function corePart(key: string, options: BreakerOptions) {
  try {
    const { core } = splitOptions(options)
    if (isGiven(options.clock)) throw new RangeError('clock is for a whole registry')
    return core
  } catch (error) {
    const { constructor: Type, message } = error as Error
    throw new (Type as ErrorConstructor)(`for the key ${JSON.stringify(key)}: ${message}`)
  }
}

/** The options of each key of a registry. Making one checks them all. */
export class KeyedOptions {
  readonly shared: BreakerOptions
  readonly #overrides: [key: string, options: BreakerOptions][]
  readonly #byKey = new Map<string, BreakerOptions>()

  constructor(shared: BreakerOptions, overrides: unknown, changes: BreakerOptions = {}) {
    const given = entriesOf('overrides', overrides) as [string, BreakerOptions][]
    const own = given.map(([key, options]) => [key, corePart(key, options)] as const)
    const [base, changed] = [splitOptions(shared).core, splitOptions(changes).core]
    const [forAll, forKeys] = checked(() => native.layerOptions(base, changed, own))
    const host = { ...hostPart(shared), ...hostPart(changes) }
    this.shared = { ...Object.fromEntries(forAll), ...host }
    this.#overrides = given.map(([key, options]) => [key, { ...options }])
    for (const [index, [key, options]] of given.entries()) {
      const core = Object.fromEntries(forKeys[index] ?? [])
      this.#byKey.set(key, { ...core, ...host, ...hostPart(options) })
    }
  }

  forKey(key: string): BreakerOptions {
    return this.#byKey.get(key) ?? this.shared
  }

  with(changes: BreakerOptions): KeyedOptions {
    return new KeyedOptions(this.shared, new Map(this.#overrides), changes)
  }
}
