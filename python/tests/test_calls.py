"""Replays tests/calls through the wrappers, in each calling style that a step allows."""

import asyncio
import builtins
import json
import logging
import os
from contextlib import aclosing, closing
from functools import partial
from pathlib import Path

import pytest

from caudao import Breaker, CircuitOpenError, FailedResultError, RejectedError
from caudao.testing import ManualClock

FOLDER = Path(os.environ.get("CAUDAO_CALLS") or Path(__file__).parents[2] / "tests/calls")
FILES = sorted(FOLDER.glob("*.json"))
assert FILES, f"no cases in {FOLDER}"


WAYS = ["def", "async def", "def that returns a coroutine"]


@pytest.mark.parametrize("style", WAYS)
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_calls(file, style, caplog):
    caplog.set_level(logging.CRITICAL, "caudao")
    cases = json.loads(file.read_bytes())
    assert cases
    for case in filter(is_expressible, cases):
        if "style" in case and WAYS[case["style"] % len(WAYS)] != style:
            continue
        run = Run(case, style)
        for step in case["steps"]:
            try:
                getattr(run, step["do"])(**{key: step[key] for key in step if key != "do"})
            except Exception as error:
                raise AssertionError(f"case {case['name']!r} failed at {step}") from error


def is_expressible(case):
    attempts = [attempt for step in case["steps"] for attempt in step.get("attempts", [])]
    has_groups = any(attempt.startswith("group:") for attempt in attempts)
    is_too_old = has_groups and not hasattr(builtins, "ExceptionGroup")
    return "python" in case.get("only", ["python"]) and not is_too_old


class Tagged(Exception):
    def __init__(self, tag, cause=None):
        own, _, causes = tag.partition("<")
        self.tag, self.__cause__ = tag, Tagged(causes) if causes else cause
        if own.isdigit():
            self.status_code = int(own)


def hook(script):
    def predicate(subject):
        tag = getattr(subject, "tag", subject)
        if tag == "poison":
            raise ZeroDivisionError
        return tag in script

    if isinstance(script, list):
        return predicate
    return lambda error: 1 / 0 if script == "throws" else script


def error_for(tag):
    return CircuitOpenError("other", "open") if tag == "rejected" else Tagged(tag)


class Run:
    def __init__(self, case, style):
        hooks = {name: hook(script) for name, script in case.get("hooks", {}).items()}
        self.style, self.clock, self.listeners, self.events = style, ManualClock(), {}, []
        self.breaker = Breaker("service", clock=self.clock, **case["options"], **hooks)
        self.trip, self.reset = self.breaker.trip, self.breaker.reset

    def throw(self, error):
        self.thrown = error
        raise error

    def describe(self, error):
        if isinstance(error, RejectedError):
            return "rejection"
        if isinstance(error, FailedResultError):
            return f"value:{error.result}"
        if isinstance(error, asyncio.CancelledError):
            return "cancellation"
        if isinstance(error, TimeoutError):
            return "timeout"
        assert error is self.thrown
        return f"error:{error.tag}"

    def stand_in(self, error):
        return f"fallback:{self.describe(error)}"

    def attempt(self, script):
        kind, _, detail = script.partition(":")
        if kind == "returns":
            return detail
        if kind == "rejected by self":
            return self.breaker.call(pytest.fail)
        if kind == "cancelled":
            self.clock.advance(float(detail))
            error = asyncio.CancelledError()
        elif kind == "rejected":
            error = error_for("rejected")
            for _ in range(int(detail)):
                error = Tagged("outer", error)
        elif kind == "group":
            error = builtins.ExceptionGroup("", [error_for(tag) for tag in detail.split(",")])
            error.tag = "outer"
        else:
            assert kind == "throws"
            error = Tagged(detail)
        return self.throw(error)

    async def attempt_async(self, script):
        if script.startswith("cancelled:"):
            self.clock.advance(float(script.partition(":")[2]))
            asyncio.current_task().cancel()
        elif script not in ("hangs", "outlives its timeout"):
            return self.attempt(script)
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            if script != "outlives its timeout":
                raise
        return "late"

    def call(self, attempts, gives, retries=0, fallback=False, timeout=False, deadline=None):
        left = list(attempts)

        async def coroutine():
            return await self.attempt_async(left.pop(0))

        # Only an `async def` can be given a timeout, and nothing can stop a `def` that hangs.
        must_be_async = timeout or ("hangs" in attempts and self.style == "def")
        function = {
            "def": lambda: self.attempt(left.pop(0)),
            "async def": coroutine,
            "def that returns a coroutine": lambda: coroutine(),
        }["async def" if must_be_async else self.style]
        guarded = self.breaker(
            function,
            retries=retries,
            retry_delay=0,
            timeout=0.002 if timeout else None,
            deadline=deadline,
            fallback=self.stand_in if fallback else None,
        )

        async def outcome():
            try:
                result = guarded()
                value = await result if asyncio.iscoroutine(result) else result
            except (Exception, asyncio.CancelledError) as error:
                return self.describe(error)
            return value if value.startswith("fallback:") else f"value:{value}"

        assert (asyncio.run(outcome()), left) == (gives, [])

    def stream(self, items, then, gives, fallback=False):
        def generator():
            yield from ["a"] * items
            if then.startswith("throws:"):
                self.attempt(then)

        async def async_generator():
            for item in generator():
                yield item

        guard = self.breaker(fallback=(lambda error: [self.stand_in(error)]) if fallback else None)
        self.thrown, got = Tagged("reader"), []

        def is_last(item):
            got.append(item)
            return item == "a" and len(got) == items and then.startswith("is ")

        def read():
            with closing(guard(generator)()) as stream:
                if any(map(is_last, stream)) and then == "is thrown into":
                    stream.throw(self.thrown)

        async def read_async():
            async with aclosing(guard(async_generator)()) as stream:
                async for item in stream:
                    if is_last(item):
                        if then == "is thrown into":
                            await stream.athrow(self.thrown)
                        break

        try:
            read() if self.style == "def" else asyncio.run(read_async())
            outcome = got[0] if got and got[0] != "a" else f"items:{len(got)}"
        except Exception as error:
            outcome = self.describe(error)
        assert outcome == gives

    def listen(self, listener, then=""):
        self.listeners[listener] = self.breaker.on_state_change(partial(self.hear, listener, then))

    def hear(self, listener, then, event):
        self.events.append(f"{listener}:{event.to_state}")
        action, _, other = then.partition(":")
        if action == "throws":
            raise ZeroDivisionError
        if action == "removes":
            self.unlisten(other)
        elif action == "adds" and other not in self.listeners:
            self.listen(other)
        elif action == "resets" and event.to_state == "open":
            self.reset()

    def unlisten(self, listener):
        if listener in self.listeners:
            self.listeners.pop(listener)()

    def heard(self, events):
        assert self.events == events
        self.events.clear()

    def advance(self, seconds):
        self.clock.advance(seconds)

    def expect(self, **expected):
        stats = self.breaker.stats()
        assert {name: getattr(stats, name) for name in expected} == expected
