"""Saying everything that is true of a call that has ended. The core ranks those facts."""

from __future__ import annotations

import reprlib
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _constants as facts
from ._callables import plain_callback
from ._errors import find_cause
from ._http import status_and_hint
from ._log import report_callback_error
from ._native import Permit, check_duration

if TYPE_CHECKING:
    from ._breaker import Breaker
    from ._native import Policy

_CALLBACKS = ("failure_on_result", "retry_after")
_OPTION_NAMES = (*(name for name, _, _ in facts.FILTERS), *_CALLBACKS)


def split(options: Mapping[str, object]) -> tuple[dict[str, object], dict[str, object]]:
    """The options that are Python callables or types, and the rest, which the core checks."""
    for_core = dict(options)
    for_classifier = {name: for_core.pop(name) for name in _OPTION_NAMES if name in options}
    return for_classifier, for_core


class Classifier:
    """A breaker's filters and callbacks. It never changes, so threads need no lock for it."""

    def __init__(self, options: Mapping[str, object]) -> None:
        self.options = given = {name: value for name, value in options.items() if value is not None}
        self.filters = [
            (name, _test(name, given[name]), matched, missed)
            for name, matched, missed in facts.FILTERS
            if name in given
        ]
        self.failure_on_result, self.retry_after = (
            plain_callback(name, given[name]) if name in given else None for name in _CALLBACKS
        )


def returned(breaker: Breaker, permit: Permit, value: object, retried: int = 0) -> None:
    """Finish a call that returned."""
    if not finish_if_bad_result(breaker, permit, value, retried):
        permit.success()


def finish_if_bad_result(breaker: Breaker, permit: Permit, value: object, retried: int = 0) -> bool:
    """Finish the call if `failure_on_result` flags its value or raises, and say whether it did."""
    is_failure = breaker._classifier.failure_on_result
    try:
        if is_failure is None or not is_failure(value):
            return False
        flags, hint = facts.REPORTED_FAILURE, status_and_hint(value)[1]
    except Exception:
        report_callback_error("failure_on_result", breaker.name)
        flags, hint = facts.PREDICATE_THREW, 0
    permit._finish(flags, None, 0, hint, retried)
    return True


def raised(
    breaker: Breaker,
    permit: Permit,
    error: BaseException,
    flags: int = 0,
    retried: int = 0,
    policy: Policy | None = None,
) -> int:
    """Finish a call that raised, and give the next step. `flags` is what the caller knows."""
    classifier = breaker._classifier
    flags |= facts.THREW
    if not isinstance(error, Exception):
        flags |= _interruption(error)
    if (rejection := find_cause(error)) is not None:
        flags |= facts.REJECTED_INSIDE
        if rejection._breaker_id == breaker._id():
            flags |= facts.REJECTED_BY_SELF
    if not flags & facts.SKIPS_FILTERS:
        for name, test, matched, missed in classifier.filters:
            try:
                if isinstance(error, test) if type(test) is tuple else test(error):
                    flags |= matched
                    break
            except Exception:
                report_callback_error(name, breaker.name)
                flags |= facts.PREDICATE_THREW
                break
            flags |= missed
    status, hint = 0, 0.0
    if not flags & facts.SKIPS_HINT:
        status, hint = status_and_hint(error)
        if classifier.retry_after is not None:
            hint = _users_hint(breaker, classifier.retry_after, error)
    return permit._finish(flags, error, status, hint, retried, policy)


def _users_hint(breaker: Breaker, retry_after: Callable[[Any], Any], error: BaseException) -> float:
    try:
        hint = retry_after(error)
        return 0 if hint is None else check_duration("retry_after", hint)
    except Exception:
        # The failure is no less real for want of a hint.
        report_callback_error("retry_after", breaker.name)
        return 0


def _interruption(error: BaseException) -> int:
    if isinstance(error, GeneratorExit):
        return facts.ABANDONED
    if find_cause(error, lambda it: isinstance(it, KeyboardInterrupt | SystemExit)) is not None:
        return facts.INTERRUPTED
    if isinstance(error, getattr(sys.modules.get("gevent"), "Timeout", ())):
        return facts.DEADLINE_PASSED
    # asyncio, trio and greenlet each cancel with an error that is not an `Exception`.
    return facts.CANCELLED


def _test(name: str, value: object) -> Any:
    """A tuple of error types, or a predicate."""
    types = tuple(value) if isinstance(value, tuple | list | set | frozenset) else (value,)
    if all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in types):
        return types
    if isinstance(value, type) or not callable(value):
        raise TypeError(f"{name} must be error types or a predicate, got {reprlib.repr(value)}")
    return plain_callback(name, value)
