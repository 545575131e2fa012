"""What `caudao.grpc` adds to a call. No peer guards gRPC, so these are figures alone.

The network is replaced by a ready reply, since a real call's noise is larger than the cost being
measured. For scale, the first row has an interceptor of grpcio's that does nothing.
"""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any
from unittest import mock

import grpc
from timing import HOUR, awaiting, begin, calling, catching, is_wanted, row

from caudao import Registry
from caudao.grpc import guard


class Unary:
    def __call__(self, request: object, **options: object) -> bytes:
        return b"reply"

    def with_call(self, request: object, **options: object) -> tuple[bytes, None]:
        return b"reply", None


class Stream:
    """Ten replies, in a call that ends as grpcio's does."""

    def __init__(self, request: object) -> None:
        self._left = 10

    def add_callback(self, callback: Callable[[], None]) -> bool:
        return True

    def __iter__(self) -> "Stream":
        return self

    def __next__(self) -> bytes:
        if not self._left:
            raise StopIteration
        self._left -= 1
        return b"reply"


class AioCall:
    def __init__(self, request: object) -> None:
        self._callbacks: list[Callable[[object], None]] = []

    def add_done_callback(self, callback: Callable[[object], None]) -> None:
        self._callbacks.append(callback)

    def __await__(self) -> Generator[None, None, bytes]:
        yield from ()
        for callback in self._callbacks:
            callback(self)
        return b"reply"


class DoNothing(grpc.UnaryUnaryClientInterceptor):
    def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        return continuation(details, request)


def channel(kind: type, method: object) -> Any:
    made = mock.Mock(kind)
    made.unary_unary = made.unary_stream = lambda *_: method
    return made


if __name__ == "__main__":
    begin()
    registry, unary = Registry(open_for=HOUR), Unary()
    guarded = partial(guard, target="shop", registry=registry)
    blocking = channel(grpc.Channel, unary)
    get = guarded(blocking).unary_unary("/shop/Get")
    intercepted: Any = grpc.intercept_channel(blocking, DoNothing()).unary_unary("/shop/Get")
    row("gRPC", 0, calling, unary, caudao=get, interceptor=intercepted)
    get_async = guarded(channel(grpc.aio.Channel, AioCall)).unary_unary("/shop/Get")
    row("gRPC, aio", 0, awaiting, AioCall, caudao=get_async)
    watch = guarded(channel(grpc.Channel, Stream)).unary_stream("/shop/Watch")
    row("gRPC, ten items", 0, calling, lambda n: list(Stream(n)), caudao=lambda n: list(watch(n)))
    registry.get("shop").trip()
    row("gRPC, rejection", 0, catching, unary, caudao=get)
    stats = registry.get("shop").stats()
    assert (stats.failures, stats.ignored) == (0, 0), stats
    assert bool(stats.rejected) == is_wanted("gRPC, rejection"), stats
