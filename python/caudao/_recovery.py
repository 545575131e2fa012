"""Timeouts, retries and the fallback, in the order fallback(retry(breaker(timeout(call)))).

An error's traceback holds these frames, so each deletes its own reference to the error as it ends.
Otherwise the two would be a cycle, which would keep the call's arguments until a collection.
"""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from . import _event_loop, _pending
from ._errors import RejectedError

if TYPE_CHECKING:
    from ._breaker import Breaker
    from ._native import Permit, Plan, Recourse


class Recovery:
    """What one wrapper does when its function does not simply succeed."""

    def __init__(
        self,
        breaker: Breaker,
        function: Callable[..., Any],
        plan: Plan,
        fallback: Callable[..., Any] | None,
    ) -> None:
        self.breaker = breaker
        self.function = function
        self.plan = plan
        self.timeout = plan.timeout
        self.fallback = fallback
        self._gives_awaitables = False

    def coroutine(self) -> Callable[..., Awaitable[Any]]:
        """The wrapper of a coroutine function."""
        breaker, function, timeout = self.breaker, self.function, self.timeout

        async def guarded(*args: Any, **kwargs: Any) -> Any:
            try:
                admission = breaker._admit()
            except RejectedError as rejection:
                if self.fallback is None:
                    raise
                return await _pending.settled(self.fallback(rejection, *args, **kwargs))
            if timeout is not None:
                return await _Call(self, args, kwargs).run_async(breaker._permit(admission))
            try:
                value = await (function(*args, **kwargs) if kwargs else function(*args))
            except BaseException as error:
                recourse = breaker._raised(breaker._permit(admission), error)
                if recourse is None:
                    raise
                return await _Call(self, args, kwargs).recover_async(error, recourse)
            breaker._returned(admission, value)
            return value

        return guarded

    def resume(
        self,
        permit: Permit | None,
        value: object,
        error: BaseException | None,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        """Take over from the native wrapper of a plain function, after its first attempt."""
        call = _Call(self, args, kwargs)
        try:
            while permit is not None:
                if error is None:
                    self._gives_awaitables = _pending.is_awaitable(value)
                    return call.follow(permit, value)
                delay = call.delay_after(self.breaker._raised(permit, error))
                if delay is None:
                    break
                time.sleep(delay)
                permit = call.next_permit()
                if permit is not None:
                    try:
                        value, error = self.function(*args, **kwargs), None
                    except BaseException as latest:
                        error = latest
            assert error is not None
            if call.fallback is None:
                raise error
            stand_in = call.fallback(error, *args, **kwargs)
        finally:
            del error
        # The function did not run, so only its past results show that the caller will await.
        return _pending.settled(stand_in) if self._gives_awaitables else stand_in


class _Call:
    """One call's way through its attempts."""

    __slots__ = ("_args", "_kwargs", "_recovery", "_retried", "fallback")

    def __init__(self, recovery: Recovery, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._recovery = recovery
        self._args = args
        self._kwargs = kwargs
        self._retried = 0
        self.fallback = recovery.fallback

    def delay_after(self, recourse: Recourse | None) -> float | None:
        """The wait before the next attempt, if there is one. An error may rule out the fallback."""
        step = self._recovery.plan.step(recourse, self._retried)
        if step == "deliver":
            self.fallback = None
        self._retried += 1
        return None if isinstance(step, str) else step

    def next_permit(self) -> Permit | None:
        permit = self._recovery.breaker.try_acquire()
        if permit is not None:
            permit._retry(self._retried)
        return permit

    def follow(self, permit: Permit, value: object) -> object:
        """Judge what a plain function returned, which may be work that is still to be done."""
        if _pending.is_awaitable(value):
            return _pending.continue_with(value, lambda work: self.run_async(permit, work))
        if _pending.is_future(value):
            permit.ignore()
            raise TypeError(
                "retries and fallback cannot follow a concurrent future: "
                "guard the function that is submitted, not the one that submits it"
            )
        permit._returned(value)
        return value

    async def run_async(self, permit: Permit, work: Awaitable[Any] | None = None) -> Any:
        value, error, recourse = await self._attempt(permit, work)
        if error is None:
            return value
        try:
            return await self.recover_async(error, recourse)
        finally:
            del error

    async def recover_async(self, error: BaseException | None, recourse: Recourse | None) -> Any:
        try:
            while (delay := self.delay_after(recourse)) is not None:
                await _event_loop.sleep(delay)
                permit = self.next_permit()
                if permit is None:
                    break
                value, error, recourse = await self._attempt(permit, None)
                if error is None:
                    return value
            assert error is not None
            if self.fallback is None:
                raise error
            return await _pending.settled(self.fallback(error, *self._args, **self._kwargs))
        finally:
            del error

    async def _attempt(
        self, permit: Permit, work: Awaitable[Any] | None
    ) -> tuple[Any, BaseException | None, Recourse | None]:
        recovery = self._recovery
        try:
            if work is None:
                work = _pending.settled(recovery.function(*self._args, **self._kwargs))
            if recovery.timeout is None:
                value = await work
            else:
                value = await _event_loop.within(recovery.timeout, work)
        except _event_loop.Expired as expired:
            return None, expired.error, permit._ended("timed_out", expired.error)
        except BaseException as error:
            recourse = recovery.breaker._raised(permit, error)
            if recourse is None:
                raise
            return None, error, recourse
        permit._returned(value)
        return value, None, None
