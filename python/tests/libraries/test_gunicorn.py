"""Metrics and fleets of several workers, through real gunicorn with the manual's settings."""

import os
import signal
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager

import pytest
from helpers import eventually
from manual import samples
from scraping import parse

APP = """
import os
from prometheus_client import CollectorRegistry, make_wsgi_app, multiprocess
from caudao import Breaker, Fleet
from caudao.prometheus import export

NAME = 'pay "now"\\n'
url = os.environ.get("CAUDAO_REDIS_URL")
breaker = Breaker(NAME, consecutive_failures=1, open_for=600, fleet=url and Fleet(url))
export(breaker)
breaker.acquire().ignore()

everyone = CollectorRegistry()
multiprocess.MultiProcessCollector(everyone)

def app(environ, start_response):
    if environ["PATH_INFO"] == "/metrics":
        return make_wsgi_app(everyone)(environ, start_response)
    if permit := breaker.try_acquire():
        getattr(permit, environ["PATH_INFO"][1:])()
    start_response("200 OK", [])
    return [str(os.getpid()).encode()]
"""
NAME = 'pay "now"\n'


@contextmanager
def gunicorn(folder, *flags):
    (folder / "shop.py").write_text(APP)
    (folder / "gunicorn.conf.py").write_text(
        samples("python.md", "Metrics from several workers")[-1]
    )
    (folder / "metrics").mkdir()
    env = os.environ | {"PROMETHEUS_MULTIPROC_DIR": str(folder / "metrics")}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "gunicorn", "-b", f"fd://{listener.fileno()}", *flags]
        server = subprocess.Popen(
            [*command, "--no-control-socket", "shop:app"],
            cwd=folder,
            env=env,
            pass_fds=[listener.fileno()],
        )

        def get(path):
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/{path}"
            with urllib.request.urlopen(url, timeout=60) as response:
                return response.read().decode()

        try:
            yield get
        finally:
            server.terminate()
            server.wait(60)


def is_stopped(pid):
    return subprocess.check_output(["ps", "-o", "stat=", "-p", str(pid)]).strip().startswith(b"T")


def call_each_worker(get, count):
    """While one worker is stopped, only the others can answer."""
    workers = []
    for _ in range(count):
        workers.append(int(get("success")))
        os.kill(workers[-1], signal.SIGSTOP)
        # A signal takes effect later, and until then the worker could accept the next request.
        eventually(lambda: is_stopped(workers[-1]))
    for worker in workers:
        os.kill(worker, signal.SIGCONT)


def shows(get, metric, *label, value):
    eventually(lambda: parse(get("metrics")).get((metric, NAME, *label)) == value)


@pytest.mark.parametrize("preload", [["--preload"], []], ids=["preloaded", "loaded by each"])
def test_any_worker_gives_the_numbers_of_all(tmp_path, preload):
    with gunicorn(tmp_path, "--workers=3", *preload) as get:
        call_each_worker(get, 3)
        for _ in range(30):
            get("success")
        tripped = int(get("failure"))

        shows(get, "caudao_calls_total", "success", value=33)
        shows(get, "caudao_state", "open", value=1)
        shows(get, "caudao_state", "closed", value=2)
        shows(get, "caudao_calls_total", "ignored", value=1 if preload else 3)
        assert parse(get("metrics"))["caudao_unhealthy_seconds", NAME] > 0

        os.kill(tripped, signal.SIGKILL)
        shows(get, "caudao_state", "open", value=0)
        shows(get, "caudao_unhealthy_seconds", value=0)
        shows(get, "caudao_calls_total", "failure", value=1)


def test_workers_that_retire_leave_their_last_calls(tmp_path):
    with gunicorn(tmp_path, "--workers=2", "--preload", "--max-requests=4") as get:
        assert len({get("success") for _ in range(20)}) >= 5
        shows(get, "caudao_calls_total", "success", value=20)


def test_a_fleet_made_before_the_fork_opens_every_worker(tmp_path, store):
    with gunicorn(tmp_path, "--workers=3", "--preload") as get:
        call_each_worker(get, 3)
        get("failure")
        shows(get, "caudao_state", "open", value=3)
        shows(get, "caudao_calls_total", "failure", value=1)
        # The master's copy opens too, but it has had no call, so it stays out of the gauge.
        eventually(lambda: parse(get("metrics")).get(("caudao_opened_total", NAME)) == 4)
        shows(get, "caudao_state", "open", value=3)
