"""What the HTTP adapters share: picking a request's breaker, and reporting what happened."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar, Generic, TypeVar

from ._breaker import Breaker
from ._callables import plain_callback
from ._classifier import judge_result, raised
from ._constants import CALLERS_MISTAKE, FOUND_ANSWER, FOUND_FAILURE
from ._errors import BulkheadFullError, RejectedError, failed_result
from ._lookup import look_up_response
from ._native import Permit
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
            rejection._breaker_id, rejection._evidence = plain._breaker_id, plain._evidence
        try:
            raise rejection
        finally:
            del rejection  # Its traceback holds this frame, and through that the request.

    def _raised(
        self, breaker: Breaker, permit: Permit, error: BaseException, in_upload: bool = False
    ) -> None:
        """`in_upload` says that the error came from the source of the request's body."""
        is_mistake = in_upload or (
            isinstance(error, Exception) and not self._is_transport_error(error)
        )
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
    flags, hint = (0, 0.0) if status < 300 else look_up_response(response)
    flags &= ~FOUND_ANSWER
    if flags != FOUND_FAILURE and breaker._classifier.failure_on_result is not None:
        judged = judge_result(breaker, response)
        flags, hint = flags | judged[0], hint or judged[1]
    if flags:
        permit._finish(flags, failed_result(response), hint)
    permit.answered()
