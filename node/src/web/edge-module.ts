/** Stands in for `../wasm/inline.ts` in edge runtimes, which compile nothing at run time. */

// @ts-expect-error The build points this at caudao.wasm, in each runtime's own way.
import { compiled } from 'caudao:wasm'

export function compile(): object {
  // Turbopack loads it asynchronously, and only `import` waits for that.
  if (!compiled) throw new Error('With this bundler, load caudao by import and not by require.')
  return compiled
}
