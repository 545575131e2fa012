/** Follows a generator object, or any other iterator, async or not. */

import type { Signal } from '../aborts.js'
import { isThenable } from '../arguments.js'
import type { LazyCall } from './call.js'
import { intercept } from './intercept.js'

type Step = IteratorResult<unknown, unknown>

/** `signal` is that of an iterator which ends quietly when it is aborted. */
export function followIterator(call: LazyCall, iterator: object, signal?: Signal): void {
  for (const name of ['next', 'throw', 'return']) {
    intercept(iterator, name, (proceed, given) => {
      const onStep = (step: Step) => {
        if (!step.done) call.answered()
        else if (name !== 'next') call.closed()
        else if (signal?.aborted) call.aborted(signal)
        else call.succeeded()
        return step
      }
      const onError = (error: unknown) => {
        // `Readable.from` closes a generator by throwing in the error of whatever it is piped to.
        if (name === 'throw' && error === given) call.closed()
        else call.threw(error)
        throw error
      }
      if (name === 'next') call.reading()
      let step: Step | PromiseLike<Step>
      try {
        step = proceed()
      } catch (error) {
        return onError(error)
      }
      return isThenable(step) ? (step as Promise<Step>).then(onStep, onError) : onStep(step as Step)
    })
  }
}
