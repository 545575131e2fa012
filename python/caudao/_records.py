"""What a breaker reports about itself."""

from enum import Enum
from typing import NamedTuple

from ._native import Evidence


class State(str, Enum):
    """Where a circuit stands. Each member equals its string."""

    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half_open"
    FORCED_OPEN = "forced_open"
    FORCED_CLOSED = "forced_closed"

    def __str__(self) -> str:
        return self.value


class Explanation(NamedTuple):
    """Why a circuit opened. It prints as a sentence, and never holds an error's message."""

    text: str
    rule: str
    failures: int
    """The calls that failed or got no answer, among `calls`, over `lasted` seconds."""
    calls: int
    lasted: float
    failed_probes: int
    error_type: str | None
    """This, `code` and `status` describe the last failure."""
    code: str | None
    status: int | None
    processes: int
    seen_by: str | None
    """The fleet's member that saw it, if that was another process."""

    def __str__(self) -> str:
        return self.text


def explain(evidence: Evidence | None) -> Explanation | None:
    return None if evidence is None else Explanation(**evidence.fields())


class Event(NamedTuple):
    """A change of a breaker's state."""

    name: str
    from_state: State
    to_state: State
    reason: str
    error: BaseException | None
    """The error that caused the change, if any. A response comes in a `FailedResultError`."""
    explanation: Explanation | None = None


class Stats(NamedTuple):
    """A breaker's counters at one moment. Totals are exact under threads; times are seconds."""

    state: State
    successes: int
    failures: int
    ignored: int
    rejected: int
    rejected_by_reason: dict[str, int]
    slow: int
    opened: int
    streak: int
    window_calls: int
    window_failures: int
    retry_after: float | None
    """The time until half-open, while the circuit is open."""
    unhealthy_for: float
    """The time since the circuit left closed. An outage alternates between open and half-open."""
    limit: int | None
    """The most calls that may be in flight, now. None while there is no limit."""
    in_flight: int
    """The calls that hold a slot of `max_concurrent`."""
    explanation: Explanation | None
    """Why the circuit opened, until it closes."""
