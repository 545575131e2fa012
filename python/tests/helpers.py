"""Every way to guard a function, each behind the same synchronous call, and small tools."""

import asyncio
import functools
import os
import time


def _as_coroutine(body):
    async def function(*args, **kwargs):
        await asyncio.sleep(0)
        return body(*args, **kwargs)

    return function


def _generator(breaker, body):
    @breaker
    def function():
        yield body()

    [value] = function()
    return value


def _async_generator(breaker, body):
    @breaker
    async def function():
        yield body()

    async def drain():
        [value] = [value async for value in function()]
        return value

    return asyncio.run(drain())


def _with(breaker, body):
    with breaker.acquire():
        return body()


def _async_with(breaker, body):
    async def function():
        async with breaker.acquire():
            return body()

    return asyncio.run(function())


def _method(breaker, body):
    class Client:
        @breaker
        def get(self):
            return body()

    return Client().get()


# These see the returned value, so `failure_on_result` applies to them.
CALLS = {
    "def": lambda breaker, body: breaker(body)(),
    "method": _method,
    "call": lambda breaker, body: breaker.call(body),
    "call partial": lambda breaker, body: breaker.call(functools.partial(body)),
    "async def": lambda breaker, body: asyncio.run(breaker(_as_coroutine(body))()),
    "async call": lambda breaker, body: asyncio.run(breaker.call(_as_coroutine(body))),
    "async timeout": lambda breaker, body: asyncio.run(breaker(_as_coroutine(body), timeout=60)()),
    "lambda": lambda breaker, body: asyncio.run(breaker(lambda: _as_coroutine(body)())()),
}
STYLES = CALLS | {
    "generator": _generator,
    "async generator": _async_generator,
    "with": _with,
    "async with": _async_with,
}


def raising(error):
    def body(*args, **kwargs):
        raise error

    return body


def counts(breaker):
    stats = breaker.stats()
    return stats.successes, stats.failures, stats.ignored


def eventually(condition):
    """Waits for another thread or process to bring something about."""
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def sized(quick, long):
    """How much a test does: `make stress-python` asks for the long run."""
    return long if os.environ.get("CAUDAO_STRESS") else quick
