"""Finding the status and Retry-After header in the errors and responses of HTTP libraries."""

from typing import Any

from ._native import is_http_failure, parse_retry_after


def http_failure(response: object) -> bool:
    """Whether a response's status says that the service is in trouble.

    That is 408, 429, and 5xx except 501 and 505. Anything without a status is no failure. Pass
    this as `failure_on_result`.
    """
    return is_http_failure(_status(response))


def status_and_hint(source: object) -> tuple[int, float]:
    """The status and the Retry-After seconds in a response or an error, or zero for each."""
    try:
        response = getattr(source, "response", None)
        if isinstance(response, dict) and "ResponseMetadata" in response:  # botocore
            metadata = response["ResponseMetadata"]
            return _valid(metadata["HTTPStatusCode"]), _hint(metadata.get("HTTPHeaders"))
        if response is not None and (status := _status(response)):
            return status, _hint(getattr(response, "headers", None))
        if status := _status(source):
            return status, _hint(getattr(source, "headers", None))
    except Exception:
        # These are other libraries' attributes, and some raise when they were never set.
        pass
    return 0, 0


def _status(carrier: object) -> int:
    status = getattr(carrier, "status_code", None) or getattr(carrier, "http_status", None)
    # aiohttp makes up a 400 for a reply that is not HTTP at all. That error has no headers.
    if not status and hasattr(carrier, "status") and getattr(carrier, "headers", ()) is not None:
        status = carrier.status
    return _valid(status) if status else 0


def _valid(status: object) -> int:
    return status if isinstance(status, int) and 100 <= status <= 599 else 0


def _hint(headers: Any) -> float:
    if not hasattr(headers, "get"):
        return 0
    header = headers.get("Retry-After") or headers.get("retry-after")
    return 0 if header is None else parse_retry_after(str(header)) or 0
