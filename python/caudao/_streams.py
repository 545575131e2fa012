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

from ._classifier import raised
from ._constants import ABANDONED, DELIVER
from ._errors import RejectedError, find_cause
from ._pending import resolve

if TYPE_CHECKING:
    from ._breaker import Breaker
    from ._native import Permit


def _falls_back(breaker: Breaker, permit: Permit | None, error: BaseException, left: bool) -> bool:
    """Finish a stream that raised. `left` says that the error is the consumer's own."""
    if permit is None:
        return isinstance(error, RejectedError)
    return (permit._finish(ABANDONED) if left else raised(breaker, permit, error)) != DELIVER


def guard_generator(
    breaker: Breaker,
    function: Callable[..., Generator[Any, Any, Any]],
    fallback: Callable[..., Any] | None,
) -> Callable[..., Generator[Any, Any, Any]]:
    acquire = breaker.acquire

    def guarded(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        permit = stream = None
        try:
            permit = acquire()
            stream = function(*args, **kwargs) if kwargs else function(*args)
            item = next(stream)
            permit.answered()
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
            left = find_cause(error, partial(_was_thrown_into, stream)) is not None
            if not _falls_back(breaker, permit, error, left) or fallback is None:
                raise
            return (yield from fallback(error, *args, **kwargs))
        assert permit is not None
        permit.success()
        return value

    return guarded


def _was_thrown_into(stream: object, error: BaseException) -> bool:
    """Whether the error arose at a `yield` of the stream's, or of one that it delegates to.

    `yield from` hides a `throw` from the wrapper, so only the traceback shows it. A loop would
    see it, but every healthy stream would then pay for a `StopIteration`.
    """
    import dis  # `inspect` has imported it. See `load_libraries`.
    import inspect

    entry, is_inside = error.__traceback__, False
    while entry is not None:
        code = entry.tb_frame.f_code
        is_delegate = is_inside and bool(code.co_flags & inspect.CO_GENERATOR)
        is_inside = is_delegate or code is getattr(stream, "gi_code", None)
        # From Python 3.13, a generator waits at the instruction after its `yield`.
        if is_inside and dis.opname[code.co_code[entry.tb_lasti]] in ("YIELD_VALUE", "RESUME"):
            return True
        entry = entry.tb_next
    return False


def guard_async_generator(
    breaker: Breaker,
    function: Callable[..., AsyncGenerator[Any, Any]],
    fallback: Callable[..., Any] | None,
) -> Callable[..., AsyncGenerator[Any, Any]]:
    acquire = breaker.acquire

    async def guarded(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        step: Any
        permit = thrown = None
        try:
            permit = acquire()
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
            left = find_cause(error, partial(is_, thrown)) is not None
            if not _falls_back(breaker, permit, error, left) or fallback is None:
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
