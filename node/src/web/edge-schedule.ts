/**
 * Stands in for `../opossum/schedule.ts` in edge runtimes. There a timer ends with the request that
 * began it, and none may begin in the global scope. So overdue tasks run when a breaker is next used.
 */

import type { Cancel } from '../opossum/schedule.js'

interface Entry {
  task: () => void
  due: number
  /** None for a task that runs once. */
  interval?: number
  mostMissed: number
}

const entries = new Set<Entry>()
let nextDue = Number.POSITIVE_INFINITY
let timer: ReturnType<typeof setTimeout> | undefined
/** workerd's clock reads zero until the first request. */
let isBeforeTime = Date.now() === 0

export function after(delay: number, task: () => void): Cancel {
  return add({ task, due: now() + delay, mostMissed: 1 })
}

export function every(given: number, task: () => void, mostMissed = 1): Cancel {
  const interval = Math.max(1, given)
  return add({ task, due: now() + interval, interval, mostMissed })
}

export function runOverdue(): void {
  const time = now()
  if (time < nextDue) return
  // A task uses its breaker, which calls this again.
  nextDue = Number.POSITIVE_INFINITY
  try {
    for (const entry of [...entries]) if (entry.due <= time) run(entry, time)
  } finally {
    for (const { due } of entries) nextDue = Math.min(nextDue, due)
    arm()
  }
}

function run(entry: Entry, time: number): void {
  const { task, interval, mostMissed } = entry
  if (!interval) {
    if (entries.delete(entry)) task()
    return
  }
  const missed = Math.floor((time - entry.due) / interval) + 1
  entry.due += missed * interval
  for (let left = Math.min(missed, mostMissed); left > 0 && entries.has(entry); left--) task()
}

function now(): number {
  const time = Date.now()
  if (isBeforeTime && time > 0) {
    isBeforeTime = false
    for (const entry of entries) entry.due += time
  }
  return time
}

function add(entry: Entry): Cancel {
  entries.add(entry)
  if (entry.due < nextDue) {
    nextDue = entry.due
    arm()
  }
  return () => void entries.delete(entry)
}

/** For as long as this request lasts, tasks are on time. */
function arm(): void {
  try {
    clearTimeout(timer)
    if (entries.size > 0) timer = setTimeout(wake, Math.min(nextDue - now(), 2 ** 31 - 1))
  } catch {
    // There is no request.
  }
}

function wake(): void {
  nextDue = 0
  runOverdue()
}
