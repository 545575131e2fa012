import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
// By its path, since this folder is a package of its own.
import { Breaker } from '../../dist/index.mjs'

export const HOST = '127.0.0.1'
export const noop = () => {}
export const CASES = JSON.parse(readFileSync(process.env.CAUDAO_CLIENTS, 'utf8'))

export const caseOf = (protocol, situation) =>
  CASES.find((it) => it.protocol === protocol && it.situation === situation)

/** A server that answers is given long enough for a busy machine. */
export const timeoutOf = ({ situation }) => (situation === 'hung' ? 200 : 20_000)

export function counts(breaker) {
  const { successes, failures, ignored } = breaker.stats()
  return { successes, failures, ignored }
}

export const only = (counter, times = 1) => ({
  successes: 0,
  failures: 0,
  ignored: 0,
  [counter]: times,
})

const VERDICTS = {
  success: { counter: 'successes', attempts: 1, gets: 'value' },
  answer: { counter: 'successes', attempts: 1, gets: 'error' },
  failure: { counter: 'failures', attempts: 2, gets: 'fallback' },
  throttled: { counter: 'ignored', attempts: 2, gets: 'fallback' },
  'pool full': { counter: 'ignored', attempts: 1, gets: 'fallback' },
  "caller's own": { counter: 'ignored', attempts: 1, gets: 'error' },
}

/** Makes a call with one retry and a fallback. */
export async function checkCall(verdict, work, options) {
  const { counter, attempts, gets } = VERDICTS[verdict]
  const breaker = new Breaker('service', options)
  const fallback = (error) => ({ got: 'fallback', error })
  const { got = 'value', error } = await breaker
    .call(work, { retries: 1, retryDelay: 0, fallback })
    .then(
      (value) => (value?.got ? value : {}),
      (error) => ({ got: 'error', error }),
    )
  const seen = { got, ...counts(breaker) }
  const message = `${JSON.stringify(seen)} after ${error?.stack}`
  assert.deepEqual(seen, { got: gets, ...only(counter, attempts) }, message)
}

export async function drain(stream) {
  for await (const _ of stream);
}

/** Reads a lazy result to its end. */
export async function checkStream(verdict, work, read = drain) {
  const breaker = new Breaker('service')
  const error = await breaker
    .call(work)
    .then(read)
    .then(noop, (thrown) => thrown)
  assert.equal(error === undefined, verdict === 'success', error?.stack)
  assert.deepEqual(counts(breaker), only(VERDICTS[verdict].counter), error?.stack)
}
