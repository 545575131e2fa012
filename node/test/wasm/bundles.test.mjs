// A one-file bundle for Node.js, which is run where there is no node_modules.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import webpack from 'webpack'
import { emptyProject } from '../package/support.mjs'
import { installApp, over, startServer, tripsAndRecovers } from './support.mjs'

const entry = join(await installApp({ after }), 'server.mjs')

const esbuild = (format) => (outfile) =>
  build({ entryPoints: [entry], bundle: true, minify: true, platform: 'node', format, outfile })

const BUNDLERS = {
  'esbuild.mjs': esbuild('esm'),
  'esbuild.cjs': esbuild('cjs'),
  async 'webpack.cjs'(file) {
    const output = { path: join(file, '..'), filename: 'webpack.cjs' }
    const { compilation } = await promisify(webpack)({
      entry,
      mode: 'none',
      target: 'node',
      output,
    })
    assert.deepEqual([...compilation.errors, ...compilation.warnings], [])
  },
}

for (const [name, bundle] of Object.entries(BUNDLERS)) {
  test(name, async (t) => {
    const cwd = emptyProject(t)
    await bundle(join(cwd, name))
    const url = await startServer(t, [process.execPath, name], { cwd })
    await tripsAndRecovers(t, over(url), 'fallback')
  })
}
