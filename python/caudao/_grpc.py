"""Following grpcio's futures, streams and `aio` calls."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from ._constants import CANCELLED
from ._followed import ITEMS, Calls, Method, async_step, attach
from ._grpc_headers import watch_aio_headers, watch_headers

if TYPE_CHECKING:
    from ._breaker import Breaker
    from ._native import Permit


def follow_rpc(breaker: Breaker, permit: Permit, rpc: Any) -> None:
    """Hear of its end even if nobody waits for it.

    gRPC cancels a call that is dropped, which a callback that held it would prevent. In `grpc.aio`
    every callback does, but a call with one reply is held until it ends anyway.
    """
    attach(rpc, [(breaker, permit)], _RPC)
    if hasattr(rpc, "add_callback"):
        ended = partial(_rpc_ended, weakref.ref(rpc))
        if rpc.add_callback(ended):
            watch_headers(rpc)
        else:
            ended()
    elif hasattr(rpc, "__await__"):
        rpc.add_done_callback(lambda _: _await_unseen(rpc))
    else:
        watch_aio_headers(rpc)


def _rpc_ended(reference: Callable[[], Any], calls: Calls | None = None) -> None:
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

    if rpc._caudao_calls and not rpc._caudao_calls.is_awaited:
        rpc._caudao_task = sys.modules["asyncio"].ensure_future(wait())


def _cancel(method: Method) -> Method:
    def override(self: Any) -> Any:
        # Whoever is waiting gets an error that says more.
        if not self._caudao_calls.is_awaited and not self.done():
            self._caudao_calls.finish(self._caudao_calls.if_left)
        return method(self)

    return override


def _await(method: Method) -> Method:
    def override(self: Any) -> Generator[Any, None, Any]:
        with self._caudao_calls:
            reply = yield from method(self)
        self._caudao_calls.returned(reply)
        return reply

    return override


def _wait(method: Method) -> Method:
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


def _may_raise(method: Method) -> Method:
    """For the methods of an `aio` call that read nothing, but may be the first to see it fail."""

    async def override(self: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return await method(self, *args, **kwargs)
        except sys.modules["grpc"].RpcError as error:
            self._caudao_calls.raised(error)
            raise
        except sys.modules["asyncio"].InvalidStateError:
            # A write to a call that has ended does not say why it ended, but this does.
            if self.done() and not self.cancelled():
                with suppress(Exception):
                    await self.wait_for_connection()
            raise

    return override


_RPC = (
    *ITEMS,
    ("__await__", _await),
    ("read", async_step),
    ("write", _may_raise),
    ("wait_for_connection", _may_raise),
    ("result", _wait),
    ("exception", _wait),
    ("cancel", _cancel),
)
