/** Timers that keep neither the process nor their owner alive. */

import { after, type Cancel, every } from './schedule.js'

type Task = () => void

export type { Cancel }

/** A timer's only way to its owner. */
class WeakOwner {
  readonly #weak: WeakRef<Background>
  strong: Background | undefined

  constructor(owner: Background) {
    this.#weak = new WeakRef(owner)
  }

  // These are made here, where no closure can hold the owner by accident.
  after(delay: number, id: number): Cancel {
    return after(delay, () => this.#weak.deref()?.run(id, true))
  }

  every(interval: number, id: number, mostMissed?: number): Cancel {
    const cancel = every(interval, () => this.#runOr(cancel, id), mostMissed)
    return cancel
  }

  listener(id: number, orphaned: (listener: Task) => void): Task {
    const listener: Task = () => this.#runOr(() => orphaned(listener), id)
    return listener
  }

  #runOr(cancel: Cancel, id: number): void {
    const owner = this.#weak.deref()
    if (owner) owner.run(id, false)
    else cancel()
  }
}

const LONGEST_INTERVAL = 2 ** 31 - 1

/** The timed tasks of one owner, which must hold on to this. */
export class Background {
  readonly #weakOwner = new WeakOwner(this)
  readonly #tasks = new Map<number, { task: Task; stop: Cancel }>()
  readonly #isAwaited: () => boolean
  #lastId = 0

  /** While `isAwaited`, someone listens for what only a timer can cause, so the owner must live. */
  constructor(isAwaited: () => boolean) {
    this.#isAwaited = isAwaited
  }

  after(delay: number, task: Task): Cancel {
    const id = ++this.#lastId
    return this.#add(id, task, this.#weakOwner.after(delay, id))
  }

  every(interval: number, task: Task, mostMissed?: number): Cancel {
    if (interval > LONGEST_INTERVAL) {
      const again = () => {
        cancel = this.after(interval, again)
        task()
      }
      let cancel = this.after(interval, again)
      return () => cancel()
    }
    const id = ++this.#lastId
    return this.#add(id, task, this.#weakOwner.every(interval, id, mostMissed))
  }

  /** A listener for someone else's emitter. `orphaned` must not refer to the owner. */
  listener(task: Task, orphaned: (listener: Task) => void): Task {
    const id = ++this.#lastId
    this.#add(id, task, () => {})
    return this.#weakOwner.listener(id, orphaned)
  }

  cancelAll(): void {
    for (const { stop } of this.#tasks.values()) stop()
    this.#tasks.clear()
  }

  /** Call this when `isAwaited` may have changed. */
  review(): void {
    this.#weakOwner.strong = this.#isAwaited() ? this : undefined
  }

  run(id: number, isLast: boolean): void {
    const entry = this.#tasks.get(id)
    if (isLast) this.#tasks.delete(id)
    entry?.task()
    this.review()
  }

  #add(id: number, task: Task, stop: Cancel): Cancel {
    this.#tasks.set(id, { task, stop })
    return () => {
      this.#tasks.delete(id)
      stop()
    }
  }
}
