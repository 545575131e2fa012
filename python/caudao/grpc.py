"""A breaker for each target that a grpcio client calls.

It wraps the channel, as `grpc.intercept_channel` does. `grpc.aio`'s own interceptors would take
four objects, and run each call in one more task.
"""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from functools import partial
from typing import Any, TypeVar, cast

import grpc

from . import _grpc_rejected as rejected
from ._adapter import Adapter
from ._classifier import returned
from ._errors import RejectedError
from ._grpc import follow_rpc
from ._grpc_rejected import BulkheadFullError, CircuitOpenError
from ._registry import Registry

__all__ = ["BulkheadFullError", "CircuitOpenError", "guard"]

_Channel = TypeVar("_Channel", grpc.Channel, grpc.aio.Channel)


def guard(channel: _Channel, target: str, *, registry: Registry | None = None) -> _Channel:
    """Give a channel, sync or `aio`, whose calls all go through the breaker named `target`.

    The breaker is in `registry`, or in a new one. grpcio does not say what a channel's target is.
    """
    if not isinstance(channel, grpc.Channel | grpc.aio.Channel):
        given = type(channel).__name__
        raise TypeError(f"channel must be a grpc.Channel or a grpc.aio.Channel, got {given}")
    kind = _SyncChannel if isinstance(channel, grpc.Channel) else _AioChannel
    return cast(_Channel, kind(channel, target, registry))


class _Guard(Adapter[str]):
    """Passes for a channel."""

    def __init__(self, channel: Any, target: str, registry: Registry | None) -> None:
        super().__init__(registry, None)
        if not isinstance(target, str):
            raise TypeError(f"target must be a string, got {type(target).__name__}")
        self.registry.get(target)  # So that a wrong name shows now.
        self._channel, self._target = channel, target

    def __getattr__(self, name: str) -> Any:
        # Google's clients add their interceptors to a channel's private lists.
        return getattr(object.__getattribute__(self, "_channel"), name)

    def _is_transport_error(self, error: Exception) -> bool:
        return isinstance(error, grpc.RpcError)


def _passed_on(name: str) -> Any:
    return property(lambda self: getattr(self._channel, name))


def _guarded(name: str, kind: Callable[[_Guard, Any], _Method]) -> Any:
    return lambda self, *args, **kwargs: kind(self, getattr(self._channel, name)(*args, **kwargs))


def _is_too_late(_request: object = None, timeout: Any = None, *_: object, **__: object) -> bool:
    """A deadline that has passed before the call begins says nothing about the service."""
    return timeout is not None and timeout <= 0


class _Method:
    """Passes for one of a stub's methods."""

    _rejected: Callable[[RejectedError], object]
    """Makes a call that has already failed, since gRPC raises only when a call is read."""

    def __init__(self, guard: _Guard, method: Any) -> None:
        self._guard, self._method = guard, method

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_method"), name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._start(self._method, args, kwargs)

    def _start(self, send: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if _is_too_late(*args, **kwargs):
            return send(*args, **kwargs)
        guard = self._guard
        breaker = guard.registry.get(guard._target)
        try:
            permit = guard._acquire(breaker)
        except RejectedError as rejection:
            return self._rejected(rejection.with_traceback(None))
        try:
            call = self._send(send, args, kwargs, partial(guard._raised, breaker, permit))
        except BaseException as error:
            guard._raised(breaker, permit, error)
            raise
        follow_rpc(breaker, permit, call)
        return call

    def _send(self, send: Any, args: Any, kwargs: Any, report: Callable[..., None]) -> Any:
        return send(*args, **kwargs)


class _BlockingMethod(_Method):
    _rejected = rejected.RejectedCall

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._wait(self._method, args, kwargs, with_call=False)

    def with_call(self, *args: Any, **kwargs: Any) -> Any:
        return self._wait(self._method.with_call, args, kwargs, with_call=True)

    def future(self, *args: Any, **kwargs: Any) -> Any:
        return self._start(self._method.future, args, kwargs)

    def _wait(self, send: Callable[..., Any], args: Any, kwargs: Any, with_call: bool) -> Any:
        if _is_too_late(*args, **kwargs):
            return send(*args, **kwargs)
        guard = self._guard
        breaker = guard.registry.get(guard._target)
        permit = guard._acquire(breaker)
        try:
            result = send(*args, **kwargs)
        except BaseException as error:
            guard._raised(breaker, permit, error)
            raise
        returned(breaker, permit, result[0] if with_call else result)
        return result


class _AioUpload(_Method):
    """When a request's source fails, `grpc.aio` only cancels the call, which looks like a hang."""

    def _send(self, send: Any, args: Any, kwargs: Any, report: Callable[..., None]) -> Any:
        def watched(source: Any) -> Iterator[Any]:
            try:
                yield from source
            except Exception as error:
                report(error, in_upload=True)
                raise

        async def watched_async(source: Any) -> AsyncIterator[Any]:
            try:
                async for request in source:
                    yield request
            except Exception as error:
                report(error, in_upload=True)
                raise

        source = args[0] if args else kwargs.pop("request_iterator", None)
        if source is not None:
            source = (watched_async if isinstance(source, AsyncIterable) else watched)(source)
        return send(source, *args[1:], **kwargs)


def _kind(ours: type[_Method], theirs: type, rejected_call: type | None = None) -> Any:
    """Libraries tell a stub's methods apart by gRPC's classes."""
    members = {"_rejected": rejected_call} if rejected_call else {}
    return type(theirs.__name__, (ours, theirs), {"__module__": __name__, **members})


class _SyncChannel(_Guard, grpc.Channel):
    _circuit_open, _bulkhead_full = CircuitOpenError, BulkheadFullError

    unary_unary = _guarded("unary_unary", _kind(_BlockingMethod, grpc.UnaryUnaryMultiCallable))
    stream_unary = _guarded("stream_unary", _kind(_BlockingMethod, grpc.StreamUnaryMultiCallable))
    unary_stream = _guarded(
        "unary_stream", _kind(_Method, grpc.UnaryStreamMultiCallable, rejected.RejectedCall)
    )
    stream_stream = _guarded(
        "stream_stream", _kind(_Method, grpc.StreamStreamMultiCallable, rejected.RejectedCall)
    )
    subscribe = _passed_on("subscribe")
    unsubscribe = _passed_on("unsubscribe")
    close = _passed_on("close")

    def __enter__(self) -> _SyncChannel:
        self._channel.__enter__()
        return self

    def __exit__(self, *exc_info: Any) -> Any:
        return self._channel.__exit__(*exc_info)


class _AioChannel(_Guard, grpc.aio.Channel):
    _circuit_open, _bulkhead_full = rejected.AioCircuitOpenError, rejected.AioBulkheadFullError

    unary_unary = _guarded(
        "unary_unary", _kind(_Method, grpc.aio.UnaryUnaryMultiCallable, rejected.AioReplyCall)
    )
    stream_unary = _guarded(
        "stream_unary", _kind(_AioUpload, grpc.aio.StreamUnaryMultiCallable, rejected.AioReplyCall)
    )
    unary_stream = _guarded(
        "unary_stream", _kind(_Method, grpc.aio.UnaryStreamMultiCallable, rejected.AioStreamCall)
    )
    stream_stream = _guarded(
        "stream_stream",
        _kind(_AioUpload, grpc.aio.StreamStreamMultiCallable, rejected.AioStreamCall),
    )
    get_state = _passed_on("get_state")
    wait_for_state_change = _passed_on("wait_for_state_change")
    channel_ready = _passed_on("channel_ready")
    close = _passed_on("close")

    async def __aenter__(self) -> _AioChannel:
        await self._channel.__aenter__()
        return self

    async def __aexit__(self, *exc_info: Any) -> Any:
        return await self._channel.__aexit__(*exc_info)
