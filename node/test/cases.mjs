// Reads the cases that all languages share, and puts them in JavaScript's names and units.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from './support.mjs'

/** Each file's name, with a function that reads its cases that Node can express. */
export function casesIn(given, usual) {
  const folder = given ?? join(ROOT, usual)
  const files = readdirSync(folder).filter((file) => file.endsWith('.json'))
  assert.ok(files.length > 0, `no cases in ${folder}`)
  const read = (file) => JSON.parse(readFileSync(join(folder, file), 'utf8'))
  return files.map((file) => [
    file,
    () => read(file).filter(({ only }) => only?.includes('node') ?? true),
  ])
}

/** The ways of calling in which to run a case, each with its name. */
export function stylesFor({ style }, styles) {
  const all = Object.entries(styles)
  return style === undefined ? all : [all[style % all.length]]
}

const DURATION = /^(window|slow_call|ramp_up)$|_(after|for|timeout)$/
export const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase())
// By way of text, so that 0.007 s is exactly 7 ms.
export const millis = (seconds) =>
  typeof seconds === 'number' && Number.isFinite(seconds)
    ? Number(seconds.toExponential().replace(/e(.*)/, (_, power) => `e${Number(power) + 3}`))
    : seconds

// A time that the core gave is whole nanoseconds, which a double of seconds may only come near.
export const expectedMillis = (seconds) =>
  typeof seconds === 'number' ? Math.round(seconds * 1e9) / 1e6 : seconds

export function translate(fields, toMillis = millis) {
  return Object.fromEntries(
    Object.entries(fields).map(([name, given]) => {
      const value = given === 'NaN' || given === 'Infinity' ? Number(given) : given
      return [camel(name), DURATION.test(name) ? toMillis(value) : value]
    }),
  )
}
