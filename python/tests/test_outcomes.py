"""The outcome table, in every calling style."""

import logging
import sys
from types import SimpleNamespace

import pytest
from helpers import CALLS, STYLES, counts, raising

from caudao import CircuitOpenError, RejectedError, http_failure, is_rejection

SUCCESS, FAILURE, IGNORED = (1, 0, 0), (0, 1, 0), (0, 0, 1)
every_style = pytest.mark.parametrize("run", STYLES.values(), ids=STYLES)
every_call = pytest.mark.parametrize("run", CALLS.values(), ids=CALLS)


def response(status, **headers):
    return SimpleNamespace(status_code=status, headers=headers)


def http_error(status, **headers):
    error = OSError()
    error.response = response(status, **headers)
    return error


def caused_by(cause):
    error = RuntimeError()
    error.__cause__ = cause
    return error


def error_of_a_class(**attributes):
    return type("ClientError", (Exception,), attributes)()


@every_style
def test_a_value_is_a_success_and_reaches_the_caller(breaker, run):
    value = object()
    assert run(breaker, lambda: value) is value
    assert counts(breaker) == SUCCESS


@every_style
@pytest.mark.parametrize(
    ("options", "error", "expected"),
    [
        ({}, KeyError(), FAILURE),
        ({}, TimeoutError(), FAILURE),
        ({"ignore_on": LookupError}, KeyError(), IGNORED),
        ({"ignore_on": [OSError]}, KeyError(), FAILURE),
        ({"success_on": (OSError, KeyError)}, KeyError(), SUCCESS),
        ({"failure_on": OSError}, KeyError(), IGNORED),
        ({"failure_on": lambda error: error.args == ("x",)}, KeyError("x"), FAILURE),
        ({"success_on": KeyError, "failure_on": lambda error: 1 / 0}, KeyError(), SUCCESS),
        ({}, http_error(404), SUCCESS),
        ({}, http_error(503), FAILURE),
        ({}, http_error(200), FAILURE),
        ({}, error_of_a_class(status=404), SUCCESS),
        ({}, error_of_a_class(http_status=404, response=None), SUCCESS),
        ({}, error_of_a_class(status_code=property(lambda _: 404)), SUCCESS),
        ({}, error_of_a_class(response=property(lambda _: 1 / 0)), FAILURE),
        ({"failure_on": OSError}, http_error(404), FAILURE),
        ({"failure_on": Exception}, CircuitOpenError("other", "open"), IGNORED),
        ({}, caused_by(caused_by(CircuitOpenError("other", "open"))), IGNORED),
        ({"failure_on": BaseException}, KeyboardInterrupt(), IGNORED),
        ({}, SystemExit(), IGNORED),
    ],
)
def test_an_error_is_classified_and_reaches_the_caller(make, run, options, error, expected):
    breaker = make(**options)
    with pytest.raises(type(error)) as caught:
        run(breaker, raising(error))
    assert caught.value is error
    assert counts(breaker) == expected


@every_style
def test_the_tripping_call_gets_its_own_error_and_the_next_does_not_run(make, run):
    breaker, error, events = make(consecutive_failures=1), OSError(), []
    breaker.on_state_change(events.append)
    with pytest.raises(OSError, match=r"^$") as caught:
        run(breaker, raising(error))
    assert (caught.value, error.__context__, events[0].error) == (error, None, error)
    with pytest.raises(CircuitOpenError, match=r'circuit "service" is open: .*; retry in 10 s'):
        run(breaker, pytest.fail)


@every_call
def test_a_flagged_value_is_a_failure_with_its_hint(make, run):
    breaker = make(consecutive_failures=1, failure_on_result=http_failure)
    assert run(breaker, lambda: response(404)).status_code == 404
    assert run(breaker, lambda: response(503, **{"Retry-After": "30"})).status_code == 503
    assert (counts(breaker), breaker.stats().retry_after) == ((1, 1, 0), 30)


@every_call
def test_a_predicate_that_raises_is_logged_and_ignores_the_call(make, run, caplog):
    breaker = make(failure_on_result=abs, ignore_on=lambda error: 1 / 0)
    assert run(breaker, lambda: "not a number") == "not a number"
    with pytest.raises(KeyError):
        run(breaker, raising(KeyError()))
    assert counts(breaker) == (0, 0, 2)
    assert [record.exc_info[0] for record in caplog.records] == [TypeError, ZeroDivisionError]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 30),
        ({"retry_after": lambda error: 45}, 45),
        ({"retry_after": lambda error: None}, 10),
        ({"retry_after": lambda error: error.missing}, 10),
        ({"retry_after": lambda error: "soon"}, 10),
    ],
)
def test_an_errors_hint(make, options, expected):
    breaker = make(consecutive_failures=1, **options)
    with pytest.raises(OSError, match=r"^$"):
        breaker.call(raising(http_error(503, **{"retry-after": "30"})))
    assert breaker.stats().retry_after == expected


@every_style
def test_an_ignored_probe_leaves_the_next_call_a_probe(make, clock, run):
    breaker = make(ignore_on=KeyError)
    breaker.trip()
    clock.advance(10)
    with pytest.raises(KeyError):
        run(breaker, raising(KeyError()))
    run(breaker, lambda: None)
    assert breaker.state == "closed"


@every_style
def test_a_probe_guarded_twice_passes_with_one_warning(make, clock, run, caplog):
    breaker, namesake = make(), make()
    namesake.force_open()
    for _ in range(2):
        breaker.trip()
        clock.advance(10)
        with pytest.raises(RejectedError):
            run(breaker, namesake(lambda: None))
        assert breaker.state == "half_open"
        with pytest.raises(RejectedError):
            run(breaker, breaker(lambda: None))
        assert (breaker.state, breaker.stats().unhealthy_for) == ("closed", 10)
        run(breaker, breaker(lambda: None))
        assert breaker.stats().unhealthy_for == 0
    twice = [record for record in caplog.records if "twice" in record.message]
    assert [record.levelno for record in twice] == [logging.WARNING]


def test_a_backup_that_fails_while_a_rejection_is_handled_counts(make):
    primary, backup = make("primary"), make("backup")
    primary.trip()
    try:
        primary.acquire()
    except RejectedError:
        with pytest.raises(ConnectionError):
            backup.call(raising(ConnectionError()))
    assert counts(backup) == FAILURE


def test_causes_that_form_a_loop_are_no_rejection(breaker):
    error = RuntimeError()
    error.__cause__ = caused_by(error)
    with pytest.raises(RuntimeError):
        breaker.call(raising(error))
    assert (is_rejection(error), counts(breaker)) == (False, FAILURE)


@pytest.mark.skipif(sys.version_info < (3, 11), reason="groups came with 3.11")
def test_a_group_is_a_rejection_only_if_all_its_members_are(breaker):
    rejection = CircuitOpenError("other", "open")
    assert is_rejection(ExceptionGroup("", [rejection, caused_by(rejection)]))  # noqa: F821
    assert not is_rejection(ExceptionGroup("", [rejection, OSError()]))  # noqa: F821
    with pytest.raises(RuntimeError):
        breaker.call(raising(caused_by(ExceptionGroup("", [rejection]))))  # noqa: F821
    assert counts(breaker) == IGNORED


def test_a_permit_reported_inside_its_block_stays_so(breaker):
    with breaker.acquire() as permit:
        permit.failure()
    with pytest.raises(KeyError), breaker.acquire() as permit:
        raising(permit.success() or KeyError())()
    assert counts(breaker) == (1, 1, 0)


@pytest.mark.parametrize("value", [None, "503", 503, {"status": 503}, response("503")])
def test_what_is_not_a_response_is_no_http_failure(value):
    assert http_failure(value) is False


@pytest.mark.skipif(sys.version_info < (3, 11), reason="groups came with 3.11")
def test_a_group_that_is_its_own_cause_is_no_rejection():
    members = [OSError(), OSError()]
    group = ExceptionGroup("", members)  # noqa: F821
    for error in (group, *members):
        error.__cause__ = group
    assert not is_rejection(group)


@pytest.mark.skipif(sys.version_info < (3, 11), reason="groups need 3.11")
def test_a_group_of_interrupts_is_ignored_however_long_it_waited(make, clock):
    breaker, group = make(), BaseExceptionGroup("", [KeyboardInterrupt()])  # noqa: F821
    permit = breaker.acquire()
    clock.advance(60)
    with pytest.raises(type(group)), permit:
        raise group
    assert counts(breaker) == IGNORED


@pytest.mark.parametrize("status", ["503", 70_000, None])
def test_an_error_with_a_malformed_botocore_status_is_a_failure(breaker, status):
    error = ConnectionError()
    error.response = {"ResponseMetadata": {"HTTPStatusCode": status}}
    with pytest.raises(ConnectionError), breaker.acquire():
        raise error
    assert counts(breaker) == FAILURE
