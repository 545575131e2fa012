"""Two gRPC services of raw bytes. `s` is for cases.json here, and `play` for ../grpc/cases.json.

As a program, it starts the servers for the second of those, runs a command, and stops them.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event

import grpc
import network


def get(request: bytes, context: grpc.ServicerContext) -> bytes:
    """The request names the status to end with, or is `LARGE`."""
    if request == b"LARGE":
        return bytes(1_000_000)
    if request != b"OK":
        context.abort(grpc.StatusCode[request.decode()], "as asked")
    return request


def watch(request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
    last = get(request, context)
    yield b"OK"
    yield last


def play(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
    """On the wire every kind of method is a two-way stream, so this serves all four."""
    for word in dict(context.invocation_metadata())["script"].split():
        if word == "read":
            next(requests, None)
        elif word == "drain":
            list(requests)
        elif word == "headers":
            context.send_initial_metadata(())
        elif word == "item":
            yield b"item"
        elif word == "hang":
            ended = Event()
            if context.add_callback(ended.set):
                ended.wait()
            # Otherwise an OK could reach the client just before its own deadline does.
            context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "hung")
        elif word != "OK":
            context.abort(grpc.StatusCode[word], 'circuit "behind" is open (consecutive_failures)')


@contextmanager
def serve() -> Iterator[int]:
    services = {
        "s": {
            "Get": grpc.unary_unary_rpc_method_handler(get),
            "Watch": grpc.unary_stream_rpc_method_handler(watch),
        },
        "play": dict.fromkeys(
            ["Unary", "ServerStream", "ClientStream", "TwoWay"],
            grpc.stream_stream_rpc_method_handler(play),
        ),
    }
    handlers = [grpc.method_handlers_generic_handler(*it) for it in services.items()]
    server = grpc.server(ThreadPoolExecutor(64), handlers)
    port = server.add_insecure_port(f"{network.HOST}:0")
    server.start()
    try:
        yield port
    finally:
        server.stop(0).wait()


@contextmanager
def interceptor_cases() -> Iterator[str]:
    """Starts their servers, and gives the path of the cases written out in full."""
    table = json.loads((Path(__file__).parent.parent / "grpc/cases.json").read_text())
    with ExitStack() as stack:
        ports = {
            None: stack.enter_context(serve()),
            "second": stack.enter_context(serve()),
            "dead": stack.enter_context(network.refusing()),
            "mute": network.hung(),
        }
        cases = [
            {
                "name": f"{case['name']} ({method})",
                "calls": [
                    {"method": method, "port": ports[call.get("target")]}
                    | {key: call[key] for key in call if key != "times"}
                    for call in case["calls"]
                    for _ in range(call.get("times", 1))
                ],
            }
            for case in table
            for method in case["methods"]
        ]
        path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "grpc.json"
        path.write_text(json.dumps(cases))
        yield str(path)


if __name__ == "__main__":
    with interceptor_cases() as cases:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "CAUDAO_GRPC": cases}))
