import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { setImmediate as nextTurn } from 'node:timers/promises'
import Anthropic from '@anthropic-ai/sdk'
import OpenAI from 'openai'
import { Breaker } from '../../dist/index.mjs'
import { serve } from '../support.mjs'
import {
  CASES,
  caseOf,
  checkCall,
  checkStream,
  counts,
  drain,
  HOST,
  noop,
  only,
  timeoutOf,
} from './support.mjs'

const ASK = { model: 'm', max_tokens: 9, messages: [{ role: 'user', content: 'tea?' }] }
const SDKS = {
  openai: (options) => new OpenAI(options).chat.completions,
  anthropic: (options) => new Anthropic(options).messages,
}

for (const [protocol, make] of Object.entries(SDKS)) {
  const at = (baseURL, timeout) => make({ baseURL, timeout, apiKey: 'test', maxRetries: 0 })
  const apiOf = (one) => at(`http://${HOST}:${one.port}`, timeoutOf(one))
  const KINDS = {
    stream: (api, options) => api.create({ ...ASK, stream: true }, options),
    helper: (api, options) => api.stream(ASK, options),
  }

  /** Sends the first event of a healthy stream, and then whatever `more` gives. */
  async function beginning(t, more = noop) {
    const { port } = caseOf(protocol, 'healthy')
    const whole = await fetch(`http://${HOST}:${port}`, { method: 'POST', body: '{"stream":true}' })
    const [first] = (await whole.text()).split('\n\n')
    const url = await serve(t, (_, response) => {
      response.writeHead(200, { 'Content-Type': 'text/event-stream' }).write(`${first}\n\n`)
      more(response)
    })
    return at(url, 20_000)
  }

  describe(protocol, () => {
    for (const one of CASES.filter((it) => it.protocol === protocol)) {
      const [stream, helper] = Object.values(KINDS).map((kind) => () => kind(apiOf(one)))
      test(one.situation, async () => {
        const { verdict } = one
        if (one.situation !== 'error event') await checkCall(verdict, () => apiOf(one).create(ASK))
        await checkStream(verdict, stream)
        await checkStream(verdict, stream, (it) => drain(it.toReadableStream()))
        await checkStream(verdict, stream, (it) => Promise.all(it.tee().map(drain)))
        await checkStream(verdict, helper)
        await checkStream(verdict, helper, (it) => it.on('connect', noop).done())
      })
    }

    for (const [name, kind] of Object.entries(KINDS)) {
      test(`a ${name} that is left after an item is a success`, async (t) => {
        const [api, breaker] = [await beginning(t), new Breaker('model')]
        const stream = await breaker.call(() => kind(api))
        for await (const _ of stream) {
          assert.deepEqual(counts(breaker), only('successes', 0))
          break
        }
        await stream.done?.().catch(noop)
        assert.ok(stream.controller.signal.aborted)
        assert.deepEqual(counts(breaker), only('successes'))
      })

      test(`a ${name} that stalls until its deadline is a failure`, async (t) => {
        const [api, breaker] = [await beginning(t), new Breaker('model')]
        const controller = new AbortController()
        const stream = await breaker.wrap(kind)(api, { signal: controller.signal })
        const read = async () => {
          for await (const _ of stream) controller.abort(new DOMException('late', 'TimeoutError'))
          await stream.done?.()
        }
        await read().catch(noop)
        assert.deepEqual(counts(breaker), only('failures'))
      })

      test(`a ${name} that stalls until a signal in a closure aborts is no success`, async (t) => {
        const [api, breaker] = [await beginning(t), new Breaker('model')]
        const controller = new AbortController()
        const stream = await breaker.call(() => kind(api, { signal: controller.signal }))
        const abort = () => controller.abort(new DOMException('late', 'TimeoutError'))
        const read = async () => {
          for await (const _ of stream) setImmediate(abort)
        }
        await read().catch(noop)
        await stream.done?.().catch(noop)
        // Anthropic's SDK may pass the reason on, and then it is a failure.
        const { successes, failures, ignored } = counts(breaker)
        assert.deepEqual([successes, failures + ignored], [0, 1])
      })

      test(`a rate limit in the middle of a ${name} is throttling`, async (t) => {
        const data = JSON.stringify({ type: 'error', error: { type: 'rate_limit_error' } })
        const api = await beginning(t, (response) =>
          response.end(`event: error\ndata: ${data}\n\n`),
        )
        await checkStream('throttled', () => kind(api))
      })
    }

    test('a stream that is aborted between its steps gives up its slot', async (t) => {
      const [api, breaker] = [await beginning(t), new Breaker('model', { maxConcurrent: 1 })]
      const stream = await breaker.call(() => KINDS.stream(api))
      await stream[Symbol.asyncIterator]().next()
      stream.controller.abort()
      await nextTurn()
      await breaker.call(noop)
      assert.deepEqual(counts(breaker), only('successes', 2))
    })

    test('a stream that is never read gives up its slot', async (t) => {
      const [api, breaker] = [await beginning(t), new Breaker('model', { maxConcurrent: 1 })]
      await breaker.call(() => KINDS.stream(api))
      await breaker.call(() => KINDS.stream(api))
      await nextTurn()
      assert.deepEqual(counts(breaker), only('ignored', 2))
    })

    test("the error of a helper's listener is not the service's", async () => {
      const breaker = new Breaker('model')
      const helper = await breaker.call(() => KINDS.helper(apiOf(caseOf(protocol, 'healthy'))))
      for (const event of ['text', 'content']) helper.on(event, assert.fail)
      await assert.rejects(helper.done())
      assert.deepEqual(counts(breaker), only('successes'))
    })
  })
}
