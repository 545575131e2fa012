"""Starting this package's threads anew in a forked child, when it first uses the package.

A fork hook would be too early for a daemon, which goes on to close every descriptor, and uWSGI
runs none.
"""

from __future__ import annotations

import os
from collections.abc import Callable

_process = os.getpid()
_restarts: list[Callable[[], None]] = []


def on_first_use_in_child(restart: Callable[[], None]) -> None:
    note_use()
    _restarts.append(restart)


def note_use() -> None:
    global _process
    process = os.getpid()
    before, _process = _process, process
    if before != process:
        for restart in _restarts:
            restart()


def is_unused_child() -> bool:
    return _process != os.getpid()
