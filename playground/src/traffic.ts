/** The calls, and what the service would do with each. Every time is in milliseconds. */

/** The simulation's step. A refused connection takes one. */
export const TICK = 10
const LATENCY = 80
const SEED = 1

export type Condition = 'healthy' | 'hanging' | 'crashed' | 'flaky' | 'overloaded'

export interface Settings {
  condition: Condition
  /** Calls a second, on average. */
  rate: number
  timeout: number
}

/** Its fate is drawn before any breaker sees it. */
export interface Call {
  readonly takes: number
  readonly fails: boolean
  /** How long it holds up the calls behind it. Zero unless the service is overloaded. */
  readonly work: number
  readonly timeout: number
}

export class Traffic {
  #seed = SEED
  /** In mean gaps between calls, so that a new rate applies at once. */
  #untilNext = 0

  /** The calls of the next tick. They arrive at random, whatever became of earlier ones. */
  arrivals(settings: Settings): Call[] {
    const calls: Call[] = []
    this.#untilNext -= (settings.rate * TICK) / 1000
    while (this.#untilNext < 0) {
      calls.push(this.#call(settings))
      this.#untilNext -= Math.log(1 - this.#random())
    }
    return calls
  }

  #call({ condition, rate, timeout }: Settings): Call {
    const usual = { takes: LATENCY * (0.5 + this.#random()), fails: false, work: 0, timeout }
    const refused = { ...usual, takes: TICK, fails: true }
    switch (condition) {
      case 'healthy':
        return usual
      case 'hanging':
        return { ...usual, takes: Number.POSITIVE_INFINITY }
      case 'crashed':
        return refused
      case 'flaky':
        return this.#random() < 1 / 3 ? refused : usual
      case 'overloaded':
        return { ...usual, work: (2 * 1000) / rate }
    }
  }

  /** A linear congruential generator, since `Math.random` takes no seed. */
  #random(): number {
    this.#seed = (Math.imul(this.#seed, 1664525) + 1013904223) >>> 0
    return this.#seed / 2 ** 32
  }
}

/** Each timeline has a service of its own, since a queue depends on the calls that were sent. */
export class Service {
  #freeAt = 0

  /** What would come of a call that was sent now. */
  reply(call: Call, now: number): { after: number; ok: boolean } {
    const takes = call.takes + (call.work > 0 ? Math.max(0, this.#freeAt - now) : 0)
    const after = Math.ceil(Math.min(takes, call.timeout) / TICK) * TICK
    return { after, ok: !call.fails && takes < call.timeout }
  }

  /** It works through its queue even for callers who have left. Any other condition drops it. */
  accept(call: Call, now: number): void {
    this.#freeAt = call.work > 0 ? Math.max(this.#freeAt, now) + call.work : 0
  }
}
