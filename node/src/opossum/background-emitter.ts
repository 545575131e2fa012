import type { Anything } from '../types.js'
import type { Background } from './background.js'
import { EventEmitter } from './event-emitter.js'
import { runOverdue } from './schedule.js'

type Listener = (...args: Anything[]) => void

export const BACKGROUND = Symbol('background')
export const SELF = Symbol('self')

/** An emitter whose background hears of each new listener. */
export abstract class BackgroundEmitter extends EventEmitter {
  /** @internal */
  abstract readonly [BACKGROUND]: Background
  /**
   * @internal A `Proxy` has no private fields, so public members reach them through this. It is a
   * function because a deep proxy, such as Vue's, wraps every object that is read through it.
   */
  readonly [SELF] = (): this => {
    runOverdue()
    return this
  }

  override on(event: string | symbol, listener: Listener): this {
    super.on(event, listener)
    this[SELF]()[BACKGROUND].review()
    return this
  }

  override addListener(event: string | symbol, listener: Listener): this {
    super.addListener(event, listener)
    this[SELF]()[BACKGROUND].review()
    return this
  }

  override prependListener(event: string | symbol, listener: Listener): this {
    super.prependListener(event, listener)
    this[SELF]()[BACKGROUND].review()
    return this
  }
}
