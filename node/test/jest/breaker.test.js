require('../fake-timer-cases.cjs')(require('../../dist'), jest, { test, afterEach })
