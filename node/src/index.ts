/** What `require` returns, and its types. */

import type * as breaker from './breaker.js'
import { firstCopy } from './copies.js'
import type * as errors from './errors.js'
import type * as fleet from './fleet.js'
import library from './library.js'
import type * as clock from './manual-clock.js'
import type * as opossum from './opossum/circuit-breaker.js'
import type * as theirs from './opossum/types.js'
import type * as permit from './permit.js'
import type * as registry from './registry.js'
import type * as ours from './types.js'

const CircuitBreaker = firstCopy(library)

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
