import { checked, given, requireOptions, wrongType } from './arguments.js'
import { Breaker, LISTENERS } from './breaker.js'
import { CIRCUIT } from './circuit.js'
import { failover } from './failover.js'
import { Listeners } from './listeners.js'
import { liveCircuits } from './live.js'
import { type Handle, native } from './native.js'
import { requireNoFleet, splitOptions } from './options.js'
import { KeyedOptions } from './registry-options.js'
import { inspect } from './runtime.js'
import type { Attempt, BreakerOptions, FailoverOptions, StateChange } from './types.js'

type Override = Omit<BreakerOptions, 'clock'>

export interface RegistryOptions extends BreakerOptions {
  /** The most breakers that it holds, forced ones aside. The default is 10,000. */
  maxSize?: number | null | undefined
  /** By key: options that are laid over the shared ones. */
  overrides?: Record<string, Override> | ReadonlyMap<string, Override> | null | undefined
}

interface Member {
  readonly breaker: Breaker
  wasLookedUp: boolean
}

/**
 * One breaker for each key, such as a host or a tenant. When it is full, it evicts a healthy
 * breaker that has not been used lately.
 */
export class Registry implements Iterable<Breaker> {
  #options: KeyedOptions
  readonly #eviction: Handle<'eviction'>
  readonly #byKey = new Map<string, Member>()
  readonly #byId = new Map<number, Member>()
  readonly #listeners = new Listeners()

  constructor(options: RegistryOptions = {}) {
    requireOptions(options)
    const { maxSize = null, overrides, ...rest } = options
    const { core, clock } = splitOptions(rest)
    this.#eviction = checked(() => native.createEviction(given(maxSize), core, clock.handle))
    this.#options = new KeyedOptions(rest, overrides ?? {})
  }

  get size(): number {
    return this.#byKey.size
  }

  /** The breaker named `key`, made on first use. */
  get(key: string): Breaker {
    const member = this.#byKey.get(key)
    if (member === undefined) return this.#add(key)
    member.wasLookedUp = true
    return member.breaker
  }

  /**
   * Calls `work` under each key's breaker in turn, until one answers. If none does, it rejects with
   * a `FailoverError`.
   */
  failover<Key extends string, Result>(
    keys: Iterable<Key> & object,
    work: (key: Key, attempt: Attempt) => Result,
    options: FailoverOptions = {},
  ): Promise<Awaited<Result>> {
    return failover(this, keys, work, options) as Promise<Awaited<Result>>
  }

  /**
   * Changes the shared options, and gives each breaker what a new one of its key would get. If any
   * option is wrong, nothing changes.
   */
  reconfigure(options: Omit<BreakerOptions, 'fleet'>): void {
    requireOptions(options)
    requireNoFleet(options)
    this.#options = this.#options.with(options)
    for (const { [CIRCUIT]: circuit, name } of this) {
      const split = splitOptions(this.#options.forKey(name), {
        clock: circuit.clock,
        predicates: {},
      })
      circuit.reconfigure(split, native.replaceOptions)
    }
  }

  /** Hears every breaker that the registry makes. Returns a function that unsubscribes. */
  onStateChange(listener: (event: StateChange) => unknown): () => void {
    return this.#listeners.add(listener)
  }

  /** The breakers that it holds now. */
  [Symbol.iterator](): Iterator<Breaker> {
    return Array.from(this.#byKey.values(), (member) => member.breaker).values()
  }

  /** @internal */
  [inspect.custom](): string {
    return `Registry ${inspect({ size: this.size })}`
  }

  #add(key: string): Breaker {
    if (typeof key !== 'string') throw wrongType('key', 'a string', key)
    const breaker = new Breaker(key, this.#options.forKey(key))
    breaker[LISTENERS].next = this.#listeners
    for (const id of native.addMember(breaker[CIRCUIT].flush(), this.#eviction, this.#visit)) {
      const evicted = this.#byId.get(id)
      if (!evicted) continue
      liveCircuits.delete(evicted.breaker[CIRCUIT])
      this.#byKey.delete(evicted.breaker.name)
      this.#byId.delete(id)
    }
    const member = { breaker, wasLookedUp: false }
    this.#byKey.set(key, member)
    this.#byId.set(breaker[CIRCUIT].id, member)
    return breaker
  }

  readonly #visit = (id: number): boolean => {
    const member = this.#byId.get(id)
    // A stack overflow may have cut its `#add` short.
    if (!member) return false
    const { wasLookedUp } = member
    member.wasLookedUp = false
    member.breaker[CIRCUIT].flush()
    return wasLookedUp
  }
}
