/** Makes the WebAssembly module look like the addon. */

import { monotonicNow } from '../runtime.js'
import { WebAssembly } from './api.js'
import { camelCase, Message } from './message.js'

/**
 * A stack overflow inside WebAssembly would leave an engine locked for good. So each call first goes
 * deeper than Rust will, some 4 KB, and overflows here instead. The zeros make the frames larger.
 */
const descend: (frames: number, ...padding: number[]) => void = (frames) => {
  if (frames > 0) descend(frames - 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
}

/** `noFleet` is the message of the error that making a fleet throws. */
export function instantiate(module: object, noFleet: string): unknown {
  const system = {
    monotonicMillis: monotonicNow,
    wallMillis: Date.now,
    random: Math.random,
    parseNumber,
  }
  const { exports } = new WebAssembly.Instance(module, { system, glue: { callBack } })
  const message = new Message(exports)

  function parseNumber(address: number, length: number): number {
    const digits = new Uint8Array(exports.memory.buffer, address >>> 0, length)
    return Number(digits.reduce((text, digit) => text + String.fromCharCode(digit), ''))
  }

  function callBack(index: number, address: number): number {
    try {
      return message.callbacks[index]?.(message.read(address)) ? 1 : 0
    } catch (error) {
      message.thrown = error
      return -1
    }
  }

  const binary: Record<string, unknown> = {
    createWaker() {
      throw new Error(noFleet)
    },
  }
  for (const name in exports) {
    if (!name.startsWith('glue_')) continue
    const run = exports[name as `glue_${string}`] as () => number
    binary[camelCase(name.slice('glue_'.length))] = (...args: unknown[]) => {
      descend(20)
      const { length } = message.callbacks
      try {
        message.write(args)
        return message.read(run())
      } finally {
        if (message.callbacks.length > length) message.callbacks.length = length
        message.thrown = undefined
      }
    }
  }
  return binary
}
