"""What a fleet costs a call, and how soon a trip reaches 32 processes."""

import multiprocessing
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import interlock
import redis
from interlock.integrations.redis import RedisStorage
from overhead import broken, work
from redis_server import RedisServer
from timing import HOUR, begin, calling, is_wanted, row

from caudao import Breaker, Fleet

MEMBERS = 32
Member = Callable[[str, Callable[[], None]], Any]
"""Takes a circuit's name and what to call when it opens, and gives its breaker."""


def caudao_member(url: str) -> Member:
    fleet = Fleet(url)
    assert fleet.ready(10)

    def member(name: str, on_open: Callable[[], None]) -> Breaker:
        breaker = Breaker(name, fleet=fleet, consecutive_failures=1, open_for=HOUR)
        breaker.on_state_change(lambda _: on_open())
        return breaker

    return member


def interlock_member(url: str) -> Member:
    storage = RedisStorage(redis.Redis.from_url(url))
    config = interlock.Config(minimum_number_of_calls=1, wait_duration_in_open=HOUR)

    def member(name: str, on_open: Callable[[], None]) -> Any:
        class Listener:
            def on_state_change(self, **_: object) -> None:
                on_open()

        listener: Any = Listener()
        breaker = interlock.CircuitBreaker(
            name=name, config=config, storage=storage, listener=listener
        )
        breaker.call(int)  # Its first call starts its polling.
        return breaker

    return member


def healthy_calls(url: str) -> None:
    ours = caudao_member(url)("healthy", print)(work)
    row(
        "def in a fleet",
        10,
        calling,
        work,
        caudao=ours,
        interlock=interlock_member(url)("healthy", print)(work),
    )
    row(
        "def in a fleet, against alone",
        0.91,
        calling,
        work,
        caudao=ours,
        alone=Breaker("alone")(work),
    )


def listen(join: Callable[[str], Member], url: str, pipe: Connection) -> None:
    member = join(url)
    while name := pipe.recv():
        # Real members start at different moments, so those that poll do so out of step.
        time.sleep(random.uniform(0, 1) if join is interlock_member else 0)
        breaker = member(name, lambda: pipe.send(time.monotonic()))
        pipe.send(breaker.state)


def trip_delays(join: Callable[[str], Member], url: str, trips: int) -> list[float]:
    """For each trip and each other member, the milliseconds until its listener heard."""
    forking = multiprocessing.get_context("fork")
    pipes = [forking.Pipe() for _ in range(MEMBERS)]
    for _, theirs in pipes:
        forking.Process(target=listen, args=[join, url, theirs], daemon=True).start()
    member, delays = join(url), []
    for trip in range(trips):
        name = f"{join.__name__}-{trip}"
        for pipe, _ in pipes:
            pipe.send(name)
        for pipe, _ in pipes:
            pipe.recv()
        breaker = member(name, lambda: None)
        time.sleep(0.02)
        start = time.monotonic()
        with suppress(ConnectionError):
            breaker.call(broken, 0)
        delays += [1e3 * (pipe.recv() - start) for pipe, _ in pipes]
    for process in multiprocessing.active_children():
        process.kill()
    return delays


def trips(url: str) -> None:
    slowest = []
    with tempfile.TemporaryDirectory() as folder:
        on_files = statistics.quantiles(
            trip_delays(caudao_member, Path(folder).as_uri(), 100), n=100
        )
    print(f"a trip arrives through files: median {on_files[49]:.1f} ms, 99th {on_files[98]:.1f} ms")
    for name, join, count in [("caudao", caudao_member, 100), ("interlock", interlock_member, 8)]:
        cuts = statistics.quantiles(trip_delays(join, url, count), n=100, method="inclusive")
        slowest.append(cuts[98])
        print(f"a trip arrives with {name}: median {cuts[49]:.1f} ms, 99th {cuts[98]:.1f} ms")
    print(f"{slowest[1] / slowest[0]:.0f}x sooner; the targets are 10x and 50 ms")


if __name__ == "__main__":
    begin()
    for measure in (trips, healthy_calls) if is_wanted("a trip arrives") else (healthy_calls,):
        with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as running:
            measure(running.url)
