import { createReadStream, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { exec, ROOT, runModule, samplesOf, serve } from '../support.mjs'

export function npm(cwd, args, env) {
  if (process.platform !== 'win32') return exec('npm', args, { cwd, env })
  // There it is a batch file, which only a shell runs.
  return exec(`npm ${args.map((arg) => `"${arg}"`).join(' ')}`, { cwd, env, shell: true })
}

/** A project with nothing in it, outside the checkout, for the length of a test. */
export function emptyProject(test) {
  const folder = mkdtempSync(join(tmpdir(), 'caudao-'))
  test.after(() => rmSync(folder, { recursive: true }))
  writeFileSync(join(folder, 'package.json'), '{}')
  return folder
}

/** Serves a folder's tarballs as a loopback registry. Gives a function that installs from it. */
export async function registryOf(test, folder) {
  const tarballs = new Map()
  for (const file of readdirSync(folder).filter((name) => name.endsWith('.tgz'))) {
    // GNU tar would take the drive in a Windows path for a host.
    const { stdout } = await exec('tar', ['-xzOf', file, 'package/package.json'], { cwd: folder })
    tarballs.set(file, JSON.parse(stdout))
  }
  const url = await serve(test, (request, response) => {
    const wanted = decodeURIComponent(request.url.slice(1))
    if (tarballs.has(wanted)) return createReadStream(join(folder, wanted)).pipe(response)
    const [file, manifest] = [...tarballs].find(([, { name }]) => name === wanted) ?? []
    if (!file) return response.writeHead(404).end()
    const { name, version } = manifest
    const versions = { [version]: { ...manifest, dist: { tarball: `${url}/${file}` } } }
    response.end(JSON.stringify({ name, 'dist-tags': { latest: version }, versions }))
  })
  return (cwd, ...args) => {
    const flags = [`--registry=${url}`, '--noproxy=127.0.0.1', `--cache=${join(cwd, '.cache')}`]
    return npm(cwd, ['install', '--no-audit', '--no-update-notifier', ...flags, ...args])
  }
}

/** Runs the example of the package's README in a project that has installed it. */
export function runReadme(cwd) {
  const [example] = samplesOf(join(ROOT, 'node/README.md'))
  return runModule(example, { cwd })
}

/** Tells the addon from WebAssembly: only it gets as far as the `RangeError` of a fleet's bad URL. */
export async function fleetErrorIn(cwd) {
  const source = `
    import { Fleet } from 'caudao'
    try {
      new Fleet('nonsense')
    } catch (error) {
      console.log(String(error))
    }`
  return (await runModule(source, { cwd })).stdout
}
