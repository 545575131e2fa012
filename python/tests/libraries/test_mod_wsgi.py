"""Under real Apache and mod_wsgi, which by default gives each application a sub-interpreter."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import pytest
from helpers import eventually

import caudao

MODULES = Path("/usr/lib/apache2/modules")
MOD_WSGI = MODULES / f"mod_wsgi.so-{sys.version_info.major}.{sys.version_info.minor}"
CONFIGURATION = """
LoadModule mpm_event_module {modules}/mod_mpm_event.so
LoadModule authz_core_module {modules}/mod_authz_core.so
LoadModule wsgi_module {mod_wsgi}
Listen 127.0.0.1:{port}
ServerName 127.0.0.1
# With more, a thread that begins in the sub-interpreter runs its later global requests there too.
ThreadsPerChild 1
User nobody
Group nogroup
PidFile pid
DefaultRuntimeDir .
ErrorLog /dev/stderr
WSGIPythonHome /usr
WSGIPythonPath {folder}
WSGIScriptAlias /default {folder}/app.wsgi
WSGIScriptAlias /global {folder}/app.wsgi
<Location /global>
    WSGIApplicationGroup %{{GLOBAL}}
</Location>
"""
APP = """
def application(environ, start_response):
    start_response("200 OK", [])
    try:
        from caudao import Registry
    except ImportError as error:
        return [str(error).encode()]
    breaker = Registry(consecutive_failures=1).get("db")
    parse = breaker(int, fallback=lambda error, text: type(error).__name__)
    return [f"{breaker.call(int, '1')} {parse('2')} {parse('x')} {parse('3')}".encode()]
"""


@pytest.fixture
def apache() -> Iterator[str]:
    if not MOD_WSGI.exists() and os.environ.get("CI") != "true":
        pytest.skip("there is no mod_wsgi for this Python")
    # Apache will not serve as root, so it gets copies in a folder that anyone may read.
    with tempfile.TemporaryDirectory() as name, socket.socket() as holder:
        folder = Path(name)
        folder.chmod(0o755)
        shutil.copytree(Path(caudao.__file__).parent, folder / "caudao")
        (folder / "app.wsgi").write_text(APP)
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        (folder / "conf").write_text(
            CONFIGURATION.format(modules=MODULES, mod_wsgi=MOD_WSGI, port=port, folder=folder)
        )

        def is_listening() -> bool:
            assert server.poll() is None, "Apache did not start"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        # With -X it is one process, which is all there is to kill if it deadlocks.
        command = ["/usr/sbin/apache2", "-X", "-d", name, "-f", "conf"]
        with subprocess.Popen(command, cwd=folder, env={}) as server:
            try:
                eventually(is_listening)
                yield f"http://127.0.0.1:{port}"
            finally:
                server.kill()


def test_the_default_is_refused_and_the_setting_that_it_names_works(apache: str) -> None:
    def get(path: str) -> str:
        with urllib.request.urlopen(f"{apache}/{path}", timeout=30) as response:
            return str(response.read().decode())

    # The second error comes after the main interpreter has loaded the library.
    for _ in range(2):
        assert "WSGIApplicationGroup %{GLOBAL}" in get("default")
        assert get("global") == "1 2 ValueError CircuitOpenError"
