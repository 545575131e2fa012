"""Saying everything that is true of a call that has ended. The core ranks those facts."""

from __future__ import annotations

import reprlib
import sys
from _thread import get_ident
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _constants as facts
from ._callables import plain_callback
from ._errors import failed_result, find_cause
from ._log import log, report_callback_error
from ._lookup import Found, look_up, look_up_response, statuses, summaries
from ._native import (
    MAY_BE_SPECIAL,
    MUST_READ,
    Permit,
    check_duration,
    flags_mean_failure,
    hidden_error_line,
    summarize,
)
from ._results import throttled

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


def is_failure(error_or_response: object) -> bool:
    """Whether a breaker with no options would count this error or HTTP response as a failure.

    An error that nothing recognises is one. An answer such as a 404, throttling, a full pool of the
    client's own and a rejection are not.
    """
    if not isinstance(error := error_or_response, BaseException):
        return flags_mean_failure(look_up_response(error_or_response)[0])
    return flags_mean_failure(facts.THREW | _special(error, None) | look_up(error)[0])


def returned(
    breaker: Breaker, permit: Permit, value: object, retried: int = 0, policy: Policy | None = None
) -> int:
    """Finish a call that returned, and give the next step."""
    flags, hint = judge_result(breaker, value)
    if flags:
        return permit._finish(flags, failed_result(value), hint, retried, policy)
    permit.success()
    return facts.DELIVER


def judge_result(breaker: Breaker, value: object) -> Found:
    """What `failure_on_result` says of a value."""
    test = breaker._classifier.failure_on_result
    if throttled:
        throttled.pop(get_ident(), None)
    try:
        if test is None or not test(value):
            return 0, 0
    except Exception:
        report_callback_error("failure_on_result", breaker.name)
        return facts.PREDICATE_THREW, 0
    if (hint := throttled.pop(get_ident(), None)) is not None:
        return facts.FOUND_THROTTLED, hint
    return facts.MATCHED_FAILURE_ON_RESULT, look_up_response(value)[1]


def raised(
    breaker: Breaker,
    permit: Permit,
    error: BaseException,
    flags: int = 0,
    retried: int = 0,
    policy: Policy | None = None,
    has_fallback: bool = False,
) -> int:
    """Finish a call that raised, and give the next step. `flags` is what the caller knows."""
    classifier, summary = breaker._classifier, summarize(error, summaries, statuses)
    if summary & MAY_BE_SPECIAL:
        flags |= _special(error, breaker._id())
    if classifier.filters and not flags & facts.SKIPS_FILTERS:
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
    hint = 0.0
    if not flags & facts.SKIPS_HINT:
        if summary & MUST_READ:
            summary, hint = look_up(error)
        flags |= summary
        if classifier.retry_after is not None:
            hint = _users_hint(breaker, classifier.retry_after, error)
    step = permit._finish(flags | facts.THREW, error, hint, retried, policy)
    if has_fallback and not flags & facts.RECOGNISED and step == facts.FALL_BACK:
        _log_hidden(breaker, flags | facts.THREW, error)
    return step


def _log_hidden(breaker: Breaker, flags: int, error: BaseException) -> None:
    name = type(error).__name__
    if line := hidden_error_line(breaker.name, flags, name[:1024]):
        log(True, line, {"breaker": breaker.name, "error_type": name})


def _users_hint(breaker: Breaker, retry_after: Callable[[Any], Any], error: BaseException) -> float:
    try:
        hint = retry_after(error)
        return 0 if hint is None else check_duration("retry_after", hint)
    except Exception:
        # The failure is no less real for want of a hint.
        report_callback_error("retry_after", breaker.name)
        return 0


def _special(error: BaseException, breaker_id: int | None) -> int:
    flags = 0 if isinstance(error, Exception) else _interruption(error)
    if (rejection := find_cause(error)) is not None:
        flags |= facts.REJECTED_INSIDE
        if rejection._breaker_id == breaker_id:
            flags |= facts.REJECTED_BY_SELF
    return flags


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
