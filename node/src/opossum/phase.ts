import type { State } from '../types.js'
import type { Background, Cancel } from './background.js'
import type { Core } from './core.js'
import type { Settings } from './options.js'
import type { SavedState } from './types.js'

/** What goes with the state as last announced: opossum's flags, and the reset timer. */
export class Phase {
  isOpen = false
  /** Whether it is half-open, and its probe has yet to begin. */
  pendingClose = false
  /** While it is half-open, the tickets of the calls admitted since it became so. */
  probes: Set<number> | undefined
  openedAt = Date.now()
  timesOpened = 0
  #cancelReset: Cancel | undefined

  constructor(
    private readonly breaker: { readonly options: Settings },
    private readonly core: Core,
    private readonly background: Background,
  ) {}

  /** `ago` is how long the state has lasted already. */
  enter(state: State, ago = 0): void {
    this.#cancelReset?.()
    this.isOpen = state === 'open'
    this.pendingClose = state === 'half_open'
    this.probes = state === 'half_open' ? new Set() : undefined
    const { options } = this.breaker
    if (state === 'open') {
      this.openedAt = Date.now() - ago
      this.timesOpened++
      if (this.core.hasFleet) this.watchSharedPeriod()
      else this.#endPeriodOnTime(ago)
    } else if (options.autoRenewAbortController && options.abortController?.signal.aborted) {
      options.abortController = new AbortController()
    }
  }

  noteAdmitted(ticket: number): void {
    if (!this.probes) return
    this.probes.add(ticket)
    this.pendingClose = false
  }

  /** A fleet may begin the period afresh with no event, so this timer only looks. */
  watchSharedPeriod(delay = 0): void {
    this.#cancelReset?.()
    this.#cancelReset = this.background.after(delay, () => {
      const { retryAfter } = this.core.circuit.stats()
      if (retryAfter !== null) this.watchSharedPeriod(Math.ceil(retryAfter))
    })
  }

  #endPeriodOnTime(ago: number): void {
    const delay = this.core.timerDelay(ago)
    const endPeriod = () => this.core.circuit.command('endOpenPeriod')
    if (delay !== undefined) this.#cancelReset = this.background.after(delay, endPeriod)
  }

  /** Goes on from a saved state that is not closed. */
  resume(saved: Partial<SavedState>): void {
    const sinceOpening = Date.now() - Number(saved.lastTimerAt ?? Number.NaN)
    // Zero if it is not known, or if the saver's clock was ahead.
    const ago = Number.isFinite(sinceOpening) ? Math.max(0, sinceOpening) : 0
    const isOver = saved.halfOpen || ago > this.breaker.options.resetTimeout
    this.core.tripInThePast(ago)
    if (isOver) this.core.circuit.command('endOpenPeriod')
    this.enter(isOver ? 'half_open' : 'open', ago)
  }
}
