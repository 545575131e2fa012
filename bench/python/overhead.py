"""The overhead of a call through each Python calling style, beside the peers that have it."""

import subprocess
import sys
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any

import circuitbreaker
import interlock
import purgatory
import pybreaker
from timing import (
    CALLS,
    HOUR,
    LOOP,
    Batch,
    Contenders,
    awaiting,
    begin,
    calling,
    catching,
    catching_async,
    compare,
    is_wanted,
    row,
)

from caudao import Breaker
from caudao._streams import _first_step

NEVER = 10**9


def work(number: int) -> int:
    return number


async def async_work(number: int) -> int:
    return number


def broken(number: int) -> int:
    raise ConnectionError


async def async_broken(number: int) -> int:
    raise ConnectionError


class ServiceError(Exception):
    pass


def client_broken(number: int) -> int:
    """As a client library fails: with an error of its own, from the system's."""
    try:
        return broken(number)
    except ConnectionError as error:
        raise ServiceError("down") from error


async def async_client_broken(number: int) -> int:
    return client_broken(number)


class StatusError(Exception):
    def __init__(self) -> None:
        self.status_code, self.headers = 503, {"Content-Type": "text/plain"}


def unavailable(number: int) -> int:
    raise StatusError


def stream(number: int) -> Iterator[int]:
    yield number


async def async_stream(number: int) -> AsyncGenerator[int, None]:
    yield number


async def relay(*args: Any, **kwargs: Any) -> AsyncIterator[int]:
    """The floor of an async generator's wrapper: it keeps the stream from the event loop."""
    stream = async_stream(*args, **kwargs) if kwargs else async_stream(*args)
    item = await _first_step(stream)
    try:
        while True:
            item = await stream.asend((yield item))
    except StopAsyncIteration:
        pass


def calling_method(decorate: Callable[[Any], Any]) -> Batch:
    class Client:
        @decorate
        def get(self, number: int) -> int:
            return number

    def batch(client: Any = Client()) -> None:  # noqa: B008
        for number in range(CALLS):
            client.get(number)

    return batch


def passing(call: Callable[..., object]) -> None:
    for number in range(CALLS):
        call(work, number)


def draining(function: Callable[[int], Iterator[int]]) -> None:
    for number in range(CALLS):
        for _ in function(number):
            pass


def draining_async(function: Callable[[int], AsyncIterator[int]]) -> None:
    async def batch() -> None:
        for number in range(CALLS):
            async for _ in function(number):
                pass

    LOOP.run_until_complete(batch())


def entering(enter: Callable[[], Any]) -> None:
    for number in range(CALLS):
        with enter():
            work(number)


def interlock_breaker(**config: Any) -> Any:
    config = {"wait_duration_in_open": HOUR, **config}
    return interlock.CircuitBreaker(name="bench", config=interlock.Config(**config))


@cache
def learnt() -> list[Breaker]:
    """Breakers with no options that have learnt their service, which takes ten seconds."""
    breakers = [Breaker("bench") for _ in range(20_100)]
    for pause in (10, 0):
        for breaker in breakers * 10:
            breaker.call(int)
        time.sleep(pause)
    return breakers


def decorators(threshold: int | None = None) -> Contenders:
    """With a threshold, all open on that many failures in a row."""
    if threshold is None:
        return decorators(5) | {"caudao": learnt().pop()}
    return {
        "caudao": Breaker("bench", consecutive_failures=threshold, open_for=HOUR),
        "circuitbreaker": circuitbreaker.CircuitBreaker(threshold, HOUR),
        "pybreaker": pybreaker.CircuitBreaker(threshold, HOUR),
        "purgatory": purgatory.SyncCircuitBreakerFactory(threshold, HOUR)("bench"),
        "interlock": interlock_breaker(minimum_number_of_calls=threshold),
    }


def for_async(threshold: int | None = None) -> Contenders:
    factory = purgatory.AsyncCircuitBreakerFactory(threshold or 5, HOUR)
    contenders = {**decorators(threshold), "purgatory": factory("bench")}
    del contenders["pybreaker"]  # It guards Tornado's coroutines only.
    return contenders


def decorated(function: Any, contenders: Contenders, *only: str) -> Contenders:
    return {name: contenders[name](function) for name in only or contenders}


def healthy_paths() -> None:
    row("def", 10, calling, work, **decorated(work, decorators()))
    row("async def", 3, awaiting, async_work, **decorated(async_work, for_async()))

    methods = {name: calling_method(decorate) for name, decorate in decorators().items()}
    compare("method", 2, calling_method(lambda method: method), methods)
    streams = decorated(stream, decorators(), "caudao", "circuitbreaker", "pybreaker")
    row("generator", 2, draining, stream, **streams)
    streams = decorated(async_stream, decorators(), "caudao", "circuitbreaker")
    row("async generator", 2, draining_async, async_stream, **streams)
    row("  with no breaker", 0, draining_async, async_stream, **streams | {"caudao": relay})

    each = decorators()
    calls = {name: partial(passing, each[name].call) for name in each if name != "purgatory"}
    compare("call", 2, partial(calling, work), calls)
    entered = purgatory.SyncCircuitBreakerFactory().get_breaker("bench")
    # circuitbreaker's `call` and `with` never reject, so they do less than the others.
    contexts = {
        "caudao": each["caudao"].acquire,
        "pybreaker": each["pybreaker"].calling,
        "purgatory": lambda: entered,
        "interlock": lambda: each["interlock"],
    }
    batches = {name: partial(entering, enter) for name, enter in contexts.items()}
    compare("with", 2, partial(calling, work), batches)

    with_fallback = {
        "caudao": Breaker("bench")(fallback=work),
        "circuitbreaker": circuitbreaker.CircuitBreaker(fallback_function=work),
    }
    row("def with a fallback", 2, calling, work, **decorated(work, with_fallback))
    row(
        "async def with a fallback", 2, awaiting, async_work, **decorated(async_work, with_fallback)
    )


def option_paths() -> None:
    def pair(path: str, target: float, peer: Any, **options: Any) -> None:
        row(path, target, calling, work, caudao=Breaker("bench", **options)(work), interlock=peer)

    def pipeline() -> Any:
        return interlock.Pipeline.builder().circuit_breaker(interlock_breaker())

    by_time = interlock_breaker(window_type=interlock.WindowType.TIME_BASED, window_size=10)
    pair("time window", 2, by_time(work), failure_rate=0.5)
    pair("count window", 2, interlock_breaker()(work), failure_rate=0.5, window_calls=100)
    largest = interlock_breaker(window_size=1_000_000)
    pair("largest count window", 2, largest(work), failure_rate=0.5, window_calls=1_000_000)
    pair("slow_call", 1, interlock_breaker()(work), slow_call=60)
    pair("max_concurrent", 1, pipeline().bulkhead(10).build()(work), max_concurrent=10)
    pair("max_concurrent, auto", 1, pipeline().bulkhead(10).build()(work), max_concurrent="auto")
    for option in ("retries", "deadline"):
        guard = Breaker("bench")(retries=2, deadline=60 if option == "deadline" else None)
        row(f"def with {option}", 0, calling, work, caudao=guard(work))
        row(f"async def with {option}", 0, awaiting, async_work, caudao=guard(async_work))
    timed = {"caudao": Breaker("bench")(timeout=60), "interlock": pipeline().timeout(60).build()}
    row("timeout", 2, awaiting, async_work, **decorated(async_work, timed))


def tripped(function: Any, contenders: Contenders) -> Contenders:
    guarded = decorated(function, contenders)
    for one in guarded.values():
        for _ in range(5):
            with suppress(Exception):
                LOOP.run_until_complete(one(0))
    return guarded


def unhealthy_paths() -> None:
    row("failure", 1, catching, broken, **decorated(broken, decorators(NEVER)))
    failing = decorated(async_broken, for_async(NEVER))
    row("async failure", 1, catching_async, async_broken, **failing)
    failing = decorated(unavailable, decorators(NEVER))
    row("failure with a status", 1, catching, unavailable, **failing)
    filtering = {
        "caudao": Breaker("bench", consecutive_failures=NEVER, failure_on=ServiceError),
        "circuitbreaker": circuitbreaker.CircuitBreaker(NEVER, HOUR, ServiceError),
    }
    failing = decorated(client_broken, filtering)
    row("filtered failure", 1, catching, client_broken, **failing)
    failing = decorated(async_client_broken, filtering)
    row("async filtered failure", 1, catching_async, async_client_broken, **failing)
    each = decorators(NEVER)
    calls = {
        name: partial(each[name].call, broken) for name in ("caudao", "pybreaker", "interlock")
    }
    row("failure in call", 1, catching, broken, **calls)

    def mostly_broken(number: int) -> int:
        return broken(number) if number % 4 else number

    guarded = decorated(mostly_broken, decorators(), "caudao", "circuitbreaker", "pybreaker")
    row("three failures in four", 1, catching, mostly_broken, **guarded)
    for size in (100, 1_000_000):
        rated = {
            "caudao": Breaker("bench", failure_rate=1, window_calls=size),
            "interlock": interlock_breaker(failure_rate_threshold=1.0, window_size=size),
        }
        guarded = decorated(mostly_broken, rated)
        row(f"failures, window of {size:,}", 1, catching, mostly_broken, **guarded)

    # A rejected call never runs, so the bare one must not raise.
    row("rejection", 1, catching, work, **tripped(broken, decorators(5)))
    row("async rejection", 1, catching_async, async_work, **tripped(async_broken, for_async(5)))


def crowded_paths(path: str, target: float, bare: Any, make: Callable[[], Contenders]) -> None:
    def in_turn(functions: list[Callable[[int], object]]) -> None:
        for function in functions:
            try:  # noqa: SIM105
                function(0)
            except Exception:
                pass

    if not any(is_wanted(f"{path}, {it}") for it in ("10,000 breakers", "8 threads")):
        return
    many = [make() for _ in range(10_000)]
    batches = {name: partial(in_turn, [each[name] for each in many]) for name in many[0]}
    compare(f"{path}, 10,000 breakers", target, partial(in_turn, [bare] * 10_000), batches, 10_000)

    def on_threads(function: Callable[[int], object]) -> None:
        list(pool.map(catching, [function] * 8))

    with ThreadPoolExecutor(8) as pool:
        batches = {name: partial(on_threads, one) for name, one in many[0].items()}
        compare(f"{path}, 8 threads", target, partial(on_threads, bare), batches, 8 * CALLS)


def start_up() -> None:
    def running(code: str) -> Batch:
        # pybreaker would import redis, which is installed only for another benchmark.
        program = f"import sys; sys.modules['redis'] = None; {code}"
        return partial(subprocess.run, [sys.executable, "-c", program], check=True)

    batches = {
        "caudao": running("import caudao; caudao.Breaker('bench').call(int)"),
        "pybreaker": running("import pybreaker; pybreaker.CircuitBreaker().call(int)"),
    }
    compare("import and first call", 0, running("pass"), batches, calls=1)


if __name__ == "__main__":
    begin()
    healthy_paths()
    option_paths()
    unhealthy_paths()
    crowded_paths("def", 10, work, lambda: decorated(work, decorators()))
    # In our place, a native wrapper that does nothing.
    floor = {"caudao": partial}
    crowded_paths("  functools.partial", 0, work, lambda: decorated(work, decorators() | floor))
    crowded_paths("failure", 1, broken, lambda: decorated(broken, decorators(NEVER)))
    crowded_paths("rejection", 1, work, lambda: tripped(broken, decorators(5)))
    start_up()
