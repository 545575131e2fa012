import itertools
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PROGRAMS = {
    "python": [sys.executable, HERE / "member.py"],
    "node": ["node", HERE / "member.mjs"],
    "rust": [HERE.parents[1] / "target/debug/examples/fleet_member"],
}
LANGUAGES = list(PROGRAMS)


class Member:
    def __init__(self, language, url, quorum):
        self.language = language
        self.process = subprocess.Popen(
            [*PROGRAMS[language], url, str(quorum)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, line):
        return everyone([self], line)[0]

    def kill(self):
        self.process.kill()
        self.process.communicate()


def everyone(members, line):
    for member in members:
        print(line, file=member.process.stdin, flush=True)
    return [json.loads(member.process.stdout.readline()) for member in members]


def until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def all_become(members, *states):
    until(lambda: set(everyone(members, "state")) <= set(states))


@pytest.fixture
def start(store):
    def start(count, quorum=1, first=0, wait=True, url=store.url):
        members = [Member(LANGUAGES[(first + index) % 3], url, quorum) for index in range(count)]
        for member in members:
            stack.callback(lambda member=member: member.process.poll() or member.kill())
        assert not wait or all(everyone(members, "ready"))
        return members

    with ExitStack() as stack:
        yield start


def test_each_language_steers_the_others_and_newcomers(start):
    members = start(3)
    for member in members:
        for order, state in [("force_open", "forced_open"), ("force_closed", "forced_closed")]:
            member.ask(f"order {order}")
            all_become(members, state)
        member.ask("order reset")
        all_become(members, "closed")
    members[0].ask("order force_open")
    all_become(members, "forced_open")
    assert everyone(start(3), "state") == ["forced_open"] * 3


def test_eight_processes_of_fifty_callers_wait_for_one_probe_unless_its_process_dies(start):
    members = start(8)
    assert members[0].ask("traffic down")["ran"] == 3
    all_become(members, "half_open")
    assert members[1].ask("hold") == 1

    # For the news to arrive, and then for longer than a probe is believed without a reminder.
    time.sleep(0.5)
    patience = time.monotonic() + 2
    while time.monotonic() < patience:
        assert sum(everyone(members, "hold")) == 1
        time.sleep(0.02)

    members.pop(1).kill()
    until(lambda: any(everyone(members, "hold")))
    assert sum(everyone(members, "release")) >= 1
    all_become(members, "closed")


@pytest.mark.parametrize("first", range(3), ids=LANGUAGES)
def test_one_broken_node_of_five_costs_the_others_one_period(start, first):
    broken, *others = start(5, first=first)
    broken.ask("traffic down")
    all_become(others, "open", "half_open")
    until(lambda: others[0].ask("traffic up")["ran"])
    all_become(others, "closed")
    for _ in range(3):
        until(lambda: broken.ask("traffic down")["ran"])
        time.sleep(0.1)
        assert [answer["ran"] for answer in everyone(others, "traffic up")] == [20] * 4
    others[0].ask("traffic down")
    all_become(others, "open", "half_open")


def test_a_member_that_was_frozen_does_not_open_for_an_outage_that_is_over(start):
    frozen, other = start(2)
    frozen.process.send_signal(signal.SIGSTOP)
    other.ask("traffic down")
    until(lambda: other.ask("traffic up")["ran"])
    time.sleep(0.5)
    frozen.process.send_signal(signal.SIGCONT)
    time.sleep(0.5)
    all_become([frozen], "closed")


def test_failures_add_up_across_languages(start):
    members = start(3)
    assert everyone(members, "fail") == [True] * 3
    all_become(members, "open", "half_open")


@pytest.mark.parametrize("store", ["files"], indirect=True)
def test_each_language_restores_what_the_others_export(start):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        members = start(3, wait=False, url=f"redis://127.0.0.1:{unused.getsockname()[1]}")
        for saver, loader in itertools.permutations(members, 2):
            loader.ask("order reset")
            saver.ask("order force_open")
            assert loader.ask(f"restore {saver.ask('export')}")
            assert loader.ask("state") == "forced_open"


@pytest.mark.parametrize("seed", range(6 if "CAUDAO_STRESS" in os.environ else 1))
def test_no_fault_reaches_a_call_and_all_agree_afterwards(start, store, seed):
    rng, members = random.Random(seed), start(6)
    slowest = 0

    def traffic(service, seconds):
        nonlocal slowest
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            answers = everyone(members, f"traffic {service}")
            slowest = max(slowest, *(answer["seconds"] for answer in answers))
            time.sleep(0.02)

    faults = ["kill a member", "freeze a member", "empty"]
    faults += ["kill", "freeze"] if (redis := store.server) else ["garble"]
    for fault in rng.sample(faults * 2, 2 * len(faults)):
        service = rng.choice(["up", "down"])
        if rng.random() < 0.4:
            rng.choice(members).ask(f"order {rng.choice(['trip', 'force_closed', 'reset'])}")
        traffic(service, rng.uniform(0, 0.3))
        if fault == "kill":
            redis.kill()
            traffic(service, rng.uniform(0.1, 1))
            redis.start()
        elif fault == "freeze":
            redis.process.send_signal(signal.SIGSTOP)
            # Redis stands still until this returns, so a call that waited for it never would.
            traffic(service, rng.uniform(0.5, 3))
            redis.process.send_signal(signal.SIGCONT)
        elif fault == "freeze a member":
            frozen = members.pop()
            frozen.process.send_signal(signal.SIGSTOP)
            traffic(service, rng.uniform(0.1, 0.5))
            frozen.process.send_signal(signal.SIGCONT)
            members.insert(0, frozen)
        elif fault == "empty" and redis:
            flush = ["redis-cli", "--no-auth-warning", "-u", redis.url.replace("//:", "//default:")]
            assert subprocess.check_output([*flush, "FLUSHALL"]).strip() == b"OK"
        elif fault == "empty":
            shutil.rmtree(store.folder, ignore_errors=True)
        elif fault == "garble":
            for path in store.folder.rglob("*"):
                with suppress(OSError):
                    path.write_bytes(rng.randbytes(rng.randrange(3000)))
        else:
            members.pop(rng.randrange(len(members))).kill()
            members += start(1, first=rng.randrange(3), wait=False)
    print(f"the slowest 20 calls took {slowest * 1000:.1f} ms")

    def agree():
        answers = everyone(members, "traffic up")
        states = set(everyone(members, "state"))
        return all(answer["ran"] == 20 for answer in answers) and len(states) == 1

    until(agree)
    rng.choice(members).ask("order force_open")
    all_become(members, "forced_open")
