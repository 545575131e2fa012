import { Timer } from '../timers.js'

/** Counts the free places under `capacity`. */
export class Semaphore {
  #taken = 0
  /** A function, so that `count` works through a `Proxy`. */
  private readonly free: () => number
  /** Made on first use, as few programs ever wait. */
  #waiting: Set<() => void> | undefined

  constructor(capacity: number) {
    this.free = () => capacity - this.#taken
  }

  get count(): number {
    return this.free()
  }

  /** Takes a place if one is free. */
  readonly test = (): boolean => {
    if (this.free() <= 0) return false
    this.#taken++
    return true
  }

  /** Waits for a place, and gives the function that frees it. */
  readonly take = (timeout?: number): Promise<() => void> => {
    if (this.test()) return Promise.resolve(this.release)
    return new Promise((resolve, reject) => {
      const giveUp = () => {
        this.#waiting?.delete(serve)
        reject(Object.assign(new Error(`Timed out after ${timeout}ms`), { code: 'ETIMEDOUT' }))
      }
      const timer = timeout ? new Timer(giveUp, timeout) : undefined
      const serve = () => {
        timer?.clear()
        resolve(this.release)
      }
      this.#waiting ??= new Set()
      this.#waiting.add(serve)
    })
  }

  readonly release = (): void => {
    if (!this.#waiting?.size) {
      this.#taken--
      return
    }
    const serve = this.#waiting.values().next().value as () => void
    this.#waiting.delete(serve)
    serve()
  }
}
