"""The types of a wrapper that has a fallback.

The result is the function's or the fallback's, so a fallback that gives something else shows
wherever that result is used.
"""

from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
)
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeAlias, TypeVar, overload

_P = ParamSpec("_P")
_R = TypeVar("_R")
_T = TypeVar("_T")
_Answer = TypeVar("_Answer", covariant=True)

Stream = TypeVar("Stream", bound=Iterator[Any] | AsyncIterator[Any])
Items: TypeAlias = Iterable[Any] | AsyncIterable[Any] | Awaitable[Iterable[Any]]

class _TakesAnything(Protocol[_Answer]):
    def __call__(self, error: Any, /, *args: object, **kwargs: object) -> _Answer: ...

Fallback: TypeAlias = Callable[Concatenate[Any, _P], _T] | _TakesAnything[_T]

class Decorator(Generic[_Answer]):
    """No type can say that a fallback takes the parameters of a function that is yet to come."""

    @overload
    def __call__(
        self: Decorator[Awaitable[_T]], function: Callable[_P, Coroutine[Any, Any, _R]], /
    ) -> Callable[_P, Coroutine[Any, Any, _R | _T]]: ...
    @overload
    def __call__(
        self, function: Callable[_P, Coroutine[Any, Any, _R]], /
    ) -> Callable[_P, Coroutine[Any, Any, _R | _Answer]]: ...
    @overload
    def __call__(
        self: Decorator[Items], function: Callable[_P, Stream], /
    ) -> Callable[_P, Stream]: ...
    @overload
    def __call__(self, function: Callable[_P, _R], /) -> Callable[_P, _R | _Answer]: ...
