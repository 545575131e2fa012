"""Replays tests/clients/cases.json through every real client."""

import json
import os
import re
from pathlib import Path

import pytest
from callers import CALLS, STREAMS, finish, with_urllib3
from helpers import counts

from caudao import Breaker, http_failure

# Some clients leave a socket to the collector when its connection fails.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")
CASES = json.loads(Path(os.environ["CAUDAO_CLIENTS"]).read_bytes())


def runs(callers, *left_out):
    return [
        pytest.param(call, case, id=f"{protocol} {call.__name__}: {case['situation']}")
        for protocol, call in callers
        for case in CASES
        if case["protocol"] == protocol and case["situation"] not in left_out
    ]


@pytest.mark.parametrize(("call", "case"), runs(CALLS, "error event"))
def test_a_call(call, case):
    raises = call is not with_urllib3
    breaker = Breaker("service", failure_on_result=None if raises else http_failure)
    # The wait for a Retry-After is not what is tested.
    breaker.reconfigure(max_retry_after=0.001)
    guarded = breaker(call, retries=1, retry_delay=0, fallback=lambda *_: "fallback")
    try:
        got = "fallback" if finish(guarded(case)) == "fallback" else "value"
    except Exception:
        got = "error"
    assert (got, counts(breaker)) == {
        "success": ("value", (1, 0, 0)),
        "answer": ("error" if raises else "value", (1, 0, 0)),
        "failure": ("fallback", (0, 2, 0)),
        "throttled": ("fallback", (0, 0, 2)),
    }[case["verdict"]]


@pytest.mark.parametrize(("read", "case"), runs(STREAMS))
def test_a_lazy_result(read, case):
    breaker = Breaker("service")
    try:
        finish(read(case, breaker))
        error = None
    except Exception as raised:
        error = raised
    assert (error is None) == (case["verdict"] == "success"), error
    expected = {"failure": (0, 1, 0), "throttled": (0, 0, 1)}.get(case["verdict"], (1, 0, 0))
    assert counts(breaker) == expected, error


CODES = {
    ("grpc", "unavailable"): "gRPC UNAVAILABLE",
    ("http", "refused"): "ECONNREFUSED",
    ("openai", "refused"): "ECONNREFUSED",
    ("mysql", "refused"): "MySQL 2003",
}


@pytest.mark.parametrize(
    ("call", "case"),
    [it for it in runs(CALLS, "error event", "hung") if it.values[1]["verdict"] == "failure"],
)
def test_why_it_opened(call, case):
    breaker = Breaker("service", consecutive_failures=1, failure_on_result=http_failure)
    assert finish(breaker(call, fallback=lambda *_: "fallback")(case)) == "fallback"
    why = breaker.stats().explanation
    # Only a type's name and codes, so nothing of the message or the address.
    code = r"\w+( \w+)?"
    codes = rf"{code}(, HTTP \d+)?"
    assert re.fullmatch(rf"1 call failed, the last with (\w+|\w+ \({codes}\)|HTTP \d+)", str(why))
    assert why.code == CODES.get((case["protocol"], case["situation"]), why.code)
