"""The thread that dispatches the fleets' events and log lines, and its life in a process."""

from __future__ import annotations

import atexit
import os
import socket
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING
from weakref import ref

from . import _native
from ._fork import at_end_of_child, is_unused_child, note_use, on_first_use_in_child
from ._log import log, report_callback_error

if TYPE_CHECKING:
    from ._breaker import Breaker

_EXIT_WAIT = 1.0
"""The seconds that an exit waits for a listener that is still running."""


class EventThread:
    def __init__(self) -> None:
        self._breakers: dict[int, ref[Breaker]] = _native.shared_dict()
        self._start()
        atexit.register(self._stop)
        on_first_use_in_child(self._restart)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._let_go)

    def revive(self) -> None:
        """Start again, if the program has closed every descriptor since its last fleet."""
        if not self._has_socket():
            self._restart()

    def add(self, breaker: Breaker) -> None:
        # The callback of a `WeakValueDictionary` is Python code, which the collector could run
        # under native frames, where a daemon thread cannot be stopped safely at exit.
        key = breaker._id()
        self._breakers[key] = ref(breaker, partial(self._breakers.pop, key))

    def wait(self, ask: Callable[[int], None]) -> bool:
        """Block until the native side answers on the socket that `ask` is given."""
        note_use()
        with _connect(ask) as answers:
            return _receive(answers)

    def _start(self) -> None:
        self._wakeups = _connect(_native.set_waker)
        self._identity = _identify(self._wakeups)
        self._thread = threading.Thread(
            target=self._run, args=[self._wakeups], name="caudao-listeners", daemon=True
        )
        self._thread.start()
        at_end_of_child(self._stop)

    def _run(self, wakeups: socket.socket) -> None:
        try:
            self._dispatch()
            while _receive(wakeups):
                self._dispatch()
        except OSError:
            # Under gevent this is a greenlet, which outlives a fork and finds its socket closed.
            # `threading` has forgotten it by then, and would print an error if it ended.
            threading.Event().wait()

    def _dispatch(self) -> None:
        ids, lines = _native.take_pending()
        for line in lines:
            log(*line)
        for reference in filter(None, map(self._breakers.get, ids)):
            # With slow listeners, one dispatch may leave events waiting.
            while (breaker := reference()) is not None and breaker._has_events():
                try:
                    breaker._state()
                except BaseException:
                    # There is no caller to pass it to, and other listeners still need this thread.
                    report_callback_error("a listener", breaker.name)

    def _has_socket(self) -> bool:
        return _identify(self._wakeups) == self._identity

    def _let_go(self) -> None:
        if self._has_socket():
            self._wakeups.close()
        self._wakeups.detach()  # Its number may by now be another file's.

    def _restart(self) -> None:
        self._let_go()
        self._start()

    def _stop(self) -> None:
        if is_unused_child() or not self._has_socket():
            self._let_go()
            return
        self.wait(_native.when_all_closed)
        # Python aborts if a daemon thread is stopped while it writes to stderr.
        _native.remove_waker()
        self._thread.join(_EXIT_WAIT)
        self._let_go()
        self._identity = None  # So that a later exit hook's fleet does not revive it.


def _connect(give: Callable[[int], None]) -> socket.socket:
    ours, theirs = socket.socketpair()
    ours.settimeout(None)  # Whatever `socket.setdefaulttimeout` says.
    give(theirs.detach())
    return ours


def _identify(wakeups: socket.socket) -> tuple[int, int] | None:
    """None if it is closed, and on Windows, where a socket is no descriptor."""
    try:
        status = os.fstat(wakeups.fileno())
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _receive(wakeups: socket.socket) -> bool:
    return wakeups.recv(1) == b"\1"


event_thread = EventThread()
