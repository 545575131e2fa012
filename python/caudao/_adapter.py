"""What the HTTP adapters share: picking a request's breaker, and reporting what happened."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar, Generic, TypeVar

from ._breaker import Breaker
from ._callables import plain_callback
from ._classifier import finish_if_bad_result, raised
from ._constants import CALLERS_MISTAKE, REPORTED_FAILURE
from ._errors import BulkheadFullError, RejectedError
from ._http import status_and_hint
from ._native import Permit, is_http_failure
from ._registry import Registry

_Request = TypeVar("_Request")
_Chunk = TypeVar("_Chunk")


class Adapter(Generic[_Request]):
    """A subclass supplies its client's errors, and the origin of its client's requests."""

    _circuit_open: ClassVar[type[RejectedError]]
    _bulkhead_full: ClassVar[type[RejectedError]]

    registry: Registry
    """Where its breakers are."""

    def __init__(
        self, registry: Registry | None, key: Callable[[_Request], str | None] | None
    ) -> None:
        if not isinstance(registry, Registry | None):
            raise TypeError(f"registry must be a caudao.Registry, got {type(registry).__name__}")
        self.registry = registry or Registry()
        self._key = self._origin if key is None else plain_callback("key", key)

    @staticmethod
    def _origin(request: _Request) -> str | None:
        raise NotImplementedError

    def _is_transport_error(self, error: Exception) -> bool:
        """Whether the service or the network is to blame, and not the caller."""
        raise NotImplementedError

    def _acquire(self, breaker: Breaker) -> Permit:
        try:
            return breaker.acquire()
        except RejectedError as plain:
            is_full = isinstance(plain, BulkheadFullError)
            rejection = (self._bulkhead_full if is_full else self._circuit_open)(*plain.args)
            rejection._breaker_id = plain._breaker_id
        try:
            raise rejection
        finally:
            del rejection  # Its traceback holds this frame, and through that the request.

    def _raised(self, breaker: Breaker, permit: Permit, error: BaseException) -> None:
        is_mistake = isinstance(error, Exception) and not self._is_transport_error(error)
        raised(breaker, permit, error, CALLERS_MISTAKE if is_mistake else 0)

    def _guard_body(
        self, breaker: Breaker, permit: Permit, body: Iterable[_Chunk]
    ) -> Iterator[_Chunk]:
        try:
            yield from body
        except BaseException as error:
            self._raised(breaker, permit, error)
            raise
        permit.success()


def responded(breaker: Breaker, permit: Permit, status: int, response: object) -> None:
    """Classify the headers. After good ones, the body decides."""
    if breaker._classifier.failure_on_result is not None:
        finish_if_bad_result(breaker, permit, response)
    elif is_http_failure(status):
        permit._finish(REPORTED_FAILURE, None, 0, status_and_hint(response)[1])
    permit.answered()
