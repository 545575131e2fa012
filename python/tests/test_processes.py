"""Process pools, forks, start-up and exit."""

import os

import pytest
from helpers import sized

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
QUIET_FORK = ("-W", "ignore::DeprecationWarning")


@pytest.fixture(params=[None, "redis", "folder"])
def _with_and_without_a_fleet(request):
    if request.param:
        request.getfixturevalue(request.param)


def test_a_rejection_crosses_a_process_pool(run_script):
    printed = run_script("""
        import logging
        from concurrent.futures import ProcessPoolExecutor
        from caudao import Breaker
        from caudao.testing import ManualClock

        logging.disable()
        breaker = Breaker("pool", clock=ManualClock())
        breaker.trip()

        @breaker
        def work():
            pass

        if __name__ == "__main__":
            with ProcessPoolExecutor(1) as pool:
                error = pool.submit(work).exception()
            print(type(error).__name__, error.breaker_name, error.reason, error.retry_after)
    """)
    assert printed == "CircuitOpenError pool open 3.0\n"


@needs_fork
@pytest.mark.usefixtures("_with_and_without_a_fleet")
def test_a_child_forked_under_load_has_a_working_breaker(run_script):
    forks = sized(20, 200)
    source = f"""
        import logging, os, signal, sys, threading, time
        from caudao import Breaker, Fleet, Registry

        logging.disable()
        sys.setswitchinterval(1e-4)
        url = os.environ.get("CAUDAO_REDIS_URL")
        fleet = Fleet(url) if url else None
        breaker = Breaker("busy", max_concurrent=3, consecutive_failures=2, fleet=fleet)
        breaker.reconfigure(open_for=1e-4)
        registry = Registry(3, fleet=fleet)

        @breaker.on_state_change
        def exit_when_forced(event):
            if event.to_state == "forced_open":
                os._exit(0)

        work = breaker(lambda number: 1 / (number % 4 // 2), fallback=lambda *_: None)

        def churn():
            for number in range(10**9):
                work(number)
                registry.get(str(number % 9))

        for _ in range(3):
            threading.Thread(target=churn, daemon=True).start()
        for _ in range({forks}):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                if fleet:
                    assert fleet.ready(30)
                    fleet.close()
                breaker.reset()
                permits = [breaker.try_acquire() for _ in range(3)]
                permits += [registry.get(str(key)).try_acquire() for key in range(9)]
                assert all(permits)
                breaker.force_open()
                time.sleep(60)  # In a fleet, its own thread may be the one to call the listener.
                os._exit(1)
            print(os.waitpid(child, 0)[1], end="", flush=True)
    """
    assert run_script(source, *QUIET_FORK) == "0" * forks


@needs_fork
def test_a_child_forked_while_threads_make_breakers_can_make_its_own(run_script):
    forks = sized(20, 500)
    source = f"""
        import itertools, logging, os, signal, sys, threading
        from caudao import Breaker, Registry, breakers

        logging.disable()
        sys.setswitchinterval(1e-4)
        registry = Registry(3)

        def churn():
            for number in itertools.count():
                registry.get(str(number % 50))

        for _ in range(8):
            threading.Thread(target=churn, daemon=True).start()
        for _ in range({forks}):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                made = {{Breaker("own"), registry.get("new")}}
                os._exit(not made <= set(breakers()))
            print(os.waitpid(child, 0)[1], end="", flush=True)
    """
    assert run_script(source, *QUIET_FORK) == "0" * forks


@needs_fork
def test_a_child_does_not_wait_for_threads_that_it_lacks(run_script):
    source = """
        import logging, os, threading
        from caudao import Breaker

        logging.disable()
        breaker = Breaker("stuck", max_concurrent=1)
        arrived, parent = threading.Semaphore(0), os.getpid()

        def stick(*_):
            if os.getpid() == parent:
                arrived.release()
                threading.Event().wait()

        breaker.on_state_change(stick)
        breaker.on_state_change(lambda event: print(event.to_state, flush=True))
        for target in (breaker(stick), breaker.force_open):
            threading.Thread(target=target, daemon=True).start()
            arrived.acquire()
        if os.fork() == 0:
            breaker.reset()
            print(breaker.call(str, "admitted"), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_script(source, *QUIET_FORK) == "closed\nadmitted\n"


@needs_fork
@pytest.mark.parametrize("first_use", ["breaker(int), 'x'", "breaker.call, int", "tripped.acquire"])
def test_a_fork_during_another_threads_first_call(run_script, first_use):
    source = f"""
        import logging, os, signal, sys, threading
        from contextlib import suppress
        from functools import partial
        from caudao import Breaker, RejectedError

        logging.disable()
        breaker, tripped = Breaker("first"), Breaker("tripped")
        tripped.trip()
        hog, use = partial(sum, range(3_000_000)), partial({first_use})

        def hog_and_use():
            # No bytecode runs between these, so the main thread's turn comes inside `use`.
            with suppress(ValueError, RejectedError):
                list(map(partial.__call__, [hog, use]))

        threading.Thread(target=hog_and_use).start()
        sys.setswitchinterval(10)
        hog()
        if os.fork() == 0:
            signal.alarm(10)
            hog_and_use()
            os._exit(0)
        print(os.wait()[1])
    """
    assert run_script(source, *QUIET_FORK) == "0\n"


@needs_fork
def test_forked_workers_draw_different_jitter(run_script):
    printed = run_script("""
        import logging, os
        from caudao import Breaker
        from caudao.testing import ManualClock

        logging.disable()
        breaker = Breaker("jitter", jitter=1, clock=ManualClock())
        breaker.trip()
        for _ in range(4):
            if os.fork() == 0:
                breaker.trip()
                print(breaker.stats().retry_after, flush=True)
                os._exit(0)
            os.wait()
    """)
    assert len(set(printed.split())) == 4


@pytest.mark.usefixtures("_with_and_without_a_fleet")
@pytest.mark.parametrize("attempt", range(sized(2, 200)))
def test_exit_while_daemon_threads_are_calling(run_script, attempt):
    printed = run_script("""
        import logging, os, threading, time
        from caudao import Breaker, Fleet, RejectedError

        logging.disable()
        url = os.environ.get("CAUDAO_REDIS_URL")
        fleet, other = (Fleet(url), Fleet(url)) if url else (None, None)

        def nap(*_):
            time.sleep(0.0001)

        def with_permit():
            with filtered.acquire():
                1 / 0

        class Slow(ZeroDivisionError):
            status = property(nap)

        def with_a_slow_error():
            raise Slow

        def churn(work, began):
            while True:
                try:
                    work()
                except (ZeroDivisionError, RejectedError):
                    pass
                began.set()

        plain, noisy = Breaker("plain", fleet=fleet), Breaker("noisy", fleet=fleet)
        (remote := Breaker("noisy", fleet=other)).on_state_change(nap)
        filtered = Breaker("filtered", ignore_on=lambda _: nap() or True, failure_on_result=nap)
        noisy.on_state_change(nap)
        for work in (
            plain(nap),
            lambda: plain.call(nap),
            Breaker("slow", consecutive_failures=10**9)(with_a_slow_error),
            filtered(int),
            with_permit,
            noisy(lambda: 1 / 0, fallback=nap),
            lambda: (noisy.trip(), noisy.reset()),
            lambda: nap(fleet and fleet.ready(1)),
        ):
            began = threading.Event()
            threading.Thread(target=churn, args=[work, began], daemon=True).start()
            assert began.wait(30)
        assert not url or (fleet.ready(30) and other.ready(30))

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.02)

        lingers = SlowExit()
        time.sleep(0.02)
        print("done")
    """)
    assert printed == "done\n"


@pytest.mark.usefixtures("_with_and_without_a_fleet")
@pytest.mark.parametrize("attempt", range(sized(2, 50)))
def test_exit_while_daemon_threads_make_and_evict_breakers(run_script, attempt):
    run_script(f"""
        import itertools, os, threading, time
        from caudao import Fleet, Registry

        class SlowToFree:
            def __init__(self, seconds):
                self.seconds = seconds

            def __del__(self, sleep=time.sleep):
                sleep(self.seconds)

        url = os.environ.get("CAUDAO_REDIS_URL")
        registry = Registry(2, fleet=Fleet(url) if url else None)

        def churn():
            for key in keys:
                registry.get(key).held = SlowToFree(0.001)

        keys = map(str, itertools.count())
        for _ in range(4):
            threading.Thread(target=churn, daemon=True).start()
        lingers = SlowToFree(0.02)
        # The shorter wait ends while the first breakers are made.
        time.sleep({attempt % 2 * 0.1})
    """)


def test_making_and_using_a_breaker_imports_nothing(run_script):
    """CPython can hang a child that is forked while another thread imports, or crash at exit."""
    printed = run_script("""
        import sys
        from caudao import Registry, health

        before = set(sys.modules)
        breaker = Registry(consecutive_failures=1, open_for=5).get("key")
        breaker.call(int)
        sys.modules["logging"].disable()
        for _ in range(2):
            breaker(int, fallback=print)("x")
        health()
        print(set(sys.modules) - before)
    """)
    assert printed.endswith("\nset()\n")


def test_importing_loads_nothing_heavy(run_script):
    printed = run_script("""
        import sys
        before = set(sys.modules)
        import caudao
        heavy = {"asyncio", "socket", "typing_extensions"}
        print(heavy & set(sys.modules) - before)
    """)
    assert printed == "set()\n"


def test_a_sub_interpreter_is_refused_and_leaves_the_main_one_unharmed(run_script):
    pytest.importorskip("_testcapi")
    printed = run_script("""
        import _testcapi, gc

        IMPORT = '''if True:
            try:
                import caudao
            except ImportError as error:
                print("WSGIApplicationGroup %{GLOBAL}" in str(error), flush=True)
        '''
        _testcapi.run_in_subinterp(IMPORT)
        from caudao import Breaker
        _testcapi.run_in_subinterp(IMPORT)
        gc.collect()
        print(Breaker("db").call(int, "7"))
    """)
    assert printed == "True\nTrue\n7\n"
