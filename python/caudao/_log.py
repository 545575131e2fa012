from __future__ import annotations

from logging import Logger, getLogger

_logger: Logger | None = None


def logger() -> Logger:
    # It is kept because `getLogger` takes logging's global lock. It is made late because
    # `dictConfig` disables the loggers that already exist.
    global _logger
    if _logger is None:
        _logger = getLogger("caudao")
    return _logger


def log(is_warning: bool, line: str, fields: dict[str, object] | None = None) -> None:
    """Log a line that the core wrote. Its fields go under one name, so that none can clash."""
    extra = {"caudao": fields or {}}
    (logger().warning if is_warning else logger().info)("%s", line, extra=extra)


def report_callback_error(callback: str, breaker_name: str) -> None:
    """Log the error that is being handled, which must not reach the breaker's caller."""
    logger().exception("%s of circuit %r raised an error", callback, breaker_name)
