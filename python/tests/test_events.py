import logging
import threading

import pytest
from helpers import counts, raising

from caudao import Event, State


def test_an_event_and_unsubscribing(breaker):
    events = []
    unsubscribe = breaker.on_state_change(events.append)
    breaker.trip()
    unsubscribe()
    unsubscribe()
    breaker.reset()
    [event] = events
    assert event == Event("service", State.CLOSED, State.OPEN, "manual", None, event.explanation)
    assert event.explanation.rule == "manual"


def test_a_permit_passes_on_its_error(make):
    breaker, events, error = make(consecutive_failures=1), [], OSError()
    breaker.on_state_change(events.append)
    breaker.acquire().failure(error)
    assert events[0].error is error


def test_a_listener_may_use_the_breaker(breaker):
    seen = []

    def meddle(event):
        if event.to_state == "open":
            assert breaker.try_acquire() is None
            breaker.force_open()
        seen.append((event.to_state, breaker.stats().state))

    breaker.on_state_change(meddle)
    breaker.trip()
    assert seen == [("open", "forced_open"), ("forced_open", "forced_open")]


def test_a_listener_that_raises_is_logged_and_harms_nobody(make, caplog):
    breaker, events = make(consecutive_failures=1), []
    breaker.on_state_change(raising(ZeroDivisionError()))
    breaker.on_state_change(events.append)
    with pytest.raises(KeyError):
        breaker.call(raising(KeyError()))
    assert len(events) == 1
    assert caplog.records[-1].exc_info[0] is ZeroDivisionError


def test_an_interrupted_listener_loses_no_probe(breaker, clock):
    breaker.trip()
    unsubscribe = breaker.on_state_change(raising(KeyboardInterrupt()))
    clock.advance(10)
    with pytest.raises(KeyboardInterrupt):
        breaker.call(pytest.fail)
    unsubscribe()
    breaker.call(int)
    assert (breaker.state, counts(breaker)) == ("closed", (1, 0, 1))


def test_an_async_listener_is_refused(breaker):
    async def listener(event):
        pass

    with pytest.raises(TypeError, match="listener must be a plain function"):
        breaker.on_state_change(listener)


def test_an_outage_logs_one_warning_and_one_recovery(make, clock, caplog):
    caplog.set_level(logging.INFO)
    breaker = make("100%s\nsure")
    for outcome in ["failure"] * 6 + ["success"]:
        getattr(breaker.acquire(), outcome)()
        clock.advance(10)
    why = "3 calls failed in a row over 20 s; next probe in 10 s"
    assert caplog.record_tuples == [
        ("caudao", logging.WARNING, r'circuit "100%s\nsure" opened: ' + why),
        ("caudao", logging.INFO, r'circuit "100%s\nsure" is closed (probes_passed)'),
    ]


def test_a_log_line_does_not_wait_for_loggings_global_lock(breaker, caplog):
    caplog.set_level(logging.WARNING, "caudao")
    breaker.trip()
    breaker.reset()
    thread = threading.Thread(target=breaker.trip)
    with logging._lock:
        thread.start()
        thread.join(10)
        assert len(caplog.records) == 2
