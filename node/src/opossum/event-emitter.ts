/** A module of its own, so that only opossum's class brings its stand-in into a page. */

export { EventEmitter } from '../runtime.js'
