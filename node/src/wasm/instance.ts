/** Makes the WebAssembly module look like the addon. */

import { monotonicNow } from '../runtime.js'
import { WebAssembly } from './api.js'
import { camelCase, Message } from './message.js'

/**
 * A stack overflow inside WebAssembly would leave an engine locked for good. So each call first
 * passes these as arguments, which overflows unless there is more room than Rust needs.
 */
const HEADROOM = Array.from({ length: 512 }, () => 0)
const takeArguments = (..._: number[]) => {}

/** `noFleet` is the message of the error that making a fleet throws. */
export function instantiate(module: object, noFleet: string): unknown {
  const system = { monotonicMillis: monotonicNow, wallMillis: Date.now, random: Math.random }
  const { exports } = new WebAssembly.Instance(module, { system, glue: { callBack } })
  const message = new Message(exports)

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
      takeArguments(...HEADROOM)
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
