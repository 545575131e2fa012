"""What the registry and each HTTP adapter add to a request, beside interlock-cb's.

The network is replaced by a ready response, since a real request's noise is larger than the cost
being measured. Each request's body is read, which caudao follows and interlock-cb does not.
"""

import importlib
import io
import threading
import time
from collections.abc import AsyncIterator, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest import mock

import aiohttp
import interlock
import purgatory
import requests
from interlock.integrations.aiohttp import CircuitBreakerMiddleware
from interlock.integrations.requests import CircuitBreakerAdapter
from prometheus_client import CollectorRegistry, generate_latest
from timing import CALLS, LOOP, Contenders, awaiting, begin, calling, compare, row
from yarl import URL

from caudao import Registry
from caudao.aiohttp import BreakerMiddleware
from caudao.prometheus import export
from caudao.requests import BreakerAdapter

ADDRESS = "https://shop.test/orders/7"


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


def with_requests() -> None:
    def respond(*_: Any, **__: Any) -> requests.Response:
        response = requests.Response()
        response.status_code, response.raw = 200, io.BytesIO(b"hello")
        return response

    def run(adapter: Any) -> None:
        calling(lambda _: adapter.send(request, timeout=1).content)

    request = requests.Request("GET", ADDRESS).prepare()
    with mock.patch.object(requests.adapters.HTTPAdapter, "send", respond):
        bare = requests.adapters.HTTPAdapter()
        row("requests", 2, run, bare, caudao=BreakerAdapter(), interlock=CircuitBreakerAdapter())


def with_httpx(name: str) -> None:
    library, ours, peer = (
        importlib.import_module(package + name)
        for package in ("", "caudao.", "interlock.integrations.")
    )

    class Body(library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc,name-defined]
        def __iter__(self) -> Iterator[bytes]:
            yield b"hello"

        async def __aiter__(self) -> AsyncIterator[bytes]:
            yield b"hello"

    def run(transport: Any) -> None:
        calling(lambda _: transport.handle_request(request).read())

    def run_async(transport: Any) -> None:
        async def get(_: int) -> None:
            await (await transport.handle_async_request(request)).aread()

        awaiting(get)

    request = library.Request("GET", ADDRESS)
    bare = library.MockTransport(lambda _: library.Response(200, stream=Body()))
    row(
        name,
        2,
        run,
        bare,
        caudao=ours.BreakerTransport(bare),
        interlock=peer.CircuitBreakerTransport(bare),
    )
    contenders = {
        "caudao": ours.AsyncBreakerTransport(bare),
        "interlock": peer.AsyncCircuitBreakerTransport(bare),
    }
    row(f"{name}, async", 2, run_async, bare, **contenders)


def with_aiohttp() -> None:
    async def respond(_: object) -> Any:
        return response

    request = aiohttp.ClientRequest("GET", URL(ADDRESS), loop=LOOP)
    # A short body arrives with the headers, and the connection has gone back to the pool.
    response = SimpleNamespace(status=200, connection=None)
    middlewares: Contenders = {
        "caudao": BreakerMiddleware(),
        "interlock": CircuitBreakerMiddleware(),
    }
    sends = {name: lambda _, it=it: it(request, respond) for name, it in middlewares.items()}
    row("aiohttp", 2, awaiting, lambda _: respond(request), **sends)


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
    with_requests()
    with_httpx("httpx")
    with_httpx("httpx2")
    with_aiohttp()
    scraping()
