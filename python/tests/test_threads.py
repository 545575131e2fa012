import itertools
import logging
import sys
import sysconfig
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from helpers import STYLES, counts, eventually, sized

from caudao import RejectedError


def on_threads(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


@pytest.fixture(autouse=True)
def _switch_often():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.parametrize("run", STYLES.values(), ids=STYLES)
def test_exactly_the_probes_run_when_a_crowd_arrives(make, clock, run):
    breaker = make(probes=2)
    all_decided = threading.Barrier(100, timeout=60)

    def arrive(_):
        try:
            run(breaker, all_decided.wait)
        except RejectedError:
            all_decided.wait()
            return "rejected"
        return "ran"

    for _ in range(2):
        breaker.trip()
        clock.advance(10)
        assert (on_threads(100, arrive).count("ran"), breaker.state) == (2, "closed")


@pytest.mark.parametrize("run", STYLES.values(), ids=STYLES)
def test_guarded_calls_run_side_by_side(breaker, run):
    inside = threading.Barrier(16, timeout=60)
    assert sorted(on_threads(16, lambda _: run(breaker, inside.wait))) == list(range(16))


def test_totals_are_exact(make):
    breaker = make(consecutive_failures=10**6)
    divide = breaker(lambda number: 1 / (number % 100))

    def work(_):
        for number in range(10_000):
            with suppress(ZeroDivisionError):
                divide(number)

    on_threads(12, work)
    assert counts(breaker) == (12 * 9900, 12 * 100, 0)


def test_a_permit_shared_by_threads_is_reported_once(make):
    breaker = make(consecutive_failures=10**6, max_concurrent=2000)
    permits = [breaker.acquire() for _ in range(2000)]
    methods = ["success", "failure", "ignore", "answered"]
    on_threads(4, lambda index: [getattr(permit, methods[index])() for permit in permits])
    permits.clear()
    assert sum(counts(breaker)) == 2000


def test_events_form_a_chain(breaker, caplog):
    caplog.set_level(logging.ERROR, "caudao")
    events = []
    breaker.on_state_change(events.append)
    orders = [breaker.trip, breaker.reset, breaker.force_open]
    on_threads(4, lambda index: [orders[(index + turn) % 3]() for turn in range(10_000)])
    assert len(events) >= 20_000
    assert all(one.to_state == two.from_state for one, two in itertools.pairwise(events))
    assert events[-1].to_state == breaker.state


def test_64_threads_on_a_flapping_service(make, clock, caplog):
    caplog.set_level(logging.ERROR, "caudao")
    breaker, events = make(probes=3, probe_timeout=10**6), []
    breaker.on_state_change(events.append)
    healthy, over = threading.Event(), threading.Event()
    trial = None

    @breaker
    def serve(trial):
        if trial is not None:
            probes, verdict = trial
            probes.append(None)
            verdict.wait()
        if not healthy.is_set():
            raise ConnectionError

    def call_until_over(_):
        seen = Counter()
        while not over.is_set():
            try:
                serve(trial)
                seen["successes"] += 1
            except ConnectionError:
                seen["failures"] += 1
            except RejectedError:
                seen["rejected"] += 1
            if seen.total() % 20 == 0:
                time.sleep(0.001)  # Or the thread that runs the test would seldom get a turn.
        return seen

    def flap():
        nonlocal trial
        healthy.clear()
        eventually(lambda: breaker.state == "open")
        # A call that sees this began after the circuit opened, so it runs only as a probe.
        trial = probes, verdict = [], threading.Event()
        clock.advance(10)
        before = breaker.stats().rejected
        try:
            eventually(lambda: breaker.stats().rejected > before + 500)
            admitted, trial = len(probes), None
        finally:
            verdict.set()
        healthy.set()
        eventually(lambda: clock.advance(10) or breaker.state == "closed")
        return admitted

    with ThreadPoolExecutor(64) as pool:
        tallies = pool.map(call_until_over, range(64))
        try:
            admitted = [flap() for _ in range(sized(4, 150))]
        finally:
            over.set()
    assert max(admitted) <= 3
    stats = breaker.stats()
    assert sum(tallies, Counter()) == {
        name: getattr(stats, name) for name in ("successes", "failures", "rejected")
    }
    assert all(one.to_state == two.from_state for one, two in itertools.pairwise(events))
    assert (events[-1].to_state, stats.opened) == (
        "closed",
        sum(e.to_state == "open" for e in events),
    )


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="it has a GIL")
def test_importing_leaves_the_gil_off(run_script):
    assert run_script("import caudao, sys; print(sys._is_gil_enabled())") == "False\n"
