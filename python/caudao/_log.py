from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger


def logger() -> Logger:
    import logging  # See `load_libraries`.

    return logging.getLogger("caudao")


def log(is_warning: bool, line: str) -> None:
    """Log a line that the core wrote."""
    (logger().warning if is_warning else logger().info)("%s", line)


def report_callback_error(callback: str, breaker_name: str) -> None:
    """Log the error that is being handled, which must not reach the breaker's caller."""
    logger().exception("%s of circuit %r raised an error", callback, breaker_name)
