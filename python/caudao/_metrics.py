"""What the exporters share: the core's metrics, and the breakers to read them from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import NamedTuple

from ._breaker import Breaker
from ._live import breakers
from ._native import Scrape, metrics
from ._registry import Registry

Readings = dict[str, tuple[float, ...]]


class Metric(NamedTuple):
    name: str
    help: str
    kind: str
    """`counter`, `census` (a gauge that adds up) or `seconds` (one whose largest value stands)."""
    series: list[tuple[int, dict[str, str]]]
    """Each one's position in a reading, and its labels other than `name`."""

    def samples(self, readings: Readings) -> Iterator[tuple[dict[str, str], float]]:
        for name, values in readings.items():
            for position, labels in self.series:
                yield {"name": name, **labels}, values[position]


_positions = count()
METRICS = [
    Metric(name, text, kind, [(next(_positions), {label: value} if label else {}) for value in of])
    for name, text, kind, label, of in metrics()
]


class Sources:
    """The breakers and registries that have been exported to one place. None means all."""

    def __init__(self) -> None:
        self._exports: dict[object, tuple[Breaker | Registry, ...]] = {}

    def add(self, sources: tuple[Breaker | Registry, ...]) -> Callable[[], None]:
        wrong = [type(one).__name__ for one in sources if not isinstance(one, Breaker | Registry)]
        if wrong:
            raise TypeError(f"export takes breakers and caudao registries, got {wrong[0]}")
        key = object()
        self._exports[key] = sources

        def stop() -> None:
            self._exports.pop(key, None)

        return stop

    def breakers(self) -> Iterable[Breaker]:
        # By identity, since a subclass may be unhashable, or equal to another.
        found: dict[int, Breaker] = {}
        for sources in self._exports.copy().values():
            if not sources:
                return breakers()
            for source in sources:
                for breaker in source if isinstance(source, Registry) else (source,):
                    found[id(breaker)] = breaker
        return found.values()


def read(breakers: Iterable[Breaker]) -> Readings:
    """Each name with its values. Breakers that share a name are merged."""
    scrape = Scrape()
    for breaker in breakers:
        scrape.add(breaker)
    return scrape.readings()
