"""A real PostgreSQL, MariaDB and Redis, each in a folder of its own."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from glob import glob

from network import HOST, refusing

USERS = "create table users (name varchar(20) primary key); insert into users values ('taken')"
# Debian keeps these off the PATH.
PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", *glob("/usr/lib/postgresql/*/bin")])
# Neither database will run as root.
USER = "nobody" if os.geteuid() == 0 else None


def program(name: str) -> str:
    found = shutil.which(name, path=PATH)
    if not found:
        raise SystemExit(f"the tests of real clients need {name}")
    return found


def run(name: str, *arguments: str, patience: float = 0, user: str | None = USER) -> None:
    """Runs a program, and again for `patience` seconds while it fails."""
    deadline = time.monotonic() + patience
    command = [program(name), *arguments]
    while (done := subprocess.run(command, capture_output=True, user=user, cwd="/")).returncode:
        if time.monotonic() > deadline:
            raise SystemExit(f"{name} failed: {done.stderr.decode()}")
        time.sleep(0.1)


@contextmanager
def place() -> Iterator[tuple[str, int]]:
    """An empty folder and a free port."""
    with refusing() as port:
        pass
    with tempfile.TemporaryDirectory() as folder:
        if USER:
            shutil.chown(folder, USER)
        yield folder, port


@contextmanager
def running(
    stop: signal.Signals, name: str, *arguments: str, user: str | None = USER
) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    command = [program(name), *arguments]
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, user=user, cwd="/") as server:
        try:
            yield
        finally:
            server.send_signal(stop)


@contextmanager
def postgres() -> Iterator[int]:
    with place() as (folder, port):
        run(
            "initdb",
            "--no-sync",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-locale",
            "-Utest",
            folder,
        )
        address = ["-h", HOST, "-p", str(port)]
        with running(signal.SIGQUIT, "postgres", "-D", folder, "-k", folder, "-F", *address):
            run("createdb", *address, "-Utest", "test", patience=60)
            run("psql", "-X", *address, "-Utest", "-c", USERS)
            yield port


@contextmanager
def mariadb() -> Iterator[int]:
    with place() as (folder, port):
        files = ["--no-defaults", f"--datadir={folder}", "--innodb-log-file-size=4M"]
        run(
            "mariadb-install-db",
            *files,
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
        )
        address = [f"--socket={folder}/socket", f"--port={port}", f"--bind-address={HOST}"]
        with running(signal.SIGKILL, "mariadbd", *files, *address, "--max-connect-errors=1000000"):
            setup = "create database test; create user test; grant all on *.* to test; use test"
            client = ["--no-defaults", address[0], "-uroot"]
            run("mariadb", *client, "-e", f"{setup}; {USERS}", patience=60)
            yield port


@contextmanager
def redis() -> Iterator[int]:
    with place() as (folder, port):
        options = ["--bind", HOST, "--port", str(port), "--dir", folder, "--save", ""]
        with running(signal.SIGKILL, "redis-server", *options, user=None):
            script = "redis.call('MSET', 'word', 'tea', 'large', string.rep('x', 1000000))"
            run(
                "redis-cli",
                "-h",
                HOST,
                "-p",
                str(port),
                "EVAL",
                script,
                "0",
                patience=60,
                user=None,
            )
            yield port
