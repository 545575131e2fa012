"""A circuit breaker: it stops a program from waiting on a service that is dead."""

from ._breaker import Breaker
from ._classifier import is_failure
from ._errors import (
    BulkheadFullError,
    CircuitOpenError,
    FailedResultError,
    FailoverError,
    RejectedError,
    is_rejection,
)
from ._fleet import Fleet
from ._live import breakers, health
from ._native import VERSION as __version__
from ._native import Permit
from ._records import Event, Explanation, State, Stats
from ._registry import Registry
from ._results import http_failure
from ._settings import parse_options

__all__ = [
    "Breaker",
    "BulkheadFullError",
    "CircuitOpenError",
    "Event",
    "Explanation",
    "FailedResultError",
    "FailoverError",
    "Fleet",
    "Permit",
    "Registry",
    "RejectedError",
    "State",
    "Stats",
    "__version__",
    "breakers",
    "health",
    "http_failure",
    "is_failure",
    "is_rejection",
    "parse_options",
]
