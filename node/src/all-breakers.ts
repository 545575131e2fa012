/** What can be done with every breaker of this thread at once. */

import type { Breaker } from './breaker.js'
import { liveCircuits } from './live.js'
import { native } from './native.js'
import { inTurns } from './turns.js'
import type { Health } from './types.js'

/** Every live `Breaker`, oldest first, including those of registries and adapters. */
export function breakers(): Breaker[] {
  return Array.from(liveCircuits, (circuit) => circuit.breaker).filter((it) => it !== undefined)
}

/** Sums up the breakers of both classes, and the fleets, in a form that is ready for JSON. */
export async function health(): Promise<Health> {
  const check = native.beginHealth()
  await inTurns(liveCircuits, (circuit) => {
    circuit.operate((engine) => native.addToHealth(engine, check))
  })
  return JSON.parse(native.endHealth(check))
}

/** Makes every breaker of both classes new again, for use between tests. */
export function resetAll(): void {
  for (const circuit of liveCircuits) {
    circuit.command('renew')
    circuit.onRenew?.()
  }
  native.forgetHiddenErrors()
}
