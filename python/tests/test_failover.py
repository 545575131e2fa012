"""Replays tests/failover, and tests what is Python's own about failover."""

import asyncio
import json
import pickle
import weakref
from pathlib import Path

import pytest
from helpers import counts, raising

from caudao import FailedResultError, FailoverError, Registry, http_failure, is_rejection

CASES = json.loads((Path(__file__).parents[2] / "tests/failover/cases.json").read_bytes())
assert CASES


@pytest.fixture
def registry(clock):
    return Registry(consecutive_failures=1, open_for=10, clock=clock)


@pytest.fixture(params=["def", "async def", "def that returns a coroutine", "def with a task"])
def failover(request):
    """`failover` with a plain body, in each calling style."""

    def failover(registry, keys, body):
        async def coroutine(key):
            return body(key)

        async def main(function):
            return await registry.failover(keys, function)

        if request.param == "def":
            return registry.failover(keys, body)
        function = {
            "async def": coroutine,
            "def that returns a coroutine": lambda key: coroutine(key),
            "def with a task": lambda key: asyncio.ensure_future(coroutine(key)),
        }[request.param]
        return asyncio.run(main(function))

    return failover


class Tagged(Exception):
    def __init__(self, tag):
        self.tag = tag
        if tag.isdigit():
            self.status_code = int(tag)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_cases(case, registry, clock, failover):
    probes, tries, thrown = [], [], []
    for key, state in sorted(case["before"].items(), key=lambda item: item[1] != "probing"):
        breaker = registry.get(key)
        breaker.force_open() if state == "forced_open" else breaker.trip()
        if state == "probing":
            clock.advance(10)
            probes.append(breaker.acquire())

    def body(key):
        tries.append(key)
        kind, _, tag = case["does"][key].partition(":")
        if kind == "returns":
            return tag
        thrown.append(Tagged(tag))
        raise thrown[-1]

    try:
        gives = f"value:{failover(registry, ['a', 'b', 'c'], body)}"
    except Tagged as error:
        gives = f"error:{error.tag}" if error is thrown[-1] else "another error"
    except FailoverError as error:
        errors = error.errors.values()
        gives = "all:" + ",".join("rejection" if is_rejection(it) else it.tag for it in errors)
        found = list(error.errors), is_rejection(error), thrown and error.__cause__
        assert found == (["a", "b", "c"], not thrown, thrown and thrown[-1])
    assert (gives, tries) == (case["gives"], case["tries"])
    assert {key: registry.get(key).state for key in case["after"]} == case["after"]


def test_the_error_names_each_key_once_and_keeps_secrets(registry, failover):
    registry.get("b").trip()
    with pytest.raises(FailoverError) as caught:
        failover(registry, iter("aba"), raising(OSError("secret")))
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert str(error) == "no key answered: 'a' (OSError), 'b' (CircuitOpenError)"
        assert "secret" not in repr(error)
        assert error.__cause__ is error.errors["a"]
    assert registry.get("a").stats().rejected == 0


def test_a_rejection_inside_the_function_brings_no_early_probe(registry, breaker, failover):
    breaker.trip()
    registry.get("b").trip()
    with pytest.raises(FailoverError) as caught:
        failover(registry, ["a", "b"], breaker(str))
    assert is_rejection(caught.value)
    assert (breaker.stats().rejected, registry.get("b").state) == (1, "open")


def test_a_failed_result_is_closed_before_the_next_key(failover):
    log = []

    class Response:
        status_code, headers = 503, ()

        def __init__(self, key):
            log.append(key)

        def close(self):
            log.append("closed")

    with pytest.raises(FailoverError) as caught:
        failover(Registry(failure_on_result=http_failure), ["a", "b"], Response)
    assert log == ["a", "closed", "b", "closed"]
    assert isinstance(caught.value.errors["a"], FailedResultError)


def test_a_stream_that_has_been_returned_counts_and_does_not_fail_over(registry, failover):
    def stream(key):
        raise ConnectionError(key)
        yield

    with pytest.raises(ConnectionError, match="a"):
        next(failover(registry, ["a", "b"], stream))
    assert (counts(registry.get("a")), counts(registry.get("b"))) == ((0, 1, 1), (0, 0, 0))


def test_the_timeout_is_for_each_key(registry):
    async def hang_on_a(key):
        return await asyncio.sleep(60, key) if key == "a" else key

    assert asyncio.run(registry.failover(["a", "b"], hang_on_a, timeout=0.002)) == "b"
    assert counts(registry.get("a")) == (0, 1, 0)
    with pytest.raises(TypeError, match="timeout"):
        registry.failover(["a"], str, timeout=1)


@pytest.mark.parametrize("has_started", [False, True])
def test_a_cancellation_ends_it_and_frees_the_slot(has_started):
    registry = Registry(max_concurrent=1)

    async def main():
        task = asyncio.ensure_future(registry.failover(["a", "b"], lambda _: asyncio.sleep(60)))
        if has_started:
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        assert (registry.get("a").stats().in_flight, counts(registry.get("b"))) == (0, (0, 0, 0))

    asyncio.run(main())


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize("last", ["b", "404"])
def test_errors_that_are_passed_over_need_no_collection(last):
    errors = weakref.WeakSet()

    def make_error(key):
        errors.add(error := Tagged(key))
        return error

    def body(key):
        if key != "b":
            raise make_error(key)
        return key

    try:
        gives = Registry().failover(["a", last], body)
    except Tagged as error:
        gives = error.tag
    assert (gives, len(errors)) == (last, 0)


@pytest.mark.parametrize(
    ("keys", "kind"),
    [("ab", TypeError), (None, TypeError), (["a", 1], TypeError), ([], ValueError)],
)
def test_wrong_keys_are_refused_before_any_call(registry, keys, kind):
    with pytest.raises(kind, match=r"^keys must"):
        registry.failover(keys, pytest.fail)


@pytest.mark.parametrize("spare", ["", "x" * 10_000, "\ud800"], ids=["empty", "long", "no text"])
def test_a_spare_key_that_is_no_name_is_refused_before_any_call(registry, spare):
    with pytest.raises(ValueError, match=r"name must be|surrogates"):
        registry.failover(["a", spare], pytest.fail)
