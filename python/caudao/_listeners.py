from collections.abc import Callable

from ._callables import plain_callback
from ._log import report_callback_error
from ._records import Event

Listener = Callable[[Event], object]


class Listeners:
    """Those who listen to a breaker or a registry, in the order that they subscribed."""

    __slots__ = ("_current", "_subscribed")

    def __init__(self) -> None:
        self._subscribed: dict[object, Listener] = {}
        # Events read a tuple: without the GIL a dict has a lock, which a fork can leave held.
        self._current: tuple[tuple[object, Listener], ...] = ()

    def add(self, listener: Listener) -> Callable[[], None]:
        key = object()
        self._subscribed[key] = plain_callback("listener", listener)
        self._publish()

        def unsubscribe() -> None:
            self._subscribed.pop(key, None)
            self._publish()

        return unsubscribe

    def notify(self, event: Event) -> None:
        at_start = self._current
        for key, listener in at_start:
            try:
                # An earlier listener may have removed this one.
                if self._current is at_start or (key, listener) in self._current:
                    listener(event)
            except Exception:
                report_callback_error("a listener", event.name)

    def _publish(self) -> None:
        # It checks afterwards, in case it overwrote another thread's later copy.
        while self._current != (latest := tuple(self._subscribed.copy().items())):
            self._current = latest
