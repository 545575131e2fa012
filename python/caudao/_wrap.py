"""Giving each kind of function a wrapper of the same kind."""

from __future__ import annotations

import reprlib
import time
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import TYPE_CHECKING, Any

from . import _streams
from ._callables import Kind, kind_of
from ._classifier import raised
from ._errors import RejectedError
from ._lazy import finish_or_follow
from ._native import check_policy, guard
from ._recovery import Recovery

if TYPE_CHECKING:
    from ._breaker import Breaker


def wrap(
    breaker: Breaker,
    function: Any,
    /,
    fallback: Callable[..., Any] | None = None,
    **options: object,
) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(wrap(breaker, function.__func__, fallback, **options))
    kind = kind_of(function)
    policy = timeout, retries, _, deadline = check_policy(kind, options)
    if fallback is not None:
        _check_fallback(fallback, kind)

    needs_recovery = fallback is not None or timeout is not None or deadline is not None or retries
    recovery = Recovery(breaker, function, policy, fallback) if needs_recovery else None
    wrapper: Callable[..., Any]
    if kind == "generator":
        wrapper = _streams.guard_generator(breaker, function, fallback)
    elif kind == "async_generator":
        wrapper = _streams.guard_async_generator(breaker, function, fallback)
    elif kind == "coroutine":
        wrapper = guard_async(breaker, function, recovery)
    elif recovery is not None and deadline is not None:
        wrapper = _guard_with_deadline(breaker, function, recovery, deadline)
    else:
        wrapper = guard(breaker, function, recovery and recovery.resume)
    # A callable object's attributes are its own business, and a copy of them would go stale.
    is_function = hasattr(function, "__code__")
    update_wrapper(wrapper, function, updated=("__dict__",) if is_function else ())
    # cloudpickle takes the native wrapper for the function, and would copy only the function's
    # code. It copies the attributes too, so this makes it meet the breaker, which refuses.
    vars(wrapper)["_caudao_breaker"] = breaker
    return wrapper


def call_other(breaker: Breaker, function: Any, is_async: bool, args: Any, kwargs: Any) -> Any:
    """`Breaker.call`, for anything but a plain function or method."""
    guarded = guard_async(breaker, function, None) if is_async else wrap(breaker, function)
    return guarded(*args, **(kwargs or {}))


def _guard_with_deadline(
    breaker: Breaker, function: Any, recovery: Recovery, deadline: float
) -> Callable[..., Any]:
    """The native wrapper reads no clock, so this notes when each call begins."""

    def guarded(*args: Any, **kwargs: Any) -> Any:
        resume = partial(recovery.resume, ends=time.monotonic() + deadline)
        return guard(breaker, function, resume)(*args, **kwargs)

    return guarded


def guard_async(breaker: Breaker, function: Any, recovery: Recovery | None) -> Callable[..., Any]:
    admit, succeed = breaker._admit_quickly, breaker._succeed_quickly

    async def guarded(*args: Any, **kwargs: Any) -> Any:
        try:
            admission = admit() or breaker.acquire()
        except RejectedError as rejection:
            if recovery is None:
                raise
            return await recovery.resume_async(None, args, kwargs, error=rejection)
        if recovery is not None and recovery.is_timed:
            return await recovery.resume_async(breaker._permit(admission), args, kwargs)
        try:
            # Passing on an empty `kwargs` would still copy it.
            value = await (function(*args, **kwargs) if kwargs else function(*args))
        except BaseException as error:
            permit = breaker._permit(admission)
            if recovery is not None:
                return await recovery.resume_async(permit, args, kwargs, error=error)
            raised(breaker, permit, error)
            raise
        if succeed(admission, value):
            return value
        if recovery is not None:
            return await recovery.resume_async(
                breaker._permit(admission), args, kwargs, value=value
            )
        return finish_or_follow(breaker, breaker._permit(admission), value)

    return guarded


def _check_fallback(fallback: object, kind: Kind) -> None:
    if not callable(fallback):
        raise TypeError(f"fallback must be a function, got {reprlib.repr(fallback)}")
    if kind == "generator" and kind_of(fallback) in ("coroutine", "async_generator"):
        raise TypeError(
            f"fallback cannot be async for a plain generator, got {reprlib.repr(fallback)}"
        )
