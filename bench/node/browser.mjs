// Prints overhead per call in Chromium, beside cockatiel's.
import { fileURLToPath } from 'node:url'
import { buildSync } from 'esbuild'
import { launchChromium } from '../../node/test/chromium.mjs'
import { row } from './row.mjs'

const here = (path) => fileURLToPath(new URL(path, import.meta.url))
const entryPoints = [here('browser-cases.mjs')]
const options = { entryPoints, bundle: true, write: false, logLevel: 'error' }
const [script] = buildSync(options).outputFiles
const browser = await launchChromium()

/** A page of its own keeps cases from spoiling each other's optimised code. */
async function inNewPage(task, argument) {
  const page = await browser.newPage()
  await page.addScriptTag({ content: script.text })
  return page.evaluate(task, argument).finally(() => page.close())
}

console.log(`Chromium ${browser.version()}: nanoseconds per call, less the bare call`)
for (const name of await inNewPage('names')) {
  console.log(row(name, await inNewPage((it) => globalThis.measure(it), name)))
}
await browser.close()
