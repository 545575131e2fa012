# Generated from core/src/host by `make constants`.
# ruff: noqa: E501

from typing import Final

# The call threw an error.
THREW: Final = 1

# The user said on its permit that it failed.
REPORTED_FAILURE: Final = 2

# The user said on its permit that it means nothing.
REPORTED_IGNORED: Final = 4

# Its stream was closed early, or it was collected before it ended.
ABANDONED: Final = 8

# The wrapper's own timeout expired, whatever the work then made of that.
TIMED_OUT: Final = 16

# It was cancelled by a deadline of the caller's.
DEADLINE_PASSED: Final = 32

# It was cancelled, and nothing says why. Give the time that it waited too.
CANCELLED: Final = 64

# It was cancelled on purpose, or this process is exiting, offline or out of memory.
INTERRUPTED: Final = 128

# Its error is a breaker's rejection, was caused by one, or is a group of only those.
REJECTED_INSIDE: Final = 256

# That rejection came from the breaker that guards this call.
REJECTED_BY_SELF: Final = 512

# The host knows the error for the caller's own doing, as when an upload's source fails.
CALLERS_MISTAKE: Final = 1024

# `ignore_on` matched the error.
MATCHED_IGNORE_ON: Final = 2048

# `success_on` matched the error.
MATCHED_SUCCESS_ON: Final = 4096

# `failure_on` matched the error.
MATCHED_FAILURE_ON: Final = 8192

# `failure_on` is given, and did not match the error.
MISSED_FAILURE_ON: Final = 16384

# One of the user's filters threw, or `failure_on_result` did.
PREDICATE_THREW: Final = 32768

# `failure_on_result` matched the result, for a reason other than its being throttled.
MATCHED_FAILURE_ON_RESULT: Final = 65536

# The tables call its response, its error or one of that error's causes an answer.
FOUND_ANSWER: Final = 131072

# They call one of those a failure.
FOUND_FAILURE: Final = 262144

# They call one of those throttling.
FOUND_THROTTLED: Final = 524288

# They, or the host, know that the client's own pool was full.
FOUND_POOL_FULL: Final = 1048576

# The wrapper's own `deadline` expired before its `timeout`. Give the time that this attempt waited too.
OUT_OF_TIME: Final = 2097152

# Once any of these is known, the user's filters are not asked.
SKIPS_FILTERS: Final = 2097656

# Once any of these is known, the call needs no lookup and no hint.
SKIPS_HINT: Final = 2152952

# An error with none of these is a failure only because nothing recognised it.
RECOGNISED: Final = 4061688

# How many errors to look at among an error's causes, itself included. They can form a ring.
MOST_CAUSES: Final = 100

# The family of an error that has a status, but no code.
NO_CODE: Final = 255

# The family of a gRPC status, given as its name or its number.
GRPC_CODE: Final = 0

# The family of a SQLSTATE.
SQLSTATE_CODE: Final = 1

# The family of a MySQL or MariaDB error's number.
MYSQL_CODE: Final = 2

# The family of a SQLite result code, given as its name or its number.
SQLITE_CODE: Final = 3

# The family of a Redis error reply's text.
REDIS_CODE: Final = 4

# The family of an AWS error code.
AWS_CODE: Final = 5

# The family of a JavaScript error's `code`.
JAVASCRIPT_CODE: Final = 6

# The family of an error's message, for the few clients that say what happened nowhere else.
MESSAGE_CODE: Final = 7

# No table needs more of a code or a message than this many characters.
LONGEST_CODE: Final = 200

# In any answer: events are waiting, so dispatch them. A ticket may keep this bit.
HAS_EVENTS: Final = 128

# In an admission: the call is rejected, and the kind is the reason's place in the core's list. The time is that until half-open, or zero. Without this, the answer is a ticket.
REJECTED: Final = 64

# In a ticket: the call holds one of the `max_concurrent` slots.
HOLDS_SLOT: Final = 2

# In a ticket: the default rule is timing the call.
IS_SAMPLED: Final = 32

# In a ticket: the service has begun to answer.
HAS_ANSWERED: Final = 8

# For a ticket with none of these, `answered` only adds [`HAS_ANSWERED`].
AWAITS_ANSWER: Final = 37

# The bits of an answer's kind.
KIND: Final = 7

# Shift an answer right by this to get its time.
TIME_SHIFT: Final = 8

# The kind of a step: give the caller the attempt's result or error.
DELIVER: Final = 0

# The kind of a step: run the fallback if there is one, and otherwise give the error.
FALL_BACK: Final = 1

# The kind of a step: wait for the answer's time, and try again.
RETRY: Final = 2

# In a step: an event will come with this call's error as its cause.
KEPT_CAUSE: Final = 8

# After a call's end: a host that counts healthy calls itself may do so.
MAY_COUNT_LOCALLY: Final = 16

# In the order to ask them: each filter's name, its flag for a match, and that for none.
FILTERS: Final = (
    ("ignore_on", 2048, 0),
    ("success_on", 4096, 0),
    ("failure_on", 8192, 16384),
)
