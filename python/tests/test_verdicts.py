"""What is found in an error, beyond the shared cases. python/tests/clients has the real clients."""

import errno
import gc
import sqlite3
import sys
import weakref
from contextlib import closing
from types import SimpleNamespace

import pytest
from helpers import STYLES, counts, raising

from caudao import CircuitOpenError, http_failure, is_failure

SUCCESS, FAILURE, IGNORED = (1, 0, 0), (0, 1, 0), (0, 0, 1)
every_style = pytest.mark.parametrize("run", STYLES.values(), ids=STYLES)
broken = property(lambda _: 1 / 0)


class DatabaseError(Exception):
    pass


def error(name="ClientError", base=Exception, cause=None, **attributes):
    made = type(name, (base,), attributes)()
    BaseException.__cause__.__set__(made, cause)
    return made


def counted(breaker, call, run=STYLES["def"]):
    with pytest.raises(Exception):  # noqa: B017, PT011
        run(breaker, call)
    return counts(breaker)


@pytest.mark.parametrize(
    ("thrown", "expected"),
    [
        (error("IntegrityError", DatabaseError), SUCCESS),
        (error("IntegrityError"), FAILURE),
        (error("ProgrammingError", DatabaseError), IGNORED),
        (error("OperationalError", DatabaseError), FAILURE),
        (error("OperationalError", DatabaseError, sqlstate="40P01"), SUCCESS),
        (error("OperationalError", DatabaseError, sqlstate=broken), FAILURE),
        (error("DataError", DatabaseError, pgcode="08006"), FAILURE),
        (error(sqlstate="23505"), SUCCESS),
        (error(sqlstate="EPIPE"), FAILURE),
        (error(code="23505"), FAILURE),
        (error(code=404), FAILURE),
        (error(status=1), FAILURE),
        (error(status_code=404, cause=ConnectionResetError()), FAILURE),
        (error(status_code=404, cause=FileNotFoundError()), SUCCESS),
        (error(status_code=404, cause=OSError(errno.EHOSTUNREACH, "")), FAILURE),
        (error(status_code=404, cause=OSError(errno.EHOSTDOWN, "")), FAILURE),
        (error(status_code=404, cause=OSError(errno.ENETUNREACH, "")), FAILURE),
        (error(status_code=404, cause=OSError(errno.ENETDOWN, "")), FAILURE),
        (error(status_code=404, cause=OSError(errno.EINVAL, "")), SUCCESS),
        (error(status_code=404, headers=broken), SUCCESS),
        (error(status_code=403, headers={"Retry-After": "0"}), IGNORED),
        (error(status_code=403, headers={"Retry-After": "never"}), SUCCESS),
        (error(status_code=429, headers=SimpleNamespace(get=lambda _: 1 / 0)), IGNORED),
        (error(status_code=broken), FAILURE),
        (error(__getattr__=lambda *_: 1 / 0), FAILURE),
        (error(__cause__=broken), FAILURE),
    ],
    ids=lambda it: type(it).__name__,
)
def test_only_a_distinctive_shape_is_believed(breaker, thrown, expected):
    try:
        breaker.call(raising(thrown))
    except Exception as caught:
        got = caught
    assert (got is thrown, counts(breaker)) == (True, expected)
    assert is_failure(thrown) is (expected == FAILURE)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("insert into users values ('taken')", SUCCESS),
        ("select * from no_such_table", SUCCESS),
        ("selec 1", SUCCESS),
        ("create table users (name)", SUCCESS),
        ("select ?", IGNORED),
        ("attach '/no/such/folder/file' as other", FAILURE),
    ],
)
def test_sqlite(breaker, statement, expected):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.executescript("create table users (name unique); insert into users select 'taken'")
        assert counted(breaker, lambda: database.execute(statement)) == expected


@every_style
def test_an_error_that_the_caller_was_handling_says_nothing(make, run):
    try:
        raise ConnectionError
    except ConnectionError:
        assert counted(make(), raising(error(status_code=404)), run) == SUCCESS
    try:
        raise error(status_code=404)
    except Exception:
        assert counted(make(), raising(RuntimeError()), run) == FAILURE


def test_nor_does_it_in_the_frame_of_a_with_block(breaker):
    try:
        raise ConnectionError
    except ConnectionError:
        with pytest.raises(Exception, match=r"^$"), breaker.acquire():
            raise type("NotFound", (Exception,), {"status_code": 404})  # noqa: B904
    assert counts(breaker) == SUCCESS


@every_style
def test_an_error_that_the_call_was_handling_can_only_count_against_it(make, run):
    not_found = type("NotFound", (Exception,), {"status_code": 404})

    def handling(first, second):
        try:
            raise first
        except first:
            raise second  # noqa: B904

    assert counted(make(), lambda: handling(ConnectionError, not_found), run) == FAILURE
    assert counted(make(), lambda: handling(not_found, RuntimeError), run) == FAILURE
    assert counted(make(), lambda: handling(KeyError, not_found), run) == SUCCESS


def test_a_hint_is_found_among_the_causes(make):
    breaker = make(consecutive_failures=1)
    counted(breaker, raising(error(cause=error(status=503, headers={"Retry-After": "30"}))))
    assert breaker.stats().retry_after == 30


@pytest.mark.skipif(sys.version_info < (3, 11), reason="groups came with 3.11")
def test_a_group_is_a_failure_if_any_member_is():
    answer, own = error(status=404), error("ProgrammingError", DatabaseError)
    group = ExceptionGroup("", [answer, own])  # noqa: F821
    answer.__cause__ = group
    assert not is_failure(group)
    assert is_failure(ExceptionGroup("", [group, RuntimeError()]))  # noqa: F821


@pytest.mark.parametrize(
    ("status", "fails", "fails_or_throttles"),
    [(200, False, False), (404, False, False), (429, False, True), (503, True, True)],
)
def test_a_responses_verdict(status, fails, fails_or_throttles):
    for response in (
        SimpleNamespace(status_code=status),
        SimpleNamespace(status=status, headers={}),
        {"ResponseMetadata": {"HTTPStatusCode": status}},
    ):
        assert (is_failure(response), http_failure(response)) == (fails, fails_or_throttles)


@pytest.mark.parametrize("given", [CircuitOpenError("other", "open"), KeyboardInterrupt(), None])
def test_what_says_nothing_of_the_service_is_no_failure(given):
    assert is_failure(given) is False


def test_a_class_is_not_kept_alive():
    thrown = error(status=404)
    kind = weakref.ref(type(thrown))
    assert not is_failure(thrown)
    del thrown
    gc.collect()
    assert kind() is None
    assert all(is_failure(error()) for _ in range(100))
