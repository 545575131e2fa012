"""Copying metrics into the files through which `prometheus_client` adds up several processes.

A scrape reaches one worker, which cannot read the others' breakers. So each process has a thread
that writes what has changed, and calls still pay nothing.
"""

from __future__ import annotations

import atexit
import os
import threading
import time
from typing import Any

from prometheus_client import Counter, Gauge

from ._fork import at_end_of_child, is_unused_child, on_first_use_in_child
from ._log import logger
from ._metrics import METRICS, Metric, Readings, Sources, read
from ._native import Meter

_PERIOD = 1.0


def _series(*kinds: str) -> list[tuple[int, Any, dict[str, str]]]:
    """For each series of these kinds: its place in a reading, where to write it, and its labels."""
    instruments = [(_instrument(metric), metric) for metric in METRICS if metric.kind in kinds]
    return [(at, to, labels) for to, metric in instruments for at, labels in metric.series]


def _instrument(metric: Metric) -> Counter | Gauge:
    labels = ["name", *metric.series[0][1]]
    if metric.kind == "counter":
        return Counter(metric.name, metric.help, labels, registry=None)
    if metric.kind == "census":
        return Gauge(metric.name, metric.help, labels, registry=None, multiprocess_mode="livesum")
    return Gauge(metric.name, metric.help, labels, registry=None, multiprocess_mode="livemax")


class FileWriter:
    def __init__(self) -> None:
        self.sources = Sources()
        self._counters = _series("counter")
        self._gauges = _series("census", "seconds")
        # Kept by breaker and not by name, since an evicted one's successor starts from zero.
        self._counted: dict[Meter, list[float]] = {}
        self._shown: Readings = {}
        # Breakers that have had no call since a fork. They are left out of the gauges: a master
        # or a helper process never uses its copy, which would stay half-open for ever.
        self._dormant: set[Meter] = set()
        self._start()
        atexit.register(self._stop)
        on_first_use_in_child(self._restart)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._before_fork, after_in_parent=self._after_fork)

    def _start(self) -> None:
        # Reentrant, since reading a breaker may run a listener, which may fork.
        self._lock = threading.RLock()
        self._stopped = False
        threading.Thread(target=self._run, name="caudao-metrics", daemon=True).start()
        at_end_of_child(self._stop)

    def _run(self) -> None:
        failing = False
        while not self._stopped:
            time.sleep(_PERIOD)
            try:
                self._write()
                failing = False
            except Exception:
                if not failing:
                    logger().exception("cannot write metrics to PROMETHEUS_MULTIPROC_DIR")
                failing = True

    def _write(self, *, withdraw: bool = False) -> None:
        with self._lock:
            # A meter does not keep its breaker alive, so one that is evicted leaves the list.
            meters = {Meter(breaker): breaker for breaker in self.sources.breakers()}
            # Those that have left since the last time still have their final calls to count.
            for meter in meters.keys() | self._counted.keys():
                self._count(meter)
            self._counted = {meter: self._counted[meter] for meter in meters}
            self._dormant = (
                set(meters) if withdraw or self._stopped else self._dormant & set(meters)
            )
            self._show(read(meters[meter] for meter in meters.keys() - self._dormant))

    def _count(self, meter: Meter) -> None:
        name, values = meter.read()
        counts = [values[position] for position, _, _ in self._counters]
        before = self._counted.get(meter)
        if counts == before:
            return
        for index, (_, counter, labels) in enumerate(self._counters):
            if before is None or counts[index] != before[index]:
                more = counts[index] - (before[index] if before else 0)
                counter.labels(name=name, **labels).inc(more)
                # Only these count calls. A fleet can open a breaker that nobody calls.
                if "outcome" in labels or "reason" in labels:
                    self._dormant.discard(meter)
        self._counted[meter] = counts

    def _show(self, readings: Readings) -> None:
        for name in readings.keys() | self._shown.keys():
            values, before = readings.get(name), self._shown.get(name)
            if values == before:
                continue
            for position, gauge, labels in self._gauges:
                # The files have no way to remove a series.
                gauge.labels(name=name, **labels).set(values[position] if values else 0)
        self._shown = readings

    def _stop(self) -> None:
        self._stopped = True
        if not is_unused_child():
            self._write()

    def _before_fork(self) -> None:
        if not is_unused_child():
            self._lock.acquire()
            self._write(withdraw=True)

    def _after_fork(self) -> None:
        if not is_unused_child():
            self._lock.release()

    def _restart(self) -> None:
        self._dormant, self._shown = set(self._counted), {}
        self._start()
