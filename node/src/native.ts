/** Describes the addon. `node/glue` is the other side. */

import { loadBinary } from './binary.js'
import type { BreakerStats, Reason, RejectReason, State } from './types.js'

/** It is valid while its owner can be reached. */
export type EngineHandle = number & { readonly handle: 'engine' }
export type ClockHandle = { readonly handle: 'clock' }
export type PlanHandle = { readonly handle: 'plan' }
export type RosterHandle = { readonly handle: 'roster' }
export type BellHandle = { readonly handle: 'bell' }
export type FleetHandle = { readonly handle: 'fleet' }
export type ScrapeHandle = { readonly handle: 'scrape' }
export type Command =
  'trip' | 'forceOpen' | 'forceClosed' | 'reset' | 'tripByRate' | 'endOpenPeriod'
export type FilterName = 'ignoreOn' | 'successOn' | 'failureOn'
export type Refusal = { reason: RejectReason; retryAfter: number | null }
export type Given = boolean | number | string | null
export type GivenOptions = [name: string, value: Given][]

export interface Metric {
  name: string
  help: string
  kind: 'counter' | 'census' | 'seconds'
  label?: string
  labelValues: string[]
}

/** How a call ended, other than in success. */
export enum Kind {
  Failed = 0,
  Ignored = 1,
  MatchedIgnoreOn = 2,
  MatchedSuccessOn = 3,
  MatchedFailureOn = 4,
  MissedFailureOn = 5,
  Unfiltered = 6,
  RejectedHere = 7,
  RejectedElsewhere = 8,
  TimedOut = 9,
  DeadlinePassed = 10,
  Cancelled = 11,
  PredicateThrew = 12,
  Abandoned = 13,
}

/** The bit of a ticket whose call holds a `maxConcurrent` slot. */
export const HOLDS_SLOT = 2

// The parts of what `succeed` and `finish` return.
export const NEWS = 1
export const LENDS = 2
export const CAUSED = 2
export const FALL_BACK = 4
export const RETRY = 8
export const RENEWS = 16
export const DELAY_UNIT = 32

interface Addon {
  create(
    name: string,
    options: GivenOptions,
    clock?: ClockHandle,
    fleet?: FleetHandle,
  ): [owner: object, EngineHandle]
  reconfigure(engine: EngineHandle, options: GivenOptions, clock?: ClockHandle): void
  createPlan(options: GivenOptions, isStream: boolean): [PlanHandle, number | null, number]
  checkDuration(name: string, value: Given): number
  createClock(): ClockHandle
  advanceClock(clock: ClockHandle, by: Given): number
  filterOrder(): FilterName[]

  /** A number is a ticket, or else the time for which the circuit stays open, negated. */
  admit(
    engine: EngineHandle,
  ): number | [verdict: number | RejectReason, retryAfter: number | null, hasNews: boolean]
  rejectionMessage(engine: EngineHandle, retryAfter: number | null, reason?: RejectReason): string
  /** The ticket is negative when notices are waiting. */
  answered(engine: EngineHandle, ticket: number): number
  succeed(engine: EngineHandle, ticket: number): number
  finish(
    engine: EngineHandle,
    ticket: number,
    kind: Kind,
    detail: number | undefined,
    status: number | undefined,
    plan: PlanHandle | undefined,
    retried: number,
  ): number
  lend(
    engine: EngineHandle,
  ): number | [ticket: number, lasts: number | null, admitsFor: number | null] | null
  repay(engine: EngineHandle, ticket: number, admitted: number, successes: number): void

  command(engine: EngineHandle, command: Command): void
  exportState(engine: EngineHandle): string
  restoreState(engine: EngineHandle, text: string): void

  id(engine: EngineHandle): number
  state(engine: EngineHandle): State
  stats(
    engine: EngineHandle,
  ): Omit<BreakerStats, 'rejectedByReason'> & { rejectedByReason: [RejectReason, number][] }
  hasNotices(engine: EngineHandle): boolean
  takeNotices(
    engine: EngineHandle,
  ): { change?: [State, State, Reason]; hasCause: boolean; line?: string }[]

  maxDuration(): number

  isFailureStatus(status: number): boolean
  parseRetryAfter(header: string): number | null
  origin(scheme: string, host: string, port: number | undefined): string | null

  createRoster(maxSize: Given, options: GivenOptions, clock?: ClockHandle): RosterHandle
  enrol(roster: RosterHandle, engine: EngineHandle, visit: (id: number) => boolean): number[]

  createBell(word: Int32Array, wake: () => void): BellHandle
  takePost(bell: BellHandle): [ids: number[], lines: [isWarning: boolean, line: string][]]
  createFleet(
    bell: BellHandle,
    url: string,
    quorum: Given,
    prefix: string | null,
  ): [FleetHandle, server: string]
  whenReady(fleet: FleetHandle, timeout: number, then: (isReady: boolean) => void): void
  whenClosed(fleet: FleetHandle, then: () => void): void
  closeFleet(fleet: FleetHandle): void

  metrics(): Metric[]
  beginScrape(): ScrapeHandle
  addToScrape(engine: EngineHandle, scrape: ScrapeHandle): void
  endScrape(scrape: ScrapeHandle): [names: string[], readings: Float64Array]
}

export const native = loadBinary() as Addon
