"""How much of an overloaded loopback server's capacity its callers get."""

import asyncio
import random
import statistics
import time
from contextlib import suppress

from timing import is_wanted

from caudao import Breaker, RejectedError

WORKERS, TAKES, TIMEOUT = 10, 0.1, 1.0
CAPACITY = WORKERS / TAKES
CALM_FOR, OVERLOADED_FOR = 10, 30


async def measure(breaker: Breaker) -> list[float]:
    """Gives the latencies of the calls that were answered during the overload."""
    workers, latencies = asyncio.Semaphore(WORKERS), []

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Like most servers, it does the work even if the caller has left.
        with suppress(asyncio.CancelledError):
            async with workers:
                await asyncio.sleep(TAKES * random.uniform(0.5, 1.5))
            writer.write(b"done\n")
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)

    @breaker(timeout=TIMEOUT)
    async def ask() -> None:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        try:
            await reader.readexactly(5)
        finally:
            writer.close()

    async def call(is_counted: bool) -> None:
        began = time.monotonic()
        with suppress(RejectedError, TimeoutError, asyncio.TimeoutError):
            await ask()
            if is_counted:
                latencies.append(time.monotonic() - began)

    start, at, calls = time.monotonic(), 0.0, []
    while at < CALM_FOR + OVERLOADED_FOR:
        await asyncio.sleep(start + at - time.monotonic())
        calls.append(asyncio.create_task(call(at > CALM_FOR)))
        at += random.expovariate(CAPACITY * (2 if at > CALM_FOR else 0.6))
    await asyncio.gather(*calls)
    server.close()
    return latencies


if __name__ == "__main__":
    for breaker in (
        Breaker("no breaker", shadow=True),
        Breaker("default"),
        Breaker("auto", max_concurrent="auto"),
    ):
        if not is_wanted(f"twice its capacity, {breaker.name}"):
            continue
        random.seed(1)
        latencies = asyncio.run(measure(breaker))
        share, wait = len(latencies) / (CAPACITY * OVERLOADED_FOR), statistics.mean(latencies)
        print(f"twice its capacity, {breaker.name}: {share:.0%} of it at {wait * 1e3:.0f} ms")
