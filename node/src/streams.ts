/** Guards generator functions. The wrappers are generator functions of the same kind. */

import { kindOfFunction } from './arguments.js'
import type { Circuit } from './circuit.js'
import { classifyError } from './classify.js'
import { type Stamp, stampOn } from './clock.js'
import { ABANDONED, FALL_BACK, KIND } from './constants.js'
import { rejection } from './errors.js'
import { logIfUnknown } from './explanation.js'
import { type Permit, permitFor } from './permit.js'
import type { Policy } from './policy.js'
import type { Work } from './run.js'

type Step = IteratorResult<unknown, unknown>

/**
 * One run of a stream, as an iterator through which `yield*` passes everything in both ways. Its
 * permit is finished even if the consumer simply drops the stream.
 */
class StreamCall {
  #admitted: { permit: Permit; since: Stamp; request: unknown } | undefined
  #source!: Generator | AsyncGenerator
  #hasItem = false
  #thrownIn: { error: unknown } | undefined

  constructor(private readonly circuit: Circuit) {}

  start(work: Work, self: unknown, args: unknown[]): unknown {
    const permit = permitFor(this.circuit)
    if (typeof permit === 'number') throw rejection(this.circuit, permit)
    this.#admitted = { permit, since: stampOn(this.circuit.clock), request: args.at(-1) }
    this.#source = work.apply(self, args) as Generator | AsyncGenerator
    return this
  }

  /** Reports the error, and says whether the fallback is to stand in. */
  fallsBack(error: unknown, fallback: Work | null | undefined): fallback is Work {
    if (!this.#admitted) return Boolean(fallback)
    const { permit, since, request } = this.#admitted
    // `Readable.from` closes a generator by throwing in the error of whatever it is piped to.
    const isReaders = this.#thrownIn && this.#thrownIn.error === error
    const facts = isReaders
      ? { flags: ABANDONED }
      : classifyError(this.circuit, error, since, request)
    if ((permit.finish(facts, error) & KIND) !== FALL_BACK || !fallback) return false
    logIfUnknown(this.circuit.name, facts.flags, error)
    return true
  }

  next(value?: unknown): unknown {
    return this.#see(this.#source.next(value))
  }

  throw(error?: unknown): unknown {
    this.#thrownIn = { error }
    return this.#see(this.#source.throw(error))
  }

  return(value?: unknown): unknown {
    return this.#see(this.#source.return(value))
  }

  [Symbol.iterator](): this {
    return this
  }

  [Symbol.asyncIterator](): this {
    return this
  }

  #see(step: Step | Promise<Step>): unknown {
    if ('then' in step) return step.then((ready) => this.#see(ready))
    if (step.done) {
      this.#admitted?.permit.success()
    } else if (!this.#hasItem) {
      this.#hasItem = true
      this.#admitted?.permit.answered()
    }
    return step
  }
}

export function isStream(work: Work): boolean {
  const kind = kindOfFunction(work)
  return kind === 'AsyncGeneratorFunction' || kind === 'GeneratorFunction'
}

export function guardStream(circuit: Circuit, work: Work, { fallback }: Policy): Work {
  if (kindOfFunction(work) === 'GeneratorFunction') {
    return function* (this: unknown, ...args: unknown[]) {
      const call = new StreamCall(circuit)
      try {
        return yield* call.start(work, this, args) as Generator
      } catch (error) {
        if (!call.fallsBack(error, fallback)) throw error
        return yield* fallback.call(this, error, ...args) as Iterable<unknown>
      }
    }
  }
  return async function* (this: unknown, ...args: unknown[]) {
    const call = new StreamCall(circuit)
    try {
      return yield* call.start(work, this, args) as AsyncGenerator
    } catch (error) {
      if (!call.fallsBack(error, fallback)) throw error
      return yield* (await fallback.call(this, error, ...args)) as AsyncIterable<unknown>
    }
  }
}
