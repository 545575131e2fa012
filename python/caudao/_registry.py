from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from ._breaker import Breaker
from ._classifier import Classifier, split
from ._failover import Failover
from ._fleet import Fleet, check_fleet
from ._libraries import load_libraries
from ._listeners import Listeners
from ._native import BaseRegistry
from ._records import Event

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import Duration, Options

_T = TypeVar("_T")

_pickled: WeakValueDictionary[bytes, Registry] = WeakValueDictionary()
# A worker that is sent a session with each task would otherwise start afresh, and so never open.
_unpickled: deque[Registry] = deque(maxlen=100)


class Registry(BaseRegistry):
    """One breaker for each key, such as a host or a tenant, all made with the same options.

    At `max_size` (10,000 by default) it evicts a healthy breaker that has not been used lately.
    One that is open, or failed within the last minute, goes only when no healthy one is left. A
    forced one never goes.
    """

    def __init__(
        self, max_size: int | None = None, *, fleet: Fleet | None = None, **options: Unpack[Options]
    ) -> None:
        check_fleet(fleet)
        load_libraries()
        for_classifier, for_core = split(options)
        Classifier(for_classifier)  # So that a wrong filter shows now, and not at first use.
        self._start(max_size, for_core, Registry._make)
        self._options, self._max_size = options, max_size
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
        return _unpickle, (token, self._max_size, self._options)

    def _make(self, key: str) -> Breaker:
        breaker = Breaker(key, **self._options)
        breaker._registry_listeners = self._listeners
        if self._fleet is not None:
            self._fleet._add(breaker)
        return breaker


def _unpickle(token: bytes, max_size: int | None, options: Options) -> Registry:
    if (registry := _pickled.get(token)) is None:
        registry = _pickled[token] = Registry(max_size, **options)
        vars(registry)["_token"] = token
        _unpickled.append(registry)
    return registry
