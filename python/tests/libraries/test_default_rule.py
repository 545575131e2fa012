"""The default rule on the real clock, with httpx and an HTTP/2 server on loopback."""

import asyncio
import time

import httpx
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RequestReceived

from caudao import Breaker, is_rejection


class Service:
    """It answers at once, or not at all while `hangs` is set."""

    def __init__(self):
        self.hangs = False
        self.unanswered = 0
        self.transports = []

    async def serve(self, reader, writer):
        self.transports.append(writer.transport)
        connection = H2Connection(H2Configuration(client_side=False))
        connection.initiate_connection()
        while data := await reader.read(65536):
            for event in connection.receive_data(data):
                if isinstance(event, RequestReceived) and self.hangs:
                    self.unanswered += 1
                elif isinstance(event, RequestReceived):
                    connection.send_headers(event.stream_id, [(":status", "200")], end_stream=True)
            writer.write(connection.data_to_send())

    def drop_connections(self):
        while self.transports:
            self.transports.pop().abort()


async def until(holds, each=lambda: None, at_most=20):
    """Gives the seconds that it took."""
    start = time.monotonic()
    while not holds():
        assert time.monotonic() - start < at_most
        each()
        await asyncio.sleep(0.02)
    return time.monotonic() - start


async def outage(service, get, breaker):
    calls = []

    def call():
        calls.append(asyncio.ensure_future(get()))

    learnt_at = time.monotonic() + 10.5
    await until(lambda: time.monotonic() > learnt_at, call)
    await asyncio.gather(*calls)

    service.hangs = True
    streams = asyncio.gather(*(get() for _ in range(20)), return_exceptions=True)
    await until(lambda: service.unanswered == 20)
    assert len(service.transports) == 1
    service.hangs = False
    service.drop_connections()
    assert all(isinstance(error, httpx.TransportError) for error in await streams)
    assert breaker.stats().streak == 20
    for _ in range(20):
        assert (await get()).status_code == 200
    assert breaker.stats().opened == 0

    service.hangs = True
    assert await until(lambda: breaker.stats().rejected, call) < 2
    assert is_rejection(calls[-1].exception())
    assert breaker.stats().failures == 20

    # The service restarts. The calls that hang are never answered, so only a probe can close it.
    service.hangs = False
    service.drop_connections()
    await until(lambda: breaker.state == "closed", call, at_most=5)
    await asyncio.gather(*calls, return_exceptions=True)


def test_a_dropped_connection_costs_nothing_and_a_hang_is_seen_and_recovered_from():
    async def main():
        service, breaker = Service(), Breaker("service")
        server = await asyncio.start_server(service.serve, "127.0.0.1")
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with httpx.AsyncClient(http1=False, http2=True, timeout=None) as client:
            await outage(service, lambda: breaker.call(client.get, url), breaker)
        server.close()
        service.drop_connections()
        await server.wait_closed()

    asyncio.run(main())
