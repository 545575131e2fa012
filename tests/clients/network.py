"""Ports that refuse, hang or cut a reply short, whatever the protocol."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

HOST = "127.0.0.1"
# More than any handshake, and less than the large replies.
CUT_AFTER = 20_000


class Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def handle_error(self, request: object, client_address: object) -> None:
        """Clients are expected to hang up."""


def listen(handler: Callable[..., BaseRequestHandler]) -> int:
    server = Server((HOST, 0), handler)
    Thread(target=server.serve_forever, daemon=True).start()
    return server.server_address[1]


@contextmanager
def refusing() -> Iterator[int]:
    """The port is kept bound, so that nothing else can take it."""
    with socket.socket() as bound:
        bound.bind((HOST, 0))
        yield bound.getsockname()[1]


def hung() -> int:
    class Handler(BaseRequestHandler):
        def handle(self) -> None:
            while self.request.recv(65536):
                pass

    return listen(Handler)


def cutting(port: int) -> int:
    """A proxy to `port` that ends each connection once the server has sent CUT_AFTER bytes."""

    def forward(source: socket.socket, target: socket.socket, most: int) -> None:
        with suppress(OSError):
            while most and (data := source.recv(min(most, 65536))):
                target.sendall(data)
                most -= len(data)
            # Some clients drop what they have not yet read when the connection ends.
            time.sleep(0.05)
            target.shutdown(socket.SHUT_RDWR)

    class Handler(BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection((HOST, port)) as server:
                Thread(target=forward, args=(self.request, server, 1 << 30), daemon=True).start()
                forward(server, self.request, CUT_AFTER)

    return listen(Handler)
