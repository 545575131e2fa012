/** What the timelines show: the last `WINDOW` milliseconds, and nothing older. */

export const WINDOW = 40_000
export const BAR = 500

/** From the bottom of a bar to its top. A lost call is a rejected one that would have succeeded. */
export const OUTCOMES = ['answered', 'failed', 'waiting', 'lost', 'rejected'] as const
export type Counts = Record<(typeof OUTCOMES)[number], number>

export function noCalls(): Counts {
  return { answered: 0, failed: 0, waiting: 0, lost: 0, rejected: 0 }
}

export interface Bar {
  readonly start: number
  /** The calls that began during this bar. */
  readonly calls: Counts
  /** The most callers that were waiting at one moment of it. */
  callers: number
}

export class Bars {
  readonly all: Bar[] = []

  at(now: number): Bar {
    const start = now - (now % BAR)
    const last = this.all.at(-1)
    if (last?.start === start) return last
    const bar = { start, calls: noCalls(), callers: 0 }
    if (this.all.push(bar) > WINDOW / BAR + 1) this.all.shift()
    return bar
  }
}

/** A value over time. */
export class Spans<Value extends string> {
  readonly all: { readonly value: Value; readonly start: number; end: number }[] = []

  record(value: Value, now: number): void {
    const [first, last] = [this.all[0], this.all.at(-1)]
    if (last) last.end = now
    if (last?.value !== value) this.all.push({ value, start: now, end: now })
    if (first && first.end < now - WINDOW) this.all.shift()
  }
}
