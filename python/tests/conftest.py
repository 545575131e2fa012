import gc
import os
import shutil
import subprocess
import sys
import textwrap

import pytest
from redis_server import RedisServer

from caudao import Breaker, Fleet
from caudao.testing import ManualClock

# The tests use no server but their own.
os.environ.pop("CAUDAO_REDIS_URL", None)
os.environ.pop("CAUDAO_PREFIX", None)


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def make(clock):
    """Makes a breaker that three failures open, for ten seconds."""

    def make(name="service", **options):
        return Breaker(
            name, **{"consecutive_failures": 3, "open_for": 10, "clock": clock} | options
        )

    return make


@pytest.fixture
def breaker(make):
    return make()


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def run_script(tmp_path):
    """Runs a program, which must exit cleanly and silently, and gives what it printed."""

    def run_script(source, *flags):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(source), encoding="utf-8")
        command = [sys.executable, *flags, script]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=tmp_path)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run_script


@pytest.fixture
def redis(tmp_path, monkeypatch):
    """A server for this test alone. Programs that the test runs find it in CAUDAO_REDIS_URL."""
    if not shutil.which("redis-server") and os.environ.get("CI") != "true":
        pytest.skip("there is no redis-server")
    with RedisServer(tmp_path) as server:
        monkeypatch.setenv("CAUDAO_REDIS_URL", server.url)
        yield server


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The URL of a fleet on files, which programs find in the same way."""
    url = (tmp_path / "circuits").as_uri()
    monkeypatch.setenv("CAUDAO_REDIS_URL", url)
    return url


@pytest.fixture(params=["redis", "folder"])
def store(request):
    """The URL of a store of each kind."""
    request.getfixturevalue(request.param)
    return os.environ["CAUDAO_REDIS_URL"]


@pytest.fixture
def join(store):
    """Makes a fleet that is ready. Each has its own connection, as another process would."""
    fleets = []

    def join(**options):
        fleets.append(Fleet(store, **options))
        assert fleets[-1].ready(60)
        return fleets[-1]

    yield join
    for fleet in fleets:
        fleet.close()
