"""Work that a plain function returned unfinished: it counts when it ends, not when it is made."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from types import CoroutineType
from typing import TYPE_CHECKING, Any, TypeGuard

from ._classifier import raised, returned
from ._constants import ABANDONED, CANCELLED

if TYPE_CHECKING:
    from concurrent.futures import Future

    from ._breaker import Breaker
    from ._native import Permit


def is_awaitable(value: object) -> TypeGuard[Awaitable[Any]]:
    import inspect  # See `load_libraries`.

    return inspect.isawaitable(value)


def is_future(value: object) -> TypeGuard[Future[Any]]:
    """Whether it is a future of asyncio's or of `concurrent.futures`."""
    return hasattr(type(value), "add_done_callback") and hasattr(type(value), "cancelled")


async def resolve(value: object) -> Any:
    return await value if is_awaitable(value) else value


def finish_when_done(breaker: Breaker, permit: Permit, value: object) -> object:
    """Classify a returned value, now or when it is done, and give what the caller should get."""
    if is_future(value):
        if value.done():
            _future_ended(breaker, permit, value)
        else:
            value.add_done_callback(partial(_future_ended, breaker, permit))
        return value
    if is_awaitable(value):
        return continue_with(value, partial(_await_with, breaker, permit))
    returned(breaker, permit, value)
    return value


def continue_with(
    work: Awaitable[Any], run: Callable[[Awaitable[Any]], Coroutine[Any, Any, Any]]
) -> Awaitable[Any]:
    """An awaitable for `run(work)`. If `work` is already running, so is that."""
    import asyncio  # Slow to import, and of no use to a program without coroutines.

    if asyncio.isfuture(work):
        task = asyncio.ensure_future(run(work))
        # If it is cancelled before it starts, nothing else passes that on.
        task.add_done_callback(lambda _: work.cancel())
        return task
    return _run_when_awaited(_Unstarted(work), run)


class _Unstarted:
    """Closes a coroutine whose guarding coroutine was closed or cancelled before it began."""

    __slots__ = ("work",)

    def __init__(self, work: Awaitable[Any]) -> None:
        self.work: Awaitable[Any] | None = work

    def __del__(self) -> None:
        if isinstance(self.work, CoroutineType):
            self.work.close()


async def _run_when_awaited(
    unstarted: _Unstarted, run: Callable[[Awaitable[Any]], Awaitable[Any]]
) -> Any:
    work, unstarted.work = unstarted.work, None
    assert work is not None
    return await run(work)


async def _await_with(breaker: Breaker, permit: Permit, work: Awaitable[Any]) -> Any:
    with permit:
        value = await work
        returned(breaker, permit, value)
        return value


def _future_ended(breaker: Breaker, permit: Permit, future: Future[Any]) -> None:
    if future.cancelled():
        # A thread's future can be cancelled only while it is queued, so the service never saw it.
        permit._finish(CANCELLED if is_awaitable(future) else ABANDONED)
    elif (error := future.exception()) is not None:
        raised(breaker, permit, error)
    else:
        returned(breaker, permit, future.result())
