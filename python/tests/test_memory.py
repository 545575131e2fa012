"""Memory, as the system sees it, so that the native half counts too."""

import sys

import pytest
from helpers import sized

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")

PROGRAM = """
import asyncio, gc, logging, mmap
from contextlib import suppress
from pathlib import Path
from caudao import Breaker, Registry

def resident():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

logging.disable()
{work}
for number in range({times} // 5):
    work(number)
before = resident()
for number in range({times} // 5, {times}):
    work(number)
print(resident() - before)
"""
CALLS = """
breaker = Breaker("busy", consecutive_failures=2, open_for=1e-5, slow_call=60, max_concurrent=9)
breaker.on_state_change(id)
plain = breaker(lambda number: [number] * (1 // (number % 50 > 2)), fallback=lambda *_: None)
coroutine = Breaker("async")(asyncio.sleep)

def work(number):
    if number % 10:
        return plain(number)
    for _ in coroutine(0, [number]).__await__():
        pass
    breaker.try_acquire()
"""
BREAKERS = """
def work(number):
    breaker = Breaker(f"{number:0100}", failure_rate=0.5, consecutive_failures=1)
    breaker.on_state_change(lambda _: breaker)
    with suppress(ZeroDivisionError):
        breaker(lambda: 1 / 0)()
    if number % 200 == 0:
        gc.collect()
"""
KEYS = """
registry = Registry(500, consecutive_failures=1)

def work(number):
    permit = registry.get(f"{number:0100}").acquire()
    permit.success() if number % 7 else permit.failure()
"""


@pytest.mark.parametrize(
    ("work", "times"),
    [(CALLS, sized(50_000, 10**7)), (BREAKERS, sized(5_000, 10**5)), (KEYS, sized(10_000, 10**6))],
    ids=["calls", "breakers made and dropped", "a registry's keys"],
)
def test_memory_stays_flat(run_script, work, times):
    assert int(run_script(PROGRAM.format(work=work, times=times))) < 2**20


def test_the_collector_never_meets_a_half_made_wrapper(run_script):
    printed = run_script("""
        import gc, sys
        from caudao import Breaker, Registry

        breaker, kept, half_made = Breaker("db"), [], []
        wrapper = type(breaker(int))

        def look(*_):
            young = [one for one in gc.get_objects(0) if type(one) is wrapper]
            half_made.extend(1 for one in young if breaker not in gc.get_referents(one))

        # Without the GIL there are no generations, and each look would go through everything.
        if getattr(sys, "_is_gil_enabled", lambda: True)():
            gc.callbacks.append(look)
        for turn in range(1000):
            gc.set_threshold(turn % 60 + 1)
            # Only a dict that is not recycled can set off a collection.
            kept.append([{} for _ in range(90 + turn % 7)])
            kept.extend([breaker(int), Registry()])
        print(len(half_made), gc.isenabled())
    """)
    assert printed == "0 True\n"
