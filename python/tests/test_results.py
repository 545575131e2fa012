"""Results that are failures, and results that are not yet final."""

import asyncio
import inspect
from functools import wraps

import pytest
from helpers import CALLS, counts, raising

from caudao import BulkheadFullError, FailedResultError, http_failure

both_kinds = pytest.mark.parametrize("is_async", [False, True], ids=["def", "async def"])


class Response:
    is_closed = False

    def __init__(self, status):
        self.status, self.headers = status, {"Retry-After": "30"} if status == 429 else {}

    def close(self):
        self.is_closed = True


def call(breaker, function, is_async, **options):
    async def coroutine():
        return function()

    result = breaker(coroutine if is_async else function, retry_delay=0, **options)()
    return asyncio.run(result) if is_async else result


@pytest.mark.parametrize("run", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    ("test", "counts_throttling", "is_counted"),
    [
        (http_failure, False, False),
        (http_failure, True, True),
        (lambda it: bool(http_failure(it)) or it.status == 418, False, False),
        (lambda it: it.status == 429 or http_failure(it), False, True),
    ],
)
def test_a_throttled_result(make, run, test, counts_throttling, is_counted):
    breaker = make(
        failure_on_result=test, count_throttling=counts_throttling, consecutive_failures=1
    )
    response = Response(429)
    assert http_failure(response)
    assert run(breaker, lambda: response) is response
    expected = ((0, 1, 0), 30) if is_counted else ((0, 0, 1), None)
    assert (counts(breaker), breaker.stats().retry_after) == expected


@both_kinds
@pytest.mark.parametrize("retries", [2, 9])
def test_each_response_but_the_callers_is_closed(make, is_async, retries):
    responses = [Response(503) for _ in range(3)]
    breaker = make(failure_on_result=http_failure)
    assert call(breaker, iter(responses).__next__, is_async, retries=retries) is responses[2]
    assert [it.is_closed for it in responses] == [True, True, False]


def reraise(error):
    raise error


@both_kinds
@pytest.mark.parametrize(
    ("fallback", "is_handed_on"),
    [(lambda error: error.result.is_closed, False), (lambda it: it.result, True), (reraise, True)],
)
def test_a_fallback_may_read_the_response_or_hand_it_on(make, is_async, fallback, is_handed_on):
    response = Response(503)
    got = call(make(failure_on_result=http_failure), lambda: response, is_async, fallback=fallback)
    assert (got, response.is_closed) == ((response, False) if is_handed_on else (False, True))


def test_the_error_of_a_failed_result_does_not_show_it():
    assert str(FailedResultError("hunter2")) == "the call returned a str that is a failure"


def generator(*errors):
    yield 1
    for error in errors:
        raise error


async def async_generator(*errors):
    for item in generator(*errors):
        yield item


def read(stream):
    async def read_async():
        return [item async for item in stream]

    return list(stream) if inspect.isgenerator(stream) else asyncio.run(read_async())


both_generators = pytest.mark.parametrize("start", [generator, async_generator])


@both_generators
@both_kinds
@pytest.mark.parametrize("retries", [0, 1])
def test_a_returned_generator_counts_when_it_ends(breaker, start, is_async, retries):
    good = call(breaker, lambda: start(), is_async, retries=retries)
    bad = call(breaker, lambda: start(ConnectionError()), is_async, retries=retries)
    assert (type(good), good.__name__) == (type(start()), start.__name__)
    assert counts(breaker) == (0, 0, 2)
    assert read(good) == [1]
    pytest.raises(ConnectionError, read, bad)
    assert counts(breaker) == (1, 1, 2)


def test_the_fallback_stands_in_for_a_returned_generator_before_its_first_item(breaker):
    def rows(table):
        return (raising(ConnectionError())() for _ in table)

    assert list(breaker(rows, fallback=lambda error, table: [table])("users")) == ["users"]


def test_a_returned_generator_that_has_begun_can_be_sent_to(breaker):
    def echo():
        yield (yield)

    def begun():
        next(stream := echo())
        return stream

    assert breaker.call(begun).send("tea") == "tea"
    assert counts(breaker) == (1, 0, 0)


@both_generators
def test_a_generator_that_is_dropped_unread_frees_the_probe(breaker, clock, start, no_collector):
    breaker.trip()
    clock.advance(10)
    breaker.call(lambda: start())
    assert (read(breaker.call(lambda: start())), breaker.state) == ([1], "closed")


def test_a_generator_holds_a_slot_only_once_it_is_read(make):
    breaker = make(max_concurrent=1)
    first, second = (breaker.call(lambda: generator()) for _ in "12")
    next(first)
    pytest.raises(BulkheadFullError, next, second)


class Stream:
    def __next__(self):
        raise ConnectionError


@pytest.mark.parametrize("value", [iter([]), map(int, "x"), Stream()])
def test_any_other_iterator_is_a_plain_value(breaker, value):
    kind = type(value)
    assert breaker.call(lambda: value) is value
    assert (type(value), counts(breaker)) == (kind, (1, 0, 0))


@pytest.mark.parametrize("retries", [0, 1])
def test_a_coroutine_that_is_cancelled_before_it_starts_frees_its_slot(make, retries):
    async def main():
        coroutine = breaker(lambda: asyncio.sleep(60), retries=retries)()
        assert inspect.iscoroutine(coroutine)
        task = asyncio.create_task(coroutine)
        task.cancel()
        await asyncio.wait([task])
        assert (task.cancelled(), counts(breaker)) == (True, (0, 0, 1))
        breaker.acquire()

    breaker = make(max_concurrent=1)
    asyncio.run(main())


def test_the_fallback_of_a_decorated_async_def_is_awaitable_from_the_first_call(breaker):
    @breaker(fallback=lambda error, _: "cached")
    @wraps(asyncio.sleep)
    def decorated(seconds):
        return asyncio.sleep(seconds)

    async def main():
        return await decorated(0)

    breaker.trip()
    assert asyncio.run(main()) == "cached"
