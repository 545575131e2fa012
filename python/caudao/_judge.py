"""Turning what a call returned or raised into the plain facts that the core judges by."""

from __future__ import annotations

import reprlib
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ._callables import plain_callback
from ._errors import LEADS_TO_A_REJECTION, find_rejection
from ._http import LEADS_TO_A_STATUS, status_and_hint
from ._log import report_callback_error
from ._native import Permit, Recourse, check_duration, filter_order, may_have_any, may_stem_from

if TYPE_CHECKING:
    from ._native import Ending

_FILTERS = filter_order()
_OPTION_NAMES = (*_FILTERS, "failure_on_result", "retry_after")


def split(options: Mapping[str, object]) -> tuple[dict[str, object], dict[str, object]]:
    """The options that are Python callables or types, and the rest, which the core checks."""
    for_core = dict(options)
    for_judge = {name: for_core.pop(name) for name in _OPTION_NAMES if name in options}
    return for_judge, for_core


class Judge:
    """A breaker's filters and callbacks. It never changes, so threads need no lock for it."""

    def __init__(self, breaker_name: str, options: Mapping[str, object]) -> None:
        self.options = options
        self._breaker_name = breaker_name
        given = {name: value for name, value in options.items() if value is not None}
        self._filters = [
            (position, name, _test(name, given[name]))
            for position, name in enumerate(_FILTERS)
            if name in given
        ]
        self._has_failure_on = "failure_on" in given
        self.failure_on_result, self._retry_after = (
            plain_callback(name, given[name]) if name in given else None
            for name in ("failure_on_result", "retry_after")
        )

    def returned(
        self, permit: Permit, value: object, passed: Callable[[Permit], None] = Permit.success
    ) -> None:
        try:
            failed = self.failure_on_result is not None and bool(self.failure_on_result(value))
        except Exception:
            self._predicate_raised(permit, "failure_on_result")
            return
        if failed:
            permit.failure(retry_after=status_and_hint(value)[1])
        else:
            passed(permit)

    def raised(
        self, permit: Permit, error: BaseException, is_mistake: bool = False
    ) -> Recourse | None:
        if not isinstance(error, Exception):
            return permit._ended(_interruption(error), error)
        if may_stem_from(error, LEADS_TO_A_REJECTION):
            rejection = find_rejection(error)
            if rejection is not None:
                return permit._rejected(rejection._breaker_id)
        matched = None
        for position, name, test in self._filters:
            try:
                if isinstance(error, test) if type(test) is tuple else test(error):
                    matched = position
                    break
            except Exception:
                return self._predicate_raised(permit, name)
        status = hint = None
        if may_have_any(error, LEADS_TO_A_STATUS):
            status, hint = status_and_hint(error)
        if self._retry_after is not None:
            hint = self._users_hint(self._retry_after, error)
        return permit._raised(error, matched, self._has_failure_on, is_mistake, status, hint)

    def _predicate_raised(self, permit: Permit, name: str) -> Recourse | None:
        report_callback_error(name, self._breaker_name)
        return permit._ended("predicate_raised", None)

    def _users_hint(self, retry_after: Callable[[Any], Any], error: Exception) -> float | None:
        try:
            hint = retry_after(error)
            return None if hint is None else check_duration("retry_after", hint)
        except Exception:
            # The failure is no less real for want of a hint.
            report_callback_error("retry_after", self._breaker_name)
            return None


def _interruption(error: BaseException) -> Ending:
    if isinstance(error, GeneratorExit):
        return "abandoned"
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return "withdrawn"
    if isinstance(error, getattr(sys.modules.get("gevent"), "Timeout", ())):
        return "deadline_passed"
    # asyncio, trio and greenlet each cancel with an error that is not an `Exception`.
    return "cancelled"


def _test(name: str, value: object) -> Any:
    """A tuple of error types, or a predicate."""
    types = tuple(value) if isinstance(value, tuple | list | set | frozenset) else (value,)
    if all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in types):
        return types
    if isinstance(value, type) or not callable(value):
        raise TypeError(f"{name} must be error types or a predicate, got {reprlib.repr(value)}")
    return plain_callback(name, value)
