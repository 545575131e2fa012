"""Help for testing code that uses a breaker."""

from ._live import breakers
from ._native import ManualClock, forget_hidden_errors

__all__ = ["ManualClock", "reset_all"]


def reset_all() -> None:
    """Make every breaker new again, with its counters at zero. No fleet hears of this.

    Each keeps its options, its clock and its listeners.
    """
    for breaker in breakers():
        breaker._renew()
    forget_hidden_errors()
