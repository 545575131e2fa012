/** Follows a generator object, or any other iterator, async or not. */

import { isThenable } from '../arguments.js'
import { timers } from '../runtime.js'
import type { LazyCall } from './call.js'
import { intercept } from './intercept.js'

type Step = IteratorResult<unknown, unknown>

// Kept from load time, so that fake timers installed later do not reach it.
const { setImmediate } = timers

/** `signal` is that of an iterator which ends quietly when it is aborted. */
export function followIterator(call: LazyCall, iterator: object, signal?: AbortSignal): void {
  const steps = { pending: 0, hasBegun: false }
  for (const name of ['next', 'throw', 'return']) {
    intercept(iterator, name, (proceed, given) => {
      const wasAborted = signal?.aborted
      const onStep = (step: Step) => {
        steps.pending--
        if (!step.done) call.answered()
        if (step.done && name !== 'next') call.closed()
        else if (signal?.aborted) call.aborted(signal, step.done && !wasAborted)
        else if (step.done) call.succeeded()
        return step
      }
      const onError = (error: unknown) => {
        steps.pending--
        // `Readable.from` closes a generator by throwing in the error of whatever it is piped to.
        if (name === 'throw' && error === given) call.closed()
        else call.threw(error)
        throw error
      }
      if (name === 'next') call.reading()
      if (signal && !steps.hasBegun) endOnAbort(new WeakRef(call), signal, steps)
      steps.hasBegun = true
      steps.pending++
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

/**
 * A reader that aborts may never take another step. A step that is pending says more, since the SDKs
 * also abort when a stream breaks. The call is held weakly, so that a dropped one is still collected.
 */
function endOnAbort(
  call: WeakRef<LazyCall>,
  signal: AbortSignal,
  steps: { pending: number },
): void {
  const end = () => steps.pending || call.deref()?.aborted(signal)
  signal.addEventListener('abort', () => setImmediate(end), { once: true })
}
