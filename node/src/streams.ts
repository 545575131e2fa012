/** Guards generator functions. The wrappers are generator functions of the same kind. */

import { kindOfFunction } from './arguments.js'
import type { Stamp } from './clock.js'
import type { Guard } from './guard.js'
import { FALL_BACK } from './native.js'
import { Permit, permitFor } from './permit.js'
import type { Fallback } from './plan.js'
import type { Work } from './run.js'

type Step = IteratorResult<unknown, unknown>

/** One run of a stream. Its permit is finished even if the consumer simply drops the stream. */
class Watch {
  readonly #guard: Guard
  #admitted: { permit: Permit; since: Stamp } | undefined
  #hasItem = false
  #thrownIn: { error: unknown } | undefined

  constructor(guard: Guard) {
    this.#guard = guard
  }

  admit(): void {
    const { circuit } = this.#guard
    const permit = permitFor(circuit)
    if (!(permit instanceof Permit)) throw this.#guard.rejection(permit)
    this.#admitted = { permit, since: circuit.clock.stamp() }
  }

  noteThrownIn(error: unknown): void {
    this.#thrownIn = { error }
  }

  saw(step: Step): Step {
    if (step.done) {
      this.#admitted?.permit.success()
    } else if (!this.#hasItem) {
      this.#hasItem = true
      this.#admitted?.permit.answered()
    }
    return step
  }

  /** Reports the error, and says whether a fallback may stand in. */
  threw(error: unknown): boolean {
    if (!this.#admitted) return true
    const { permit, since } = this.#admitted
    // `Readable.from` closes a generator by throwing in the error of whatever it is piped to.
    if (this.#thrownIn && this.#thrownIn.error === error) {
      permit[Symbol.dispose]()
      return false
    }
    return (permit.finish(this.#guard.endingOf(error, since), error) & FALL_BACK) !== 0
  }
}

type Source<Result> = Record<'next' | 'throw' | 'return', (value: unknown) => Result>

/** An iterator with its steps watched. `yield*` on this passes on everything in both ways. */
class Watched<Result> {
  readonly #source: Source<Result>
  readonly #watch: Watch
  readonly #see: (watch: Watch, result: Result) => Result

  constructor(source: Source<Result>, watch: Watch, see: (watch: Watch, result: Result) => Result) {
    this.#source = source
    this.#watch = watch
    this.#see = see
  }

  next(value?: unknown): Result {
    return this.#see(this.#watch, this.#source.next(value))
  }

  throw(error?: unknown): Result {
    this.#watch.noteThrownIn(error)
    return this.#see(this.#watch, this.#source.throw(error))
  }

  return(value?: unknown): Result {
    return this.#see(this.#watch, this.#source.return(value))
  }

  [Symbol.iterator](): this {
    return this
  }

  [Symbol.asyncIterator](): this {
    return this
  }
}

const seeNow = (watch: Watch, step: Step) => watch.saw(step)
const seeLater = (watch: Watch, step: Promise<Step>) => step.then((ready) => watch.saw(ready))

export function isStream(work: Work): boolean {
  const kind = kindOfFunction(work)
  return kind === 'AsyncGeneratorFunction' || kind === 'GeneratorFunction'
}

export function guardStream(guard: Guard, work: Work, fallback: Fallback | undefined): Work {
  if (kindOfFunction(work) === 'GeneratorFunction') {
    return function* (this: unknown, ...args: unknown[]) {
      const watch = new Watch(guard)
      try {
        watch.admit()
        return yield* new Watched(work.apply(this, args) as Generator, watch, seeNow)
      } catch (error) {
        if (!watch.threw(error) || !fallback) throw error
        return yield* fallback.call(this, error, ...args) as Iterable<unknown>
      }
    }
  }
  return async function* (this: unknown, ...args: unknown[]) {
    const watch = new Watch(guard)
    try {
      watch.admit()
      return yield* new Watched(work.apply(this, args) as AsyncGenerator, watch, seeLater)
    } catch (error) {
      if (!watch.threw(error) || !fallback) throw error
      return yield* (await fallback.call(this, error, ...args)) as AsyncIterable<unknown>
    }
  }
}
