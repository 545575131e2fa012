import type { Circuit } from './circuit.js'
import type { Stamp } from './clock.js'
import { becomeRejection } from './errors.js'
import type { Ending, Judge } from './judge.js'
import type { Refusal } from './native.js'

/** A circuit and its judge: what every calling style of a `Breaker` works with. */
export class Guard {
  readonly circuit: Circuit
  #judge!: Judge

  constructor(circuit: Circuit, judge: Judge) {
    this.circuit = circuit
    this.judge = judge
  }

  get judge(): Judge {
    return this.#judge
  }

  set judge(judge: Judge) {
    this.#judge = judge
    this.circuit.judgesResults = judge.judgesResults
  }

  /** It takes a plain error, since each frame of a stack trace costs ten healthy calls. */
  rejection(refusal: Refusal, error = new Error(this.circuit.explain(refusal))): Error {
    return becomeRejection(error, this.circuit, refusal)
  }

  returned(ticket: number, value: unknown): void {
    const ending = this.circuit.judgesResults ? this.judge.ofResult(this.circuit, value) : undefined
    if (ending) this.circuit.finish(ticket, ending)
    else this.circuit.succeed(ticket)
  }

  endingOf(error: unknown, since: Stamp): Ending {
    return this.judge.ofError(this.circuit, error, since)
  }
}
