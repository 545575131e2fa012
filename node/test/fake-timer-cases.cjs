// What fake timers do to a Breaker. Jest and Vitest each run these, with `jest` or `vi` as `timers`.
const assert = require('node:assert/strict')

const fail = () => Promise.reject(new Error('down'))
const noop = () => {}

module.exports = ({ Breaker, ManualClock, setLogger }, timers, { test, afterEach }) => {
  setLogger(null)
  afterEach(() => {
    timers.useRealTimers()
  })

  test('they end an open period, and real time does not', async () => {
    const breaker = new Breaker('db', { openFor: 5 })
    timers.useFakeTimers()
    for (let i = 0; i < 5; i++) await assert.rejects(breaker.call(fail), /down/)
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)
    timers.advanceTimersByTime(4)
    await assert.rejects(breaker.call(noop), { reason: 'open', retryAfter: 1 })
    timers.advanceTimersByTime(1)
    await breaker.call(noop)
    assert.equal(breaker.state, 'closed')
  })

  test('they go on from where real time, or an earlier test, left the breaker', () => {
    const breaker = new Breaker('db', { openFor: 3_600_000 })
    breaker.trip()
    for (const expected of ['open', 'open', 'half_open']) {
      timers.useFakeTimers()
      timers.advanceTimersByTime(1_300_000)
      assert.equal(breaker.state, expected)
      timers.useRealTimers()
    }
  })

  test('they age the failures in a window, also after healthy calls in real time', async () => {
    const breaker = new Breaker('db', { failureRate: 0.5, minCalls: 3, window: 600_000 })
    await breaker.call(noop)
    timers.useFakeTimers()
    await breaker.call(fail).catch(noop)
    timers.advanceTimersByTime(700_000)
    await breaker.call(fail).catch(noop)
    assert.deepEqual([breaker.state, breaker.stats().windowCalls], ['closed', 1])
  })

  test('they make a call slow', async () => {
    timers.useFakeTimers()
    const breaker = new Breaker('db', { slowCall: 1000 })
    const call = breaker.call(() => new Promise((resolve) => setTimeout(resolve, 2000)))
    await timers.advanceTimersByTimeAsync(2000)
    await call
    assert.equal(breaker.stats().slow, 1)
  })

  test('real time moves it again once they are gone', async () => {
    timers.useFakeTimers()
    const breaker = new Breaker('db', { openFor: 5 })
    breaker.trip()
    timers.useRealTimers()
    await new Promise((resolve) => setTimeout(resolve, 20))
    assert.equal(breaker.state, 'half_open')
  })

  test('they leave a ManualClock alone', () => {
    timers.useFakeTimers()
    const breaker = new Breaker('db', { clock: new ManualClock() })
    breaker.trip()
    timers.advanceTimersByTime(60_000)
    assert.equal(breaker.state, 'open')
  })

  test('reconfigure keeps the state under them', () => {
    const breaker = new Breaker('db')
    breaker.trip()
    timers.useFakeTimers()
    breaker.reconfigure({ probes: 2 })
    breaker.reconfigure({ probes: 3 })
    assert.equal(breaker.state, 'open')
  })
}
