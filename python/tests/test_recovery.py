"""Timeouts, retries, the fallback and cancellation."""

import asyncio
import sys
import time
import weakref
from contextlib import suppress

import pytest
from helpers import counts, raising

from caudao import CircuitOpenError


def sync_def(guard, body):
    return guard(body)


def async_def(guard, body):
    async def function(*args, **kwargs):
        return body(*args, **kwargs)

    return awaited(guard(function))


def async_def_with_timeout(guard, body):
    return async_def(lambda function: guard(function, timeout=60), body)


def lambda_of_coroutine(guard, body):
    return async_def(lambda function: guard(lambda *a, **k: function(*a, **k)), body)


def awaited(function):
    return lambda *args, **kwargs: asyncio.run(function(*args, **kwargs))


every_kind = pytest.mark.parametrize(
    "wrap", [sync_def, async_def, async_def_with_timeout, lambda_of_coroutine]
)


@pytest.fixture
def sleeps(monkeypatch):
    """Records each wait between attempts in place of making it."""
    waits = []

    async def sleep(seconds):
        time.sleep(seconds)

    monkeypatch.setattr(time, "sleep", waits.append)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    return waits


def in_turn(*results):
    remaining = iter(results)

    def body(*args, **kwargs):
        result = next(remaining)
        if isinstance(result, BaseException):
            raise result
        return result

    return body


@every_kind
def test_retries_until_a_success(breaker, wrap, sleeps):
    assert wrap(breaker(retries=5), in_turn(OSError(), OSError(), "ok"))() == "ok"
    assert counts(breaker) == (1, 2, 0)
    assert [wait <= most for wait, most in zip(sleeps, [0.1, 0.2], strict=True)] == [True, True]


@every_kind
def test_a_circuit_that_opens_during_the_wait_ends_the_retries(breaker, wrap, sleeps, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: breaker.trip())
    with pytest.raises(OSError, match="real"):
        wrap(breaker(retries=5), in_turn(OSError("real"), "never"))()


@every_kind
def test_a_retry_waits_for_the_hint(make, wrap, sleeps):
    wrap(make(retry_after=lambda error: 7)(retries=1), in_turn(OSError(), "ok"))()
    assert sleeps == [7]


@every_kind
def test_the_fallback_gets_the_error_and_the_arguments(breaker, wrap, sleeps):
    error = OSError()
    guarded = wrap(breaker(retries=2, fallback=lambda *a, **k: (a, k)), raising(error))
    assert guarded(1, key=2) == ((error, 1), {"key": 2})
    (rejection, one), keywords = guarded(1, key=2)
    assert (type(rejection), one, keywords) == (CircuitOpenError, 1, {"key": 2})


@every_kind
@pytest.mark.parametrize(
    "error", [KeyError(), IndexError(), KeyboardInterrupt(), asyncio.CancelledError()]
)
def test_excused_errors_and_cancellations_are_final(make, clock, wrap, error):
    breaker = make(ignore_on=KeyError, success_on=IndexError)

    def body():
        clock.advance(5)
        raise error

    with pytest.raises(type(error)):
        wrap(breaker(retries=2, fallback=pytest.fail), body)()
    assert sum(counts(breaker)) == 1


def test_an_async_fallback_is_awaited(breaker):
    async def fallback(error):
        return "stand-in"

    guarded = async_def(breaker(fallback=fallback), raising(OSError()))
    assert [guarded() for _ in range(4)] == ["stand-in"] * 4


def test_work_under_a_timeout_runs_in_the_callers_task(breaker):
    @breaker(timeout=60)
    async def task_inside():
        return asyncio.current_task()

    async def same_task():
        return await task_inside() is asyncio.current_task()

    assert asyncio.run(same_task())


def test_a_timeout_cancels_the_work_and_counts_whatever_the_filters_say(make):
    breaker, cancelled = make(ignore_on=Exception), []

    @breaker(timeout=0.001, retries=1, retry_delay=0)
    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(True)

    with pytest.raises(TimeoutError, match=r"timed out after 0\.001 s") as caught:
        asyncio.run(hang())
    assert isinstance(caught.value, asyncio.TimeoutError)
    assert (cancelled, counts(breaker)) == ([True, True], (0, 2, 0))


def test_a_timeout_leaves_the_task_uncancelled(breaker):
    async def main():
        with pytest.raises(TimeoutError):
            await breaker(asyncio.sleep, timeout=0.001)(60)
        return getattr(asyncio.current_task(), "cancelling", int)()

    assert asyncio.run(main()) == 0


@pytest.mark.skipif(sys.version_info < (3, 11), reason="tasks count cancellations from 3.11")
def test_a_timeout_does_not_swallow_the_callers_cancellation(breaker):
    @breaker(timeout=0.001, fallback=pytest.fail)
    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            asyncio.current_task().cancel()

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(hang())


def test_a_timeout_is_refused_for_a_plain_function(breaker):
    with pytest.raises(TypeError, match=r"cannot stop a plain function.*own timeout.*slow_call"):
        breaker(timeout=1)(print)


@pytest.mark.parametrize("options", [{}, {"timeout": 60}, {"retries": 3, "fallback": pytest.fail}])
def test_a_callers_deadline_opens_it_but_quick_cancellations_do_not(breaker, clock, options):
    @breaker(**options)
    async def hang(seconds, started):
        clock.advance(seconds)
        started.set()
        await asyncio.Event().wait()

    async def give_up_after(seconds):
        started = asyncio.Event()
        task = asyncio.ensure_future(hang(seconds, started))
        await started.wait()
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(task, 0)

    async def main():
        for seconds in [1, 1, *[0] * 50]:
            await give_up_after(seconds)
        assert (breaker.state, counts(breaker)) == ("closed", (0, 2, 50))
        await give_up_after(1)

    asyncio.run(main())
    assert breaker.state == "open"


def test_exactly_the_probes_run_when_a_crowd_of_tasks_arrives(make, clock):
    breaker = make(probes=2)

    async def main(call):
        breaker.trip()
        clock.advance(10)
        results = await asyncio.gather(
            *(call(0, "ran") for _ in range(100)), return_exceptions=True
        )
        assert (results.count("ran"), breaker.state) == (2, "closed")

    for _ in range(3):
        asyncio.run(main(breaker(asyncio.sleep)))
        asyncio.run(main(lambda *args: breaker.call(asyncio.sleep, *args)))


@pytest.mark.parametrize("options", [{}, {"retries": 1}, {"retries": 1, "fallback": lambda *_: 0}])
@pytest.mark.parametrize("kind", ["def", "async def", "async def with timeout", "lambda"])
@pytest.mark.parametrize("outcome", ["rejected", "failed", "excused", "opened", "recovered"])
@pytest.mark.usefixtures("no_collector")
def test_a_calls_arguments_are_freed_without_the_collector(make, outcome, kind, options):
    class Argument:
        attempts = 0

    def body(argument):
        argument.attempts += 1
        if outcome != "recovered" or argument.attempts == 1:
            raise KeyError if outcome == "excused" else ConnectionError

    async def coroutine(argument):
        body(argument)

    breaker = make(ignore_on=KeyError, consecutive_failures=1 if outcome == "opened" else 9)
    if outcome == "rejected":
        breaker.trip()
    function = {"def": body, "lambda": lambda argument: coroutine(argument)}.get(kind, coroutine)
    timeout = 60 if "timeout" in kind else None
    guarded = breaker(function, timeout=timeout, retry_delay=0, **options)

    async def is_freed():
        argument = Argument()
        reference = weakref.ref(argument)
        with suppress(CircuitOpenError, ConnectionError, KeyError):
            if asyncio.iscoroutine(result := guarded(argument)):
                await result
        del argument
        return reference() is None

    assert asyncio.run(is_freed())


@pytest.mark.usefixtures("no_collector")
def test_a_timed_out_calls_arguments_are_freed_without_the_collector(breaker):
    @breaker(timeout=1e-6, retries=1, retry_delay=0)
    async def wait(event):
        await event.wait()

    async def is_freed():
        event = asyncio.Event()
        reference = weakref.ref(event)
        with suppress(TimeoutError):
            await wait(event)
        del event
        # The task holds its last cancellation until its next step.
        await asyncio.sleep(0)
        return reference() is None

    assert asyncio.run(is_freed())
