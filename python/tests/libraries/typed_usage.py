"""Only type checkers read this. Each `type: ignore` must be needed, or they complain."""

# pyright: strict, reportUnnecessaryTypeIgnoreComment=true

from collections.abc import AsyncIterator, Iterator
from datetime import timedelta

from typing_extensions import assert_type

from caudao import Breaker, CircuitOpenError, Fleet, Permit, Registry, State, http_failure
from caudao.testing import ManualClock

breaker = Breaker(
    "typed",
    open_for=timedelta(seconds=1),
    ignore_on=(KeyError, ValueError),
    failure_on=lambda error: isinstance(error, OSError),
    failure_on_result=http_failure,
    clock=ManualClock(),
)
assert_type(Registry(10, fleet=Fleet("", quorum=2), adaptive=True).get("key"), Breaker)
breaker.reconfigure(max_concurrent="auto", retry_budget=None)
breaker.reconfigure(max_concurrent="many")  # type: ignore[arg-type]
breaker.reconfigure(fleet=None)  # type: ignore[call-arg]
Breaker("typed", open_for="3")  # type: ignore[arg-type]
Breaker("typed", open_fr=3)  # type: ignore[call-arg]


@breaker
def charge(cents: int, *, note: str = "") -> str:
    return note * cents


def cached(error: Exception, item: str) -> float:
    return 0


async def nothing(error: Exception, *args: object, **kwargs: object) -> None:
    pass


def no_rows(error: Exception, count: int) -> list[int]:
    return []


@breaker(fallback=nothing)
async def maybe(item: str, *, fresh: bool = False) -> float:
    return len(item)


@breaker(fallback=cached)
def label(item: str, width: int = 0) -> str:
    return item


@breaker(fallback=no_rows)
def rows(count: int) -> Iterator[int]:
    yield count


def stock(shelf: int) -> int:
    return shelf


breaker(fallback=object)  # type: ignore[arg-type]
count: int = breaker(fallback=no_rows)(stock)(1)  # type: ignore[assignment]
breaker(stock, fallback=lambda error: 0)  # type: ignore[arg-type,misc]
breaker(stock, fallback=cached)  # type: ignore[arg-type]


@breaker(timeout=1, deadline=2, retries=2, fallback=cached)
async def quote(item: str) -> float:
    return len(item)


class Client:
    @breaker(fallback=lambda error, *args, **kwargs: 0)
    def size(self, item: str) -> int:
        return len(item)

    @breaker
    def rows(self, count: int) -> Iterator[int]:
        yield count

    @breaker(retries=1)
    async def lines(self) -> AsyncIterator[str]:
        yield ""


async def use() -> None:
    assert_type(charge(1, note="x"), str)
    assert_type(await quote("tea"), float)
    assert_type(await maybe("tea", fresh=True), float | None)
    assert_type(label("tea", width=2), str | float)
    assert_type(rows(1), Iterator[int])
    assert_type(breaker(stock, fallback=lambda error, shelf: None)(1), int | None)
    assert_type(await breaker(quote, fallback=nothing)("tea"), float | None)
    assert_type(await breaker(quote, fallback=cached)("tea"), float)
    assert_type(Client().size("tea"), int)
    assert_type(Client().rows(1), Iterator[int])
    assert_type(Client().lines(), AsyncIterator[str])
    assert_type(breaker.call(charge, 1, note="x"), str)
    assert_type(await breaker.call(quote, "tea"), float)
    assert_type(Registry().failover(["a"], len), int)
    assert_type(await Registry().failover(["a"], quote, timeout=1), float)
    charge("1")  # type: ignore[arg-type]
    await quote()  # type: ignore[call-arg]
    breaker.call(charge, "1")  # type: ignore[arg-type]
    try:
        with breaker.acquire() as permit:
            assert_type(permit, Permit)
    except CircuitOpenError as error:
        assert_type(error.retry_after, float | None)
    assert_type(breaker.state, State)
    assert_type(breaker.stats().successes, int)
    breaker.on_state_change(lambda event: assert_type(event.to_state, State))()
