"""A gRPC service whose request names the status to end with, or is `LARGE`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from network import HOST


def get(request: bytes, context: grpc.ServicerContext) -> bytes:
    if request == b"LARGE":
        return bytes(1_000_000)
    if request != b"OK":
        context.abort(grpc.StatusCode[request.decode()], "as asked")
    return request


def watch(request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
    last = get(request, context)
    yield b"OK"
    yield last


@contextmanager
def serve() -> Iterator[int]:
    methods = {
        "Get": grpc.unary_unary_rpc_method_handler(get),
        "Watch": grpc.unary_stream_rpc_method_handler(watch),
    }
    server = grpc.server(
        ThreadPoolExecutor(16), [grpc.method_handlers_generic_handler("s", methods)]
    )
    port = server.add_insecure_port(f"{HOST}:0")
    server.start()
    try:
        yield port
    finally:
        server.stop(0).wait()
