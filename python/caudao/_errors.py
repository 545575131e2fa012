"""The package's errors. Most are rejections, which mean that a call did not run."""

import builtins
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ._constants import MOST_CAUSES
from ._native import Evidence, rejection_message
from ._records import Explanation, explain
from ._spans import active_span, add_event

# Python 3.10 has no groups; nothing is an instance of an empty tuple.
GROUP = getattr(builtins, "BaseExceptionGroup", ())

# Unlike the attribute, no subclass can override this.
_cause_of = vars(BaseException)["__cause__"].__get__


class RejectedError(Exception):
    """A call that did not run. It is neither a failure nor a success."""

    _breaker_id = 0
    _evidence: Evidence | None = None
    _copied: tuple[Explanation | None, str] | None = None
    """The explanation and the message of a copy, since evidence cannot be pickled."""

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

    @property
    def explanation(self) -> Explanation | None:
        """Why the circuit opened, if it did."""
        return self._copied[0] if self._copied else explain(self._evidence)

    def __str__(self) -> str:
        if self._copied:
            return self._copied[1]
        name = self.breaker_name[:1024]  # Anyone can make this error, and Rust copies the name.
        return rejection_message(name, self.reason, self.retry_after, self._evidence) or repr(self)

    def __reduce__(self) -> tuple[Any, ...]:
        copied = {"_evidence": None, "_copied": (self.explanation, str(self))}
        return type(self), self.args, vars(self) | copied


class CircuitOpenError(RejectedError):
    """The circuit is open, half-open, forced open or ramping up."""


class BulkheadFullError(RejectedError):
    """`max_concurrent` calls are already in flight."""


class FailedResultError(Exception):
    """What a fallback or a listener is given for a result that is a failure. It is not raised."""

    def __init__(self, result: Any) -> None:
        self.args = (result,)

    @property
    def result(self) -> Any:
        """What the function returned."""
        return self.args[0]

    def __str__(self) -> str:
        return f"the call returned a {type(self.result).__name__} that is a failure"

    def __repr__(self) -> str:
        # A response's own may show its URL, which may hold a secret.
        return f"{type(self).__name__}({str(self)!r})"


failed_result: Callable[[object], FailedResultError] = partial(
    FailedResultError.__new__, FailedResultError
)
"""Makes one with no Python frame, since only a failure that opens the circuit needs it."""


class FailoverError(Exception):
    """No key of a failover answered. Its cause is the last real error, or else a rejection."""

    def __init__(self, errors: Mapping[str, BaseException]) -> None:
        self.args = (dict(errors),)
        # So `is_rejection`, and any breaker further out, see a rejection only if all are.
        causes = [it for it in errors.values() if not is_rejection(it)] or list(errors.values())
        self.__cause__ = causes[-1] if causes else None

    @property
    def errors(self) -> dict[str, BaseException]:
        """Each key's error, in the keys' order."""
        errors: dict[str, BaseException] = self.args[0]
        return errors

    def __str__(self) -> str:
        # An error's message may hold a secret.
        each = ", ".join(f"{key!r} ({type(it).__name__})" for key, it in self.errors.items())
        return f"no key answered: {each}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


def new_rejection(
    name: str, reason: str, retry_after: float | None, breaker_id: int, evidence: Evidence | None
) -> Exception:
    kind = BulkheadFullError if reason == "full" else CircuitOpenError
    # `__new__` stores the fields. `__init__` is only there for callers who use keywords.
    error = kind.__new__(kind, name, reason, retry_after)
    error._breaker_id, error._evidence = breaker_id, evidence
    if "opentelemetry.trace" in sys.modules and (span := active_span()):
        why = evidence and str(error.explanation)
        add_event(span, "rejected", {"breaker": name, "reason": reason, "explanation": why})
    return error


def is_rejection(error: BaseException) -> bool:
    """Whether an error is a rejection, was raised `from` one, or is a group of only those."""
    return find_cause(error) is not None


def find_cause(
    error: Any,
    is_wanted: Callable[[Any], bool] = RejectedError.__instancecheck__,
    depth: int = 0,
    groups: tuple[int, ...] = (),
) -> Any:
    """The wanted error that this one is, was raised `from`, or has in each member of its group."""
    while error is not None and depth < MOST_CAUSES:
        if is_wanted(error):
            return error
        depth += 1
        if isinstance(error, GROUP):
            if id(error) in groups:
                break
            groups += (id(error),)
            search = partial(find_cause, is_wanted=is_wanted, depth=depth, groups=groups)
            found = list(map(search, error.exceptions))
            if None not in found:
                return found[0]
        # `__context__` is not a cause: a call to a backup, made while a rejection is being
        # handled, fails on its own account.
        error = _cause_of(error)
    return None
