/**
 * Finds the addon: beside this file after a build from source, or else in a platform's package.
 * Without one, as in a bundle, it takes WebAssembly.
 */

import { instantiate } from './wasm/instance.js'

const platform = `${process.platform}-${process.arch}`
const tried: string[] = []

function findAddon(): unknown {
  if (typeof __dirname !== 'string') {
    tried.push('  nothing, since caudao has been bundled into an ES module')
    return undefined
  }
  const { createRequire } = process.getBuiltinModule?.('node:module') ?? require('node:module')
  const { join, resolve } = process.getBuiltinModule?.('node:path') ?? require('node:path')
  const beside = join(resolve(__dirname), `caudao.${platform}.node`)
  // Asking Node which libc it has is slower than trying both.
  const libcs = process.platform === 'linux' ? ['-gnu', '-musl'] : ['']
  const packages = libcs.map((libc) => `@caudao/${platform}${libc}`)
  // Bundlers leave this alone, where they would try to follow a plain `require`.
  const load = createRequire(beside)

  for (const candidate of [beside, ...packages]) {
    try {
      return load(candidate)
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException
      tried.push(`  ${candidate}: ${code === 'MODULE_NOT_FOUND' ? 'missing' : message}`)
    }
  }
  return undefined
}

function fallBack(): unknown {
  const noAddon = [
    `caudao has no addon for ${platform} here. It tried:`,
    ...tried,
    'Install it again on this platform, and do not omit optional dependencies.',
    'If the platform has no package, install Rust and then caudao from its git URL.',
    "In a bundle, mark 'caudao' as external.",
  ].join('\n')
  let module: object
  try {
    // It is a file of its own, which a process that has the addon never reads.
    module = require('./wasm/inline.js').compile()
  } catch (cause) {
    throw new Error(`${noAddon}\n${(cause as Error).message}`, { cause })
  }
  return instantiate(module, `A Fleet needs the addon, and ${noAddon}`)
}

const addon = findAddon()
export const hasAddon = addon !== undefined
export const binary = addon ?? fallBack()
