"""Breakers' metrics for OpenTelemetry."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from threading import Lock

from opentelemetry.metrics import (
    CallbackOptions,
    MeterProvider,
    Observation,
    get_meter,
    get_meter_provider,
)

from ._breaker import Breaker
from ._metrics import METRICS, Metric, Sources, read
from ._native import VERSION
from ._registry import Registry

__all__ = ["export"]

_setting_up = Lock()


def export(
    *sources: Breaker | Registry, meter_provider: MeterProvider | None = None
) -> Callable[[], None]:
    """Observe these breakers, and all those of these registries, at each collection.

    With none, it observes every live breaker. It may be called many times, and returns a function
    that undoes this call. The default is the global provider, which may be set before or
    afterwards.
    """
    is_global = meter_provider is get_meter_provider()
    with _setting_up:
        return _observed(None if is_global else meter_provider).add(sources)


@cache
def _observed(provider: MeterProvider | None) -> Sources:
    """Made once for a provider, which would drop the callbacks of a second instrument."""
    meter, sources = get_meter("caudao", VERSION, provider), Sources()
    for metric in METRICS:
        callbacks = [partial(_observe, metric, sources)]
        if metric.kind == "counter":
            meter.create_observable_counter(metric.name, callbacks, "", metric.help)
        else:
            unit = "s" if metric.kind == "seconds" else ""
            meter.create_observable_gauge(metric.name, callbacks, unit, metric.help)
    return sources


def _observe(metric: Metric, sources: Sources, _: CallbackOptions) -> Iterator[Observation]:
    for labels, value in metric.samples(read(sources.breakers())):
        yield Observation(value, labels)
