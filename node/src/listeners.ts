import { isThenable, requireFunction } from './arguments.js'
import type { StateChange } from './types.js'
import { warnOfThrow } from './warnings.js'

export type Listener = (event: StateChange) => unknown

/** Listeners for changes of state. None can harm the call, or the others. */
export class Listeners {
  /** A registry's listeners, which hear each event after these. */
  next: Listeners | undefined
  /** Each is boxed, so that one function can be subscribed twice. Most breakers have none. */
  #subscriptions: Set<{ listener: Listener }> | undefined

  /** Returns a function that unsubscribes. */
  add(listener: Listener): () => void {
    requireFunction('listener', listener)
    const subscription = { listener }
    this.#subscriptions ??= new Set()
    this.#subscriptions.add(subscription)
    return () => void this.#subscriptions?.delete(subscription)
  }

  emit(event: StateChange): void {
    const report = (error: unknown) => warnOfThrow('a listener', event.name, error)
    for (const subscription of [...(this.#subscriptions ?? [])]) {
      if (!this.#subscriptions?.has(subscription)) continue
      const { listener } = subscription
      try {
        const result = listener(event)
        if (isThenable(result)) result.then(undefined, report)
      } catch (error) {
        report(error)
      }
    }
    this.next?.emit(event)
  }
}
