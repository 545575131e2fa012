import asyncio
import gc
import sys
from contextlib import aclosing, asynccontextmanager, closing, contextmanager, suppress

import pytest
from helpers import counts

from caudao import CircuitOpenError


class Sync:
    """Drives a generator."""

    @staticmethod
    def function(script):
        def stream():
            for step in script:
                if isinstance(step, BaseException):
                    raise step
                yield step

        return stream

    @staticmethod
    def take(stream, count=None):
        with closing(stream):
            return list(stream) if count is None else [next(stream) for _ in range(count)]


class Async:
    """Drives an async generator."""

    @staticmethod
    def function(script):
        async def stream():
            for item in Sync.function(script)():
                yield item

        return stream

    @staticmethod
    def take(stream, count=None):
        async def take():
            async with aclosing(stream):
                if count is None:
                    return [item async for item in stream]
                return [await anext(stream) for _ in range(count)]

        # No event loop is needed, since these streams never wait.
        try:
            take().send(None)
        except StopIteration as end:
            return end.value


both = pytest.mark.parametrize("kind", [Sync, Async])


@both
def test_a_stream_is_admitted_at_its_first_step(breaker, kind):
    early = breaker(kind.function([1]))()
    kind.take(breaker.call(kind.function([1])), 0)
    assert counts(breaker) == (0, 0, 0)
    breaker.trip()
    with pytest.raises(CircuitOpenError):
        kind.take(early)


@both
def test_streams_left_after_an_item_are_successes(breaker, clock, kind):
    stream = breaker(kind.function([1, 2, ConnectionError()]))
    breaker.trip()
    clock.advance(10)
    for index in range(1000):
        assert kind.take(stream(), 1 + index % 2)[0] == 1
        assert breaker.state == "closed"
    assert counts(breaker) == (1000, 0, 0)


@both
def test_the_fallback_stands_in_only_before_the_first_item(make, kind):
    breaker = make(consecutive_failures=2)
    guard = breaker(fallback=lambda error: kind.function([type(error)])(), retries=5)
    assert kind.take(guard(kind.function([ConnectionError()]))()) == [ConnectionError]
    with pytest.raises(ConnectionError):
        kind.take(guard(kind.function([1, ConnectionError()]))())
    assert kind.take(guard(kind.function([1]))()) == [CircuitOpenError]
    assert kind.take(breaker(kind.function([1]), fallback=lambda error: [7])()) == [7]
    assert counts(breaker) == (0, 2, 0)


@both
def test_a_timeout_is_refused(breaker, kind):
    with pytest.raises(TypeError, match=r"cannot stop a stream.*own timeout.*slow_call"):
        breaker(timeout=1)(kind.function([]))


@both
def test_a_cancellation_counts_only_before_the_first_item(breaker, clock, kind):
    def script(*items):
        yield from items
        clock.advance(5)
        yield asyncio.CancelledError()

    for items in [(1,), ()]:
        with pytest.raises(asyncio.CancelledError):
            kind.take(breaker(kind.function(script(*items)))())
    assert counts(breaker) == (0, 1, 1)


def test_the_first_item_stops_the_slow_call_clock(make, clock):
    breaker = make(slow_call=1)
    for _ in breaker(Sync.function([1, 2]))():
        clock.advance(5)
    assert breaker.stats().slow == 0


@pytest.mark.parametrize("plain_steps", [0, 1])
def test_send_throw_and_return_pass_through(breaker, plain_steps):
    @breaker
    def echo():
        reply = None
        while reply != "stop":
            try:
                reply = yield reply
            except KeyError:
                reply = "caught"
        return "returned"

    stream = echo()
    for _ in range(1 + plain_steps):
        next(stream)
    assert [stream.send(1), stream.throw(KeyError()), next(stream)] == [1, "caught", None]
    with pytest.raises(StopIteration, match="returned"):
        stream.send("stop")
    assert counts(breaker) == (1, 0, 0)


def test_asend_and_athrow_pass_through(breaker):
    @breaker
    async def echo():
        reply = None
        while True:
            try:
                reply = yield reply
            except KeyError:
                reply = "caught"

    async def main():
        async with aclosing(echo()) as stream:
            return [await anext(stream), await stream.asend(1), await stream.athrow(KeyError())]

    assert asyncio.run(main()) == [None, 1, "caught"]


def test_a_stream_left_open_is_cleaned_up_once_at_shutdown(breaker, caplog):
    cleaned, kept = [], []

    @breaker
    async def stream():
        try:
            yield 1
        finally:
            await asyncio.sleep(0)
            cleaned.append(True)

    async def main():
        kept.append(stream())
        await anext(kept[0])

    asyncio.run(main())
    assert (cleaned, caplog.records, counts(breaker)) == ([True], [], (1, 0, 0))


def test_a_stream_that_outlives_its_event_loop_still_counts(breaker):
    stream = breaker(Async.function(["first", "second"]))()

    async def main(stream):
        return await anext(stream)

    with closing(asyncio.new_event_loop()) as loop:
        assert loop.run_until_complete(main(stream)) == "first"
    del stream
    gc.collect()
    assert counts(breaker) == (1, 0, 0)


@contextmanager
def passing_on():
    yield


@contextmanager
def translating():
    try:
        yield
    except KeyError as error:
        raise LookupError from error


@contextmanager
def failing_to_clean_up():
    try:
        yield
    finally:
        raise ConnectionError


@contextmanager
def grouping():
    try:
        yield
    except KeyError as error:
        raise ExceptionGroup("tasks", [error]) from None  # noqa: F821


REACTIONS = pytest.mark.parametrize(
    ("reaction", "raised", "counted"),
    [
        (passing_on, KeyError, (1, 0, 0)),
        (translating, LookupError, (1, 0, 0)),
        (failing_to_clean_up, ConnectionError, (0, 1, 0)),
        *[(grouping, Exception, (1, 0, 0))] * (sys.version_info >= (3, 11)),
    ],
)


@REACTIONS
@pytest.mark.parametrize("steps", [1, 2, 3])
def test_an_error_that_is_thrown_in_is_no_failure(breaker, steps, reaction, raised, counted):
    @breaker(fallback=lambda error: ["fallback"])
    def items():
        with reaction():
            while True:
                yield

    stream = items()
    for _ in range(steps):
        next(stream)
    with pytest.raises(raised):
        stream.throw(KeyError())
    assert counts(breaker) == counted


@REACTIONS
@pytest.mark.parametrize("steps", [1, 2])
def test_an_error_that_is_athrown_in_is_no_failure(breaker, steps, reaction, raised, counted):
    @breaker(fallback=lambda error: ["fallback"])
    async def items():
        with reaction():
            while True:
                yield

    async def main():
        stream = items()
        for _ in range(steps):
            await anext(stream)
        await stream.athrow(KeyError())

    with pytest.raises(raised):
        asyncio.run(main())
    assert counts(breaker) == counted


@pytest.mark.parametrize("steps", [1, 2])
def test_an_error_that_is_thrown_through_yield_from_is_no_failure(make, steps):
    outer, inner = make("outer"), make("inner")

    @outer
    def items():
        yield from inner(Sync.function([1, 2, 3]))()

    stream = items()
    for _ in range(steps):
        next(stream)
    with pytest.raises(KeyError):
        stream.throw(KeyError())
    assert counts(outer) == counts(inner) == (1, 0, 0)


@pytest.mark.parametrize("reaction", [passing_on, translating])
def test_a_streams_own_error_counts_whatever_it_was_thrown_through(breaker, reaction):
    @breaker
    def items():
        with suppress(KeyError):
            yield
        yield
        with reaction():
            yield from Sync.function([1, KeyError()])()

    stream = items()
    next(stream)
    stream.throw(KeyError())
    with pytest.raises(LookupError):
        list(stream)
    assert counts(breaker) == (0, 1, 0)


def test_the_block_of_a_context_manager_does_not_count(breaker):
    async def main():
        async with asynccontextmanager(breaker(Async.function([1])))():
            raise KeyError

    with pytest.raises(KeyError), contextmanager(breaker(Sync.function([1])))():
        raise KeyError
    with pytest.raises(KeyError):
        asyncio.run(main())
    assert counts(breaker) == (2, 0, 0)


@both
def test_a_returned_stream_is_no_hang_until_it_is_started(make, clock, kind):
    breaker = make(slow_call=1)
    stream = breaker.call(lambda: kind.function([1])())
    assert counts(breaker) == (0, 0, 1)
    clock.advance(60)
    assert (kind.take(stream), counts(breaker)) == ([1], (1, 0, 1))


class Paginator:
    def __init__(self, *script):
        self.items = Async.function(script)

    def __await__(self):
        return asyncio.sleep(0, "page").__await__()

    def __aiter__(self):
        return self.items()


@pytest.mark.parametrize("options", [{}, {"retries": 1}])
def test_an_awaitable_that_can_be_looped_over(make, options):
    breaker = make(max_concurrent=1)
    pages = breaker(lambda *script: Paginator(*script), **options)

    async def main():
        assert await pages() == "page"
        assert [item async for item in pages(1, 2)] == [1, 2]
        assert [item async for item in pages()] == []
        with pytest.raises(ConnectionError):
            [item async for item in pages(ConnectionError())]
        assert counts(breaker) == (3, 1, 0)
        plain = breaker(lambda: asyncio.sleep(0), **options)()
        assert not hasattr(plain, "__aiter__")
        await plain

    asyncio.run(main())
