// Times a case's contenders in turns, on Node.js or in a browser.
const ROUNDS = 21
const ROUND_MS = 8
const AsyncFunction = (async () => {}).constructor

const inGroups = (size, period) => `
    let total = 0
    for (let done = 0; done < calls; done += ${size}) {
      const start = performance.now()
      for (let i = 0; i < ${size}; i++) await fn(i)
      total += performance.now() - start
      while (performance.now() < start + ${period});
    }
    return total`

// As text, so that each contender is compiled into a loop of its own. Each gives milliseconds.
const PACES = {
  steady: `
    const start = performance.now()
    for (let i = 0; i < calls; i++) try { await fn(i) } catch {}
    return performance.now() - start`,
  together: `
    const start = performance.now()
    for (let done = 0; done < calls; done += 10000) {
      const pending = []
      for (let i = 0; i < 10000; i++) pending.push(fn(i))
      await Promise.all(pending)
    }
    return performance.now() - start`,
  sparse: inGroups(25, 1.1),
  paced: inGroups(1, 1),
}

// Every contender then visits each of its 10,000 breakers as often as the others do.
PACES.crowded = PACES.steady
const FIRST_CALLS = { steady: 1000, together: 10_000, sparse: 250, paced: 100, crowded: 50_000 }

async function warmUp(fn) {
  for (let i = 0; i < 20_000; i++) await fn(i).catch(() => {})
}

/** `nextTurn` waits for the event loop's next turn. */
export async function time({ target, pace = 'steady', calls, ...given }, bare, nextTurn) {
  const contenders = Object.entries({ bare, ...given }).map(([who, fn]) => {
    const loopAt = (pace) =>
      new AsyncFunction('fn', 'calls', `// ${who}\n${PACES[pace]}`).bind(null, fn)
    return { who, run: loopAt(pace), runSparsely: loopAt('sparse'), samples: [] }
  })
  for (const contender of contenders) {
    if (!calls) await warmUp(given[contender.who] ?? bare)
    await nextTurn()
    contender.calls = calls ?? FIRST_CALLS[pace]
    // Calls that are not in a burst take another path, which must be compiled too.
    if (pace === 'sparse') await contender.run(50_000)
    if (pace === 'paced') await contender.runSparsely(50_000)
    if (calls || !['steady', 'together'].includes(pace)) continue
    // The quicker of two, so that one pause cannot leave a contender with short rounds.
    const round = () => contender.run(contender.calls)
    while (Math.min(await round(), await round()) < ROUND_MS) contender.calls *= 2
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { run, calls, samples } of contenders) {
      samples.push(((await run(calls)) * 1e6) / calls)
      await nextTurn()
    }
  }
  const median = (samples) => samples.sort((a, b) => a - b)[samples.length >> 1]
  return { target, ns: Object.fromEntries(contenders.map((c) => [c.who, median(c.samples)])) }
}
