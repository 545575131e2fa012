"""Options as Python gives them. The rules between them are in the scenarios."""

import re
from datetime import timedelta
from decimal import Decimal

import pytest
from helpers import counts, raising

from caudao import Breaker, State


async def coroutine(error):
    pass


@pytest.mark.parametrize("duration", [90, 90.0, timedelta(minutes=1.5), Decimal(90)])
def test_kinds_of_duration(make, clock, duration):
    breaker = make(open_for=duration)
    breaker.trip()
    assert breaker.stats().retry_after == 90
    clock.advance(duration)
    assert (breaker.state, clock.now()) == (State.HALF_OPEN, 90)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"open_for": timedelta(seconds=-1)}, ValueError, "open_for must not be negative, got -1"),
        ({"open_for": timedelta.max}, ValueError, "open_for must be at most 365 days"),
        ({"open_for": "3"}, TypeError, "open_for must be a duration in seconds, got '3'"),
        ({"probes": 2.5}, TypeError, "probes must be a whole number from 1 to 10000, got 2.5"),
        ({"probes": 10**30}, ValueError, "probes must be a whole number from 1 to 10000"),
        ({"probes": 10**400}, ValueError, "probes must be a whole number from 1 to 10000"),
        ({"max_concurrent": "atuo"}, TypeError, 'max_concurrent must be a whole number, or "auto"'),
        ({"probes": "auto"}, TypeError, "probes must be a whole number"),
        ({"retry_budget": -1}, ValueError, "retry_budget must be"),
        ({"clock": 5}, TypeError, "clock must be a caudao.testing.ManualClock, got 5"),
        ({"failure_on": 500}, TypeError, "failure_on must be error types or a predicate, got 500"),
        ({"ignore_on": int}, TypeError, "ignore_on must be error types or a predicate"),
        ({"ignore_on": (KeyError, 1)}, TypeError, "ignore_on must be error types or a predicate"),
        ({"success_on": coroutine}, TypeError, "success_on must be a plain function"),
        ({"failure_on_result": True}, TypeError, "failure_on_result must be a function, got True"),
        ({"retry_after": 5}, TypeError, "retry_after must be a function, got 5"),
    ],
)
def test_errors_name_the_option_and_change_nothing(breaker, options, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        Breaker("service", **options)
    with pytest.raises(kind, match=re.escape(message)):
        breaker.reconfigure(**{"consecutive_failures": 1, "ignore_on": OSError} | options)
    with pytest.raises(ConnectionError):
        breaker.call(raising(ConnectionError()))
    assert (breaker.state, counts(breaker)) == ("closed", (0, 1, 0))


@pytest.mark.parametrize(
    ("given", "limit", "in_flight"), [(None, None, 0), (2, 2, 1), ("auto", None, 1)]
)
def test_stats_show_the_limit_and_the_calls_in_flight(make, given, limit, in_flight):
    breaker = make(max_concurrent=given)
    during = breaker.call(breaker.stats)
    assert (during.limit, during.in_flight, breaker.stats().in_flight) == (limit, in_flight, 0)


def test_an_unknown_options_value_is_not_repeated():
    with pytest.raises(TypeError, match=r"^unknown option url$"):
        Breaker("service", url="redis://:secret@localhost")


def test_a_name_must_be_text():
    with pytest.raises(TypeError, match="name must be a string"):
        Breaker(print)


@pytest.mark.parametrize("nonsense", [-1, float("nan"), float("inf")])
def test_nonsense_durations_are_refused_and_nothing_is_lost(breaker, clock, nonsense):
    permit = breaker.acquire()
    with pytest.raises(ValueError, match="retry_after"):
        permit.failure(retry_after=nonsense)
    with pytest.raises(ValueError, match="duration"):
        clock.advance(nonsense)
    permit.failure()
    assert (counts(breaker), clock.now()) == ((0, 1, 0), 0)


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"timeout": 0}, ValueError),
        ({"retries": -1}, ValueError),
        ({"retries": "2"}, TypeError),
        ({"retry_delay": float("nan")}, ValueError),
        ({"fallback": 5}, TypeError),
        ({"retry": 2}, TypeError),
    ],
)
def test_a_wrappers_options_are_checked(breaker, options, kind):
    with pytest.raises(kind, match=next(iter(options))):
        breaker(**options)(coroutine)


def test_filters_can_be_reconfigured_under_an_existing_wrapper(make):
    breaker = make(ignore_on=KeyError)
    get = breaker({"a": None}.__getitem__)
    breaker.reconfigure(failure_on_result=lambda value: value is None)
    get("a")
    with pytest.raises(KeyError):
        get("b")
    breaker.reconfigure(failure_on_result=None)
    get("a")
    assert counts(breaker) == (1, 1, 1)


def test_a_subclass_may_take_other_arguments():
    class Strict(Breaker):
        def __init__(self, host, port):
            super().__init__(f"{host}:{port}", consecutive_failures=1)

    assert repr(Strict("db", 5432)) == "<Strict 'db:5432'>"


def test_a_state_reads_as_its_string():
    assert (f"{State.HALF_OPEN}", str(State.OPEN), State.CLOSED) == ("half_open", "open", "closed")
