/** The module as text in the script, which every bundler keeps and nobody has to wait for. */

import { inflateSync } from 'fflate'
import { WebAssembly } from './api.js'

/** The build sets it: the module, deflated and in base 64. It is empty if none could be built. */
declare const PACKED_WASM: string

export function compile(): object {
  const text = atob(PACKED_WASM)
  if (!text) {
    throw new Error(
      'caudao was built without WebAssembly. ' +
        'Run `rustup target add wasm32-unknown-unknown`, and install it again.',
    )
  }
  const packed = new Uint8Array(text.length)
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i)
  try {
    return new WebAssembly.Module(inflateSync(packed))
  } catch (cause) {
    const advice = "A page's Content-Security-Policy must have 'wasm-unsafe-eval' in script-src."
    throw new Error(`caudao cannot compile its WebAssembly here. ${advice} ${cause}`, { cause })
  }
}
