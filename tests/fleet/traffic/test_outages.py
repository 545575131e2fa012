"""Processes with default options, in real time. Run with -rP to see the figures."""

import logging
import multiprocessing
import os
import random
import signal
import threading
import time
from contextlib import suppress

import pytest

from caudao import Breaker, Fleet, RejectedError

FORKING = multiprocessing.get_context("fork")
PERIOD = 3


class Traffic:
    """Members that each call at given moments, and tell how each call went."""

    def __init__(self, url):
        self.url, self.processes, self.results = url, [], FORKING.Queue()
        self.start, self.started = FORKING.Value("d"), FORKING.Event()

    def add(self, moments, service, ends):
        """`service(time)` is "up", "down" or "hung"."""
        arguments = [len(self.processes), moments, service, ends]
        self.processes.append(FORKING.Process(target=self._member, args=arguments, daemon=True))

    def run(self):
        """For each member: its calls as (time, what happened), and its changes as (time, state)."""
        for process in self.processes:
            process.start()
        assert all(self.results.get(timeout=60) for _ in self.processes)
        self.start.value = time.monotonic() + 0.5
        self.started.set()
        results = dict(self.results.get(timeout=120) for _ in self.processes)
        for process in self.processes:
            process.kill()
            process.join()
        return [results[index] for index in range(len(results))]

    def _member(self, index, moments, service, ends):
        logging.disable()
        breaker, calls, changes = Breaker("service", fleet=(fleet := Fleet(self.url))), [], []
        self.results.put(fleet.ready(30))
        self.started.wait()
        start, hung = self.start.value, []
        breaker.on_state_change(lambda it: changes.append((time.monotonic() - start, it.to_state)))
        for moment in moments:
            time.sleep(max(0, start + moment - time.monotonic()))
            permit, now = breaker.try_acquire(), time.monotonic() - start
            calls.append((now, service(now) if permit else "rejected"))
            if calls[-1][1] == "hung":
                # As if a timeout of 10 s ended it.
                hung.append((now + 10, permit))
            elif permit:
                permit.success() if calls[-1][1] == "up" else permit.failure()
            while hung and hung[0][0] < now:
                hung.pop(0)[1].failure()
        time.sleep(max(0, start + ends - time.monotonic()))
        self.results.put((index, (calls, list(changes))))
        threading.Event().wait()


def evenly(rate, ends, offset=0.0):
    return [(offset + number) / rate for number in range(int(ends * rate))]


@pytest.mark.parametrize("ratio", [0.1, 10, 1000])
@pytest.mark.parametrize(("sick", "how"), [(1, "down"), (3, "down"), (1, "hung"), (3, "hung")])
def test_the_healthy_lose_at_most_one_period(store, sick, how, ratio):
    traffic, rate, ends = Traffic(store.url), min(10, 500 / ratio), 18
    for index in range(4):
        traffic.add(evenly(rate, ends, index / 4), lambda _: "up", ends)
    for index in range(sick):
        traffic.add(evenly(rate * ratio, ends, index / 3), lambda at: how if at > 1 else "up", ends)
    rejected = [at for calls, _ in traffic.run()[:4] for at, what in calls if what == "rejected"]
    print(f"{len(rejected)} of {4 * rate * ends:.0f} healthy calls were rejected")
    assert not rejected or max(rejected) - min(rejected) <= PERIOD


@pytest.mark.parametrize("rate", [2, 8, 25])
def test_eight_quiet_workers_send_at_most_ten_calls_to_a_dead_service(store, rate):
    traffic = Traffic(store.url)
    for index in range(8):
        traffic.add(evenly(rate / 8, 4, index / 8), lambda _: "down", 4)
    results = traffic.run()
    opened = max(changes[0][0] for _, changes in results)
    sent = sum(at < opened and what == "down" for calls, _ in results for at, what in calls)
    print(f"{sent} calls were sent before all were open")
    assert sent <= 10


@pytest.mark.parametrize("returns", [12.1, 13.6])
def test_sixty_four_quiet_members_recover_within_two_periods(store, returns):
    traffic, ends = Traffic(store.url), returns + 2 * PERIOD
    for index in range(64):
        traffic.add([index] * (index < ends), lambda at: "up" if at > returns else "down", ends)
    last_changes = [changes[-1] for _, changes in traffic.run()]
    print(f"all were closed {max(last_changes)[0] - returns:.1f} s after the service's return")
    assert {state for _, state in last_changes} == {"closed"}


def test_thirty_two_busy_members_send_at_most_two_probes_a_period(store):
    traffic, periods = Traffic(store.url), 8
    ends = 1 + periods * PERIOD
    for index in range(32):
        traffic.add(evenly(100, ends, index / 32), lambda at: "down" if at > 0.5 else "up", ends)
    probes = sum(at > 1.5 and what == "down" for calls, _ in traffic.run() for at, what in calls)
    print(f"{probes / periods:.2f} probes a period")
    assert periods / 2 <= probes <= 2 * periods


def test_members_that_are_killed_while_they_write_harm_no_other(store, caplog):
    def churn(seed):
        logging.disable()
        rng, fleet = random.Random(seed), Fleet(store.url)
        while True:
            breaker = Breaker(f"{rng.randrange(50)}", fleet=fleet, consecutive_failures=1)
            with suppress(RejectedError):
                rng.choice([Breaker.reset, Breaker.trip, lambda it: it.acquire().failure()])(
                    breaker
                )
            time.sleep(0.0005)

    watched = Breaker("watched", fleet=(fleet := Fleet(store.url)))
    for seed in range(100):
        (process := FORKING.Process(target=churn, args=[seed])).start()
        time.sleep(random.Random(seed).uniform(0.005, 0.1))
        os.kill(process.pid, signal.SIGKILL)
        process.join()
    Breaker("watched", fleet=(other := Fleet(store.url))).force_open()
    other.close()
    deadline = time.monotonic() + 30
    while watched.state != "forced_open":
        assert time.monotonic() < deadline
        time.sleep(0.01)
    fleet.close()
    # A write that is cut short leaves a garbled line.
    assert caplog.text.count("out of reach") == caplog.text.count("garbled") <= 1
