/** Stands in for `../opossum/event-emitter.ts`, with npm's port of Node's, which is bundled. */

export { EventEmitter } from 'events'
