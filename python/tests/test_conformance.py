"""Replays tests/scenarios through the public API."""

import asyncio
import json
import logging
import os
from contextlib import nullcontext
from pathlib import Path

import pytest
from helpers import STYLES, raising

from caudao import Breaker, BulkheadFullError, CircuitOpenError
from caudao.testing import ManualClock

FOLDER = Path(os.environ.get("CAUDAO_SCENARIOS") or Path(__file__).parents[2] / "tests/scenarios")
FILES = sorted(FOLDER.glob("*.json"))
assert FILES, f"no scenarios in {FOLDER}"


class Excused(Exception):
    pass


def through_permit(breaker, outcome):
    getattr(breaker.acquire(), outcome)()


def through(style):
    def call(breaker, outcome):
        error = {"success": None, "failure": ConnectionError(), "ignore": Excused()}[outcome]
        with pytest.raises(type(error)) if error else nullcontext():
            STYLES[style](breaker, raising(error) if error else lambda: None)

    return call


@pytest.mark.parametrize(
    "call",
    [through_permit, through("def"), through("async def")],
    ids=["permit", "def", "async def"],
)
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_scenarios(file, call, caplog):
    caplog.set_level(logging.ERROR, "caudao")
    scenarios = json.loads(file.read_bytes())
    assert scenarios
    for scenario in scenarios:
        try:
            if "python" in scenario.get("only", ["python"]):
                replay(scenario, call)
        except (Exception, pytest.fail.Exception) as error:
            raise AssertionError(f"scenario {scenario['name']!r} failed") from error


def replay(scenario, call):
    run = Run(scenario.get("breaker_name", "service"), call)
    run.new_breaker(scenario["options"], scenario.get("refused"))
    for step in scenario.get("steps", []):
        arguments = {key: value for key, value in step.items() if key not in ("do", "times")}
        for _ in range(step.get("times", 1)):
            getattr(run, step["do"])(**arguments)


def numbers(options):
    special = ("NaN", "Infinity")
    return {name: float(value) if value in special else value for name, value in options.items()}


def check_config_error(refused, operation):
    if refused is None:
        return operation()
    with pytest.raises({"type": TypeError, "range": ValueError}[refused["kind"]]) as caught:
        operation()
    assert all(option in str(caught.value) for option in refused["mentions"])


class Run:
    def __init__(self, name, call):
        self.name, self.call, self.clock, self.permits = name, call, ManualClock(), {}

    def new_breaker(self, options, refused=None):
        options = numbers(options) | {"clock": self.clock, "ignore_on": Excused}
        self.breaker = check_config_error(refused, lambda: Breaker(self.name, **options))
        self.heard = []
        if self.breaker:
            self.breaker.on_state_change(self.heard.append)

    def calls(self, outcome):
        self.call(self.breaker, outcome)

    def acquire(self, permit):
        self.permits[permit] = self.breaker.acquire()

    def rejected(self, reason, retry_after):
        with pytest.raises(BulkheadFullError if reason == "full" else CircuitOpenError) as caught:
            self.call(self.breaker, "success")
        error = caught.value
        assert (error.breaker_name, error.reason) == (self.name, reason)
        assert error.retry_after == retry_after

    def success(self, permit):
        self.permits[permit].success()

    def failure(self, permit, retry_after=None):
        self.permits[permit].failure(retry_after=retry_after)

    def ignore(self, permit):
        self.permits[permit].ignore()

    def answered(self, permit):
        self.permits[permit].answered()

    def drop(self, permit):
        del self.permits[permit]

    def start(self, permit):
        self.permits[permit] = self.breaker(asyncio.sleep)(0)
        self.permits[permit].send(None)

    def cancel(self, permit):
        with pytest.raises(asyncio.CancelledError):
            self.permits[permit].throw(asyncio.CancelledError())

    def advance(self, seconds):
        self.clock.advance(seconds)

    def trip(self):
        self.breaker.trip()

    def force_open(self):
        self.breaker.force_open()

    def force_closed(self):
        self.breaker.force_closed()

    def reset(self):
        self.breaker.reset()

    def reconfigure(self, options, refused=None):
        check_config_error(refused, lambda: self.breaker.reconfigure(**numbers(options)))

    def new_clock(self):
        self.clock = ManualClock()
        self.breaker.reconfigure(clock=self.clock)

    def export(self, starts_with="{"):
        self.exported = self.breaker.export_state()
        assert self.exported.startswith(starts_with)

    def restore(self, text=None, refused=False):
        with pytest.raises(ValueError, match="cannot restore") if refused else nullcontext():
            self.breaker.restore_state(self.exported if text is None else text)

    def events(self, events):
        expected = [(self.name, event["from"], event["to"], event["reason"]) for event in events]
        assert [event[:4] for event in self.heard] == expected
        self.heard.clear()

    def expect(self, rejected_by_reason=None, **expected):
        stats = self.breaker.stats()
        assert stats.state == self.breaker.state
        assert (rejected_by_reason or {}).items() <= stats.rejected_by_reason.items()
        assert {name: getattr(stats, name) for name in expected} == expected
