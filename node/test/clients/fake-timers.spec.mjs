// Vitest runs this, at the bidding of vitest.test.mjs.
import { createRequire } from 'node:module'
import { afterEach, test, vi } from 'vitest'

const require = createRequire(import.meta.url)
require('../fake-timer-cases.cjs')(require('../../dist'), vi, { test, afterEach })
