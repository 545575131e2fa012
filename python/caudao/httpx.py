"""A breaker for each origin that an httpx client calls."""

from collections.abc import Callable
from typing import TypeVar

import httpx as _client

from . import _errors, _httpx
from ._registry import Registry

__all__ = [
    "AsyncBreakerTransport",
    "BreakerTransport",
    "BulkheadFullError",
    "CircuitOpenError",
    "guard",
]

_Client = TypeVar("_Client", bound=_client.Client | _client.AsyncClient)


class CircuitOpenError(_errors.CircuitOpenError, _client.ConnectError):
    """A `caudao.CircuitOpenError` that is also an `httpx.ConnectError`."""

    _request = None


class BulkheadFullError(_errors.BulkheadFullError, _client.ConnectError):
    """A `caudao.BulkheadFullError` that is also an `httpx.ConnectError`."""

    _request = None


class _SyncBody(_httpx.SyncBody, _client.SyncByteStream):
    pass


class _AsyncBody(_httpx.AsyncBody, _client.AsyncByteStream):
    pass


class BreakerTransport(
    _httpx.SyncTransport[_client.BaseTransport, _client.Request, _client.Response],
    _client.BaseTransport,
):
    """Give this to an `httpx.Client` as its `transport`.

    The inner `transport` sends the requests; it is an `HTTPTransport` by default. `key` names a
    request's breaker in `registry`, or gives None to leave the request unguarded.
    """

    _library = _client
    _circuit_open = CircuitOpenError
    _bulkhead_full = BulkheadFullError
    _body = _SyncBody


class AsyncBreakerTransport(
    _httpx.AsyncTransport[_client.AsyncBaseTransport, _client.Request, _client.Response],
    _client.AsyncBaseTransport,
):
    """`BreakerTransport` for an `httpx.AsyncClient`."""

    _library = _client
    _circuit_open = CircuitOpenError
    _bulkhead_full = BulkheadFullError
    _body = _AsyncBody


def guard(
    client: _Client,
    *,
    registry: Registry | None = None,
    key: Callable[[_client.Request], str | None] | None = None,
) -> _Client:
    """Put a breaker on every request of a client, sync or async, and return that client.

    It keeps its proxies, mounts, TLS settings and limits. Guarding it again replaces the guard.
    `registry` and `key` are as for `BreakerTransport`.
    """
    _httpx.guard(client, BreakerTransport, AsyncBreakerTransport, registry, key)
    return client
