/** opossum's class, with every other export as a property of it. */

import { breakers, health, resetAll } from './all-breakers.js'
import { Breaker } from './breaker.js'
import { isFailure } from './classify.js'
import {
  BulkheadFullError,
  CircuitOpenError,
  FailedResultError,
  FailoverError,
  isRejection,
  RejectedError,
} from './errors.js'
import { Fleet } from './fleet.js'
import { breakerInterceptor } from './grpc.js'
import { breakerAdapter } from './http/axios.js'
import { breakerFetch } from './http/fetch.js'
import { httpFailure } from './http/responses.js'
import { setLogger } from './logging.js'
import { ManualClock } from './manual-clock.js'
import { reportToOpenTelemetry } from './metrics/opentelemetry.js'
import { reportToPrometheus } from './metrics/prometheus.js'
import { CircuitBreaker } from './opossum/circuit-breaker.js'
import { parseOptions } from './options.js'
import { Registry } from './registry.js'

// The bundler renames a class that refers to itself.
Object.defineProperty(CircuitBreaker, 'name', { value: 'CircuitBreaker' })

export default Object.assign(CircuitBreaker, {
  Breaker,
  BulkheadFullError,
  CircuitOpenError,
  FailedResultError,
  FailoverError,
  Fleet,
  ManualClock,
  Registry,
  RejectedError,
  breakerAdapter,
  breakerFetch,
  breakerInterceptor,
  breakers,
  health,
  httpFailure,
  isFailure,
  isRejection,
  parseOptions,
  reportToOpenTelemetry,
  reportToPrometheus,
  resetAll,
  setLogger,
})
