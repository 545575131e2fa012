"""Drives the code of docs/recipes.md."""

import asyncio
import json
import sqlite3
from contextlib import closing

import httpx
import openai
import pytest
from celery.contrib.testing.worker import start_worker
from helpers import counts, eventually, raising
from manual import load
from scripted import answer, serving

from caudao import CircuitOpenError, FailoverError


def recipe(heading):
    return load("recipes.md", heading)


@pytest.mark.parametrize(("path", "text"), [("stock/tea", "7"), ("changes", "tea: 7\ntea: 6\n")])
def test_fastapi(path, text, clock):
    names = recipe("FastAPI")
    stock = names["stock"]

    async def get():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(names["app"])) as client:
            return await client.get(f"http://shop/{path}")

    stock.reconfigure(clock=clock)
    stock.trip()
    clock.advance(1.5)
    response = asyncio.run(get())
    assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
    clock.advance(1.5)
    assert (asyncio.run(get()).text, stock.state, counts(stock)) == (text, "closed", (1, 0, 0))


def test_a_health_endpoint(make):
    app, breaker = recipe("A health endpoint")["app"], make("ailing")

    async def get():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.get("http://shop/health/circuits")

    for _ in range(3):
        breaker.acquire().failure(ConnectionError("hunter2"))
    response = asyncio.run(get())
    [listed] = [it for it in response.json()["breakers"] if it["name"] == "ailing"]
    assert (response.status_code, response.json()["healthy"]) == (200, False)
    assert listed["explanation"] == "3 calls failed in a row, the last with ConnectionError"


def test_settings_from_the_environment(monkeypatch):
    def options():
        return recipe("Settings from the environment")["payments"].options

    assert options()["open_for"] == 10
    monkeypatch.setenv("PAYMENTS_BREAKER_OPEN_FOR", "30s")
    monkeypatch.setenv("PAYMENTS_BREAKER_FAILURE_RATE", "50%")
    assert {"open_for": 30, "failure_rate": 0.5}.items() <= options().items()
    monkeypatch.setenv("PAYMENTS_BREAKER_OPEN_FOR", "30")
    with pytest.raises(ValueError, match=r"PAYMENTS_BREAKER_OPEN_FOR.*needs a unit"):
        options()


def test_celery_loses_no_task_in_an_outage(clock):
    names = recipe("Celery")
    app, mail, send = names["app"], names["mail"], names["send"]
    app.conf.broker_transport_options = {"polling_interval": 0.01}
    mail.reconfigure(clock=clock, open_for=0.2)
    names["send"] = raising(ConnectionError())
    with start_worker(app, perform_ping_check=False, shutdown_timeout=60):
        results = [names["send_receipt"].delay(str(number)) for number in range(7)]
        eventually(lambda: mail.stats().rejected)
        names["send"] = send
        clock.advance(1)
        sent = [result.get(60, interval=0.01) for result in results]
    assert sent == [f"sent to {number}" for number in range(7)]
    assert mail.stats().failures == 5


def test_a_database():
    names = recipe("A database")
    with closing(names["connection"]) as connection:
        assert [names["sign_up"]("ann") for _ in range(10)] == [True] + [False] * 9
        assert names["database"].state == "closed"
        connection.execute("pragma query_only = true")
        for _ in range(5):
            pytest.raises(sqlite3.OperationalError, names["sign_up"], "bob")
        pytest.raises(CircuitOpenError, names["sign_up"], "bob")


def events(*data):
    body = "".join(f"data: {json.dumps(it)}\n\n" for it in data)
    return answer(200, "Content-Type: text/event-stream", body=body)


def test_two_model_providers(monkeypatch, clock):
    role, tea, coffee = (
        {"choices": [{"delta": {"content": text}}]} for text in ["", "Tea.", "Coffee."]
    )
    error = {"error": {"message": "overloaded"}}
    scripts = events(role, tea, tea), answer(400), events(tea, error), events(role, error)
    with (
        serving(*scripts, answer(503)) as main,
        serving(*[events(role, coffee)] * 5, answer(503)) as backup,
    ):
        monkeypatch.setenv("OPENAI_BASE_URL", main.origin)
        monkeypatch.setenv("BACKUP_BASE_URL", backup.origin)
        names = recipe("Two model providers")
        ask, breaker = names["ask"], names["providers"].get("main")
        breaker.reconfigure(clock=clock)
        with names["MODELS"]["main"][0], names["MODELS"]["backup"][0]:
            assert list(ask("Tea?")) == ["Tea.", "Tea."]
            pytest.raises(openai.BadRequestError, ask, "Tea?")
            broken = ask("Tea?")
            assert next(broken) == "Tea."
            pytest.raises(openai.APIError, next, broken)
            assert (counts(breaker), backup.requests) == ((2, 1, 2), [])

            assert [list(ask("Tea?")) for _ in range(5)] == [["Coffee."]] * 5
            assert (breaker.state, len(main.requests)) == ("open", 7)
            pytest.raises(FailoverError, ask, "Tea?")


def test_a_streaming_model_call(monkeypatch):
    word = {"choices": [{"delta": {"content": "Tea."}}]}
    with serving(events(word), events(word, {"error": {"message": "overloaded"}})) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.origin)
        names = recipe("A streaming model call")
        with names["client"]:
            assert list(names["ask"]("mock", "Tea?")) == ["Tea."]
            for _ in range(5):
                pytest.raises(openai.APIError, list, names["ask"]("mock", "Tea?"))
            assert list(names["ask"]("mock", "Tea?")) == ["The assistant is unavailable."]
    assert len(server.requests) == 6


def test_openai(monkeypatch):
    content = [{"type": "output_text", "text": "Tea."}]
    body = json.dumps({"output": [{"type": "message", "content": content}]})
    with serving(answer(200, "Content-Type: application/json", body=body), answer(503)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.origin)
        names = recipe("The OpenAI SDK")
        with names["client"]:
            assert names["ask"]("mock", "Tea?") == "Tea."
            for _ in range(5):
                with pytest.raises(openai.InternalServerError):
                    names["ask"]("mock", "Tea?")
            assert names["ask"]("mock", "Tea?") == "The assistant is unavailable."
    assert len(server.requests) == 6


def test_tenacity(clock):
    names = recipe("tenacity")
    names["rates"].reconfigure(clock=clock)
    with pytest.raises(CircuitOpenError):
        names["rate"]("VND")
    assert (names["rates"].stats().failures, names["rates"].stats().rejected) == (5, 1)


def errors_through(decorate, errors):
    """The first letter of each error that the caller gets."""

    @decorate
    def fail(error):
        raise error

    letters = ""
    for error in errors:
        try:
            fail(error)
        except Exception as caught:
            letters += type(caught).__name__[0]
    return letters


def test_moving_from_pybreaker():
    names, errors = recipe("Moving from pybreaker"), [OSError, KeyError, *[OSError] * 4]
    assert errors_through(names["before"], errors) == "OKOOCC"
    assert errors_through(names["after"], errors) == "OKOOOC"


def test_moving_from_circuitbreaker():
    names, errors = recipe("Moving from circuitbreaker"), [OSError] * 4
    assert errors_through(names["before"], errors) == "OOOC"
    assert errors_through(names["after"], errors) == "OOOC"
