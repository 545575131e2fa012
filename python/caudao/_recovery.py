"""A wrapper's options, in the order fallback(deadline(retry(breaker(timeout(call))))).

An error's traceback holds these frames, so each deletes its own reference to the error as it ends.
Otherwise the two would be a cycle, which would keep the call's arguments until a collection.
"""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _event_loop
from ._callables import is_awaitable, resolve, wraps_async
from ._classifier import raised, returned
from ._constants import DELIVER, FALL_BACK, KIND, OUT_OF_TIME, RETRY, TIME_SHIFT, TIMED_OUT
from ._errors import FailedResultError
from ._lazy import follow, is_lazy
from ._pending import continue_with, is_future
from ._results import release, release_async

if TYPE_CHECKING:
    from ._breaker import Breaker
    from ._native import Permit, Policy

_NO_VALUE: Any = object()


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
        self._timeout, _, _, self._deadline = policy
        self.is_timed = self._timeout is not None or self._deadline is not None
        self._fallback, self._falls_back = fallback, fallback is not None
        self.gives_awaitables: bool | None = None

    def resume(
        self,
        permit: Permit | None,
        value: Any,
        error: Any,
        args: Any,
        kwargs: Any,
        ends: float | None = None,
    ) -> Any:
        """Take over from the native wrapper of a plain function, after its first attempt."""
        step, retried = FALL_BACK, 0
        try:
            while permit is not None:
                policy = self._policy if ends is None else self._leaving(ends - time.monotonic())
                if error is not None:
                    step = raised(
                        self._breaker, permit, error, 0, retried, policy, self._falls_back
                    )
                elif self._is_unfinished(value):
                    return self._follow(permit, value, args, kwargs, retried, policy[3])
                else:
                    step = returned(self._breaker, permit, value, retried, policy)
                if step & KIND != RETRY:
                    break
                time.sleep((step >> TIME_SHIFT) / 1e9)
                if ends is not None and time.monotonic() >= ends:  # It overslept.
                    break
                if (permit := self._breaker.try_acquire()) is not None:
                    release(value)
                    retried += 1
                    try:
                        value, error = self._function(*args, **kwargs), None
                    except BaseException as latest:
                        value, error = None, latest
            if step == DELIVER or self._fallback is None:
                if error is None:
                    return value
                raise error
            if error is None:
                return self._replace(self._fallback, value, args, kwargs)
            answer = self._fallback(error, *args, **kwargs)
        finally:
            del error
        return resolve(answer) if self._will_be_awaited() else answer

    def _leaving(self, seconds: float) -> Policy:
        """The policy, with the time that is left as its deadline."""
        return (*self._policy[:3], max(seconds, 0))

    def _is_unfinished(self, value: object) -> bool:
        self.gives_awaitables = is_awaitable(value)
        return self.gives_awaitables or is_lazy(value) or is_future(value)

    def _will_be_awaited(self) -> bool:
        """The function gave no result, so its past ones are the best guide."""
        if self.gives_awaitables is None:
            # Outside an event loop, such a wrapper may well run the coroutine itself.
            return _event_loop.is_running() and wraps_async(self._function)
        return self.gives_awaitables

    def _follow(
        self, permit: Permit, value: Any, args: Any, kwargs: Any, retried: int, left: float | None
    ) -> Any:
        """Go on with the work that a plain function returned unfinished."""
        if is_awaitable(value):
            run = partial(self.resume_async, permit, args, kwargs, retried, left=left)
            return continue_with(value, permit, run)
        if is_lazy(value):
            return self._follow_stream(permit, value, args, kwargs)
        permit.ignore()
        raise TypeError(
            "retries and fallback cannot follow a concurrent future: "
            "guard the function that is submitted, not the one that submits it"
        )

    def _follow_stream(self, permit: Permit, stream: Any, args: Any, kwargs: Any) -> Any:
        if (fallback := self._fallback) is None:
            return follow(self._breaker, permit, stream)
        return follow(self._breaker, permit, stream, lambda error: fallback(error, *args, **kwargs))

    async def resume_async(
        self,
        permit: Permit | None,
        args: Any,
        kwargs: Any,
        retried: int = 0,
        work: Awaitable[Any] | None = None,
        error: Any = None,
        value: Any = _NO_VALUE,
        left: float | None = None,
    ) -> Any:
        """Go on from an attempt that has yet to start, has `work` to await, or has ended."""
        step, now, ends = FALL_BACK, _event_loop.now, None
        if self._deadline is not None:
            ends = now() + (self._deadline if left is None else left)
        try:
            while permit is not None:
                flags = 0
                if error is None and value is _NO_VALUE:
                    seconds, limit, if_expired = self._timeout, self._timeout, TIMED_OUT
                    if ends is not None:
                        left = max(ends - now(), 0)
                        if seconds is None or left < seconds:
                            seconds, limit, if_expired = left, self._deadline, OUT_OF_TIME
                    try:
                        if work is None:
                            work = resolve(self._function(*args, **kwargs))
                        value = await _event_loop.within(seconds, work, limit)
                    except _event_loop.Expired as expired:
                        error, flags = expired.error, if_expired
                    except BaseException as latest:
                        error = latest
                policy = self._policy if ends is None else self._leaving(ends - now())
                if error is not None:
                    step = raised(
                        self._breaker, permit, error, flags, retried, policy, self._falls_back
                    )
                elif is_lazy(value):
                    return self._follow_stream(permit, value, args, kwargs)
                else:
                    step = returned(self._breaker, permit, value, retried, policy)
                if step & KIND != RETRY:
                    break
                try:
                    await _event_loop.sleep((step >> TIME_SHIFT) / 1e9)
                    if ends is not None and now() >= ends:  # It overslept.
                        break
                    if (permit := self._breaker.try_acquire()) is not None:
                        await release_async(value)
                        work, error, value, retried = None, None, _NO_VALUE, retried + 1
                except BaseException:
                    if permit is not None:
                        permit.ignore()
                    await release_async(value)
                    raise
            if step == DELIVER or self._fallback is None:
                if error is None:
                    return value
                raise error
            if error is None:
                return await self._replace_async(self._fallback, value, args, kwargs)
            return await resolve(self._fallback(error, *args, **kwargs))
        finally:
            del error

    # A fallback may read a failed result, so that is released only afterwards. It may also hand
    # the result on, by returning it or by raising the error that holds it.

    @staticmethod
    def _replace(fallback: Callable[..., Any], result: Any, args: Any, kwargs: Any) -> Any:
        answer = None
        try:
            answer = fallback(FailedResultError(result), *args, **kwargs)
        except FailedResultError as failed:
            answer = failed.result
        finally:
            if answer is not result:
                release(result)
        return answer

    @staticmethod
    async def _replace_async(
        fallback: Callable[..., Any], result: Any, args: Any, kwargs: Any
    ) -> Any:
        answer = None
        try:
            answer = await resolve(fallback(FailedResultError(result), *args, **kwargs))
        except FailedResultError as failed:
            answer = failed.result
        finally:
            if answer is not result:
                await release_async(result)
        return answer
