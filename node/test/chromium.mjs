import { execFileSync } from 'node:child_process'
import { chromium } from 'playwright-core'

/** Starts the Chromium that is on the PATH. Playwright turns off its background networking. */
export function launchChromium() {
  const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim()
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] })
}
