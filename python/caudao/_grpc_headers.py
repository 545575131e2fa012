"""Noticing that a gRPC stream's headers have come, so that an idle stream is no hang.

grpcio also gives empty headers for a call that has failed, a moment before its status. So a stream
has answered only if it is still running a little later.
"""

from __future__ import annotations

import sys
import time
import weakref
from _thread import allocate_lock
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ._followed import Calls
from ._fork import on_first_use_in_child

_SETTLING = 0.1

_lock = allocate_lock()
_waiting: dict[Any, Callable[[], Calls | None]] = {}
"""By the state of each blocking stream. Holding the stream would stop a drop from cancelling it."""
_watcher: Any = None


def _forget_parent() -> None:
    """Its watcher may have held the lock, and its streams will never end here."""
    global _lock, _waiting
    _lock, _waiting = allocate_lock(), {}


on_first_use_in_child(_forget_parent)


def watch_headers(rpc: Any) -> None:
    """A blocking stream has no callback for its headers, so one thread looks at all that wait."""
    global _watcher
    try:
        state, operations = rpc._state, sys.modules["grpc._cython.cygrpc"].OperationType
        # A call with one reply asks for it from the start, and has not answered until it comes.
        if operations.receive_message in state.due:
            return
    except (AttributeError, KeyError):
        return
    # No thread can be started while the interpreter exits.
    with _lock, suppress(RuntimeError):
        _waiting[state] = weakref.ref(rpc._caudao_calls)
        if _watcher is None or not _watcher.is_alive():
            _watcher = sys.modules["threading"].Thread(
                target=_watch, name="caudao-grpc", daemon=True
            )
            _watcher.start()


def _watch() -> None:
    global _watcher
    with_headers: set[Any] = set()
    while True:
        time.sleep(_SETTLING)
        with _lock:
            over = [it for it in _waiting if it in with_headers or it.code is not None]
            settled = [(state, _waiting.pop(state)) for state in over]
            with_headers = {it for it in _waiting if it.initial_metadata is not None}
            if not settled and not _waiting:
                _watcher = None
                return
        for state, calls in settled:
            if state.code is None:
                _answer(calls())


def _answer(calls: Calls | None) -> None:
    if calls:
        calls.answered()


def watch_aio_headers(rpc: Any) -> None:
    """The task holds the stream only until its headers come, as one of gRPC's own does."""
    try:
        loop = sys.modules["asyncio"].get_running_loop()
    except RuntimeError:
        return

    def settled(reference: Callable[[], Any]) -> None:
        if (stream := reference()) is not None and not stream.done():
            stream._caudao_calls.answered()

    async def wait(stream: Any) -> None:
        with suppress(Exception):
            await stream.initial_metadata()
            loop.call_later(_SETTLING, settled, weakref.ref(stream))

    rpc._caudao_task = loop.create_task(wait(rpc))
