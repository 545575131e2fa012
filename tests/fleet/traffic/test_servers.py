"""Eight workers of each real server, with its defaults."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from celery import Celery
from prometheus_client import CollectorRegistry, multiprocess
from redis_server import RedisServer

HERE, BIN = Path(__file__).parent, Path(sys.executable).parent
GUNICORN = f"{BIN}/gunicorn -w 8 -b 127.0.0.1:PORT --no-control-socket"
UWSGI = f"{BIN}/uwsgi -p 8 --http-socket 127.0.0.1:PORT -H {sys.prefix}"
COMMANDS = {
    "gunicorn": f"{GUNICORN} shop",
    "gunicorn, preloaded": f"{GUNICORN} --preload shop",
    "uWSGI": f"{UWSGI} -w shop",
    "uWSGI, with a master": f"{UWSGI} --master -w shop",
    "Celery": f"{BIN}/celery -A shop.tasks worker -c 8 --without-mingle --without-gossip",
    "node:cluster": "node shop.mjs PORT",
}


def until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Shop:
    def __init__(self, name, folder, url, stack):
        self.name, self.folder, self.stack = name, folder, stack
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.port = unused.getsockname()[1]
        (folder / "notes").touch()
        (folder / "metrics").mkdir()
        env = {
            "SHOP_FOLDER": folder,
            "SHOP_FLEET": url,
            "PROMETHEUS_MULTIPROC_DIR": folder / "metrics",
        }
        if name == "Celery":
            env["SHOP_BROKER"] = stack.enter_context(RedisServer(folder)).url
            self.tasks = stack.enter_context(Celery(broker=env["SHOP_BROKER"]))
        command = COMMANDS[name].replace("PORT", str(self.port)).split()
        self.server = subprocess.Popen(
            command, cwd=HERE, env=os.environ | env, start_new_session=True
        )
        stack.callback(self.server.wait)
        stack.callback(self.signal, signal.SIGKILL)
        # Every worker has then joined, and has learnt a little about the service.
        until(self._has_all_workers)
        for _ in range(60):
            self.send("up")
            time.sleep(0.02)
        time.sleep(2)

    def _has_all_workers(self):
        for _ in range(16):
            self.send("up")
        time.sleep(0.3)
        return len(set(self.noted("up"))) == 8

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.server.pid, number)

    def send(self, how):
        if self.name == "Celery":
            return self.tasks.send_task("handle", [how])
        with suppress(ConnectionRefusedError):
            connection = self.stack.enter_context(
                socket.create_connection(("127.0.0.1", self.port))
            )
            connection.sendall(f"GET /{how} HTTP/1.0\r\n\r\n".encode())
            # Otherwise gunicorn's worker would wait for the client to go.
            connection.shutdown(socket.SHUT_WR)

    def noted(self, what):
        lines = map(str.split, (self.folder / "notes").read_text().splitlines())
        return [process for process, noted in lines if noted == what]


@pytest.fixture(params=COMMANDS)
def shop(request, store, tmp_path):
    with ExitStack() as stack:
        yield Shop(request.param, tmp_path, store.url, stack)


def test_failures_add_up_and_the_server_still_stops(shop):
    while not shop.noted("open"):
        shop.send("down")
        time.sleep(0.3)
        assert len(shop.noted("down")) <= 10
    print(f"{len(shop.noted('down'))} calls reached the dead service")
    until(lambda: set(shop.noted("open")) >= set(shop.noted("up")))

    if shop.name != "node:cluster":
        everyone = CollectorRegistry()
        multiprocess.MultiProcessCollector(everyone, str(shop.folder / "metrics"))
        labels = {"name": "service", "outcome": "success"}
        until(
            lambda: everyone.get_sample_value("caudao_calls_total", labels) == len(shop.noted("up"))
        )
    shop.signal(signal.SIGINT)
    shop.server.wait(20)


def test_a_hung_service_opens_it_before_any_worker_is_killed(shop):
    start = time.monotonic()
    # gunicorn kills a worker after 30 s.
    while not shop.noted("open"):
        assert time.monotonic() < start + 25
        shop.send("hung")
        time.sleep(1)
    print(
        f"it opened within {time.monotonic() - start:.0f} s, after {len(shop.noted('hung'))} calls"
    )
    until(lambda: set(shop.noted("open")) >= set(shop.noted("up")), 5)
