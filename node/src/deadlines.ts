/** Timeouts of one length share a timer. `fire` is 2.0× opossum's speed so, and 1.3× otherwise. */

import type { AsyncResource as Context } from 'node:async_hooks'
import { setTimeoutIsReal } from './fakes.js'
import { AsyncResource, monotonicNow, nextTick } from './runtime.js'
import { Timer } from './timers.js'

/** Sharing pays only when calls are many. Until then, each has a plain timer of its own. */
const CALLS_BEFORE_SHARING = 100

/** A call that can time out. */
export abstract class Timed {
  ownTimer: Timer | undefined = undefined
  /** While it is queued: its async context, which the shared timer does not have. */
  context: Context | undefined = undefined
  deadline = 0
  earlier: Timed | undefined = undefined
  later: Timed | undefined = undefined

  /** Called in the call's own async context. */
  abstract expire(): void
}

export class Deadlines {
  #calls = 0
  // With one length for all, the order of arrival is the order of expiry.
  #first: Timed | undefined
  #last: Timed | undefined
  #timer: Timer | undefined
  #isReleasing = false

  /** Without `waitsForAnswers`, a late timer ends every overdue call, as their own timers would. */
  constructor(
    readonly length: number,
    private readonly waitsForAnswers = true,
  ) {}

  /** `now` spares a reading of `monotonicNow`, if the caller has just made one. */
  add(call: Timed, now?: number): void {
    // A fake timer is moved or dropped with no regard for the real clock, so it cannot be shared.
    if (this.#calls < CALLS_BEFORE_SHARING || !setTimeoutIsReal()) {
      this.#calls++
      call.ownTimer = new Timer(() => call.expire(), this.length)
      return
    }
    call.context = new AsyncResource('CaudaoTimeout')
    call.deadline = (now ?? monotonicNow()) + this.length
    call.earlier = this.#last
    if (this.#last) this.#last.later = call
    else this.#first = call
    this.#last = call
    if (!this.#timer) this.#arm(call)
    else if (!call.earlier && !this.#isReleasing) this.#timer.holdProcess(true)
  }

  remove(call: Timed): void {
    call.ownTimer?.clear()
    if (!call.context) return
    const { earlier, later } = call
    if (earlier) earlier.later = later
    else this.#first = later
    if (later) later.earlier = earlier
    else this.#last = earlier
    call.context = call.earlier = call.later = undefined
    if (this.#first || this.#isReleasing) return
    this.#isReleasing = true
    nextTick(this.#release)
  }

  /** Lets the process exit. It waits for the end of the turn, since the next call may undo it. */
  readonly #release = (): void => {
    this.#isReleasing = false
    if (!this.#first) this.#timer?.holdProcess(false)
  }

  #arm(first: Timed): void {
    const now = monotonicNow()
    // If the timer fires late, calls that fell due meanwhile wait a turn, in which answers that
    // had arrived in time are read.
    const horizon = Math.max(now, first.deadline)
    this.#timer = new Timer(() => this.#expire(horizon), Math.ceil(horizon - now))
  }

  #expire(horizon: number): void {
    const now = this.waitsForAnswers ? Math.min(monotonicNow(), horizon) : monotonicNow()
    try {
      for (let call = this.#first; call && call.deadline <= now; call = this.#first) {
        const { context } = call
        this.remove(call)
        context?.runInAsyncScope(call.expire, call)
      }
    } finally {
      this.#timer = undefined
      if (this.#first) this.#arm(this.#first)
    }
  }
}
