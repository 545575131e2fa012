"""What Python adds to a fleet. The core's tests cover the protocol."""

import asyncio
import gc
import json
import logging
import queue
import signal
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import pytest
from helpers import STYLES, counts, eventually, raising
from redis_server import PASSWORD

from caudao import Breaker, CircuitOpenError, Fleet, Registry
from caudao.testing import ManualClock


def heard_by(source):
    """A function that waits for the next event."""
    events = queue.Queue()
    source.on_state_change(events.put)
    return lambda: events.get(timeout=60)


@pytest.mark.parametrize("run", STYLES.values(), ids=STYLES)
def test_one_members_failures_open_another(join, run):
    here, there = (Breaker("pay", fleet=join(), consecutive_failures=1, open_for=600) for _ in "12")
    next_event = heard_by(there)
    run(there, int)
    with pytest.raises(ConnectionError):
        run(here, raising(ConnectionError()))
    assert next_event()[:5] == ("pay", "closed", "open", "fleet", None)
    with pytest.raises(CircuitOpenError):
        run(there, int)


def test_one_members_probe_closes_another(join):
    here, there = (Breaker("pay", fleet=join(), open_for=0.05) for _ in "12")
    next_event = heard_by(there)
    here.trip()
    assert next_event().from_state == "closed"
    eventually(here.try_acquire).success()
    eventually(lambda: next_event().to_state == "closed")


def test_the_quorum_and_the_prefix_reach_the_core(join):
    def member(**options):
        return Breaker("pay", fleet=join(**options), consecutive_failures=1, open_for=600)

    first, third, apart = member(quorum=2), member(quorum=2), member(prefix="apart")
    first.acquire().failure()
    first._fleet.close()
    second = member(quorum=2)
    assert second.state == "closed"
    second.acquire().failure()
    eventually(lambda: third.state == "open")
    assert apart.state == member(prefix="apart").state == "closed"


def test_a_registrys_new_breaker_follows_at_once_and_its_listener_hears(join):
    fleet = join()
    Breaker("pay", fleet=fleet).force_open()
    fleet.close()
    registry, heard = Registry(fleet=join()), []
    registry.on_state_change(lambda event: heard.append(registry.get(event.name).state))
    assert registry.get("pay").try_acquire() is None
    eventually(lambda: heard == ["forced_open"])


def test_a_listener_may_exit_or_close_the_fleet(join, caplog):
    fleet = join()
    here, there = Breaker("pay", fleet=join()), Breaker("pay", fleet=fleet)
    stop = there.on_state_change(sys.exit)
    here.force_open()
    eventually(lambda: "a listener of circuit 'pay' raised" in caplog.text)
    stop()
    there.on_state_change(lambda _: fleet.close())
    next_event = heard_by(there)
    here.reset()
    assert next_event().to_state == "closed"


def test_events_that_wait_behind_a_slow_listener_still_come(join):
    fleet, heard = join(), []
    here, there = Breaker("pay", fleet=join()), Breaker("pay", fleet=fleet)

    @there.on_state_change
    def slow(event):
        heard.append(event.to_state)
        if event.to_state == "forced_open":
            fleet.close()  # So that nothing wakes the event thread again.
            other = threading.Thread(target=there.reset)
            other.start()
            other.join()
            time.sleep(1.1)

    here.force_open()
    eventually(lambda: heard == ["forced_open", "closed"])


def test_a_breaker_in_a_fleet_is_collected(join):
    breaker = Breaker("pay", fleet=join())
    breaker.on_state_change(lambda _, breaker=breaker: breaker.state)
    reference = weakref.ref(breaker)
    del breaker
    gc.collect()
    assert reference() is None


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_dropped_fleets_leave_no_thread_or_socket(store, run_script):
    run_script("""
        import os, time
        from caudao import Breaker, Fleet

        def in_use():
            return len(os.listdir("/proc/self/fd")) + len(os.listdir("/proc/self/task"))

        kept = Fleet(os.environ["CAUDAO_REDIS_URL"])
        assert kept.ready(60)
        before = in_use()
        for _ in range(20):
            assert Breaker("pay", fleet=Fleet(os.environ["CAUDAO_REDIS_URL"]))._fleet.ready(60)
        while in_use() > before:
            time.sleep(0.01)
    """)


def test_without_redis_it_decides_alone_says_so_once_and_rejoins(redis, caplog):
    caplog.set_level(logging.INFO, "caudao")
    redis.kill()
    fleet = Fleet(redis.url)
    breaker = Breaker("pay", fleet=fleet, consecutive_failures=1, open_for=600)
    assert not fleet.ready(0.3)
    breaker.acquire().failure()
    assert breaker.state == "open"
    eventually(lambda: "out of reach" in caplog.text)
    redis.start()
    assert fleet.ready(60)
    eventually(lambda: f"{redis.port} is back" in caplog.text)
    fleet.close()
    assert caplog.text.count(f"{redis.port} is out of reach") == 1
    assert PASSWORD not in caplog.text
    assert repr(fleet) == f"<Fleet at 127.0.0.1:{redis.port}>"


def test_a_frozen_redis_holds_up_no_event_loop(redis):
    breaker = Breaker("pay", fleet=(fleet := Fleet(redis.url)))
    assert fleet.ready(60)
    redis.process.send_signal(signal.SIGSTOP)

    async def main():
        waiting = asyncio.create_task(asyncio.to_thread(Fleet(redis.url).ready, 60))
        for _ in range(100):
            breaker.trip()
            breaker.reset()
            await breaker.call(asyncio.sleep, 0)
        assert not waiting.done()
        redis.process.send_signal(signal.SIGCONT)
        return await waiting

    assert asyncio.run(main())
    assert counts(breaker) == (100, 0, 0)
    fleet.close()


@pytest.mark.parametrize(
    ("mistake", "error", "mentions"),
    [
        (lambda url: Fleet(url.replace("redis", "http")), ValueError, "(?i)url"),
        (lambda url: Fleet(url.encode()), TypeError, "str"),
        (lambda url: Fleet(url, quorum=0), ValueError, "quorum"),
        (lambda url: Fleet(url, quorum="2"), TypeError, "quorum"),
        (lambda url: Fleet(url, prefix="{a}"), ValueError, "prefix"),
        (lambda url: Fleet(url).ready(-1), ValueError, "timeout"),
        (lambda url: Breaker("pay", fleet=url), TypeError, "fleet must be a caudao.Fleet"),
        (lambda url: Registry(fleet=url), TypeError, "fleet must be a caudao.Fleet"),
        (lambda url: Breaker("pay").reconfigure(fleet=Fleet(url)), TypeError, "only when"),
    ],
)
def test_mistakes_are_named_without_the_password(redis, mistake, error, mentions):
    with pytest.raises(error, match=mentions) as caught:
        mistake(redis.url)
    assert PASSWORD not in repr(caught.value)


def test_a_command_just_before_exit_is_passed_on(join, run_script):
    run_script("""
        import logging, os
        from caudao import Breaker, Fleet

        logging.disable()
        kept = Breaker("kept", fleet=Fleet(os.environ["CAUDAO_REDIS_URL"]))
        kept.force_open()
        Breaker("dropped", fleet=Fleet(os.environ["CAUDAO_REDIS_URL"])).force_open()
    """)
    registry = Registry(fleet=join())
    assert registry.get("kept").state == registry.get("dropped").state == "forced_open"


def test_so_is_one_from_a_child_of_multiprocessing(join, run_script):
    source = """
        import logging, multiprocessing, os
        from caudao import Breaker, Fleet

        logging.disable()
        fleet = Fleet(os.environ["CAUDAO_REDIS_URL"])
        for name in "abcde":
            order = Breaker(name, fleet=fleet).force_open
            (child := multiprocessing.get_context("fork").Process(target=order)).start()
            child.join()
    """
    run_script(source, "-W", "ignore::DeprecationWarning")
    registry = Registry(fleet=join())
    assert {registry.get(name).state for name in "abcde"} == {"forced_open"}


def test_a_signal_interrupts_the_wait(redis, run_script):
    redis.kill()
    printed = run_script("""
        import logging, os, signal
        from caudao import Fleet

        logging.disable()
        fleet = Fleet(os.environ["CAUDAO_REDIS_URL"])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            fleet.ready(3600)
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert printed == "interrupted\n"


def test_forked_workers_are_members_in_their_own_right(store, run_script):
    source = """
        import logging, multiprocessing, os, threading
        from caudao import Breaker, Fleet

        logging.disable()
        fleet = Fleet(os.environ["CAUDAO_REDIS_URL"], quorum=2)
        breaker = Breaker("pay", fleet=fleet, consecutive_failures=1, open_for=600)
        opened = threading.Event()
        breaker.on_state_change(lambda _: opened.set())
        assert fleet.ready(60)
        # Those that fail exit before they can leave word of the quorum for one that joins late.
        joined = multiprocessing.get_context("fork").Barrier(3)
        for fails in (False, True, True):
            if os.fork() == 0:
                assert fleet.ready(60)
                joined.wait(60)
                if fails:
                    breaker.acquire().failure()
                raise SystemExit(not opened.wait(60))
        print(opened.wait(60), [os.wait()[1] for _ in range(3)])
    """
    assert run_script(source, "-W", "ignore::DeprecationWarning") == "True [0, 0, 0]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_child_opens_nothing_before_its_first_use_so_a_daemons_files_stay_its_own(
    store, run_script, tmp_path
):
    source = """
        import logging, os, subprocess, threading
        from caudao import Breaker, Fleet

        logging.disable()
        fleet = Fleet(os.environ["CAUDAO_REDIS_URL"])
        breaker = Breaker("pay", fleet=fleet, consecutive_failures=9)
        assert fleet.ready(60)
        breaker.call(int), breaker.call(int)

        def is_alone():
            assert len(os.listdir("/proc/self/task")) == 1

        subprocess.run(["true"], preexec_fn=is_alone, check=True)
        if os.fork() == 0:
            if os.fork():
                os._exit(os.wait()[1] != 0)
            is_alone()
            os.closerange(3, 1024)
            files = [open(f"file-{number}", "wb", buffering=0) for number in range(30)]
            heard = threading.Event()
            breaker._listeners.add(lambda _: heard.set())
            breaker.call(int)
            os.kill(MAIN, signal.SIGUSR1)
            assert heard.wait(60)
            breaker.force_closed()
            for file in files:
                file.write(b"mine")
            raise SystemExit
        signal.sigwait([signal.SIGUSR1])
        breaker.force_open()
        print(os.wait()[1])
    """
    start = """
        import os, signal
        MAIN = os.getpid()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    """
    assert run_script(start + source, "-W", "ignore") == "0\n"
    assert [path.read_bytes() for path in tmp_path.glob("file-*")] == [b"mine"] * 30


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("joins_again", [False, True])
def test_a_daemon_that_is_done_with_a_fleet_may_close_every_descriptor(
    store, run_script, tmp_path, joins_again
):
    source = f"""
        import logging, os, threading, time
        from caudao import Breaker, Fleet

        logging.disable()
        url = os.environ["CAUDAO_REDIS_URL"]
        before = len(os.listdir("/proc/self/fd"))
        assert Fleet(url).ready(60)
        while len(os.listdir("/proc/self/fd")) > before + 2:  # The listeners' socket pair.
            time.sleep(0.01)
        os.closerange(3, 1024)
        files = [os.open(f"file-{{number}}", os.O_CREAT | os.O_RDWR) for number in range(30)]
        if {joins_again}:
            fleets, heard = [Fleet(url), Fleet(url)], threading.Event()
            here, there = (Breaker("pay", fleet=fleet) for fleet in fleets)
            here.on_state_change(lambda _: heard.set())
            there.force_open()
            assert heard.wait(60)
        for file in files:
            os.write(file, b"mine")
    """
    run_script(source)
    assert [path.read_bytes() for path in tmp_path.glob("file-*")] == [b"mine"] * 30


def test_a_breaker_in_a_fleet_takes_a_tests_clock(join):
    breaker, clock = Breaker("pay", fleet=join()), ManualClock()
    breaker.reconfigure(clock=clock)
    breaker.trip()
    clock.advance(3)
    assert breaker.call(int) == 0


COMMANDS = [[Path(sys.executable).with_name("caudao")], [sys.executable, "-m", "caudao"]]


@pytest.mark.parametrize("command", COMMANDS, ids=["script", "module"])
def test_the_command_steers_the_fleet(join, command):
    def caudao(*arguments):
        return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=60)

    next_event = heard_by(breaker := Breaker("cầu", fleet=join()))
    assert caudao("force-open", breaker.name).returncode == 0
    assert next_event().to_state == "forced_open"
    [circuit] = json.loads(caudao("status", "--json").stdout)
    assert (circuit["name"], circuit["state"]) == ("cầu", "forced_open")
    mistake = caudao("force-open")
    assert (mistake.returncode, "Usage: caudao force-open" in mistake.stderr) == (2, True)


def test_ctrl_c_stops_watching(join):
    breaker = Breaker("pay", fleet=join())
    breaker.force_open()
    with subprocess.Popen([*COMMANDS[0], "watch", "--json"], stdout=subprocess.PIPE) as watching:
        try:
            assert json.loads(watching.stdout.readline())["state"] == "forced_open"
            watching.send_signal(signal.SIGINT)
            assert watching.wait(60) == -signal.SIGINT
        finally:
            watching.kill()
