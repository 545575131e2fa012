import assert from 'node:assert/strict'
import { Readable, Writable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { describe, test } from 'node:test'
import { CircuitOpenError } from 'caudao'
import {
  abortError,
  boom,
  collected,
  counts,
  only,
  repeat,
  setUp,
  setUpHalfOpen,
} from './support.mjs'

// Each makes a stream of its kind from a plain generator function.
const KINDS = {
  generator: (items) => items,
  'async generator': (items) =>
    async function* (...args) {
      return yield* items.apply(this, args)
    },
}

async function drain(stream) {
  const items = []
  for await (const item of stream) items.push(item)
  return items
}

function* steps(...script) {
  for (const step of script) {
    if (step instanceof Error) throw step
    yield typeof step === 'function' ? step() : step
  }
}

for (const [name, kind] of Object.entries(KINDS)) {
  describe(name, () => {
    const source = kind(steps)

    test('it stays a generator function, and is admitted at its first step', async () => {
      const { breaker } = setUp()
      const guarded = breaker.wrap(source)
      assert.equal(guarded.constructor, source.constructor)
      const stream = guarded(1)
      breaker.trip()
      await assert.rejects(drain(stream), CircuitOpenError)
    })

    test('call gives it a signal', async () => {
      const [attempt] = await drain(setUp().breaker.call(source))
      assert.equal(attempt.signal.aborted, false)
    })

    test('1,000 streams that are left after an item are successes, and the first closes it', async () => {
      const { breaker } = setUpHalfOpen()
      const guarded = breaker.wrap(source)
      await repeat(1000, async () => {
        for await (const _ of guarded(1, 2)) {
          assert.equal(breaker.state, 'closed')
          break
        }
      })
      assert.deepEqual(counts(breaker), only('successes', 1000))
    })

    test('one that is dropped after an item frees its slot', async () => {
      const { breaker } = setUp({ maxConcurrent: 1 })
      const held = [breaker.wrap(source)(1, 2)]
      await held[0].next()
      assert.equal(breaker.tryAcquire(), null)
      await collected(new WeakRef(held.pop()))
      assert.deepEqual(counts(breaker), only('successes'))
      breaker.acquire().ignore()
    })

    test('the first item stops the slowCall clock, and a later abort is ignored', async () => {
      const { breaker, clock } = setUp({ slowCall: 100 })
      const stream = breaker.wrap(source)(1, () => clock.advance(1000), abortError())
      await assert.rejects(drain(stream), { name: 'AbortError' })
      assert.deepEqual([counts(breaker), breaker.stats().slow], [only('ignored'), 0])
    })

    test('next, throw, this and the return value pass through', async () => {
      function* chat() {
        try {
          yield `${this} ${yield 'hello'}`
        } catch (error) {
          return error.message
        }
      }
      const stream = setUp().breaker.wrap(kind(chat)).call('heard')
      const seen = [await stream.next(), await stream.next('you'), await stream.throw(boom)]
      assert.deepEqual(
        seen.map(({ value }) => value),
        ['hello', 'heard you', 'boom'],
      )
    })

    test("a failing destination of a pipeline is not the service's failure", async () => {
      const { breaker } = setUp()
      const readable = Readable.from(breaker.wrap(source)(...Array(100).fill('x')))
      const closed = new Promise((resolve) => readable.on('close', resolve))
      const full = new Writable({ objectMode: true, write: (_item, _encoding, done) => done(boom) })
      await assert.rejects(pipeline(readable, full), boom)
      await closed
      assert.deepEqual(counts(breaker), only('successes'))
    })

    test('a timeout is refused when the wrapper is made', () => {
      assert.throws(() => setUp().breaker.wrap(source, { timeout: 1 }), /timeout.*slowCall/)
    })
  })
}
