"""Breakers' metrics for `prometheus_client`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from threading import Lock
from typing import Any, cast

from prometheus_client import REGISTRY, CollectorRegistry, Metric
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample

from . import _metrics
from ._breaker import Breaker
from ._metrics import METRICS, Readings, Sources, read
from ._multiprocess import FileWriter
from ._registry import Registry

__all__ = ["export"]

_setting_up = Lock()


def export(
    *sources: Breaker | Registry, registry: CollectorRegistry = REGISTRY
) -> Callable[[], None]:
    """Show these breakers, and all those of these registries, in each scrape of `registry`.

    With none, it shows every live breaker. It may be called many times, and returns a function that
    undoes this call. If `PROMETHEUS_MULTIPROC_DIR` is set, the metrics go to the files that
    `MultiProcessCollector` reads, once a second, and `registry` is not used.
    """
    # prometheus_client goes by either spelling.
    is_shared = any(name.upper() == "PROMETHEUS_MULTIPROC_DIR" for name in os.environ)
    with _setting_up:
        return (_written() if is_shared else _collected(registry)).add(sources)


@cache
def _written() -> Sources:
    return FileWriter().sources


@cache
def _collected(registry: CollectorRegistry) -> Sources:
    collector = _Collector()
    registry.register(collector)
    return collector.sources


class _Collector(Collector):
    def __init__(self) -> None:
        self.sources = Sources()

    def describe(self) -> Iterator[Metric]:
        return _families({})

    def collect(self) -> Iterator[Metric]:
        return _families(read(self.sources.breakers()))


def _families(readings: Readings) -> Iterator[Metric]:
    for metric in METRICS:
        kind = "counter" if metric.kind == "counter" else "gauge"
        family = Metric(metric.name.removesuffix("_total"), metric.help, kind)
        family.samples = cast("list[Sample]", _Samples(metric, readings))
        yield family


class _Samples(Sequence[Sample]):
    """Made as they are read: a long list would set off the collector, which stops every thread."""

    def __init__(self, metric: _metrics.Metric, readings: Readings) -> None:
        self._metric, self._readings = metric, readings

    def __iter__(self) -> Iterator[Sample]:
        name = self._metric.name
        return (Sample(name, *sample) for sample in self._metric.samples(self._readings))

    def __len__(self) -> int:
        return len(self._readings) * len(self._metric.series)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]
