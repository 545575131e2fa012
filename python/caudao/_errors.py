"""Rejections: the errors that mean a call did not run."""

import builtins
from collections.abc import Callable
from typing import cast

from ._native import rejection_message

# Python 3.10 has no groups; nothing is an instance of an empty tuple.
_GROUP = getattr(builtins, "BaseExceptionGroup", ())


class RejectedError(Exception):
    """A call that did not run. It is neither a failure nor a success."""

    _breaker_id = 0

    def __init__(self, breaker_name: str, reason: str, retry_after: float | None = None) -> None:
        # The fields live in `args`, which is what pickle carries.
        self.args = (breaker_name, reason, retry_after)

    @property
    def breaker_name(self) -> str:
        """The name of the breaker that rejected the call."""
        return str(self.args[0])

    @property
    def reason(self) -> str:
        """`open`, `half_open`, `forced_open`, `ramp_up` or `full`."""
        return str(self.args[1])

    @property
    def retry_after(self) -> float | None:
        """The seconds until half-open, when the reason is `open`."""
        seconds: float | None = self.args[2]
        return seconds

    def __str__(self) -> str:
        return rejection_message(self.breaker_name, self.reason, self.retry_after) or repr(self)


class CircuitOpenError(RejectedError):
    """The circuit is open, half-open, forced open or ramping up."""


class BulkheadFullError(RejectedError):
    """`max_concurrent` calls are already in flight."""


LEADS_TO_A_REJECTION = (RejectedError, _GROUP)


def is_rejection(error: BaseException) -> bool:
    """Whether an error is a rejection, was raised `from` one, or is a group of only those."""
    return find_rejection(error) is not None


def find_rejection(error: BaseException) -> RejectedError | None:
    found = find_cause(error, lambda cause: isinstance(cause, RejectedError))
    return cast("RejectedError | None", found)


def find_cause(
    error: BaseException, is_wanted: Callable[[BaseException], bool], seen: tuple[int, ...] = ()
) -> BaseException | None:
    """The wanted error that this one is, was raised `from`, or has in each member of its group."""
    # `__context__` is not a cause: a call to a backup, made while a rejection is being handled,
    # fails on its own account.
    cause: BaseException | None = error
    while cause is not None and id(cause) not in seen:
        if is_wanted(cause):
            return cause
        seen += (id(cause),)
        if isinstance(cause, _GROUP):
            found = [find_cause(member, is_wanted, seen) for member in cause.exceptions]
            if None not in found:
                return found[0]
        cause = cause.__cause__
    return None
