"""Wrappers for generators: admitted at the first step, and answered by the first item.

Whatever the consumer sends or throws is passed on, `GeneratorExit` included, so the generator
behaves as it did unwrapped.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator
from typing import TYPE_CHECKING, Any

from ._errors import RejectedError
from ._pending import settled

if TYPE_CHECKING:
    from ._breaker import Breaker


def _falls_back(breaker: Breaker, admission: object, error: BaseException) -> bool:
    if admission is None:
        return isinstance(error, RejectedError)
    return breaker._raised(breaker._permit(admission), error) is not None


def guard_generator(
    breaker: Breaker,
    function: Callable[..., Generator[Any, Any, Any]],
    fallback: Callable[..., Any] | None,
) -> Callable[..., Generator[Any, Any, Any]]:
    admit, answered, drained = breaker._admit, breaker._answered, breaker._drained

    def guarded(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        admission = None
        try:
            admission = admit()
            stream = function(*args, **kwargs) if kwargs else function(*args)
            item = next(stream)
            admission = answered(admission)
            # `yield from` is much faster, but can take over only at a plain `next`.
            while True:
                try:
                    reply = yield item
                except BaseException as thrown:
                    item = stream.throw(thrown)
                else:
                    if reply is None:
                        break
                    item = stream.send(reply)
            value = yield from stream
        except StopIteration as end:
            value = end.value
        except BaseException as error:
            if not _falls_back(breaker, admission, error) or fallback is None:
                raise
            return (yield from fallback(error, *args, **kwargs))
        drained(admission)
        return value

    return guarded


def guard_async_generator(
    breaker: Breaker,
    function: Callable[..., AsyncGenerator[Any, Any]],
    fallback: Callable[..., Any] | None,
) -> Callable[..., AsyncGenerator[Any, Any]]:
    acquire = breaker.acquire

    async def guarded(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        # A real permit, which reports itself if the event loop never closes the wrapper.
        permit = None
        try:
            permit = acquire()
            stream = function(*args, **kwargs) if kwargs else function(*args)
            item = await _first_step(stream)
            permit.answered()
            while True:
                try:
                    step = stream.asend((yield item))
                except BaseException as thrown:
                    step = stream.athrow(thrown)
                item = await step
        except StopAsyncIteration:
            assert permit is not None
            permit.success()
        except BaseException as error:
            if not _falls_back(breaker, permit, error) or fallback is None:
                raise
            items = await settled(fallback(error, *args, **kwargs))
            if isinstance(items, AsyncIterable):
                async for item in items:
                    yield item
            else:
                for item in items:
                    yield item

    return guarded


def _first_step(stream: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Start a stream that the event loop does not know of.

    The loop closes the wrapper, which closes the stream. If the loop closed both, as it would
    when it shuts down, the two would collide.
    """
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, _leave_to_the_wrapper)
    try:
        return stream.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _leave_to_the_wrapper(stream: AsyncGenerator[Any, Any]) -> None:
    pass
