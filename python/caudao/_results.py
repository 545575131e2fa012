"""Results that are failures: judging a response, and releasing one that the caller won't get."""

from __future__ import annotations

from _thread import get_ident
from contextlib import suppress
from typing import Any

from ._constants import FOUND_FAILURE, FOUND_THROTTLED
from ._lookup import look_up_response
from ._native import shared_dict

throttled: dict[int, float] = shared_dict()
"""The hint that `http_failure` last found in a throttled response, by thread.

The user's predicate gives only true or false, so this is how the classifier learns why.
"""


def http_failure(response: object) -> bool:
    """Whether a response's status says that the service is in trouble, or is throttling.

    That is 408, 429, a 403 with Retry-After, and 5xx except 501 and 505. Anything without a status
    is no failure. Pass this as `failure_on_result`, or call it in your own: either way, throttling
    is retried but does not count against the service.
    """
    flags, hint = look_up_response(response)
    if flags == FOUND_THROTTLED:
        throttled[get_ident()] = hint
        return True
    return flags == FOUND_FAILURE


def release(result: Any) -> None:
    """Give a response's connection back. Any other result is not ours to close."""
    if hasattr(type(result), "close") and _is_response(result):
        with suppress(Exception):
            result.close()
            result.release_conn()  # urllib3's `close` keeps the place in the pool.


async def release_async(result: Any) -> None:
    if hasattr(type(result), "aclose") and _is_response(result):
        with suppress(Exception):
            await result.aclose()
    release(result)


def _is_response(result: object) -> bool:
    with suppress(Exception):
        return hasattr(result, "headers")
    return False
