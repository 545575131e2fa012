"""Starting this package's threads anew in a forked child, when it first uses the package.

A fork hook would be too early for a daemon, which goes on to close every descriptor, and uWSGI
runs none.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial

_process = os.getpid()
_restarts: list[Callable[[], None]] = []


def on_first_use_in_child(restart: Callable[[], None]) -> None:
    note_use()
    _restarts.append(restart)


def at_end_of_child(stop: Callable[[], None]) -> None:
    """A child of `multiprocessing` ends by `os._exit`, which runs nothing from `atexit`."""
    if (util := sys.modules.get("multiprocessing.util")) is None:
        return
    register = partial(util.Finalize, None, stop, exitpriority=0)
    if sys.modules["multiprocessing"].parent_process():
        register()
    else:
        # A fork server's child imports the program before it knows that it is a child.
        util.register_after_fork(util, lambda _: register())


def note_use() -> None:
    global _process
    # Without the GIL, a write takes the lock of the module's dict, which a fork can leave held.
    if (process := os.getpid()) == _process:
        return
    before, _process = _process, process
    if before != process:
        for restart in _restarts:
            restart()


def is_unused_child() -> bool:
    return _process != os.getpid()
