/** What `require` returns: opossum's class, with every other export as a property of it. */

import { breakers, health, resetAll } from './all-breakers.js'
import * as breaker from './breaker.js'
import { isFailure } from './classify.js'
import { firstCopy } from './copies.js'
import * as errors from './errors.js'
import * as fleet from './fleet.js'
import { breakerInterceptor } from './grpc.js'
import { breakerAdapter } from './http/axios.js'
import { breakerFetch } from './http/fetch.js'
import { httpFailure } from './http/responses.js'
import { setLogger } from './logging.js'
import * as clock from './manual-clock.js'
import { reportToOpenTelemetry } from './metrics/opentelemetry.js'
import { reportToPrometheus } from './metrics/prometheus.js'
import * as opossum from './opossum/circuit-breaker.js'
import type * as theirs from './opossum/types.js'
import { parseOptions } from './options.js'
import type * as permit from './permit.js'
import * as registry from './registry.js'
import type * as ours from './types.js'

// The bundler renames a class that refers to itself.
Object.defineProperty(opossum.CircuitBreaker, 'name', { value: 'CircuitBreaker' })

const own = Object.assign(opossum.CircuitBreaker, {
  Breaker: breaker.Breaker,
  BulkheadFullError: errors.BulkheadFullError,
  CircuitOpenError: errors.CircuitOpenError,
  FailedResultError: errors.FailedResultError,
  FailoverError: errors.FailoverError,
  Fleet: fleet.Fleet,
  ManualClock: clock.ManualClock,
  Registry: registry.Registry,
  RejectedError: errors.RejectedError,
  breakerAdapter,
  breakerFetch,
  breakerInterceptor,
  breakers,
  health,
  httpFailure,
  isFailure,
  isRejection: errors.isRejection,
  parseOptions,
  reportToOpenTelemetry,
  reportToPrometheus,
  resetAll,
  setLogger,
})
const CircuitBreaker = firstCopy(own)

type CircuitBreaker<Args extends unknown[] = unknown[], Result = unknown> = opossum.CircuitBreaker<
  Args,
  Result
>

declare namespace CircuitBreaker {
  type Bucket = theirs.Bucket
  type CacheTransport = theirs.CacheTransport
  type MemoryCache = theirs.CacheTransport
  type Options<Args extends unknown[] = unknown[]> = theirs.Options<Args>
  type State = theirs.SavedState
  type Stats = theirs.Stats
  type Status = theirs.Status
  type StatusOptions = theirs.StatusOptions
  type Window = theirs.Bucket[]

  type Attempt = ours.Attempt
  type Breaker = breaker.Breaker
  type BreakerOptions = ours.BreakerOptions
  type BreakerState = ours.State
  type BreakerStats = ours.BreakerStats
  type BulkheadFullError = errors.BulkheadFullError
  type CallOptions<Args extends unknown[] = [], Substitute = never> = ours.CallOptions<
    Args,
    Substitute
  >
  type CircuitOpenError = errors.CircuitOpenError
  type ErrorFilter = ours.ErrorFilter
  type Explanation = ours.Explanation
  type FailedResultError<Result = unknown> = errors.FailedResultError<Result>
  type FailoverError = errors.FailoverError
  type FailoverOptions = ours.FailoverOptions
  type Fleet = fleet.Fleet
  type FleetOptions = fleet.FleetOptions
  type Health = ours.Health
  type LogRecord = ours.LogRecord
  type ManualClock = clock.ManualClock
  type Permit = permit.Permit
  type Reason = ours.Reason
  type Registry = registry.Registry
  type RegistryOptions = registry.RegistryOptions
  type RejectedError = errors.RejectedError
  type RejectReason = ours.RejectReason
  type StateChange = ours.StateChange
}

export = CircuitBreaker
