import { isObject } from './arguments.js'
import type { Circuit } from './circuit.js'
import { KIND, MOST_CAUSES, REJECTED_BY_SELF, REJECTED_INSIDE } from './constants.js'
import { native, timeOf } from './native.js'
import type { Explanation, RejectReason } from './types.js'

/** @internal Holds the id of the circuit that rejected the call. */
export const REJECTED_BY = Symbol.for('caudao.rejectedBy')
/** Holds the class of rejection that an HTTP client's error also belongs to. */
const ALSO = Symbol('also')
const REASONS = native.rejectReasons()

interface Details {
  breakerName: string
  reason: RejectReason
  retryAfter?: number | null | undefined
  explanation?: Explanation | null | undefined
}

/** A call that did not run. It is neither a failure nor a success. */
export class RejectedError extends Error {
  /** @internal An adapter's rejection is the client's own error, and a class has one parent. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    const also = isObject(value) ? (value[ALSO] as typeof RejectedError | undefined) : undefined
    // biome-ignore lint/complexity/noThisInStatic: it is whichever subclass was asked
    const isInstance = Function.prototype[Symbol.hasInstance].bind(this)
    return isInstance(also ? Object.create(also.prototype) : value)
  }

  readonly breakerName: string
  readonly reason: RejectReason
  /** Milliseconds until half-open, when the reason is `open`. */
  readonly retryAfter: number | null
  /** Why the circuit is not closed. */
  readonly explanation: Explanation | null

  constructor(message: string, details: Details) {
    super(message)
    this.breakerName = details.breakerName
    this.reason = details.reason
    this.retryAfter = details.retryAfter ?? null
    this.explanation = details.explanation ?? null
  }
}

/** The circuit is open, forced open, busy with its probes, or ramping up. */
export class CircuitOpenError extends RejectedError {}

/** `maxConcurrent` calls are already in flight. */
export class BulkheadFullError extends RejectedError {}

/** What a fallback or a listener is given for a result that is a failure. It is never thrown. */
export class FailedResultError<Result = unknown> extends Error {
  readonly result: Result

  constructor(result: Result) {
    super('the call returned a result that is a failure')
    this.result = result
  }
}

/** No key of a `failover` answered. Its `cause` is the last error that is no rejection. */
export class FailoverError extends Error {
  /** Each key's error, in the order of the keys. */
  readonly errors: ReadonlyMap<string, unknown>

  constructor(errors: ReadonlyMap<string, unknown>) {
    // The errors' own messages may hold secrets.
    const each = Array.from(errors, ([key, error]) => `${JSON.stringify(key)} (${typeOf(error)})`)
    const real = [...errors.values()].filter((error) => !isRejection(error))
    super(`no key answered: ${each.join(', ')}`, real.length > 0 ? { cause: real.at(-1) } : {})
    this.errors = errors
  }
}

/** @internal */
export function typeOf(error: unknown): string {
  try {
    const { name, constructor: type } = error as Error
    // Many clients' classes inherit the name.
    return String(name && name !== 'Error' ? name : type.name)
  } catch {
    return typeof error
  }
}

// By hand, because a minifier renames classes.
RejectedError.prototype.name = 'RejectedError'
CircuitOpenError.prototype.name = 'CircuitOpenError'
BulkheadFullError.prototype.name = 'BulkheadFullError'
FailedResultError.prototype.name = 'FailedResultError'
FailoverError.prototype.name = 'FailoverError'
// One that a test makes by hand is a rejection by no circuit in particular.
Object.defineProperty(RejectedError.prototype, REJECTED_BY, { value: 0 })

/** @internal */
export function reasonOf(answer: number): RejectReason {
  return REASONS[answer & KIND] as RejectReason
}

/** Gives an error the fields of the core's rejection, and says which class it belongs to. */
function fill(error: object & Partial<Details>, circuit: Circuit, answer: number) {
  error.breakerName = circuit.name
  error.reason = reasonOf(answer)
  error.retryAfter = timeOf(answer) || null
  // It is not printed with the error, whose message already says the same.
  Object.defineProperty(error, 'explanation', { value: circuit.explanation() })
  Object.defineProperty(error, REJECTED_BY, { value: circuit.id })
  return error.reason === 'full' ? BulkheadFullError : CircuitOpenError
}

/** @internal It takes a plain error, since each frame of a stack trace costs ten healthy calls. */
export function rejection(
  circuit: Circuit,
  answer: number,
  error = new Error(circuit.explain(answer)),
): Error {
  return Object.setPrototypeOf(error, fill(error, circuit, answer).prototype)
}

/** @internal Makes another library's error a rejection too. */
export function adoptAsRejection(circuit: Circuit, answer: number, error: Error): Error {
  return Object.defineProperty(error, ALSO, { value: fill(error, circuit, answer) })
}

/** @internal The same as plain fields, for a library that copies them to an error of its own. */
export function marksOfRejection(circuit: Circuit, answer: number): object {
  const details: Partial<Details> = {}
  const type = fill(details, circuit, answer)
  return { ...details, explanation: details.explanation, [REJECTED_BY]: circuit.id, [ALSO]: type }
}

/** @internal The flags for a rejection in this error, as the circuit with this id sees it. */
export function rejectionFlags(error: unknown, ownId?: number, groups: object[] = []): number {
  let link = error
  for (let depth = 0; depth < MOST_CAUSES && isObject(link); depth++, link = link.cause) {
    const id = link[REJECTED_BY]
    if (typeof id === 'number') return REJECTED_INSIDE | (id === ownId ? REJECTED_BY_SELF : 0)
    const errors = link instanceof FailoverError ? [...link.errors.values()] : link.errors
    // A group can hold itself, so each is opened once.
    if (!Array.isArray(errors) || groups.includes(link)) continue
    if (groups.push(link) > MOST_CAUSES) break
    const members = errors.map((member) => rejectionFlags(member, ownId, groups))
    if (members.length > 0 && !members.includes(0)) return members.reduce((all, one) => all | one)
  }
  return 0
}

/** Whether the error is a breaker's rejection, was caused by one, or is a group of only those. */
export function isRejection(error: unknown): boolean {
  try {
    return rejectionFlags(error) !== 0
  } catch {
    // A property that throws says nothing.
    return false
  }
}
