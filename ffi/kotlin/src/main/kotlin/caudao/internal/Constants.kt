// Generated from core/src/host by `make constants`.
@file:Suppress("ktlint")

package caudao.internal

/** The call threw an error. */
internal const val THREW: Int = 1

/** The user said on its permit that it failed. */
internal const val REPORTED_FAILURE: Int = 2

/** The user said on its permit that it means nothing. */
internal const val REPORTED_IGNORED: Int = 4

/** Its stream was closed early, or it was collected before it ended. */
internal const val ABANDONED: Int = 8

/** The wrapper's own timeout expired, whatever the work then made of that. */
internal const val TIMED_OUT: Int = 16

/** It was cancelled by a deadline of the caller's. */
internal const val DEADLINE_PASSED: Int = 32

/** It was cancelled, and nothing says why. Give the time that it waited too. */
internal const val CANCELLED: Int = 64

/** It was cancelled on purpose, or this process is exiting, offline or out of memory. */
internal const val INTERRUPTED: Int = 128

/** Its error is a breaker's rejection, was caused by one, or is a group of only those. */
internal const val REJECTED_INSIDE: Int = 256

/** That rejection came from the breaker that guards this call. */
internal const val REJECTED_BY_SELF: Int = 512

/** The host knows the error for the caller's own doing, as when an upload's source fails. */
internal const val CALLERS_MISTAKE: Int = 1024

/** `ignore_on` matched the error. */
internal const val MATCHED_IGNORE_ON: Int = 2048

/** `success_on` matched the error. */
internal const val MATCHED_SUCCESS_ON: Int = 4096

/** `failure_on` matched the error. */
internal const val MATCHED_FAILURE_ON: Int = 8192

/** `failure_on` is given, and did not match the error. */
internal const val MISSED_FAILURE_ON: Int = 16384

/** One of the user's filters threw, or `failure_on_result` did. */
internal const val PREDICATE_THREW: Int = 32768

/** `failure_on_result` matched the result, for a reason other than its being throttled. */
internal const val MATCHED_FAILURE_ON_RESULT: Int = 65536

/** The tables call its response, its error or one of that error's causes an answer. */
internal const val FOUND_ANSWER: Int = 131072

/** They call one of those a failure. */
internal const val FOUND_FAILURE: Int = 262144

/** They call one of those throttling. */
internal const val FOUND_THROTTLED: Int = 524288

/** They, or the host, know that the client's own pool was full. */
internal const val FOUND_POOL_FULL: Int = 1048576

/** The wrapper's own `deadline` expired before its `timeout`. Give the time that this attempt waited too. */
internal const val OUT_OF_TIME: Int = 2097152

/** Once any of these is known, the user's filters are not asked. */
internal const val SKIPS_FILTERS: Int = 2097656

/** Once any of these is known, the call needs no lookup and no hint. */
internal const val SKIPS_HINT: Int = 2152952

/** An error with none of these is a failure only because nothing recognised it. */
internal const val RECOGNISED: Int = 4061688

/** How many errors to look at among an error's causes, itself included. They can form a ring. */
internal const val MOST_CAUSES: Int = 100

/** The family of an error that has a status, but no code. */
internal const val NO_CODE: Int = 255

/** The family of a gRPC status, given as its name or its number. */
internal const val GRPC_CODE: Int = 0

/** The family of a SQLSTATE. */
internal const val SQLSTATE_CODE: Int = 1

/** The family of a MySQL or MariaDB error's number. */
internal const val MYSQL_CODE: Int = 2

/** The family of a SQLite result code, given as its name or its number. */
internal const val SQLITE_CODE: Int = 3

/** The family of a Redis error reply's text. */
internal const val REDIS_CODE: Int = 4

/** The family of an AWS error code. */
internal const val AWS_CODE: Int = 5

/** The family of a JavaScript error's `code`. */
internal const val JAVASCRIPT_CODE: Int = 6

/** The family of an error's message, for the few clients that say what happened nowhere else. */
internal const val MESSAGE_CODE: Int = 7

/** No table needs more of a code or a message than this many characters. */
internal const val LONGEST_CODE: Int = 200

/** In any answer: events are waiting, so dispatch them. A ticket may keep this bit. */
internal const val HAS_EVENTS: Long = 128

/** In an admission: the call is rejected, and the kind is the reason's place in the core's list. The time is that until half-open, or zero. Without this, the answer is a ticket. */
internal const val REJECTED: Long = 64

/** In a ticket: the call holds one of the `max_concurrent` slots. */
internal const val HOLDS_SLOT: Long = 2

/** In a ticket: the default rule is timing the call. */
internal const val IS_SAMPLED: Long = 32

/** In a ticket: the service has begun to answer. */
internal const val HAS_ANSWERED: Long = 8

/** For a ticket with none of these, `answered` only adds [`HAS_ANSWERED`]. */
internal const val AWAITS_ANSWER: Long = 37

/** The bits of an answer's kind. */
internal const val KIND: Long = 7

/** Shift an answer right by this to get its time. */
internal const val TIME_SHIFT: Int = 8

/** The kind of a step: give the caller the attempt's result or error. */
internal const val DELIVER: Long = 0

/** The kind of a step: run the fallback if there is one, and otherwise give the error. */
internal const val FALL_BACK: Long = 1

/** The kind of a step: wait for the answer's time, and try again. */
internal const val RETRY: Long = 2

/** In a step: an event will come with this call's error as its cause. */
internal const val KEPT_CAUSE: Long = 8

/** After a call's end: a host that counts healthy calls itself may do so. */
internal const val MAY_COUNT_LOCALLY: Long = 16

/** In the order to ask them: each filter's name, its flag for a match, and that for none. */
internal val FILTERS = listOf(
    Triple("ignoreOn", 2048, 0),
    Triple("successOn", 4096, 0),
    Triple("failureOn", 8192, 16384),
)
