// Generated from core/src/host by `make constants`.

/** The call threw an error. */
export const THREW = 1

/** The user said on its permit that it failed. */
export const REPORTED_FAILURE = 2

/** The user said on its permit that it means nothing. */
export const REPORTED_IGNORED = 4

/** Its stream was closed early, or it was collected before it ended. */
export const ABANDONED = 8

/** The wrapper's own timeout expired, whatever the work then made of that. */
export const TIMED_OUT = 16

/** It was cancelled by a deadline of the caller's. */
export const DEADLINE_PASSED = 32

/** It was cancelled, and nothing says why. Give the time that it waited too. */
export const CANCELLED = 64

/** It was cancelled on purpose, or this process is exiting, offline or out of memory. */
export const INTERRUPTED = 128

/** Its error is a breaker's rejection, was caused by one, or is a group of only those. */
export const REJECTED_INSIDE = 256

/** That rejection came from the breaker that guards this call. */
export const REJECTED_BY_SELF = 512

/** The host knows the error for the caller's own doing, as when an upload's source fails. */
export const CALLERS_MISTAKE = 1024

/** `ignore_on` matched the error. */
export const MATCHED_IGNORE_ON = 2048

/** `success_on` matched the error. */
export const MATCHED_SUCCESS_ON = 4096

/** `failure_on` matched the error. */
export const MATCHED_FAILURE_ON = 8192

/** `failure_on` is given, and did not match the error. */
export const MISSED_FAILURE_ON = 16384

/** One of the user's filters threw, or `failure_on_result` did. */
export const PREDICATE_THREW = 32768

/** `failure_on_result` matched the result, for a reason other than its being throttled. */
export const MATCHED_FAILURE_ON_RESULT = 65536

/** The tables call its response, its error or one of that error's causes an answer. */
export const FOUND_ANSWER = 131072

/** They call one of those a failure. */
export const FOUND_FAILURE = 262144

/** They call one of those throttling. */
export const FOUND_THROTTLED = 524288

/** They, or the host, know that the client's own pool was full. */
export const FOUND_POOL_FULL = 1048576

/** The wrapper's own `deadline` expired before its `timeout`. Give the time that this attempt waited too. */
export const OUT_OF_TIME = 2097152

/** Once any of these is known, the user's filters are not asked. */
export const SKIPS_FILTERS = 2097656

/** Once any of these is known, the call needs no lookup and no hint. */
export const SKIPS_HINT = 2152952

/** An error with none of these is a failure only because nothing recognised it. */
export const RECOGNISED = 4061688

/** How many errors to look at among an error's causes, itself included. They can form a ring. */
export const MOST_CAUSES = 100

/** The family of an error that has a status, but no code. */
export const NO_CODE = 255

/** The family of a gRPC status, given as its name or its number. */
export const GRPC_CODE = 0

/** The family of a SQLSTATE. */
export const SQLSTATE_CODE = 1

/** The family of a MySQL or MariaDB error's number. */
export const MYSQL_CODE = 2

/** The family of a SQLite result code, given as its name or its number. */
export const SQLITE_CODE = 3

/** The family of a Redis error reply's text. */
export const REDIS_CODE = 4

/** The family of an AWS error code. */
export const AWS_CODE = 5

/** The family of a JavaScript error's `code`. */
export const JAVASCRIPT_CODE = 6

/** The family of an error's message, for the few clients that say what happened nowhere else. */
export const MESSAGE_CODE = 7

/** No table needs more of a code or a message than this many characters. */
export const LONGEST_CODE = 200

/** In any answer: events are waiting, so dispatch them. A ticket may keep this bit. */
export const HAS_EVENTS = 128

/** In an admission: the call is rejected, and the kind is the reason's place in the core's list. The time is that until half-open, or zero. Without this, the answer is a ticket. */
export const REJECTED = 64

/** In a ticket: the call holds one of the `max_concurrent` slots. */
export const HOLDS_SLOT = 2

/** In a ticket: the default rule is timing the call. */
export const IS_SAMPLED = 32

/** In a ticket: the service has begun to answer. */
export const HAS_ANSWERED = 8

/** For a ticket with none of these, `answered` only adds [`HAS_ANSWERED`]. */
export const AWAITS_ANSWER = 37

/** The bits of an answer's kind. */
export const KIND = 7

/** Shift an answer right by this to get its time. */
export const TIME_SHIFT = 8

/** The kind of a step: give the caller the attempt's result or error. */
export const DELIVER = 0

/** The kind of a step: run the fallback if there is one, and otherwise give the error. */
export const FALL_BACK = 1

/** The kind of a step: wait for the answer's time, and try again. */
export const RETRY = 2

/** In a step: an event will come with this call's error as its cause. */
export const KEPT_CAUSE = 8

/** After a call's end: a host that counts healthy calls itself may do so. */
export const MAY_COUNT_LOCALLY = 16

/** In the order to ask them: each filter's name, its flag for a match, and that for none. */
export const FILTERS = [
  ['ignoreOn', 2048, 0],
  ['successOn', 4096, 0],
  ['failureOn', 8192, 16384],
] as const
