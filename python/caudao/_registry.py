from __future__ import annotations

import os
import reprlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from ._breaker import Breaker
from ._classifier import split
from ._failover import Failover
from ._fleet import Fleet, check_fleet
from ._listeners import Listeners
from ._live import breakers
from ._native import BaseRegistry
from ._records import Event
from ._settings import RegistryOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import Duration, Options

_T = TypeVar("_T")

_pickled: WeakValueDictionary[bytes, Registry] = WeakValueDictionary()
# A worker that is sent a session with each task would otherwise start afresh, and so never open.
_unpickled: deque[Registry] = deque(maxlen=100)


class Registry(BaseRegistry):
    """One breaker for each key, such as a host or a tenant, all made with the same options.

    `overrides` gives some keys options of their own, which stand above those.

    At `max_size` (10,000 by default) it evicts a healthy breaker that has not been used lately.
    One that is open, or failed within the last minute, goes only when no healthy one is left. A
    forced one never goes.
    """

    def __init__(
        self,
        max_size: int | None = None,
        *,
        fleet: Fleet | None = None,
        overrides: Mapping[str, Options] | None = None,
        **options: Unpack[Options],
    ) -> None:
        check_fleet(fleet)
        self._options = RegistryOptions(options, {} if overrides is None else overrides, {})
        self._start(max_size, split(options)[1], Registry._make)
        self._max_size = max_size
        self._fleet = fleet
        self._listeners = Listeners()

    def failover(
        self, keys: Iterable[str], function: Callable[[str], _T], *, timeout: Duration | None = None
    ) -> _T:
        """Call `function(key)` under each key's breaker in turn, until one answers.

        It moves on wherever a fallback would run. If every circuit rejects, those that are open
        are probed early. If no key answers, it raises `FailoverError`. The result is awaitable if
        the function's is. `timeout` is for each key, and needs an `async def`.
        """
        answer: _T = Failover(self, keys, function, timeout).run()
        return answer

    def reconfigure(self, **options: Unpack[Options]) -> None:
        """Change the given options, for the breakers that it has made and those that it will.

        Each keeps its state and its override, but loses what its own `reconfigure` had changed.
        If any option is wrong for any key, nothing changes.
        """
        self._options = RegistryOptions(self._options.shared, self._options.overrides, options)
        # These include one that another thread is about to add, and an evicted one that is in use.
        for breaker in breakers():
            if breaker._registry_listeners is self._listeners:
                self._update(breaker, "clock" in options)

    def on_state_change(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Like `Breaker.on_state_change`, for every breaker that it has made or will make.

        Events of different breakers may arrive at once, on different threads.
        """
        return self._listeners.add(listener)

    def __iter__(self) -> Iterator[Breaker]:
        """The breakers that it holds now."""
        return iter(self._snapshot())

    def __contains__(self, key: object) -> bool:
        """Whether it holds this breaker, or one of this name. Asking makes none."""
        if isinstance(key, Breaker):
            return self._peek(key.name) is key
        return isinstance(key, str) and self._peek(key) is not None

    def __bool__(self) -> bool:
        # Or `registry or Registry()` would throw away one that is still empty.
        return True

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)}>"

    def __deepcopy__(self, memo: object) -> Registry:
        # A copy of a client still calls the same services.
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the options travel. In each process, all its copies are one registry."""
        token = vars(self).setdefault("_token", os.urandom(16))
        _pickled[token] = self
        return _unpickle, (token, self._max_size, self._options.shared, self._options.overrides)

    def _make(self, key: str) -> Breaker:
        if not isinstance(key, str):
            raise TypeError(f"name must be a string, got {reprlib.repr(key)}")
        options = self._options
        breaker = Breaker(key, **options.for_key(key))
        breaker._registry_listeners = self._listeners
        if options is not self._options:
            self._update(breaker, has_new_clock=True)
        if self._fleet is not None:
            self._fleet._add(breaker)
        return breaker

    def _update(self, breaker: Breaker, has_new_clock: bool) -> None:
        options = self._options.for_key(breaker.name)
        # Being given a clock resets a breaker.
        if not has_new_clock or "clock" in self._options.overrides.get(breaker.name, ()):
            options.pop("clock", None)
        breaker._replace(options)


def _unpickle(
    token: bytes, max_size: int | None, options: Options, overrides: Any = None
) -> Registry:
    if (registry := _pickled.get(token)) is None:
        registry = _pickled[token] = Registry(max_size, overrides=overrides, **options)
        vars(registry)["_token"] = token
        _unpickled.append(registry)
    return registry
