/** Timers that do not keep the process alive. `web/edge-schedule.ts` is their stand-in. */

import { Timer } from '../timers.js'

export type Cancel = () => void

export function after(delay: number, task: () => void): Cancel {
  const timer = new Timer(task, delay).holdProcess(false)
  return () => timer.clear()
}

/** Where timers can stop, `_mostMissed` is how many of the missed turns are made up. */
export function every(interval: number, task: () => void, _mostMissed?: number): Cancel {
  const timer = setInterval(task, interval)
  timer.unref?.()
  return () => clearInterval(timer)
}

/** These timers never stop. */
export function runOverdue(): void {}
