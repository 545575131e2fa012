"""Streams and calls that a function returns before they have ended. They count when they end.

A generator is passed through another. gRPC's and the model SDKs' objects have many methods, some of
which read the stream by themselves. So the caller gets the very object, whose class is changed to a
subclass that reports what it sees.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import cache, partial, wraps
from types import AsyncGeneratorType, GeneratorType
from typing import TYPE_CHECKING, Any

from ._classifier import raised, returned
from ._constants import ABANDONED, CANCELLED
from ._native import may_be_stream
from ._streams import guard_async_generator, guard_generator

if TYPE_CHECKING:
    from ._breaker import Breaker
    from ._native import Permit

_Method = Callable[..., Any]


def finish_or_follow(breaker: Breaker, permit: Permit, value: Any) -> Any:
    """Finish a call that returned, now or when its stream ends, and give the caller's value."""
    if is_lazy(value):
        return follow(breaker, permit, value)
    returned(breaker, permit, value)
    return value


def is_lazy(value: Any) -> bool:
    if not may_be_stream(value):
        return False
    kind = type(value)
    if kind is GeneratorType:
        import inspect  # See `load_libraries`.

        return not inspect.isawaitable(value)
    if kind is AsyncGeneratorType:
        return True
    if _is_from(kind, "grpc"):
        return hasattr(kind, "add_done_callback")
    return _is_from(kind, "openai", "anthropic") and (_is_stream(kind) or _is_manager(kind))


def follow(breaker: Breaker, permit: Permit, value: Any, fallback: _Method | None = None) -> Any:
    """Follow what `is_lazy`. Only a generator can give way to a `fallback(error)`."""
    kind = type(value)
    if kind is GeneratorType or kind is AsyncGeneratorType:
        return _follow_generator(breaker, permit, value, fallback)
    if _is_from(kind, "grpc"):
        _follow_rpc(_attach(value, [(breaker, permit)], _RPC), value)
    elif _is_stream(kind):
        _attach(value, [(breaker, permit)], _STREAM)
    else:
        _attach(value, [(breaker, _unless_it_holds_a_slot(permit))], _MANAGER)
    return value


def _is_from(kind: type, *packages: str) -> bool:
    return any(str(it.__module__).partition(".")[0] in packages for it in kind.__mro__)


def _is_stream(kind: type) -> bool:
    return hasattr(kind, "__next__") or hasattr(kind, "__anext__")


def _is_manager(kind: type) -> bool:
    return kind.__name__.endswith("Manager")


def _unless_it_holds_a_slot(permit: Permit) -> Permit | None:
    """Work that may never be started gives its slot back, and is admitted again if it is."""
    if not permit._holds_slot():
        return permit
    permit.ignore()
    return None


def _follow_generator(
    breaker: Breaker, permit: Permit, stream: Any, fallback: _Method | None
) -> Any:
    import inspect  # See `load_libraries`.

    followed: Any
    if type(stream) is AsyncGeneratorType:
        kept = _unless_it_holds_a_slot(permit)
        followed = guard_async_generator(breaker, lambda: stream, fallback, kept)()
    elif inspect.getgeneratorstate(stream) == inspect.GEN_SUSPENDED:
        # It can be sent a value at once, so its wrapper must have begun too.
        next(followed := guard_generator(breaker, lambda: stream, fallback, permit, begun=True)())
    else:
        kept = _unless_it_holds_a_slot(permit)
        followed = guard_generator(breaker, lambda: stream, fallback, kept)()
    followed.__name__, followed.__qualname__ = stream.__name__, stream.__qualname__
    return followed


class _Calls(list[tuple["Breaker", Any]]):
    """The breakers that an object came through, with their permits, until it has ended."""

    is_awaited = False
    if_left = ABANDONED
    """The facts, if the caller leaves it now."""

    def answered(self) -> None:
        for _, permit in self:
            permit.answered()

    def finish(self, flags: int) -> None:
        for _, permit in self:
            permit._finish(flags)
        self.clear()

    def returned(self, value: object) -> None:
        for breaker, permit in self:
            returned(breaker, permit, value)
        self.clear()

    def raised(self, error: BaseException) -> None:
        if isinstance(error, StopIteration | StopAsyncIteration):
            self.finish(0)
        for breaker, permit in self:
            raised(breaker, permit, error)
        self.clear()

    def __enter__(self) -> None:
        self.is_awaited = True

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.is_awaited = False
        if error is not None:
            self.raised(error)


def _attach(value: Any, calls: list[tuple[Breaker, Any]], overrides: _Overrides) -> _Calls:
    if "_caudao_calls" not in vars(value):
        value._caudao_calls = _Calls()
        value.__class__ = _subclass(value.__class__, overrides)
    attached: _Calls = value._caudao_calls
    attached.extend(calls)
    return attached


@cache
def _subclass(base: Any, overrides: _Overrides) -> Any:
    members = {"__module__": base.__module__, "__qualname__": base.__qualname__, "__slots__": ()}
    for name, override in overrides:
        if (method := getattr(base, name, None)) is not None:
            members[name] = wraps(method)(override(method))
    return type(base)(base.__name__, (base,), members)


# Each of these takes a method of the library's class, and gives the one that overrides it.


def _next(method: _Method) -> _Method:
    def override(self: Any) -> Any:
        with self._caudao_calls:
            item = method(self)
        self._caudao_calls.answered()
        return item

    return override


def _anext(method: _Method) -> _Method:
    async def override(self: Any) -> Any:
        with self._caudao_calls:
            item = await method(self)
        # gRPC's `read` returns this where an iterator would stop.
        if type(item).__name__ == "_EOF":
            self._caudao_calls.finish(0)
        self._caudao_calls.answered()
        return item

    return override


class _Items:
    """Unlike a generator, it does not end the call when a loop over it breaks."""

    def __init__(self, stream: Any, items: Any) -> None:
        self._caudao_calls, self._stream, self._items = stream._caudao_calls, stream, items

    def __getattr__(self, name: str) -> Any:
        return getattr(self._items, name)

    def __iter__(self) -> _Items:
        return self

    __aiter__ = __iter__
    __next__ = _next(lambda self: next(self._items))
    __anext__ = _anext(lambda self: anext(self._items))


def _iter(method: _Method) -> _Method:
    return lambda self: self if (items := method(self)) is self else _Items(self, items)


def _close(method: _Method) -> _Method:
    def override(self: Any, *args: Any, **kwargs: Any) -> Any:
        self._caudao_calls.finish(ABANDONED)
        return method(self, *args, **kwargs)

    return override


def _begin(manager: Any) -> _Calls:
    """A manager sends its request as it is entered."""
    waiting = list(manager._caudao_calls)
    manager._caudao_calls = calls = _Calls()
    with calls:
        calls.extend((breaker, permit or breaker.acquire()) for breaker, permit in waiting)
    return calls


def _entered(calls: _Calls, value: Any) -> Any:
    if _is_stream(type(value)):
        _attach(value, calls, _STREAM)
    else:
        calls.answered()
    return value


def _enter(method: _Method) -> _Method:
    def override(self: Any) -> Any:
        with (calls := _begin(self)):
            return _entered(calls, method(self))

    return override


def _aenter(method: _Method) -> _Method:
    async def override(self: Any) -> Any:
        with (calls := _begin(self)):
            return _entered(calls, await method(self))

    return override


def _cancel(method: _Method) -> _Method:
    def override(self: Any) -> Any:
        # Whoever is waiting gets an error that says more.
        if not self._caudao_calls.is_awaited and not self.done():
            self._caudao_calls.finish(self._caudao_calls.if_left)
        return method(self)

    return override


def _await(method: _Method) -> _Method:
    def override(self: Any) -> Generator[Any, None, Any]:
        with self._caudao_calls:
            reply = yield from method(self)
        self._caudao_calls.returned(reply)
        return reply

    return override


def _wait(method: _Method) -> _Method:
    def override(self: Any, timeout: float | None = None) -> Any:
        try:
            return method(self, timeout)
        finally:
            calls = self._caudao_calls
            if self.done():
                _rpc_ended(weakref.ref(self))
            elif calls.if_left != CANCELLED:
                # The wait timed out. If the caller now drops the future, it has given up on it.
                calls.if_left = CANCELLED
                self.add_callback(partial(_rpc_ended, weakref.ref(self), calls))

    return override


def _follow_rpc(calls: _Calls, rpc: Any) -> None:
    """Hear of its end even if nobody waits for it.

    gRPC cancels a call that is dropped, which a callback that held it would prevent. In `grpc.aio`
    every callback does, but a call with one reply is held until it ends anyway.
    """
    if hasattr(rpc, "add_callback"):
        ended = partial(_rpc_ended, weakref.ref(rpc))
        if not rpc.add_callback(ended):
            ended()
    elif hasattr(rpc, "__await__"):
        rpc.add_done_callback(lambda _: calls and not calls.is_awaited and _await_unseen(rpc))


def _rpc_ended(reference: Callable[[], Any], calls: _Calls | None = None) -> None:
    rpc = reference()
    calls = calls if rpc is None else rpc._caudao_calls
    if not calls:
        return
    base: Any = type(rpc).__base__
    if rpc is None or rpc.cancelled():
        calls.finish(calls.if_left)
    elif (error := base.exception(rpc)) is not None:
        calls.raised(error)
    elif (reply := base.result(rpc)) is not None:
        calls.returned(reply)
    else:
        calls.finish(0)


def _await_unseen(rpc: Any) -> None:
    async def wait() -> None:
        with suppress(Exception):
            await rpc

    rpc._caudao_task = sys.modules["asyncio"].ensure_future(wait())


_Overrides = tuple[tuple[str, Callable[[_Method], _Method]], ...]
_ITEMS = (("__iter__", _iter), ("__aiter__", _iter), ("__next__", _next), ("__anext__", _anext))
_STREAM = (*_ITEMS, ("close", _close))
_MANAGER = (
    ("__enter__", _enter),
    ("__aenter__", _aenter),
    ("__exit__", _close),
    ("__aexit__", _close),
)
_RPC = (
    *_ITEMS,
    ("__await__", _await),
    ("read", _anext),
    ("result", _wait),
    ("exception", _wait),
    ("cancel", _cancel),
)
