"""Following another library's stream.

Such an object has many methods, some of which read the stream by themselves. So the caller gets the
very object, whose class is changed to a subclass that reports what it sees.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import TYPE_CHECKING, Any

from ._classifier import judge_result, raised, returned
from ._constants import ABANDONED, FOUND_FAILURE
from ._errors import failed_result
from ._lookup import frames_of, look_up, look_up_response

if TYPE_CHECKING:
    from ._breaker import Breaker

Method = Callable[..., Any]
Overrides = tuple[tuple[str, Callable[[Method], Method]], ...]

_RESPONSES = ("openai._response", "anthropic._response", "httpx._models", "httpx2._models")


def is_stream(kind: type) -> bool:
    return hasattr(kind, "__next__") or hasattr(kind, "__anext__")


class Calls(list[tuple["Breaker", Any]]):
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


def attach(value: Any, calls: list[tuple[Breaker, Any]], overrides: Overrides) -> None:
    if "_caudao_calls" not in vars(value):
        value._caudao_calls = Calls()
        value.__class__ = _subclass(value.__class__, overrides)
    value._caudao_calls.extend(calls)


@cache
def _subclass(base: Any, overrides: Overrides) -> Any:
    members = {"__module__": base.__module__, "__qualname__": base.__qualname__, "__slots__": ()}
    for name, override in overrides:
        if (method := getattr(base, name, None)) is not None:
            members[name] = wraps(method)(override(method))
    return type(base)(base.__name__, (base,), members)


# Each of these takes a method of the library's class, and gives the one that overrides it.


def _step(method: Method) -> Method:
    def override(self: Any) -> Any:
        with self._caudao_calls:
            item = method(self)
        self._caudao_calls.answered()
        return item

    return override


def async_step(method: Method) -> Method:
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


class _SyncItems(_Items):
    def __iter__(self) -> _SyncItems:
        return self

    __next__ = _step(lambda self: next(self._items))


class _AsyncItems(_Items):
    def __aiter__(self) -> _AsyncItems:
        return self

    __anext__ = async_step(lambda self: anext(self._items))


def _iter(kind: type[_Items], method: Method) -> Method:
    return lambda self: self if (items := method(self)) is self else kind(self, items)


def _broke_a_body(error: BaseException) -> bool:
    """Whether a raw response failed as it was read. Any other error is the reader's own."""
    modules = {frame.f_globals.get("__name__") for frame in frames_of(error)}
    return not modules.isdisjoint(_RESPONSES) and bool(look_up(error)[0] & FOUND_FAILURE)


def _close(method: Method) -> Method:
    """For `close`, and for `__exit__`, whose second argument is the block's error."""

    def override(self: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) > 1 and isinstance(args[1], Exception) and _broke_a_body(args[1]):
            self._caudao_calls.raised(args[1])
        self._caudao_calls.finish(ABANDONED)
        return method(self, *args, **kwargs)

    # Frameworks ask whether a method is async, to decide how to run it.
    async def async_override(self: Any, *args: Any, **kwargs: Any) -> Any:
        return await override(self, *args, **kwargs)

    return async_override if inspect.iscoroutinefunction(method) else override


def _begin(manager: Any) -> Calls:
    """A manager sends its request as it is entered."""
    waiting = list(manager._caudao_calls)
    manager._caudao_calls = calls = Calls()
    with calls:
        calls.extend((breaker, permit or breaker.acquire()) for breaker, permit in waiting)
    return calls


def _entered(calls: Calls, value: Any) -> Any:
    if is_stream(type(value)):
        attach(value, calls, STREAM)
    else:
        if look_up_response(value)[0]:  # httpx does not raise for a status.
            for breaker, permit in calls:
                if (judged := judge_result(breaker, value))[0]:
                    permit._finish(judged[0], failed_result(value), judged[1])
        calls.answered()
    return value


def _enter(method: Method) -> Method:
    def override(self: Any) -> Any:
        with (calls := _begin(self)):
            return _entered(calls, method(self))

    return override


def _aenter(method: Method) -> Method:
    async def override(self: Any) -> Any:
        with (calls := _begin(self)):
            return _entered(calls, await method(self))

    return override


ITEMS: Overrides = (
    ("__iter__", partial(_iter, _SyncItems)),
    ("__aiter__", partial(_iter, _AsyncItems)),
    ("__next__", _step),
    ("__anext__", async_step),
)
STREAM = (*ITEMS, ("close", _close))
MANAGER = (
    ("__enter__", _enter),
    ("__aenter__", _aenter),
    ("__exit__", _close),
    ("__aexit__", _close),
)
