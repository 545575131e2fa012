"""What each HTTP adapter adds to a request, beside interlock-cb's.

The network is replaced by a ready response, since a real request's noise is larger than the cost
being measured. Each request's body is read, which caudao follows and interlock-cb does not.
"""

import importlib
import io
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from types import SimpleNamespace
from typing import Any
from unittest import mock

import aiohttp
import interlock
import requests
from interlock.integrations.aiohttp import CircuitBreakerMiddleware
from interlock.integrations.requests import CircuitBreakerAdapter
from timing import HOUR, LOOP, begin, catching, catching_async, compare, is_wanted
from yarl import URL

from caudao import Registry
from caudao.aiohttp import BreakerMiddleware
from caudao.requests import BreakerAdapter

ADDRESS = "https://shop.test/orders/7"
# Only a service that fails every call opens the circuit.
CONFIG = interlock.Config(failure_rate_threshold=1.0, wait_duration_in_open=HOUR)


@dataclass
class Service:
    name: str
    target: float
    statuses: tuple[int | None, ...]
    """What it answers, in turn. None is a timeout."""

    def answers(self, timeout: Callable[[str], Exception]) -> Callable[[], int]:
        statuses = cycle(self.statuses)

        def answer() -> int:
            status = next(statuses)
            if status is None:
                raise timeout("no answer")
            return status

        return answer

    def time(self, client: str, run: Any, send: Any, bare: Any, makers: tuple[Any, Any]) -> None:
        """`makers` make our adapter and the peer's, and `send` makes a call of an adapter."""
        if not is_wanted(f"{client}{self.name}"):
            return
        ours, peer = makers[0](registry=Registry(open_for=HOUR)), makers[1](config=CONFIG)
        batches = {"caudao": partial(run, send(ours)), "interlock": partial(run, send(peer))}
        # A rejected request is never sent.
        unguarded = partial(run, send(bare)) if 200 in self.statuses else tuple
        compare(f"{client}{self.name}", self.target, unguarded, batches)
        # Every error was caught, so one of the benchmark's own would have gone unseen.
        stats = next(iter(ours.registry)).stats()
        outcomes = (stats.successes > 0, stats.failures > 0, stats.rejected > 0)
        expected = (200 in self.statuses, self.statuses != (200,), 200 not in self.statuses)
        assert outcomes == expected, stats


SERVICES = [
    Service("", 2, (200,)),
    Service(", 503", 1, (200, 503, 503, 503)),
    Service(", timeout", 1, (200, None, None, None)),
    Service(", rejection", 1, (503,)),
]


def with_requests(service: Service) -> None:
    def respond(*_: Any, **__: Any) -> requests.Response:
        response = requests.Response()
        response.status_code, response.raw = answer(), io.BytesIO(b"hello")
        return response

    def send(adapter: Any) -> Callable[[int], object]:
        return lambda _: adapter.send(request, timeout=1).content

    answer = service.answers(requests.ConnectTimeout)
    request = requests.Request("GET", ADDRESS).prepare()
    with mock.patch.object(requests.adapters.HTTPAdapter, "send", respond):
        bare = requests.adapters.HTTPAdapter()
        service.time("requests", catching, send, bare, (BreakerAdapter, CircuitBreakerAdapter))


def with_httpx(name: str, service: Service) -> None:
    library, ours, peer = (
        importlib.import_module(package + name)
        for package in ("", "caudao.", "interlock.integrations.")
    )

    class Body(library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc,name-defined]
        def __iter__(self) -> Iterator[bytes]:
            yield b"hello"

        async def __aiter__(self) -> AsyncIterator[bytes]:
            yield b"hello"

    def send(transport: Any) -> Callable[[int], object]:
        return lambda _: transport.handle_request(request).read()

    def send_async(transport: Any) -> Callable[[int], object]:
        async def get(_: int) -> None:
            await (await transport.handle_async_request(request)).aread()

        return get

    answer = service.answers(library.ConnectTimeout)
    request = library.Request("GET", ADDRESS)
    bare = library.MockTransport(lambda _: library.Response(answer(), stream=Body()))
    makers = partial(ours.BreakerTransport, bare), partial(peer.CircuitBreakerTransport, bare)
    service.time(name, catching, send, bare, makers)
    makers = (
        partial(ours.AsyncBreakerTransport, bare),
        partial(peer.AsyncCircuitBreakerTransport, bare),
    )
    service.time(f"async {name}", catching_async, send_async, bare, makers)


def with_aiohttp(service: Service) -> None:
    async def respond(_: object) -> Any:
        # A short body arrives with the headers, and the connection has gone back to the pool.
        return SimpleNamespace(status=answer(), headers={}, connection=None)

    def send(middleware: Any) -> Callable[[int], object]:
        if middleware is None:
            return lambda _: respond(request)
        return lambda _: middleware(request, respond)

    answer = service.answers(aiohttp.ConnectionTimeoutError)
    request = aiohttp.ClientRequest("GET", URL(ADDRESS), loop=LOOP)
    makers = BreakerMiddleware, CircuitBreakerMiddleware
    service.time("aiohttp", catching_async, send, None, makers)


if __name__ == "__main__":
    begin()
    for service in SERVICES:
        with_requests(service)
        with_httpx("httpx", service)
        with_httpx("httpx2", service)
        with_aiohttp(service)
