"""Work that a plain function returned unfinished: it counts when it ends, not when it is made."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Generator
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, TypeGuard

from ._callables import is_awaitable
from ._classifier import raised, returned
from ._constants import ABANDONED, CANCELLED
from ._lazy import finish_or_follow, follow, is_lazy

if TYPE_CHECKING:
    from concurrent.futures import Future

    from ._breaker import Breaker
    from ._native import Permit

_Run = Callable[[Awaitable[Any]], Coroutine[Any, Any, Any]]
_END = object()


def is_future(value: object) -> TypeGuard[Future[Any]]:
    """Whether it is a future of asyncio's or of `concurrent.futures`."""
    return hasattr(type(value), "add_done_callback") and hasattr(type(value), "cancelled")


def finish_when_done(breaker: Breaker, permit: Permit, value: object) -> object:
    """Classify a returned value, now or when it is done, and give what the caller should get."""
    if is_lazy(value):
        return follow(breaker, permit, value)
    if is_future(value):
        if value.done():
            _future_ended(breaker, permit, value)
        else:
            value.add_done_callback(partial(_future_ended, breaker, permit))
        return value
    if is_awaitable(value):
        kind = _KINDS[hasattr(type(value), "__aenter__"), hasattr(type(value), "__aiter__")]
        return kind(value, permit, partial(_await_with, breaker, permit))
    returned(breaker, permit, value)
    return value


def continue_with(work: Awaitable[Any], permit: Permit | None, run: _Run) -> Awaitable[Any]:
    """An awaitable for `run(work)`. If `work` is a task or a future, so is that."""
    import asyncio  # Slow to import, and of no use to a program without coroutines.

    pending = _KINDS[False, hasattr(type(work), "__aiter__")](work, permit, run)
    if asyncio.isfuture(work):
        task = asyncio.ensure_future(pending)
        # If it is cancelled before it starts, nothing else passes that on.
        task.add_done_callback(lambda _: work.cancel())
        return task
    return pending


class _Pending(Coroutine[Any, Any, Any]):
    """Runs `run(work)`, and otherwise passes for `work`.

    A real coroutine that is cancelled before it starts runs no code, so it would keep the permit.
    """

    __slots__ = ("_permit", "_run", "_running", "_work")

    def __init__(self, work: Any, permit: Permit | None, run: _Run) -> None:
        self._work, self._permit = work, permit
        self._run: Any = run
        self._running: Coroutine[Any, Any, Any] | None = None

    def __await__(self) -> Generator[Any, None, Any]:
        return self._start().__await__()

    def send(self, value: Any) -> Any:
        return self._start().send(value)

    def throw(self, *error: Any) -> Any:
        return self._stop().throw(*error)

    def close(self) -> None:
        self._stop().close()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name not in ("__name__", "__qualname__"):
            raise AttributeError(name)
        return getattr(self._work, name)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return _Pending if is_future(self._work) else type(self._work)

    def _start(self) -> Coroutine[Any, Any, Any]:
        if self._running is None:
            # `run` holds the call's arguments, which must not outlive the call.
            self._running, self._run = self._run(self._work), None
        return self._running

    def _stop(self) -> Coroutine[Any, Any, Any]:
        if self._running is None:
            if self._permit is not None:
                self._permit.ignore()
            if isinstance(self._work, Coroutine):
                self._work.close()
        return self._start()


class _PendingManager(_Pending):
    """For what may be awaited or entered, such as aiohttp's requests."""

    __slots__ = ()

    def __aenter__(self) -> Any:
        return self._run(self._work.__aenter__())

    def __aexit__(self, *exc_info: Any) -> Any:
        return self._work.__aexit__(*exc_info)


class _PendingItems(_Pending):
    """For what may be awaited or looped over, such as a paginator. Its first item ends the call."""

    __slots__ = ()

    async def __aiter__(self) -> AsyncIterator[Any]:
        with self._permit or nullcontext():
            items = aiter(self._work)
            item = await anext(items, _END)
        while item is not _END:
            yield item
            item = await anext(items, _END)


class _PendingManagerOfItems(_PendingManager, _PendingItems):
    __slots__ = ()


# By whether the work can be entered, and whether it can be looped over.
_KINDS: dict[tuple[bool, bool], type[_Pending]] = {
    (False, False): _Pending,
    (True, False): _PendingManager,
    (False, True): _PendingItems,
    (True, True): _PendingManagerOfItems,
}


async def _await_with(breaker: Breaker, permit: Permit, work: Awaitable[Any]) -> Any:
    try:
        value = await work
    except BaseException as error:
        raised(breaker, permit, error)
        raise
    return finish_or_follow(breaker, permit, value)


def _future_ended(breaker: Breaker, permit: Permit, future: Future[Any]) -> None:
    if future.cancelled():
        # A thread's future can be cancelled only while it is queued, so the service never saw it.
        permit._finish(CANCELLED if is_awaitable(future) else ABANDONED)
    elif (error := future.exception()) is not None:
        raised(breaker, permit, error)
    else:
        returned(breaker, permit, future.result())
