// The cases that run in a page, on WebAssembly.
import { Breaker } from 'caudao'
import { fail, mostly, policy, work } from './subjects.mjs'
import { time } from './timing.mjs'

const sleep = (delay) => new Promise((resolve) => setTimeout(resolve, delay))

function against(theirs, ours, fn) {
  return { ours: ours.wrap(fn), cockatiel: () => theirs.execute(fn) }
}

const cases = {
  async wrap() {
    // It learns its service from successes that are spread over ten seconds.
    const learnt = new Breaker('bench')
    await learnt.call(work)
    await sleep(10_100)
    // No wrapper can do with less than one `then`.
    const floor = () => work().then((value) => value, fail)
    return { target: 2, ...against(policy(), learnt, work), floor }
  },
  'three failures in four': () => ({
    target: null,
    bare: mostly(fail, work),
    ...against(policy(), new Breaker('bench', { consecutiveFailures: 5 }), mostly(fail, work)),
  }),
}

globalThis.names = Object.keys(cases)
globalThis.measure = async (name) => time(await cases[name](), work, () => sleep(0))
