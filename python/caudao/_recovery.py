"""Timeouts, retries and the fallback, in the order fallback(retry(breaker(timeout(call)))).

An error's traceback holds these frames, so each deletes its own reference to the error as it ends.
Otherwise the two would be a cycle, which would keep the call's arguments until a collection.
"""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _event_loop
from ._classifier import raised, returned
from ._constants import DELIVER, FALL_BACK, KIND, RETRY, TIME_SHIFT, TIMED_OUT
from ._pending import continue_with, is_awaitable, is_future, resolve

if TYPE_CHECKING:
    from ._breaker import Breaker
    from ._native import Permit, Policy


class Recovery:
    """What one wrapper does when its function does not simply succeed."""

    def __init__(
        self,
        breaker: Breaker,
        function: Callable[..., Any],
        policy: Policy,
        fallback: Callable[..., Any] | None,
    ) -> None:
        self._breaker = breaker
        self._function = function
        self._policy = policy
        self.timeout = policy[0]
        self._fallback = fallback
        self._gives_awaitables = False

    def resume(
        self, permit: Permit | None, value: object, error: Any, args: Any, kwargs: Any
    ) -> Any:
        """Take over from the native wrapper of a plain function, after its first attempt."""
        step, retried = FALL_BACK, 0
        try:
            while permit is not None:
                if error is None:
                    return self._finish_returned(permit, value, args, kwargs, retried)
                step = raised(self._breaker, permit, error, 0, retried, self._policy)
                if step & KIND != RETRY:
                    break
                time.sleep((step >> TIME_SHIFT) / 1e9)
                if (permit := self._breaker.try_acquire()) is not None:
                    retried += 1
                    try:
                        value, error = self._function(*args, **kwargs), None
                    except BaseException as latest:
                        error = latest
            if step == DELIVER or self._fallback is None:
                raise error
            answer = self._fallback(error, *args, **kwargs)
        finally:
            del error
        # The function did not run, so only its past results show that the caller will await.
        return resolve(answer) if self._gives_awaitables else answer

    def _finish_returned(
        self, permit: Permit, value: Any, args: Any, kwargs: Any, retried: int
    ) -> Any:
        """Classify what a plain function returned, which may be work that is still to be done."""
        self._gives_awaitables = is_pending = is_awaitable(value)
        if is_pending:
            return continue_with(value, partial(self.resume_async, permit, args, kwargs, retried))
        if is_future(value):
            permit.ignore()
            raise TypeError(
                "retries and fallback cannot follow a concurrent future: "
                "guard the function that is submitted, not the one that submits it"
            )
        returned(self._breaker, permit, value, retried)
        return value

    async def resume_async(
        self,
        permit: Permit | None,
        args: Any,
        kwargs: Any,
        retried: int = 0,
        work: Awaitable[Any] | None = None,
        error: Any = None,
    ) -> Any:
        """Go on from an attempt that has yet to start, has `work` to await, or has an `error`."""
        step = FALL_BACK
        try:
            while permit is not None:
                flags = 0
                if error is None:
                    try:
                        if work is None:
                            work = resolve(self._function(*args, **kwargs))
                        value = await _event_loop.within(self.timeout, work)
                    except _event_loop.Expired as expired:
                        error, flags = expired.error, TIMED_OUT
                    except BaseException as latest:
                        error = latest
                    else:
                        returned(self._breaker, permit, value, retried)
                        return value
                step = raised(self._breaker, permit, error, flags, retried, self._policy)
                if step & KIND != RETRY:
                    break
                await _event_loop.sleep((step >> TIME_SHIFT) / 1e9)
                if (permit := self._breaker.try_acquire()) is not None:
                    work, error, retried = None, None, retried + 1
            if step == DELIVER or self._fallback is None:
                raise error
            return await resolve(self._fallback(error, *args, **kwargs))
        finally:
            del error
