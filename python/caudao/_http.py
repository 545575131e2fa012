"""Finding the status and Retry-After header in the errors and responses of HTTP libraries."""

from typing import Any

from ._native import is_http_failure, parse_retry_after

# `status_and_hint` finds nothing in an object that has none of these.
LEADS_TO_A_STATUS = ("response", "status_code", "http_status", "status")


def http_failure(response: object) -> bool:
    """Whether a response's status says that the service is in trouble.

    That is 408, 429, and 5xx except 501 and 505. Pass it as `failure_on_result`.
    """
    status = _status(response)
    if status is None:
        raise TypeError(f"http_failure needs a response, got {type(response).__name__}")
    return is_http_failure(status)


def status_and_hint(source: object) -> tuple[int | None, float | None]:
    """The status and the Retry-After seconds that a server sent, from a response or an error."""
    try:
        response = getattr(source, "response", None)
        if isinstance(response, dict) and "ResponseMetadata" in response:  # botocore
            metadata = response["ResponseMetadata"]
            return metadata["HTTPStatusCode"], _hint(metadata.get("HTTPHeaders"))
        for carrier in (source,) if response is None else (response, source):
            status = _status(carrier)
            if status is not None:
                return status, _hint(getattr(carrier, "headers", None))
    except Exception:
        # These are other libraries' attributes, and some raise when they were never set.
        pass
    return None, None


def _status(carrier: object) -> int | None:
    status = getattr(carrier, "status_code", None) or getattr(carrier, "http_status", None)
    # aiohttp makes up a 400 for a reply that is not HTTP at all. That error has no headers.
    if status is None and getattr(carrier, "headers", ()) is not None:
        status = getattr(carrier, "status", None)
    return status if isinstance(status, int) and 100 <= status <= 599 else None


def _hint(headers: Any) -> float | None:
    if not hasattr(headers, "get"):
        return None
    header = headers.get("Retry-After") or headers.get("retry-after")
    return None if header is None else parse_retry_after(str(header))
