// Generated from core/src/host by `make constants`.
// swift-format-ignore-file

/// The call threw an error.
let THREW: UInt32 = 1

/// The user said on its permit that it failed.
let REPORTED_FAILURE: UInt32 = 2

/// The user said on its permit that it means nothing.
let REPORTED_IGNORED: UInt32 = 4

/// Its stream was closed early, or it was collected before it ended.
let ABANDONED: UInt32 = 8

/// The wrapper's own timeout expired, whatever the work then made of that.
let TIMED_OUT: UInt32 = 16

/// It was cancelled by a deadline of the caller's.
let DEADLINE_PASSED: UInt32 = 32

/// It was cancelled, and nothing says why. Give the time that it waited too.
let CANCELLED: UInt32 = 64

/// It was cancelled on purpose, or this process is exiting, offline or out of memory.
let INTERRUPTED: UInt32 = 128

/// Its error is a breaker's rejection, was caused by one, or is a group of only those.
let REJECTED_INSIDE: UInt32 = 256

/// That rejection came from the breaker that guards this call.
let REJECTED_BY_SELF: UInt32 = 512

/// The host knows the error for the caller's own doing, as when an upload's source fails.
let CALLERS_MISTAKE: UInt32 = 1024

/// `ignore_on` matched the error.
let MATCHED_IGNORE_ON: UInt32 = 2048

/// `success_on` matched the error.
let MATCHED_SUCCESS_ON: UInt32 = 4096

/// `failure_on` matched the error.
let MATCHED_FAILURE_ON: UInt32 = 8192

/// `failure_on` is given, and did not match the error.
let MISSED_FAILURE_ON: UInt32 = 16384

/// One of the user's filters threw, or `failure_on_result` did.
let PREDICATE_THREW: UInt32 = 32768

/// `failure_on_result` matched the result, for a reason other than its being throttled.
let MATCHED_FAILURE_ON_RESULT: UInt32 = 65536

/// The tables call its response, its error or one of that error's causes an answer.
let FOUND_ANSWER: UInt32 = 131072

/// They call one of those a failure.
let FOUND_FAILURE: UInt32 = 262144

/// They call one of those throttling.
let FOUND_THROTTLED: UInt32 = 524288

/// They, or the host, know that the client's own pool was full.
let FOUND_POOL_FULL: UInt32 = 1048576

/// The wrapper's own `deadline` expired before its `timeout`. Give the time that this attempt waited too.
let OUT_OF_TIME: UInt32 = 2097152

/// Once any of these is known, the user's filters are not asked.
let SKIPS_FILTERS: UInt32 = 2097656

/// Once any of these is known, the call needs no lookup and no hint.
let SKIPS_HINT: UInt32 = 2152952

/// An error with none of these is a failure only because nothing recognised it.
let RECOGNISED: UInt32 = 4061688

/// How many errors to look at among an error's causes, itself included. They can form a ring.
let MOST_CAUSES: UInt32 = 100

/// The family of an error that has a status, but no code.
let NO_CODE: UInt32 = 255

/// The family of a gRPC status, given as its name or its number.
let GRPC_CODE: UInt32 = 0

/// The family of a SQLSTATE.
let SQLSTATE_CODE: UInt32 = 1

/// The family of a MySQL or MariaDB error's number.
let MYSQL_CODE: UInt32 = 2

/// The family of a SQLite result code, given as its name or its number.
let SQLITE_CODE: UInt32 = 3

/// The family of a Redis error reply's text.
let REDIS_CODE: UInt32 = 4

/// The family of an AWS error code.
let AWS_CODE: UInt32 = 5

/// The family of a JavaScript error's `code`.
let JAVASCRIPT_CODE: UInt32 = 6

/// The family of an error's message, for the few clients that say what happened nowhere else.
let MESSAGE_CODE: UInt32 = 7

/// No table needs more of a code or a message than this many characters.
let LONGEST_CODE: UInt32 = 200

/// In any answer: events are waiting, so dispatch them. A ticket may keep this bit.
let HAS_EVENTS: Int64 = 128

/// In an admission: the call is rejected, and the kind is the reason's place in the core's list. The time is that until half-open, or zero. Without this, the answer is a ticket.
let REJECTED: Int64 = 64

/// In a ticket: the call holds one of the `max_concurrent` slots.
let HOLDS_SLOT: Int64 = 2

/// In a ticket: the default rule is timing the call.
let IS_SAMPLED: Int64 = 32

/// In a ticket: the service has begun to answer.
let HAS_ANSWERED: Int64 = 8

/// For a ticket with none of these, `answered` only adds [`HAS_ANSWERED`].
let AWAITS_ANSWER: Int64 = 37

/// The bits of an answer's kind.
let KIND: Int64 = 7

/// Shift an answer right by this to get its time.
let TIME_SHIFT: UInt32 = 8

/// The kind of a step: give the caller the attempt's result or error.
let DELIVER: Int64 = 0

/// The kind of a step: run the fallback if there is one, and otherwise give the error.
let FALL_BACK: Int64 = 1

/// The kind of a step: wait for the answer's time, and try again.
let RETRY: Int64 = 2

/// In a step: an event will come with this call's error as its cause.
let KEPT_CAUSE: Int64 = 8

/// After a call's end: a host that counts healthy calls itself may do so.
let MAY_COUNT_LOCALLY: Int64 = 16

/// In the order to ask them: each filter's name, its flag for a match, and that for none.
let FILTERS: [(name: String, matched: UInt32, missed: UInt32)] = [
    ("ignoreOn", 2048, 0),
    ("successOn", 4096, 0),
    ("failureOn", 8192, 16384),
]
