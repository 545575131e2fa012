"""Why a circuit opened, the list of breakers, options from text, and resetting between tests."""

import copy
import gc
import json
import logging
import os
import pickle
import socket
import sqlite3
import weakref
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
from helpers import CALLS, STYLES, counts, eventually, raising

from caudao import (
    Breaker,
    CircuitOpenError,
    FailedResultError,
    Fleet,
    Registry,
    breakers,
    health,
    http_failure,
    parse_options,
)
from caudao.testing import ManualClock, reset_all


class OperationalError(Exception):
    sqlstate = "08006"


def fail(breaker, body, times=3):
    for _ in range(times):
        with suppress(Exception):
            breaker.call(body)


def rejection_of(breaker):
    return pytest.raises(CircuitOpenError, breaker.acquire).value


@pytest.mark.parametrize("run", STYLES.values(), ids=STYLES)
def test_everything_says_why_it_opened_and_nothing_has_the_message(breaker, clock, caplog, run):
    events, error = [], OperationalError("postgres://shop:hunter2@db/shop")
    breaker.on_state_change(events.append)
    for _ in range(3):
        clock.advance(0.75)
        pytest.raises(OperationalError, run, breaker, raising(error))
    why = "3 calls failed in a row over 1.5 s, the last with OperationalError (SQLSTATE 08006)"
    [record], [event], rejection = caplog.records, events, rejection_of(breaker)
    assert record.getMessage() == f'circuit "service" opened: {why}; next probe in 10 s'
    assert str(rejection) == f'circuit "service" is open: {why}; retry in 10 s'
    assert event.explanation == rejection.explanation == breaker.stats().explanation
    assert (str(event.explanation), event.error) == (why, error)
    wanted = {"failures": 3, "lasted": 1.5, "error_type": "OperationalError"}
    assert wanted.items() <= event.explanation._asdict().items()
    assert (wanted | {"breaker": "service", "to_state": "open"}).items() <= record.caudao.items()
    assert "hunter2" not in repr([vars(record), vars(rejection), breaker.stats(), health()])
    breaker.reset()
    assert (breaker.stats().explanation, str(rejection.explanation)) == (None, why)


@pytest.mark.parametrize("again", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_of_a_rejection_still_says_why(breaker, again):
    fail(breaker, raising(OperationalError()))
    rejection = rejection_of(breaker)
    copied = again(again(rejection))
    assert (str(copied), copied.explanation) == (str(rejection), rejection.explanation)
    assert copied.explanation.code == "SQLSTATE 08006"


@pytest.mark.parametrize("run", CALLS.values(), ids=CALLS)
def test_a_response_that_opens_it_is_the_events_error(make, run):
    breaker, events = make(failure_on_result=http_failure), []
    breaker.on_state_change(events.append)
    response = SimpleNamespace(status_code=503, url="https://shop.test/?key=hunter2")
    for _ in range(3):
        run(breaker, lambda: response)
    [event] = events
    assert (type(event.error), event.error.result) == (FailedResultError, response)
    assert str(event.explanation).endswith("the last with HTTP 503")
    assert "hunter2" not in repr(event)


def test_a_refused_connection_is_named_behind_a_clients_own_error(breaker):
    class ClientError(Exception):
        pass

    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))

        def connect():
            try:
                socket.create_connection(holder.getsockname())
            except OSError:
                raise ClientError  # noqa: B904

        fail(breaker, connect)
    why = breaker.stats().explanation
    assert (why.error_type, why.code.removeprefix("WSA")) == ("ClientError", "ECONNREFUSED")


def test_an_error_that_cannot_be_read_still_opens_it(breaker):
    class Hostile(Exception):
        status_code = __cause__ = property(raising(RuntimeError()))

    Hostile.__name__ = "two\nlines"
    error = Hostile()
    for _ in range(3):
        breaker.acquire().failure(error)
    assert breaker.stats().explanation.error_type == "two?lines"


@pytest.mark.usefixtures("no_collector")
def test_a_failure_that_is_only_described_is_let_go():
    breaker, error = Breaker("new"), OperationalError()
    permits = [breaker.acquire() for _ in range(20)]
    for permit in permits[:5]:
        permit.failure(error)
    reference = weakref.ref(error)
    del error
    assert (breaker.state, reference()) == ("closed", None)


@pytest.mark.parametrize("kind", ["def", "generator"])
def test_a_fallback_logs_each_unrecognised_type_once(make, caplog, kind):
    reset_all()
    breaker = make(consecutive_failures=100)

    def plain(error):
        raise error

    def stream(error):
        yield plain(error)

    body = plain if kind == "def" else stream
    with pytest.raises(KeyError):
        list(breaker(body)(KeyError()))
    guarded = breaker(body, fallback=lambda *_: [])
    for error in [TypeError("hunter2"), ConnectionError(), TypeError(), OperationalError()] * 2:
        assert list(guarded(error)) == []
    [record] = [it for it in caplog.records if it.levelno == logging.WARNING]
    assert record.caudao == {"breaker": "service", "error_type": "TypeError"}
    assert "fallback for TypeError" in record.getMessage()
    assert "hunter2" not in caplog.text


def test_a_database_that_cannot_be_opened(breaker, tmp_path):
    fail(breaker, lambda: closing(sqlite3.connect(tmp_path / "hunter2" / "shop.db")))
    assert "the last with OperationalError" in str(rejection_of(breaker))
    assert "hunter2" not in str(rejection_of(breaker))


@pytest.mark.usefixtures("no_collector")
def test_breakers_are_listed_while_they_live():
    class Unhashable(Breaker):
        __hash__ = None

    before, registry = breakers(), Registry(1)
    one = Unhashable("one")
    registry.get("evicted")
    registry.get("kept")
    assert [it.name for it in breakers()[len(before) :]] == ["one", "kept"]
    del one, registry
    assert breakers() == before


def test_health(run_script):
    printed = run_script("""
        import json, logging
        from caudao import Breaker, health
        from caudao.testing import ManualClock

        logging.disable()
        well, sick = Breaker("well"), Breaker("sick", clock=ManualClock())
        assert health()["healthy"]
        sick.trip()
        print(json.dumps(health()))
    """)
    summary = json.loads(printed)
    sick, well = summary.pop("breakers")
    assert summary == {"healthy": False, "total": 2, "open": 1, "fleets": []}
    assert (sick["name"], sick["state"], sick["retry_after"]) == ("sick", "open", 3)
    assert (sick["explanation"], well["explanation"]) == ("it was opened by hand", None)


def test_a_fleet_whose_store_has_died_is_not_ready(redis):
    gc.collect()
    fleet = Fleet(redis.url)
    address = f"127.0.0.1:{redis.port}"

    def connections():
        return [it["connected"] for it in health()["fleets"] if address in it["address"]]

    assert (fleet.ready(60), connections()) == (True, [True])
    redis.kill()
    eventually(lambda: not fleet.ready(0))
    assert (connections(), health()["healthy"]) == ([False], False)
    fleet.close()
    assert connections() == []


def test_a_fleet_passes_on_why(join):
    ours, theirs = (Breaker("db", fleet=join(), open_for=60) for _ in range(2))
    fail(theirs, raising(OperationalError("hunter2")), 5)
    why = eventually(lambda: ours.stats().explanation)
    assert (why.error_type, why.code) == ("OperationalError", "SQLSTATE 08006")
    assert why.seen_by.endswith(str(os.getpid()))


def test_options_are_read_from_text():
    settings = {
        "DB_OPEN_FOR": "250 ms",
        "db-failure-rate": "50%",
        "DB_MAX_CONCURRENT": "auto",
        "DB_Shadow": True,
        "DB_PROBES": " 2\r",
        "DB_RETRY_BUDGET": "off",
        "DBUS_ADDRESS": "\udcff",
        "\udcff": object(),
        7: None,
    }
    options = parse_options(settings, prefix="DB")
    assert options == dict(
        open_for=0.25, failure_rate=0.5, max_concurrent="auto", shadow=True, probes=2
    ) | {"retry_budget": None}
    assert options.items() <= Breaker("db", **options).options.items()


@pytest.mark.parametrize(
    ("settings", "kind", "message"),
    [
        ({"OPEN_FOR": "30"}, ValueError, "OPEN_FOR.*needs a unit"),
        ({"open_for": 30}, ValueError, "open_for.*needs a unit"),
        ({"PROBES": "9" * 10_000_000}, ValueError, "PROBES.*whole number"),
        ({"probes": [1]}, TypeError, "probes"),
        ({"PASSWORD": "hunter2"}, TypeError, "^unknown option PASSWORD$"),
        ("OPEN_FOR=3s", TypeError, "mapping must be"),
    ],
)
def test_wrong_text_is_named(settings, kind, message):
    with pytest.raises(kind, match=message):
        parse_options(settings)


def test_options_are_read_back(make):
    breaker = make(ignore_on=KeyError)
    breaker.reconfigure(open_for=7)
    options = breaker.options
    assert (options["open_for"], options["ignore_on"]) == (7, KeyError)
    assert Breaker("like", **options).options == options


@pytest.fixture
def registry(clock):
    overrides = {"slow": {"open_for": 60, "ignore_on": KeyError}}
    return Registry(overrides=overrides, open_for=5, consecutive_failures=1, clock=clock)


def test_an_override_stands_above_the_shared_options(registry):
    for it in (registry.get("slow"), registry.get("other")):
        fail(it, raising(KeyError()), 1)
        fail(it, raising(OSError()), 1)
    assert [(it.stats().retry_after, it.stats().ignored) for it in registry] == [(60, 1), (5, 0)]


def test_a_registry_reconfigures_old_and_new_breakers_and_keeps_their_state(registry):
    old, slow, outsider = registry.get("old"), registry.get("slow"), Breaker("old")
    old.trip()
    registry.reconfigure(open_for=9, probes=2, ignore_on=OSError)
    assert old.options == registry.get("new").options
    assert (old.stats().retry_after, old.options["open_for"]) == (5, 9)
    assert (slow.options["open_for"], slow.options["probes"]) == (60, 2)
    assert (old.options["ignore_on"], slow.options["ignore_on"]) == (OSError, KeyError)
    assert "probes" not in outsider.options
    registry.reconfigure(clock=(clock := ManualClock()))
    old.trip()
    clock.advance(9)
    assert old.state == "half_open"


def test_a_change_that_is_wrong_for_one_key_changes_nothing(registry):
    before = registry.get("old").options
    with pytest.raises(ValueError, match=r'"slow".*max_open_for'):
        registry.reconfigure(max_open_for=30)
    with pytest.raises(TypeError, match="failure_on"):
        registry.reconfigure(open_for=1, failure_on="OSError")
    assert registry.get("old").options == registry.get("new").options == before


@pytest.mark.parametrize(
    ("overrides", "kind", "message"),
    [
        ({"db": {"open_fr": 1}}, TypeError, '"db".*open_fr'),
        ({"db": {"ignore_on": 1}}, TypeError, "ignore_on"),
        ({"": {}}, ValueError, "name must be"),
        ({"open_for": 1}, TypeError, "overrides must map"),
    ],
)
def test_a_wrong_override_shows_at_once(overrides, kind, message):
    with pytest.raises(kind, match=message):
        Registry(overrides=overrides)


def test_a_pickled_registry_keeps_its_overrides_and_changes(run_script):
    registry = Registry(overrides={"slow": {"open_for": 60}})
    registry.reconfigure(probes=2)
    printed = run_script(f"""
        import pickle
        options = pickle.loads({pickle.dumps(registry)!r}).get("slow").options
        print(options["open_for"], options["probes"])
    """)
    assert printed == "60.0 2\n"


def test_reset_all_makes_every_breaker_new(breaker, registry):
    fail(breaker, raising(OSError()), 4)
    registry.get("key").force_open()
    reset_all()
    assert (breaker.state, counts(breaker), breaker.stats().rejected) == ("closed", (0, 0, 0), 0)
    assert (registry.get("key").state, breaker.options["open_for"]) == ("closed", 10)


def test_the_pytest_plugin_keeps_one_tests_failures_from_the_next(
    run_script, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "test_shop.py").write_text(
        "from caudao import Breaker\n"
        "shop = Breaker('shop')\n"
        "def test_one(): shop.force_open()\n"
        "def test_two(): shop.call(int)\n"
    )
    run = "import pytest; pytest.main(['-q', '--tb=no', '-p', 'no:cacheprovider', 'test_shop.py'])"
    assert "1 failed, 1 passed" in run_script(run)
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["caudao.pytest_plugin"]')
    assert "2 passed" in run_script(run)
