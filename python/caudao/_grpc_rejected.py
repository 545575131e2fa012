"""A rejection as grpcio's callers expect it: a call that has ended with `UNAVAILABLE`.

The calls' class names end in `Call`, which is how an outer breaker knows to follow them.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import TYPE_CHECKING, Any

import grpc

from . import _errors

if TYPE_CHECKING:
    _Future, _UnaryCalls, _StreamCalls = grpc.Future[Any], object, object
else:
    _Future = grpc.Future

    class _UnaryCalls(grpc.aio.UnaryUnaryCall, grpc.aio.StreamUnaryCall):
        pass

    class _StreamCalls(grpc.aio.UnaryStreamCall, grpc.aio.StreamStreamCall):
        pass


def _always(value: object) -> Any:
    return lambda self, *args: value


class _Ended:
    cancel = cancelled = _always(False)
    done = _always(True)
    time_remaining = _always(None)

    def add_done_callback(self, callback: Callable[[Any], object]) -> None:
        callback(self)


class _Failed(_Ended, grpc.Call, _Future):  # type: ignore[misc,valid-type]
    """grpcio's errors are futures too, and its interceptors rely on that."""

    is_active = running = add_callback = _always(False)
    code = _always(grpc.StatusCode.UNAVAILABLE)
    initial_metadata = trailing_metadata = _always(())

    def details(self) -> str:
        return str(self.exception())

    debug_error_string = details

    def exception(self, timeout: float | None = None) -> Any:
        return self

    def traceback(self, timeout: float | None = None) -> Any:
        return self.exception().__traceback__

    def result(self, timeout: float | None = None) -> Any:
        # The traceback holds this object, so raising what it holds would make a cycle.
        raise copy(self.exception())


class CircuitOpenError(_errors.CircuitOpenError, _Failed, grpc.RpcError):
    """A `caudao.CircuitOpenError` that is also a `grpc.RpcError` with the code `UNAVAILABLE`."""


class BulkheadFullError(_errors.BulkheadFullError, _Failed, grpc.RpcError):
    """A `caudao.BulkheadFullError` that is also a `grpc.RpcError` with the code `UNAVAILABLE`."""


class RejectedCall(_Failed):
    """A blocking channel's future or stream."""

    def __init__(self, error: _errors.RejectedError) -> None:
        self._error = error

    def exception(self, timeout: float | None = None) -> Any:
        return self._error

    def __iter__(self) -> RejectedCall:
        return self

    def __next__(self) -> Any:
        return self.result()


class _AioError:
    """Undoes what `AioRpcError` overrides, since it reads fields that a rejection lacks."""

    __repr__ = Exception.__repr__

    def initial_metadata(self) -> grpc.aio.Metadata:
        return grpc.aio.Metadata()

    trailing_metadata = initial_metadata


class AioCircuitOpenError(_AioError, CircuitOpenError, grpc.aio.AioRpcError):  # type: ignore[misc]
    pass


class AioBulkheadFullError(_AioError, BulkheadFullError, grpc.aio.AioRpcError):  # type: ignore[misc]
    pass


def _from_error(name: str) -> Any:
    async def method(self: _AioCall) -> Any:
        return getattr(self._error, name)()

    return method


class _AioCall(_Ended):
    def __init__(self, error: _errors.RejectedError) -> None:
        self._error = error

    code = _from_error("code")
    details = _from_error("details")
    debug_error_string = _from_error("debug_error_string")
    initial_metadata = trailing_metadata = _from_error("initial_metadata")
    wait_for_connection = _from_error("result")

    async def write(self, request: object) -> None:
        await self.wait_for_connection()

    async def done_writing(self) -> None:
        pass


class AioReplyCall(_AioCall, _UnaryCalls):  # type: ignore[misc,valid-type]
    def __await__(self) -> Any:
        return self.wait_for_connection().__await__()


class AioStreamCall(_AioCall, _StreamCalls):  # type: ignore[misc,valid-type]
    read = __anext__ = _from_error("result")

    def __aiter__(self) -> AioStreamCall:
        return self
