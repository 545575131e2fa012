/** What ends a whole call early: its `deadline`, and its caller's `signal`. */

import { type Deadlines, Timed } from './deadlines.js'
import { setTimeoutIsReal } from './fakes.js'
import { monotonicNow } from './runtime.js'

export interface Bounded {
  runOutOfTime(): void
  abort(signal: AbortSignal): void
}

/** The calls on one signal share a listener, since Node warns of a leak at the eleventh. */
const callsOn = new WeakMap<AbortSignal, Set<Bounded>>()

function abortAll(this: AbortSignal): void {
  for (const call of callsOn.get(this) ?? []) call.abort(this)
}

export class Bounds extends Timed {
  /** Fake timers move `Date` along with them. */
  readonly #now = setTimeoutIsReal() ? monotonicNow : Date.now
  readonly #endsAt: number = 0

  constructor(
    private readonly call: Bounded,
    private readonly deadlines: Deadlines | undefined,
    private readonly signal: AbortSignal | null,
  ) {
    super()
    if (deadlines) this.#endsAt = this.#now() + deadlines.length
    deadlines?.add(this)
    if (!signal) return
    const calls = callsOn.get(signal) ?? new Set()
    if (calls.size === 0) signal.addEventListener('abort', abortAll)
    callsOn.set(signal, calls.add(call))
  }

  /** None without a deadline. */
  timeLeft(): number | undefined {
    return this.deadlines && Math.max(0, this.#endsAt - this.#now())
  }

  expire(): void {
    this.call.runOutOfTime()
  }

  release(): void {
    const { signal } = this
    this.deadlines?.remove(this)
    const calls = signal && callsOn.get(signal)
    if (calls?.delete(this.call) && calls.size === 0) signal?.removeEventListener('abort', abortAll)
  }
}
