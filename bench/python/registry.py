"""Finding a breaker in a registry, and scraping one that is full."""

import threading
import time
from functools import partial
from typing import Any

import interlock
import purgatory
from prometheus_client import CollectorRegistry, generate_latest
from timing import CALLS, Contenders, begin, calling, compare, is_wanted, row

from caudao import Registry, health
from caudao.prometheus import export


def look_ups() -> None:
    def in_turn(get: Any, keys: list[str]) -> None:
        for key in keys:
            get(key)

    def idle(keys: list[str]) -> None:
        for _ in keys:
            pass

    for size in (1, 10_000):
        keys = [f"host-{number % size}" for number in range(10_000)] * 5
        gets = {
            "caudao": Registry().get,
            "interlock": interlock.Registry().get,
            "purgatory": purgatory.SyncCircuitBreakerFactory().get_breaker,
        }
        batches = {name: partial(in_turn, get, keys) for name, get in gets.items()}
        compare(f"look-up among {size:,}", 2, partial(idle, keys), batches, len(keys))
        breakers = {key: gets["caudao"](key) for key in keys}
        floor = {
            "caudao": batches["caudao"],
            "dict.get": partial(in_turn, breakers.get, keys),
        }
        compare("  against a bare dict", 0, partial(idle, keys), floor, len(keys))


def operating() -> None:
    """No peer has these."""
    registry = Registry()
    row("failover", 0, calling, str, caudao=lambda _: registry.failover(("a", "b"), str))
    for number in range(9_998):
        registry.get(f"host-{number}")
    compare("health of 10,000 breakers", 0, tuple, {"caudao": health}, calls=1)


def scraping() -> None:
    """The longest gap between calls while another thread scrapes, and while it merely computes."""
    breakers, metrics = Registry(), CollectorRegistry()
    for number in range(10_000):
        breakers.get(f"host-{number}")
    call = breakers.get("host-0")(int)
    export(breakers, registry=metrics)

    def compute() -> None:
        for _ in range(4_000 * CALLS):
            pass

    tasks: Contenders = {"a scrape": partial(generate_latest, metrics), "a loop": compute}
    for task, work in tasks.items():
        other = threading.Thread(target=work)
        longest, start = 0.0, (last := time.perf_counter())
        other.start()
        while other.is_alive():
            call()
            longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
        print(
            f"10,000 breakers: {task} of {last - start:.2f} s held calls up {longest * 1e3:.0f} ms"
        )


if __name__ == "__main__":
    begin()
    look_ups()
    operating()
    if is_wanted("a scrape"):
        scraping()
