"""Timing ours beside the peers.

Overhead is the time per call minus the bare call's. The contenders take turns, and each keeps its
best round, so that a busy moment harms none of them.
"""

import asyncio
import logging
import os
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

HOUR = 3600
ROUNDS = 15
CALLS = 5_000
LOOP = asyncio.new_event_loop()

Batch = Callable[[], object]
Contenders = dict[str, Any]


def begin() -> None:
    logging.disable()
    title = f"Python {sys.version.split()[0]}{sys.abiflags}"
    print(f"{title:<30}{'ns':>11}{'ratio':>9}{'target':>8}{'':10}peers (ns)")


def is_wanted(path: str) -> bool:
    """ONLY is a regular expression that picks rows."""
    return re.search(os.environ.get("ONLY", ""), path) is not None


def calling(function: Callable[[int], object]) -> None:
    for number in range(CALLS):
        function(number)


def awaiting(function: Callable[[int], Any]) -> None:
    async def batch() -> None:
        for number in range(CALLS):
            await function(number)

    LOOP.run_until_complete(batch())


def catching(function: Callable[[int], object]) -> None:
    for number in range(CALLS):
        try:  # noqa: SIM105
            function(number)
        except Exception:
            pass


def catching_async(function: Callable[[int], Any]) -> None:
    async def batch() -> None:
        for number in range(CALLS):
            try:  # noqa: SIM105
                await function(number)
            except Exception:
                pass

    LOOP.run_until_complete(batch())


def row(path: str, target: float, run: Callable[[Any], object], bare: Any, **rest: Any) -> None:
    batches = {name: partial(run, subject) for name, subject in rest.items()}
    compare(path, target, partial(run, bare), batches)


def compare(path: str, target: float, bare: Batch, batches: Contenders, calls: int = CALLS) -> None:
    if not is_wanted(path):
        return
    best = dict.fromkeys(["bare", *batches], float("inf"))
    for _ in range(ROUNDS):
        for name, batch in {"bare": bare, **batches}.items():
            start = time.perf_counter_ns()
            batch()
            best[name] = min(best[name], (time.perf_counter_ns() - start) / calls)
    floor = best.pop("bare")
    peers = {name: nanos - floor for name, nanos in best.items()}
    ours = peers.pop("caudao")
    if not peers:
        print(f"{path:<30}{ours:>11,.0f}")
        return
    ratio = min(peers.values()) / ours
    verdict = "met" if ratio >= target else "MISSED"
    shown = ", ".join(f"{name} {nanos:,.0f}" for name, nanos in peers.items())
    goal = f"{target:>7}x  {verdict}" if target else ""
    print(f"{path:<30}{ours:>11,.0f}{ratio:>8.2f}x{goal:<18}{shown}")
