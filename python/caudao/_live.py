"""The process's breakers, held weakly."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any
from weakref import ref

from ._native import HealthCheck, shared_dict

if TYPE_CHECKING:
    from ._breaker import Breaker


class _Reference(ref["Breaker"]):
    """It goes by identity, whatever a subclass of `Breaker` does."""

    __slots__ = ()
    __hash__, __eq__ = object.__hash__, object.__eq__


# The callback of a `WeakSet` is Python code, which the collector could run under native frames,
# where a daemon thread cannot be stopped safely at exit.
_live: dict[_Reference, None] = shared_dict()
_forget = _live.pop


def add_breaker(breaker: Breaker) -> None:
    _live[_Reference(breaker, _forget)] = None


def breakers() -> list[Breaker]:
    """Every live breaker, oldest first, with those of registries and adapters."""
    return [breaker for reference in _live.copy() if (breaker := reference()) is not None]


def health() -> dict[str, Any]:
    """A summary of every breaker and of each fleet's connection, which is ready for JSON."""
    check = HealthCheck()
    for breaker in breakers():
        check.add(breaker)
    summary: dict[str, Any] = json.loads(check.finish())
    return summary
