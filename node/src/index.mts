/** What `import` gives in a browser, and its types. Elsewhere it gives what `require` does. */

import CircuitBreaker from './index.js'

export { breakers, health, resetAll } from './all-breakers.js'
export { Breaker } from './breaker.js'
export { isFailure } from './classify.js'
export {
  BulkheadFullError,
  CircuitOpenError,
  FailedResultError,
  FailoverError,
  isRejection,
  RejectedError,
} from './errors.js'
export { Fleet, type FleetOptions } from './fleet.js'
export { breakerInterceptor } from './grpc.js'
export { breakerAdapter } from './http/axios.js'
export { breakerFetch } from './http/fetch.js'
export { httpFailure } from './http/responses.js'
export { setLogger } from './logging.js'
export { ManualClock } from './manual-clock.js'
export { reportToOpenTelemetry } from './metrics/opentelemetry.js'
export { reportToPrometheus } from './metrics/prometheus.js'
export type {
  Bucket,
  CacheTransport,
  CacheTransport as MemoryCache,
  Options,
  SavedState as State,
  Stats,
  Status,
  StatusOptions,
} from './opossum/types.js'
export { parseOptions } from './options.js'
export { Registry, type RegistryOptions } from './registry.js'
export type Window = CircuitBreaker.Window
export type { Permit } from './permit.js'
export type {
  Attempt,
  BreakerOptions,
  BreakerStats,
  CallOptions,
  ErrorFilter,
  Explanation,
  FailoverOptions,
  Health,
  LogRecord,
  Reason,
  RejectReason,
  State as BreakerState,
  StateChange,
} from './types.js'
export default CircuitBreaker
