/** Finds an error's code, status and class, by shape. The core's tables say what they mean. */

import { isObject } from './arguments.js'
import * as core from './constants.js'
import { asStatus, retryAfterOf, statusOf } from './http/responses.js'
import { native } from './native.js'
import type { Anything } from './types.js'

/** The flags of an error and of all its causes. `seen` is filled with them, outermost first. */
export function lookUp(error: unknown, seen: object[]): number {
  if (!isObject(error) || seen.includes(error) || seen.push(error) > core.MOST_CAUSES) return 0
  let flags = 0
  try {
    const kind = classOf(error)
    flags = ownFlags(error, kind, askCore) || kind.flags
    // The others are where Sequelize, TypeORM and node-redis keep it.
    const cause = error.cause ?? error.original ?? error.driverError ?? error.originalError
    if (cause) flags |= lookUp(cause, seen)
    if (kind.isGroup) flags |= groupFlags(error, seen)
  } catch {
    // A property that throws says nothing.
  }
  return flags
}

/** One member that failed, or that is unknown, makes the whole group a failure. */
function groupFlags({ errors, replies }: Anything, seen: object[]): number {
  const members: unknown[] = replies?.filter((it: Anything) => it?.stack) ?? errors
  const each = [...new Set(members)].map((member) => lookUp(member, seen))
  const hasFailure = each.some((flags) => native.isFailure(core.THREW | flags))
  return hasFailure ? core.FOUND_FAILURE : each.reduce((all, one) => all | one, 0)
}

export const NOT_CODED = { family: core.NO_CODE, code: '', status: 0 }

/** The code and status of the outermost of an error's causes that has either. */
export function firstCode(error: unknown): typeof NOT_CODED {
  const causes: Anything[] = []
  lookUp(error, causes)
  let found = NOT_CODED
  for (const cause of causes) {
    const note: Ask = (family, code, status = 0) => {
      // `codeOf` makes do with a name or a message, and a message may hold a secret.
      const isCode = family !== core.JAVASCRIPT_CODE || code === cause.code
      if (isCode && code !== undefined) found = { family, code: String(code), status }
      else if (status) found = { ...NOT_CODED, status }
      return core.FOUND_FAILURE
    }
    try {
      ownFlags(cause, classOf(cause), note)
    } catch {
      // A property that throws says nothing.
    }
    if (found !== NOT_CODED) break
  }
  return found
}

type Ask = typeof askCore

function ownFlags(error: Anything, kind: Kind, ask: Ask): number {
  const { code, name, message } = error
  if (typeof code === 'string') {
    if (typeof error.severity === 'string') return ask(core.SQLSTATE_CODE, code)
    if (code.startsWith('SQLITE_')) return ask(core.SQLITE_CODE, code)
    if (code === 'ERR_SQLITE_ERROR') return ask(core.SQLITE_CODE, error.errcode)
  } else if (typeof code === 'number' && isGrpcStatus(error)) {
    return ask(core.GRPC_CODE, code)
  }
  if (typeof error.sqlState === 'string') {
    return ask(core.MYSQL_CODE, error.errno) || ask(core.SQLSTATE_CODE, error.sqlState)
  }
  if (kind.isRedisReply || name === 'ReplyError') return ask(core.REDIS_CODE, message)

  const status = statusOfError(error)
  const hasHint = status !== 0 && retryAfterOf(error) !== undefined
  if (error.$metadata && (error.$fault || !code)) return ask(core.AWS_CODE, name, status, hasHint)
  const flags = ask(core.JAVASCRIPT_CODE, codeOf(error, status), status, hasHint)
  // axios has one code for a request that it refuses to send and for a 4xx.
  if (flags === core.CALLERS_MISTAKE && status) return ask(core.NO_CODE, '', status, hasHint)
  return flags || (name === 'TypeError' ? ask(core.MESSAGE_CODE, message) : 0)
}

/**
 * By family, and then by code, since an outage repeats its errors. Asking the core each time adds
 * about 350 ns to a failure's 700.
 */
const answers: Map<string, number>[] = []
const MOST_ANSWERS = 256

function askCore(family: number, given: unknown, status = 0, hasRetryAfter = false): number {
  const code = typeof given === 'string' ? given : String(given)
  if (status || code.length > core.LONGEST_CODE) {
    return native.codeFlags(family, code.slice(0, core.LONGEST_CODE), status, hasRetryAfter)
  }
  answers[family] ??= new Map()
  const known = answers[family]
  let flags = known.get(code)
  if (flags !== undefined) return flags
  flags = native.codeFlags(family, code, 0, false)
  if (known.size === MOST_ANSWERS) known.clear()
  known.set(code, flags)
  return flags
}

function isGrpcStatus(error: Anything): boolean {
  return typeof error.details === 'string' && isObject(error.metadata)
}

function codeOf({ code, name, message, headers, type }: Anything, status: number): unknown {
  if (typeof code === 'string') return code
  // An error event in a model's stream.
  if (headers && type && !status) return type
  return name === 'Error' ? message : name
}

/** A `status` alone may be anything, such as a process's, so it needs a second sign. */
function statusOfError(error: Anything): number {
  if (error.$metadata) return asStatus(error.$metadata.httpStatusCode)
  if (error.isBoom) return statusOf(error.output)
  // NestJS's `response` is the body that it will send.
  if (error.getResponse) return asStatus(error.status)
  const isHttp = isObject(error.headers) || typeof error.expose === 'boolean'
  return statusOf(error.response) || (isHttp ? statusOf(error) : asStatus(error.statusCode))
}

interface Kind {
  flags: number
  isRedisReply: boolean
  isGroup: boolean
}

const kinds = new WeakMap<object, Kind>()

function classOf(error: object): Kind {
  const prototype = Object.getPrototypeOf(error) ?? Object.prototype
  let kind = kinds.get(prototype)
  if (kind) return kind
  const names: string[] = []
  for (let it = prototype; it; it = Object.getPrototypeOf(it)) names.push(`${it.constructor?.name}`)
  kind = {
    flags: native.classFlags(names),
    isRedisReply: names.includes('ErrorReply'),
    isGroup: names.includes('AggregateError') || names.includes('MultiErrorReply'),
  }
  kinds.set(prototype, kind)
  return kind
}
