"""What tests/calls cannot say about `deadline`: that it counts down, and from when."""

import asyncio
from types import SimpleNamespace

import pytest
from helpers import counts

from caudao import _event_loop, _recovery, _wrap


@pytest.fixture
def timers(clock, monkeypatch):
    """Puts the deadline and the waits on the manual clock. A wait runs `late` seconds over."""

    def sleep(seconds):
        clock.advance(seconds + timers.late)

    async def sleep_async(seconds):
        sleep(seconds)

    timers = SimpleNamespace(monotonic=clock.now, sleep=sleep, late=0)
    monkeypatch.setattr(_wrap, "time", timers)
    monkeypatch.setattr(_recovery, "time", timers)
    monkeypatch.setattr(_event_loop, "now", clock.now)
    monkeypatch.setattr(_event_loop, "sleep", sleep_async)
    return timers


@pytest.mark.parametrize("style", ["def", "async def", "def that returns a coroutine"])
@pytest.mark.parametrize(("late", "starts"), [(0, [0, 4, 8]), (9, [0])])
def test_attempts_and_waits_use_it_up(make, clock, timers, style, late, starts):
    timers.late, started = late, []

    def fail():
        started.append(clock.now())
        clock.advance(3)
        raise ConnectionError

    async def coroutine():
        fail()

    function = {"def": fail, "async def": coroutine}.get(style, lambda: coroutine())
    breaker = make(consecutive_failures=100, retry_after=lambda _: 1)
    guarded = breaker(function, deadline=11.5, retries=9, retry_delay=0)
    with pytest.raises(ConnectionError):
        asyncio.run(guarded())
    assert started == starts
    with pytest.raises(ConnectionError):
        asyncio.run(guarded())
    assert len(started) == 2 * len(starts)


@pytest.mark.parametrize(("timeout", "deadline", "attempts"), [(0.002, 60, 2), (60, 0.002, 1)])
def test_the_earlier_limit_cancels_and_is_named(breaker, timeout, deadline, attempts):
    sleep = breaker(asyncio.sleep, timeout=timeout, deadline=deadline, retries=1, retry_delay=0)
    with pytest.raises(TimeoutError, match=r"after 0\.002 s"):
        asyncio.run(sleep(60))
    assert counts(breaker) == (0, attempts, 0)


def test_a_blocking_method_keeps_its_late_answer(breaker, clock, timers):
    class Client:
        @breaker(deadline=1)
        def get(self, ends):
            clock.advance(2)
            return ends

    assert (Client().get(ends="late"), counts(breaker)) == ("late", (1, 0, 0))


def test_it_is_refused_for_a_stream_and_when_it_is_no_duration(breaker):
    def stream():
        yield

    with pytest.raises(TypeError, match="deadline cannot be given for a stream"):
        breaker(stream, deadline=1)
    with pytest.raises(ValueError, match="deadline"):
        breaker(print, deadline=0)
