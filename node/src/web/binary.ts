/** Stands in for `../binary.ts` in browsers and edge runtimes. */

import { compile } from '../wasm/inline.js'
import { instantiate } from '../wasm/instance.js'

export const hasAddon = false
export const binary = instantiate(
  compile(),
  'A Fleet needs Node.js, Bun or Deno, and cannot run in a browser or an edge runtime. ' +
    'Leave out the fleet option here, and each breaker decides alone.',
)
