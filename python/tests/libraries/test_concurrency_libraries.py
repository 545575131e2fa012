"""trio, anyio and gevent give the same outcomes as asyncio and threads."""

from contextlib import suppress

import anyio
import gevent
import pytest
from helpers import counts

backends = pytest.mark.parametrize("backend", ["asyncio", "trio"])


@backends
def test_a_cancel_scope_counts_only_after_a_long_wait(breaker, clock, backend):
    @breaker
    async def hang(seconds, scope):
        clock.advance(seconds)
        scope.cancel()
        await anyio.sleep_forever()

    async def main():
        for seconds in [0, 0, 1, 1, 1]:
            with anyio.CancelScope() as scope:
                await hang(seconds, scope)

    anyio.run(main, backend=backend)
    assert (breaker.state, counts(breaker)) == ("open", (0, 3, 2))


@backends
def test_a_deadline_cancels(breaker, backend):
    with pytest.raises(TimeoutError):
        anyio.run(breaker(anyio.sleep_forever, deadline=0.001, retries=1), backend=backend)
    assert counts(breaker) == (0, 1, 0)


@backends
def test_work_that_catches_its_timeout_has_timed_out(breaker, backend):
    @breaker(timeout=0.001)
    async def stubborn():
        with suppress(anyio.get_cancelled_exc_class()):
            await anyio.sleep_forever()

    with pytest.raises(TimeoutError):
        anyio.run(stubborn, backend=backend)
    assert counts(breaker) == (0, 1, 0)


@backends
def test_a_cancelled_task_group_lengthens_the_streak_once(breaker, clock, backend):
    async def main():
        async with anyio.create_task_group() as group:
            for _ in range(10):
                group.start_soon(breaker(anyio.sleep_forever))
            await anyio.wait_all_tasks_blocked()
            clock.advance(1)
            group.cancel_scope.cancel()

    anyio.run(main, backend=backend)
    assert (breaker.stats().streak, counts(breaker)) == (1, (0, 10, 0))


@backends
def test_timeout_retries_and_fallback(breaker, backend):
    guard = breaker(timeout=0.001, retries=1, retry_delay=0.001, fallback=lambda error: error)
    assert isinstance(anyio.run(guard(anyio.sleep_forever), backend=backend), TimeoutError)
    assert counts(breaker) == (0, 2, 0)


def test_gevent(breaker, clock):
    hang = breaker(gevent.sleep)
    for seconds in (0, 1):
        greenlet = gevent.spawn(hang, 60)
        gevent.idle()
        clock.advance(seconds)
        greenlet.kill()
    with pytest.raises(gevent.Timeout), gevent.Timeout(0.001):
        hang(60)
    gevent.joinall([gevent.spawn(hang, 0) for _ in range(50)], raise_error=True)
    assert counts(breaker) == (50, 2, 1)


def test_a_listener_that_yields_to_another_greenlet_keeps_events_in_order(breaker):
    heard = []
    breaker.on_state_change(lambda event: (gevent.sleep(0), heard.append(event.to_state)))
    orders = [breaker.trip, breaker.force_open, breaker.reset]
    gevent.joinall([gevent.spawn(order) for order in orders], raise_error=True)
    assert heard == ["open", "forced_open", "closed"]


def test_a_fleet_works_under_gevent_and_across_its_fork(store, run_script):
    source = """
        from gevent import monkey
        monkey.patch_all()
        import gevent, logging, os, threading
        from caudao import Breaker, Fleet

        logging.disable()
        fleet = Fleet(os.environ["CAUDAO_REDIS_URL"])
        assert fleet.ready(60)
        breaker, heard = Breaker("pay", fleet=fleet), threading.Event()
        breaker.on_state_change(lambda _: heard.set())
        if (child := os.fork()) == 0:
            Breaker("pay", fleet=Fleet(os.environ["CAUDAO_REDIS_URL"])).force_open()
            raise SystemExit(not heard.wait(60))
        print(heard.wait(60), os.waitpid(child, 0)[1])
    """
    assert run_script(source, "-W", "ignore::DeprecationWarning") == "True 0\n"
