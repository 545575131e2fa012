"""Finding what kind of function something is, and checking the user's callbacks."""

import inspect
import reprlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Literal, TypeGuard

Kind = Literal["plain", "coroutine", "generator", "async_generator"]


def kind_of(function: object) -> Kind:
    if not callable(function):
        raise TypeError(f"a breaker guards a function, got {type(function).__name__}")
    while isinstance(function, partial):
        function = function.func
    # An object is what its class's `__call__` is.
    for candidate in (function, type(function).__call__):
        if inspect.iscoroutinefunction(candidate):
            return "coroutine"
        if inspect.isasyncgenfunction(candidate):
            return "async_generator"
        if inspect.isgeneratorfunction(candidate):
            is_coroutine = candidate.__code__.co_flags & inspect.CO_ITERABLE_COROUTINE
            return "coroutine" if is_coroutine else "generator"
    return "plain"


def is_awaitable(value: object) -> TypeGuard[Awaitable[Any]]:
    return inspect.isawaitable(value)


async def resolve(value: object) -> Any:
    return await value if is_awaitable(value) else value


def wraps_async(function: Callable[..., Any]) -> bool:
    """Whether a plain function is a decorator's wrapper of an `async def`, or a `grpc.aio` call."""
    for kind in type(function).__mro__:
        if kind.__module__.startswith("grpc.aio"):
            return kind.__name__.endswith("UnaryMultiCallable")
    return inspect.iscoroutinefunction(inspect.unwrap(function))


def plain_callback(name: str, value: object) -> Callable[[Any], Any]:
    """Refuse a callback whose body would never run when it is called."""
    if not callable(value):
        raise TypeError(f"{name} must be a function, got {reprlib.repr(value)}")
    if kind_of(value) != "plain":
        raise TypeError(
            f"{name} must be a plain function, not async or a generator: {reprlib.repr(value)}"
        )
    return value
