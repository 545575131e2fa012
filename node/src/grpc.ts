/** An interceptor for grpc-js. It goes by the shapes of that library, and never loads it. */

import { isGiven } from './arguments.js'
import { CIRCUIT, type Circuit } from './circuit.js'
import { classifyError } from './classify.js'
import { type Stamp, stampOn } from './clock.js'
import { ABANDONED, CALLERS_MISTAKE } from './constants.js'
import { marksOfRejection } from './errors.js'
import { type AdapterOptions, registryOf } from './http/options.js'
import { type Permit, permitFor } from './permit.js'
import type { Registry } from './registry.js'
import { timers } from './runtime.js'
import type { Anything } from './types.js'

const OK = 0
const CANCELLED = 1
const DEADLINE_EXCEEDED = 4
const UNAVAILABLE = 14

// Kept from load time, so that fake timers installed later do not reach it.
const { setImmediate } = timers

export type InterceptorOptions = AdapterOptions<[target: string, method: string]>
type Interceptor = (options: Anything, nextCall: Anything) => Anything

interface CallOptions {
  deadline?: Date | number
  method_definition: { path: string; responseStream: boolean }
}

interface Status {
  code: number
  details: string
  metadata: object
}

interface Listener {
  onReceiveMetadata?(metadata: object): void
  onReceiveMessage?(message: unknown): void
  onReceiveStatus?(status: Status): void
}

interface Call {
  start(metadata: object, listener?: Listener): void
  sendMessageWithContext(context: { callback?(): void }, message: unknown): void
  startRead(): void
  halfClose(): void
  cancelWithStatus(code: number, details: string): void
  getPeer(): string
  getAuthContext(): unknown
}

class GuardedCall implements Call, Listener {
  /** None once the call is rejected. */
  #next: Call | undefined
  #listener: Listener | undefined
  #admitted: { permit: Permit; since: Stamp } | undefined
  #isCancelled = false
  #hasAnswered = false
  #isReading = false

  constructor(
    private readonly circuit: Circuit,
    private readonly hasStreamedReply: boolean,
    next: Call,
  ) {
    this.#next = next
  }

  start(metadata: object, listener?: Listener): void {
    this.#listener = listener
    // An interceptor before this one may put off the start until after that.
    if (!this.#isCancelled) this.#admit(metadata)
    try {
      this.#next?.start(metadata, this)
    } catch (error) {
      this.#admitted?.permit.ignore()
      throw error
    }
  }

  sendMessage(message: unknown): void {
    this.sendMessageWithContext({}, message)
  }

  sendMessageWithContext(context: { callback?(): void }, message: unknown): void {
    if (this.#next) this.#next.sendMessageWithContext(context, message)
    else if (context.callback) setImmediate(context.callback)
  }

  startRead(): void {
    this.#isReading = true
    this.#next?.startRead()
  }

  halfClose(): void {
    this.#next?.halfClose()
  }

  cancelWithStatus(code: number, details: string): void {
    this.#isCancelled = true
    if (code === CANCELLED) this.#admitted?.permit.finish({ flags: ABANDONED })
    this.#next?.cancelWithStatus(code, details)
  }

  getPeer(): string {
    return this.#next?.getPeer() ?? 'unknown'
  }

  getAuthContext(): unknown {
    return this.#next?.getAuthContext() ?? null
  }

  onReceiveMetadata(metadata: object): void {
    // A watch may be idle for hours after its headers, but a single reply is still to come.
    if (this.hasStreamedReply) {
      this.#hasAnswered = true
      this.#admitted?.permit.answered()
    }
    this.#listener?.onReceiveMetadata?.(metadata)
  }

  onReceiveMessage(message: unknown): void {
    this.#isReading = false
    this.#listener?.onReceiveMessage?.(message)
  }

  onReceiveStatus(status: Status): void {
    if (this.#admitted) this.#report(status, this.#admitted.permit, this.#admitted.since)
    this.#listener?.onReceiveStatus?.(status)
  }

  #admit(metadata: object): void {
    const permit = permitFor(this.circuit)
    if (typeof permit === 'number') this.#reject(permit, metadata)
    else this.#admitted = { permit, since: stampOn(this.circuit.clock) }
  }

  #reject(answer: number, { constructor: Metadata }: Anything): void {
    const details = this.circuit.explain(answer)
    // grpc-js copies the fields of a status to the error that it makes of it.
    const marks = marksOfRejection(this.circuit, answer)
    const status = { code: UNAVAILABLE, details, metadata: new Metadata(), ...marks }
    // It has sent nothing, but the timer of its deadline is running.
    this.#next?.cancelWithStatus(UNAVAILABLE, details)
    this.#next = undefined
    // Not sooner, since a caller may await a stream before it listens for the stream's error.
    setImmediate(() => {
      // grpc-js does the same, and interceptors that retry depend on it.
      if (!this.hasStreamedReply) this.#listener?.onReceiveMessage?.(null)
      this.#listener?.onReceiveStatus?.(status)
    })
  }

  #report(status: Status, permit: Permit, since: Stamp): void {
    const { code, details } = status
    if (code === OK) {
      permit.success()
    } else if (code === DEADLINE_EXCEEDED && this.#hasAnswered && !this.#isReading) {
      // The stream was waiting for its reader, not for the service.
      permit.finish({ flags: ABANDONED })
    } else {
      const error = Object.assign(new Error(details), status)
      const flags = /^Request message serialization/.test(details) ? CALLERS_MISTAKE : 0
      permit.finish(classifyError(this.circuit, error, since, undefined, flags), error)
    }
  }
}

/** A grpc-js client interceptor with a breaker for each target. */
export function breakerInterceptor(
  options: InterceptorOptions = {},
): Interceptor & { readonly registry: Registry } {
  const registry = registryOf(options)
  const { key } = options

  function intercept(call: CallOptions, nextCall: (call: CallOptions) => Call): Call {
    const next = nextCall(call)
    // Such a call fails whatever the service does.
    if (Number(call.deadline ?? Number.NaN) <= Date.now()) return next
    const { path, responseStream } = call.method_definition
    // Until a call has started, its peer is its channel's target.
    const target = next.getPeer().replace(/^dns:(\/\/[^/]*)?\/?/, '')
    const name = key ? key(target, path) : target
    return isGiven(name) ? new GuardedCall(registry.get(name)[CIRCUIT], responseStream, next) : next
  }
  return Object.assign(intercept, { registry })
}
