"""Streams and calls that a function returns before they have ended. They count when they end."""

from __future__ import annotations

import inspect
from types import AsyncGeneratorType, GeneratorType
from typing import TYPE_CHECKING, Any

from ._classifier import returned
from ._followed import MANAGER, STREAM, Method, attach, is_stream
from ._grpc import follow_rpc
from ._native import may_be_stream
from ._streams import guard_async_generator, guard_generator

if TYPE_CHECKING:
    from ._breaker import Breaker
    from ._native import Permit


def finish_or_follow(breaker: Breaker, permit: Permit, value: Any) -> Any:
    """Finish a call that returned, now or when its stream ends, and give the caller's value."""
    if is_lazy(value):
        return follow(breaker, permit, value)
    returned(breaker, permit, value)
    return value


def is_lazy(value: Any) -> bool:
    if not may_be_stream(value):
        return False
    kind = type(value)
    if kind is GeneratorType:
        return not inspect.isawaitable(value)
    if kind is AsyncGeneratorType:
        return True
    if _is_from(kind, "grpc"):
        return hasattr(kind, "add_done_callback")
    if kind.__module__ == "contextlib":
        return _is_httpx_stream(value)
    return _is_from(kind, "openai", "anthropic") and (is_stream(kind) or _is_manager(kind))


def follow(breaker: Breaker, permit: Permit, value: Any, fallback: Method | None = None) -> Any:
    """Follow what `is_lazy`. Only a generator can give way to a `fallback(error)`."""
    kind = type(value)
    if kind is GeneratorType or kind is AsyncGeneratorType:
        return _follow_generator(breaker, permit, value, fallback)
    if _is_from(kind, "grpc"):
        follow_rpc(breaker, permit, value)
    elif is_stream(kind):
        attach(value, [(breaker, permit)], STREAM)
    else:
        attach(value, [(breaker, _unless_it_holds_a_slot(permit))], MANAGER)
    return value


def _is_from(kind: type, *packages: str) -> bool:
    return any(str(it.__module__).partition(".")[0] in packages for it in kind.__mro__)


def _is_httpx_stream(manager: Any) -> bool:
    """`client.stream(...)` is a `@contextmanager`, so only its generator says whose it is."""
    generator = getattr(manager, "gen", None)
    frame = getattr(generator, "gi_frame", None) or getattr(generator, "ag_frame", None)
    return frame is not None and frame.f_globals.get("__package__") in ("httpx", "httpx2")


def _is_manager(kind: type) -> bool:
    return kind.__name__.endswith("Manager")


def _unless_it_holds_a_slot(permit: Permit) -> Permit | None:
    """Work that may never be started gives its slot back, and is admitted again if it is."""
    if not permit._holds_slot():
        return permit
    permit.ignore()
    return None


def _follow_generator(
    breaker: Breaker, permit: Permit, stream: Any, fallback: Method | None
) -> Any:
    followed: Any
    is_async = type(stream) is AsyncGeneratorType
    if not is_async and inspect.getgeneratorstate(stream) == inspect.GEN_SUSPENDED:
        # It can be sent a value at once, so its wrapper must have begun too.
        next(followed := guard_generator(breaker, lambda: stream, fallback, permit, begun=True)())
    else:
        # Until it is started, it would hold a slot and look like a hang. It is admitted again then.
        permit.ignore()
        guard = guard_async_generator if is_async else guard_generator
        followed = guard(breaker, lambda: stream, fallback)()
    followed.__name__, followed.__qualname__ = stream.__name__, stream.__qualname__
    return followed
