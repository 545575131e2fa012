import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Service(BaseHTTPRequestHandler):
    """The first part of the path is the status to answer with, or `garbage`."""

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        wanted = self.path.split("/")[1].split("?")[0]
        if wanted == "garbage":
            self.wfile.write(b"this is not HTTP\r\n\r\n")
            return
        body = b'{"error": {"message": "no"}}'
        self.send_response(int(wanted))
        self.send_header("Retry-After", "30")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def _stay_on_this_machine(monkeypatch, refusing):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv("OPENAI_BASE_URL", refusing)
    monkeypatch.setenv("BACKUP_API_KEY", "none")
    monkeypatch.setenv("BACKUP_BASE_URL", refusing)
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    monkeypatch.setenv("CELERY_RESULT_BACKEND", "cache+memory://")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture(scope="session")
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def refusing():
    """The address of a port that is ours, and that nothing listens on."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}"
