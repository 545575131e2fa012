/** Tells the caller's own mistakes from a service's trouble, in the errors of fetch and axios. */

import { isObject } from '../arguments.js'

/** fetch throws a `TypeError` for everything, and these are the ones that the network caused. */
const FROM_THE_NETWORK = /^(fetch failed|Failed to fetch|terminated)$/
const CODES =
  /^(ERR_(INVALID_|BAD_OPTION|BAD_REQUEST|NOT_SUPPORT|FR_MAX_BODY)|UND_ERR_(INVALID_ARG|NOT_SUPPORTED|REQ_))/
/** These have no code of their own. */
const MESSAGES = /^(unknown scheme$|bad port$|unexpected redirect$|maxContentLength size)/

export function isMistake(error: unknown): boolean {
  if (!isObject(error)) return false
  if (error.name === 'TypeError' && !FROM_THE_NETWORK.test(String(error.message))) return true
  const { cause } = error
  return namesOne(error) || (isObject(cause) && (namesOne(cause) || namesOne(cause.cause)))
}

function namesOne(link: unknown): boolean {
  if (!isObject(link)) return false
  const { code, message } = link
  return (typeof code === 'string' && CODES.test(code)) || MESSAGES.test(String(message))
}
