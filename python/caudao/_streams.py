"""Wrappers for generators: admitted at the first step, and answered by the first item.

Whatever the consumer sends or throws is passed on, `GeneratorExit` included, so the generator
behaves as it did unwrapped. If a thrown error comes back out, the consumer has left the stream,
and the service has not failed.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator
from functools import partial
from operator import is_
from typing import TYPE_CHECKING, Any

from ._callables import resolve
from ._classifier import raised
from ._constants import ABANDONED, DELIVER
from ._errors import RejectedError, find_cause

if TYPE_CHECKING:
    from ._breaker import Breaker
    from ._native import Permit


def _falls_back(
    breaker: Breaker, permit: Permit | None, error: BaseException, thrown: Any, fallback: object
) -> bool:
    """Finish a stream that raised. `thrown` is what the consumer had just thrown in, or None."""
    if permit is None:
        return isinstance(error, RejectedError)
    if find_cause(error, partial(is_, thrown)) is not None:
        return permit._finish(ABANDONED) != DELIVER
    return raised(breaker, permit, error, has_fallback=fallback is not None) != DELIVER


def guard_generator(
    breaker: Breaker,
    function: Any,
    fallback: Callable[..., Any] | None,
    admitted: Permit | None = None,
    begun: bool = False,
) -> Callable[..., Generator[Any, Any, Any]]:
    """For one generator that was returned, `admitted` is its call's permit.

    If that generator has `begun`, the wrapper's first item is only a placeholder.
    """

    def guarded(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        permit = thrown = None
        try:
            permit = admitted or breaker.acquire()
            stream = function(*args, **kwargs) if kwargs else function(*args)
            item = None if begun else next(stream)
            permit.answered()
            # `yield from` would hide which errors the consumer throws in.
            while True:
                try:
                    reply = yield item
                except BaseException as error:
                    item = stream.throw(thrown := error)
                    thrown = None
                else:
                    item = stream.send(reply)
        except StopIteration as end:
            assert permit is not None
            permit.success()
            return end.value
        except BaseException as error:
            if not _falls_back(breaker, permit, error, thrown, fallback) or fallback is None:
                raise
            return (yield from fallback(error, *args, **kwargs))
        finally:
            del thrown  # Its traceback holds this frame.

    return guarded


def guard_async_generator(
    breaker: Breaker,
    function: Any,
    fallback: Callable[..., Any] | None,
) -> Callable[..., AsyncGenerator[Any, Any]]:
    async def guarded(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        step: Any
        permit = thrown = None
        try:
            permit = breaker.acquire()
            stream = function(*args, **kwargs) if kwargs else function(*args)
            item = await _first_step(stream)
            permit.answered()
            while True:
                try:
                    step = stream.asend((yield item))
                except BaseException as error:
                    step, thrown = stream.athrow(error), error
                item = await step
                thrown = None
        except StopAsyncIteration:
            assert permit is not None
            permit.success()
        except BaseException as error:
            if not _falls_back(breaker, permit, error, thrown, fallback) or fallback is None:
                raise
            items = await resolve(fallback(error, *args, **kwargs))
            if isinstance(items, AsyncIterable):
                async for item in items:
                    yield item
            else:
                for item in items:
                    yield item
        finally:
            step = thrown = None  # They hold an error whose traceback holds this frame.

    return guarded


def _first_step(stream: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Start a stream that the event loop does not know of.

    The loop closes the wrapper, which closes the stream. If the loop closed both, as it would
    when it shuts down, the two would collide.
    """
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, lambda _: None)
    try:
        return stream.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
