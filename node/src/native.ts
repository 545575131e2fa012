/** Describes the addon, and the WebAssembly module. `node/glue` is the other side. */

import { binary } from './binary.js'
import { TIME_SHIFT } from './constants.js'
import type { BreakerStats, Reason, RejectReason, State } from './types.js'

/** A native object. It is freed when this is collected. */
export type Handle<Kind extends string> = { readonly kind: Kind }
type Engine = Handle<'engine'>
type Clock = Handle<'clock'>
type Fleet = Handle<'fleet'>
type Waker = Handle<'waker'>
type Stats = Omit<BreakerStats, 'rejectedByReason' | 'explanation'> & {
  rejectedByReason: [RejectReason, number][]
  explanation: Fields | null
}

export interface Event {
  change?: [State, State, Reason]
  explanation?: Fields
  cause?: number
  line?: [isWarning: boolean, text: string]
  logFields?: Fields
  spanFields?: Fields
}

export type Command =
  'trip' | 'forceOpen' | 'forceClosed' | 'reset' | 'renew' | 'tripByRate' | 'endOpenPeriod'
export type Given = boolean | number | string | null
export type GivenOptions = [name: string, value: Given][]
/** Here a string is only text, and does not stand for another value. */
export type Fields = GivenOptions

export interface Metric {
  name: string
  help: string
  kind: 'counter' | 'census' | 'seconds'
  label?: string
  labelValues: string[]
}

interface Addon {
  create(name: string, options: GivenOptions, clock?: Clock): [Engine, id: number]
  reconfigure(engine: Engine, options: GivenOptions, clock?: Clock): void
  replaceOptions(engine: Engine, options: GivenOptions, clock?: Clock): void
  readOptions(engine: Engine): Fields
  parseOptions(entries: [key: string, value: Given, isText: boolean][], prefix: string): Fields
  layerOptions(
    shared: GivenOptions,
    changes: GivenOptions,
    overrides: (readonly [key: string, options: GivenOptions])[],
  ): [shared: Fields, forKeys: Fields[]]
  checkPolicy(
    isStream: boolean,
    timeout: Given,
    retries: Given,
    retryDelay: Given,
    deadline: Given,
  ): void
  checkDuration(name: string, value: Given): number
  maxDuration(): number
  createClock(): Clock
  detachClock(engine: Engine): Clock
  advanceClock(clock: Clock, by: Given): number

  // These give answers in the core's encoding, whose parts are in constants.ts.
  admit(engine: Engine): number
  answered(engine: Engine, ticket: number): number
  succeed(engine: Engine, ticket: number): number
  finish(
    engine: Engine,
    ticket: number,
    flags: number,
    hint: number | undefined,
    waited: number | undefined,
    retried: number,
    retries: number,
    retryDelay: number | null | undefined,
    timeLeft: number | undefined,
  ): number
  finishLocal(engine: Engine, ticket: number, flags: number, admitted: number): number

  rejectionMessage(engine: Engine, answer: number): string
  rejectReasons(): RejectReason[]
  localCount(engine: Engine): [ticket: number, lasts: number | null, admits: number | null] | null
  flush(engine: Engine, ticket: number, admitted: number, successes: number): void

  command(engine: Engine, command: Command): void
  exportState(engine: Engine): string
  restoreState(engine: Engine, text: string): void
  state(engine: Engine): State
  stats(engine: Engine): Stats
  hasEvents(engine: Engine): boolean
  dispatch(engine: Engine, isTraced: boolean, handle: (event: Event) => void): void

  explanation(engine: Engine): Fields | null
  describeFailure(engine: Engine, type: string, family: number, code: string, status: number): void
  hiddenErrorLine(name: string, flags: number, type: string): string | null
  forgetHiddenErrors(): void
  beginHealth(): Handle<'health'>
  addToHealth(engine: Engine, check: Handle<'health'>): void
  endHealth(check: Handle<'health'>): string

  codeFlags(family: number, code: string, status: number, hasRetryAfter: boolean): number
  classFlags(names: string[]): number
  isFailure(flags: number): boolean

  parseRetryAfter(header: string): number | null
  origin(scheme: string, host: string, port: number | undefined): string | null

  createEviction(maxSize: Given, options: GivenOptions, clock?: Clock): Handle<'eviction'>
  addMember(engine: Engine, to: Handle<'eviction'>, visit: (id: number) => boolean): number[]

  createWaker(wake: () => void): Waker
  takePending(waker: Waker): [ids: number[], lines: [isWarning: boolean, line: string][]]
  createFleet(waker: Waker, url: string, quorum: Given, prefix: string | null): [Fleet, string]
  join(engine: Engine, fleet: Fleet, waker: Waker): Handle<'membership'>
  whenReady(fleet: Fleet, timeout: number, then: (isReady: boolean) => void): void
  whenClosed(fleet: Fleet, then: () => void): void
  closeFleet(fleet: Fleet): void

  metrics(): Metric[]
  beginScrape(): Handle<'scrape'>
  addToScrape(engine: Engine, scrape: Handle<'scrape'>): void
  endScrape(scrape: Handle<'scrape'>): [names: string[], readings: Float64Array]
}

export const native = binary as Addon

/** The milliseconds in an answer, which has microseconds. `>>` would keep only 32 bits of them. */
export function timeOf(answer: number): number {
  return Math.floor(answer / 2 ** TIME_SHIFT) / 1000
}
