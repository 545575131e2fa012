// A one-file bundle, which is run where there is no node_modules.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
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

const FOR_PAGES = {
  esbuild: (page, outfile) => build({ entryPoints: [page], bundle: true, outfile }),
  webpack(page, file) {
    const output = { path: join(file, '..'), filename: 'page.js' }
    const optimization = { minimize: false }
    return promisify(webpack)({ entry: page, mode: 'production', optimization, output })
  },
}

for (const [name, bundle] of Object.entries(FOR_PAGES)) {
  async function runPage(t, source) {
    const [page, file] = [join(entry, '../page.mjs'), join(emptyProject(t), 'page.js')]
    writeFileSync(page, `import { Breaker } from 'caudao'\n${source}`)
    await bundle(page, file)
    return [
      execFileSync(process.execPath, [file], { encoding: 'utf8' }),
      readFileSync(file, 'utf8'),
    ]
  }

  test(`${name} gives a page only what it imports`, async (t) => {
    const [printed, code] = await runPage(t, "new Breaker('db').call(() => 'ok').then(console.log)")
    assert.equal(printed, 'ok\n')
    for (const name of ['rollingCountTimeout', 'getAdapter', 'breakerInterceptor', 'reportTo']) {
      assert.ok(!code.includes(name), name)
    }
  })

  test(`${name} gives a page one copy for import and require`, async (t) => {
    const source =
      "import Required from 'dependent'\nconsole.log(String(Required.Breaker === Breaker))"
    assert.equal((await runPage(t, source))[0], 'true\n')
  })
}
