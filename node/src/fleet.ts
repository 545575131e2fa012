import {
  checkDuration,
  checked,
  given,
  requireNoOthers,
  requireOptions,
  wrongType,
} from './arguments.js'
import type { Circuit } from './circuit.js'
import { Waker } from './fleet-waker.js'
import { type Handle, native } from './native.js'
import { inspect } from './runtime.js'
import { warnAtOnce } from './warnings.js'

export interface FleetOptions {
  /** How many processes must be failing before all open. The default is 1. */
  quorum?: number | null | undefined
  /** Keeps this fleet apart from others in the same store. The default is `caudao`. */
  prefix?: string | null | undefined
}

let waker: Waker
const running = new Set<Handle<'fleet'>>()

/** Not on `beforeExit`, after which a process may go on, as AWS Lambda's does. */
function closeAtExit(): void {
  for (const handle of running) native.closeFleet(handle)
  waker.drain(warnAtOnce)
}

/**
 * Lets breakers of the same name share one circuit across processes, through Redis or Valkey, or on
 * one host through a folder such as `file:///run/shop/circuits`. No call waits for that store, and
 * without it each breaker decides alone.
 */
export class Fleet {
  readonly #handle: Handle<'fleet'>
  readonly #server: string

  /** A malformed URL is an error; a store that is out of reach is not. */
  constructor(url: string | URL, options: FleetOptions = {}) {
    // These errors show no value, since a misplaced argument may hold a password.
    if (typeof url !== 'string' && !(url instanceof URL)) {
      throw new TypeError(`the fleet's URL must be a string or a URL, got ${typeof url}`)
    }
    if (typeof options === 'string') throw new TypeError('options must be an object, got a string')
    requireOptions(options)
    const { quorum = null, prefix = null, ...others } = options
    requireNoOthers(others)
    if (prefix !== null && typeof prefix !== 'string') throw wrongType('prefix', 'a string', prefix)

    waker ??= new Waker()
    const [handle, server] = checked(() =>
      native.createFleet(waker.handle, String(url), given(quorum), prefix),
    )
    this.#handle = handle
    this.#server = server
    if (running.size === 0) process.on('exit', closeAtExit)
    running.add(handle)
  }

  /** Waits until its breakers have heard from the store, and says whether they have. */
  async ready(timeout: number): Promise<boolean> {
    const limit = checkDuration('timeout', timeout)
    return new Promise((resolve) => native.whenReady(this.#handle, limit, resolve))
  }

  /** Passes on what is waiting, for at most two seconds, and stops. Its breakers go on alone. */
  async close(): Promise<void> {
    await new Promise<void>((resolve) => native.whenClosed(this.#handle, resolve))
    running.delete(this.#handle)
    if (running.size === 0) process.off('exit', closeAtExit)
    waker.drain()
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }

  /** @internal The circuit is a member for as long as it keeps the result. */
  join(circuit: Circuit, engine: Handle<'engine'>): Handle<'membership'> {
    waker.members.add(circuit)
    return native.join(engine, this.#handle, waker.handle)
  }

  /** @internal */
  [inspect.custom](): string {
    return `Fleet ${inspect({ server: this.#server })}`
  }
}
