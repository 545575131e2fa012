// The built page in Chromium, as a visitor uses it. The test moves the page's clock.
import assert from 'node:assert/strict'
import { after, before, test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { preview } from 'vite'
import { launchChromium } from '../../node/test/chromium.mjs'

let server
let browser

before(async () => {
  const root = fileURLToPath(new URL('..', import.meta.url))
  server = await preview({ root, preview: { host: '127.0.0.1', port: 0 } })
  browser = await launchChromium()
})

after(() => Promise.all([browser?.close(), server?.close()]))

async function visit(t, options) {
  const page = await browser.newPage(options)
  const errors = []
  page.on('pageerror', (error) => errors.push(error.message))
  page.on('console', (line) => line.type() === 'error' && errors.push(line.text()))
  t.after(async () => {
    await page.close()
    assert.deepEqual(errors, [])
  })
  await page.clock.install({ time: 0 })
  await page.clock.pauseAt(3_600_000)
  await page.goto(server.resolvedUrls.local[0])
  return page
}

/** Draws one frame for each second. */
async function wait(page, seconds) {
  for (let second = 0; second < seconds; second++) await page.clock.fastForward(1000)
}

const texts = (page, selector) => page.locator(selector).allTextContents()
const states = (page) => texts(page, '.lane:not(#none) .state')

/** A figure of no breaker, the classic rule and the default. */
async function figures(page, name) {
  return (await texts(page, `[data-figure=${name}]`)).map((text) => Number(text.replace(/\D/g, '')))
}

test('a hang takes both circuits through open and half-open, and back to closed', async (t) => {
  const page = await visit(t)
  assert.deepEqual(await states(page), ['Closed', 'Closed'])
  assert.deepEqual(await figures(page, 'wasted'), [0, 0, 0])

  await page.getByLabel('Hanging').check()
  await wait(page, 2)
  assert.deepEqual(await states(page), ['Closed', 'Open'])
  assert.equal(await page.textContent('#news'), 'caudao’s default is open.')
  assert.match(await page.textContent('#hint'), /^Every call hangs/)
  await wait(page, 8)
  assert.equal((await states(page))[0], 'Half-open')
  assert.deepEqual(await texts(page, '#classic .band div'), ['Closed', 'Open', 'Half-open'])
  assert.deepEqual(await figures(page, 'lost'), [0, 0, 0])

  await page.getByLabel('Healthy').check()
  await wait(page, 10)
  assert.deepEqual(await states(page), ['Closed', 'Closed'])
  assert.deepEqual(await texts(page, '#conditions div'), ['Healthy', 'Hanging', 'Healthy'])
  const [none, classic, ours] = await figures(page, 'wasted')
  assert.ok(none > classic && classic > ours && ours > 0, `${[none, classic, ours]}`)
  assert.deepEqual((await figures(page, 'lost')).map(Math.sign), [0, 1, 1])

  // The hang began 20 s ago, which is the middle of the timeline.
  const chart = await page.locator('#none .calls').boundingBox()
  const failed = await page.locator('#none .failed').boundingBox()
  assert.equal(((failed.x - chart.x) / chart.width).toFixed(1), '0.5')
})

test('every control works by keyboard', async (t) => {
  const page = await visit(t)
  const atFirst = await figures(page, 'answered')
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key)
  }
  const slider = (name) => page.getByRole('slider', { name }).getAttribute('aria-valuetext')

  await press('Tab', 'ArrowLeft', 'Tab', 'End', 'Tab', 'Home')
  assert.equal(await slider('Traffic'), '100 calls a second')
  assert.equal(await slider('timeout'), '1 second')
  await press('Tab', 'Tab', 'Tab', 'Space')
  await wait(page, 10)
  assert.equal((await texts(page, '#conditions div')).at(-1), 'Overloaded')
  assert.match(await page.textContent('#default .detail'), /calls at a time/)

  await press('Shift+Tab', 'Shift+Tab', 'Space')
  const paused = await page.innerHTML('.board')
  await wait(page, 2)
  assert.equal(await page.innerHTML('.board'), paused)
  await press('Enter')
  await wait(page, 1)
  assert.notEqual(await page.innerHTML('.board'), paused)

  await page.getByLabel('Traffic').fill('20')
  await page.getByRole('button', { name: 'Start over' }).press('Enter')
  assert.deepEqual(await figures(page, 'answered'), atFirst)
  assert.ok(await page.getByLabel('Healthy').isChecked())
})

test('it fits a small phone, works by touch, and steps where motion is unwanted', async (t) => {
  const viewport = { width: 320, height: 640 }
  const page = await visit(t, { viewport, hasTouch: true, reducedMotion: 'reduce' })
  await page.getByLabel('Crashed').tap()
  await page.clock.runFor(400)
  assert.deepEqual(await texts(page, '#conditions div'), ['Healthy'])
  await wait(page, 3)
  assert.deepEqual(await texts(page, '#conditions div'), ['Healthy', 'Crashed'])
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), viewport.width)
  // The service's buttons stay in reach of the last timeline.
  await page.locator('.key').scrollIntoViewIfNeeded()
  assert.equal((await page.locator('fieldset').boundingBox()).y, 0)
})
