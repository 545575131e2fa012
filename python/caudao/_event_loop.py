"""Sleeping and timing out on whichever of asyncio and trio is running."""

import sys
from collections.abc import Awaitable
from functools import cache
from typing import Any, TypeVar

_T = TypeVar("_T")
_COUNTS_CANCELS = sys.version_info >= (3, 11)


class Expired(Exception):
    """The wrapper's own time limit, as against a `TimeoutError` from the work itself."""

    def __init__(self, seconds: float | None, cause: BaseException | None) -> None:
        self.error = _timeout_error()(f"the call timed out after {seconds:g} s")
        self.error.__cause__ = cause


def _running_trio() -> Any:
    trio = sys.modules.get("trio")
    return trio if trio is not None and trio.lowlevel.in_trio_task() else None


def is_running() -> bool:
    asyncio = sys.modules.get("asyncio")
    return bool(_running_trio() or (asyncio and asyncio._get_running_loop()))


def now() -> float:
    """The time by the clock that the running loop's timers go by."""
    import asyncio  # Slow to import, and of no use to a program without coroutines.

    trio = _running_trio()
    seconds: float = trio.current_time() if trio else asyncio.get_running_loop().time()
    return seconds


async def sleep(seconds: float) -> None:
    import asyncio  # Slow to import, and of no use to a program without coroutines.

    await (_running_trio() or asyncio).sleep(seconds)


async def within(seconds: float | None, work: Awaitable[_T], limit: float | None) -> _T:
    """Await `work`. After `seconds`, cancel it and raise `Expired`, even if it then returns.

    The error names `limit`, of which `seconds` may be only what is left.
    """
    if seconds is None:
        return await work
    trio = _running_trio()
    scope = trio.move_on_after(seconds) if trio else _AsyncioScope(seconds)
    try:
        with scope:
            value = await work
    except Exception as error:
        if scope.cancel_called:
            raise Expired(limit, error) from None
        raise
    if scope.cancel_called:
        raise Expired(limit, None)
    return value


class _AsyncioScope:
    """Python 3.10 has no `asyncio.timeout`, and its `wait_for` runs the work in another task."""

    def __init__(self, seconds: float) -> None:
        import asyncio

        self.cancel_called = False
        self._task: Any = asyncio.current_task()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._cancel)

    def _cancel(self) -> None:
        self.cancel_called = self._task.cancel()

    def __enter__(self) -> None:
        self._cancels_before = self._task.cancelling() if _COUNTS_CANCELS else 0

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        import asyncio

        self._timer.cancel()
        if self.cancel_called:
            caller_cancelled_too = _COUNTS_CANCELS and self._task.uncancel() > self._cancels_before
            if isinstance(error, asyncio.CancelledError) and not caller_cancelled_too:
                raise TimeoutError from error


@cache
def _timeout_error() -> type[TimeoutError]:
    import asyncio

    if issubclass(asyncio.TimeoutError, TimeoutError):
        return TimeoutError
    # They are two classes before 3.11, and people catch either.
    return type("TimeoutError", (TimeoutError, asyncio.TimeoutError), {})
