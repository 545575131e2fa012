"""Replays tests/http/cases.json through every adapter."""

import asyncio
import json
from pathlib import Path

import pytest
from helpers import counts
from http_clients import CLIENTS
from scripted import serving

from caudao import CircuitOpenError, Registry

CASES = json.loads((Path(__file__).parents[3] / "tests/http/cases.json").read_bytes())
COUNTS = {"success": [(1, 0, 0)], "failure": [(0, 1, 0)], "ignored": [(0, 0, 1), (0, 0, 0)]}
RUNS = [
    pytest.param(client, case, id=f"{name}: {case['name']}")
    for name, client in CLIENTS.items()
    for case in CASES
    if client.is_async or "cancel_after" not in case.get("client", {})
]
assert RUNS


def where_it_failed(seen):
    if isinstance(seen.error, asyncio.CancelledError):
        return "cancelled"
    return seen.error and ("request" if seen.status is None else "body")


@pytest.mark.parametrize(("client", "case"), RUNS)
def test_case(client, case, clock, caplog):
    registry = Registry(consecutive_failures=1, clock=clock, **case.get("options", {}))
    how, expect = dict(case.get("client", {})), case["expect"]
    registry.on_state_change((events := []).append)

    def wait_then_cancel():
        assert server.asked.wait(60)
        clock.advance(case["client"]["cancel_after"])

    if how.pop("cancel_after", None) is not None:
        how["cancel_when"] = wait_then_cancel
    with serving(case.get("other_server", {"then": "refuse"})) as other:
        send = case["server"].get("send", "").replace("{other}", other.origin)
        with serving(case["server"] | {"send": send}) as server:
            url = how.pop("url", "http://{address}/").format(address=server.address)
            seen = client.get(url, registry=registry, **how)

            assert where_it_failed(seen) == expect.get("error"), seen
            assert seen.status == expect.get("status")
            assert "body" not in expect or seen.body == expect["body"].encode()
            assert {breaker.name for breaker in registry} <= {server.origin, other.origin}
            breaker = registry.get(server.origin)
            assert counts(breaker) in COUNTS[expect["outcome"]]
            assert breaker.stats().retry_after == expect.get("open_for")
            if "other_outcome" in expect:
                assert counts(registry.get(other.origin)) in COUNTS[expect["other_outcome"]]

            if "open_for" in expect:
                before = len(server.requests)
                rejection = client.get(url, registry=registry).error
                assert isinstance(rejection, CircuitOpenError)
                assert isinstance(rejection, client.connection_error)
                assert rejection.args == (server.origin, "open", expect["open_for"])
                [event] = [it for it in events if it.name == server.origin]
                why = rejection.explanation
                assert (event.explanation, event.error is None) == (why, False)
                assert why.error_type or why.status == seen.status
                # A request that timed out may reach a slow server's list only now.
                assert len(server.requests) <= max(before, "timeout" in how)
    ours = [record.getMessage() for record in caplog.records if record.name == "caudao"]
    assert "hunter2" not in str([ours, [it.explanation for it in events]])
