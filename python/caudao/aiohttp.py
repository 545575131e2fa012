"""A breaker for each origin that an `aiohttp.ClientSession` calls."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import aiohttp
from aiohttp import ClientHandlerType, ClientRequest, ClientResponse, StreamReader

from . import _errors
from ._adapter import Adapter, responded
from ._breaker import Breaker
from ._classifier import raised
from ._constants import CALLERS_MISTAKE
from ._lookup import frames_of, look_up_wait
from ._native import Permit, origin
from ._registry import Registry

__all__ = ["BreakerMiddleware", "BulkheadFullError", "CircuitOpenError"]

_RESENT_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"})
_RESEND_WITHIN = 1.0
"""Seconds. aiohttp resends at once, so this matters only when it cannot."""


class CircuitOpenError(_errors.CircuitOpenError, aiohttp.ClientConnectionError):
    """A `caudao.CircuitOpenError` that is also an `aiohttp.ClientConnectionError`."""


class BulkheadFullError(_errors.BulkheadFullError, aiohttp.ClientConnectionError):
    """A `caudao.BulkheadFullError` that is also an `aiohttp.ClientConnectionError`."""


class BreakerMiddleware(Adapter[ClientRequest]):
    """Give this to a session among its `middlewares`.

    `key` names a request's breaker in `registry`, or gives None to leave the request unguarded.
    """

    _circuit_open = CircuitOpenError
    _bulkhead_full = BulkheadFullError

    def __init__(
        self,
        *,
        registry: Registry | None = None,
        key: Callable[[ClientRequest], str | None] | None = None,
    ) -> None:
        super().__init__(registry, key)
        # When a connection drops, aiohttp sends an idempotent request once more, through the
        # middleware. The permit waits here for that, so that both tries are one call. Otherwise a
        # stale connection would be a failure, and the call that trips would get a rejection.
        self._dropped: dict[tuple[object, Breaker], Permit] = {}

    async def __call__(self, request: ClientRequest, handler: ClientHandlerType) -> ClientResponse:
        name = self._key(request)
        if name is None:
            return await handler(request)
        breaker = self.registry.get(name)
        resent = self._dropped.pop((_timer(request), breaker), None) if self._dropped else None
        permit = resent or self._acquire(breaker)
        try:
            response = await handler(request)
        except BaseException as error:
            if _is_from_upload(error):
                self._raised(breaker, permit, error, in_upload=True)
            elif isinstance(error, asyncio.CancelledError) and (found := look_up_wait(error)):
                permit._finish(found)
            elif resent is None and _will_be_resent(request, error):
                self._await_resend((_timer(request), breaker), permit, error)
            else:
                # While it connects, the session's timeout looks like any other cancellation.
                timeout = isinstance(error, asyncio.CancelledError) and _expiry(_timer(request))
                self._raised(breaker, permit, timeout or error)
            raise
        responded(breaker, permit, response.status, response)
        connection = response.connection
        if connection is None or response.content.is_eof():
            permit.success()
        else:
            ended = partial(_body_ended, breaker, permit, response.content, _timer(request))
            connection.add_callback(ended)
        return response

    def _await_resend(
        self, call: tuple[object, Breaker], permit: Permit, error: BaseException
    ) -> None:
        def give_up() -> None:
            if self._dropped.get(call) is permit:
                del self._dropped[call]
                self._raised(call[1], permit, error)

        self._dropped[call] = permit
        asyncio.get_running_loop().call_later(_RESEND_WITHIN, give_up)

    @staticmethod
    def _origin(request: ClientRequest) -> str | None:
        url = request.url
        return origin(url.scheme, url.raw_host or "", url.port)

    def _is_transport_error(self, error: Exception) -> bool:
        if _is_local(error) or isinstance(
            error, aiohttp.InvalidURL | aiohttp.NonHttpUrlClientError
        ):
            return False
        return isinstance(error, aiohttp.ClientError | asyncio.TimeoutError | OSError)


def _is_local(error: BaseException) -> bool:
    """aiohttp raises the bare base class when the caller closes early, or its upload raises."""
    return type(error) is aiohttp.ClientConnectionError


def _is_from_upload(error: BaseException) -> bool:
    """aiohttp reports an `OSError` of an upload's source just as it does one of the socket."""
    frames = list(frames_of(error.__cause__ or error))
    return any(frame.f_code.co_name == "write_bytes" for frame in frames) and not any(
        frame.f_globals.get("__name__") == "aiohttp.http_writer" for frame in frames
    )


def _will_be_resent(request: ClientRequest, error: BaseException) -> bool:
    return (
        request.method in _RESENT_METHODS
        and isinstance(error, aiohttp.ClientOSError | aiohttp.ServerDisconnectedError)
        and not isinstance(error, aiohttp.ClientConnectorError)
    )


def _timer(request: ClientRequest) -> Any:
    """The total timeout, which all tries of one request share. aiohttp has no public way to it."""
    return request._timer


def _expiry(timer: Any) -> Exception | None:
    try:
        timer.assert_timeout()
    except asyncio.TimeoutError as error:
        return error
    return None


def _body_ended(breaker: Breaker, permit: Permit, body: StreamReader, timer: Any) -> None:
    """aiohttp calls this as it lets go of the connection, with the reader's error being handled."""
    error = body.exception()
    if error is None or _is_local(error):
        handling = sys.exc_info()[1]
        cancellation = handling if isinstance(handling, asyncio.CancelledError) else None
        error = None if body.is_eof() else _expiry(timer) or cancellation
    if error is None:
        permit.success()
    else:
        raised(breaker, permit, error, CALLERS_MISTAKE if _is_from_upload(error) else 0)
