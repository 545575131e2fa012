"""A breaker for each origin that a `requests.Session` calls."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast
from urllib.parse import urlsplit

from requests import PreparedRequest, Response, exceptions
from requests.adapters import BaseAdapter, HTTPAdapter
from urllib3 import HTTPResponse
from urllib3.exceptions import DecodeError, ProtocolError, ReadTimeoutError, SSLError

from . import _errors
from ._adapter import Adapter, responded
from ._breaker import Breaker
from ._classifier import raised
from ._native import Permit, origin
from ._registry import Registry

__all__ = ["BreakerAdapter", "BulkheadFullError", "CircuitOpenError"]

_TRANSPORT_ERRORS = (
    exceptions.ConnectionError,
    exceptions.Timeout,
    exceptions.RetryError,
    exceptions.ChunkedEncodingError,
    exceptions.ContentDecodingError,
    # The server's: the caller's own headers are checked before any adapter runs.
    exceptions.InvalidHeader,
)
_RAW_ERRORS = (DecodeError, ProtocolError, ReadTimeoutError, SSLError)


class _Rejected(exceptions.ConnectionError):
    request = response = None


class CircuitOpenError(_errors.CircuitOpenError, _Rejected):
    """A `caudao.CircuitOpenError` that is also a `requests.ConnectionError`."""


class BulkheadFullError(_errors.BulkheadFullError, _Rejected):
    """A `caudao.BulkheadFullError` that is also a `requests.ConnectionError`."""


class BreakerAdapter(Adapter[PreparedRequest], BaseAdapter):
    """Mount this on a session, for `https://` and `http://`.

    `adapter` sends the requests; it is an `HTTPAdapter` by default. `key` names a request's
    breaker in `registry`, or gives None to leave the request unguarded.
    """

    _circuit_open = CircuitOpenError
    _bulkhead_full = BulkheadFullError

    def __init__(
        self,
        adapter: BaseAdapter | None = None,
        *,
        registry: Registry | None = None,
        key: Callable[[PreparedRequest], str | None] | None = None,
    ) -> None:
        if not isinstance(adapter, BaseAdapter | None):
            raise TypeError(f"adapter must be a requests adapter, got {type(adapter).__name__}")
        super().__init__(registry, key)
        self._inner = HTTPAdapter() if adapter is None else adapter

    def send(self, request: PreparedRequest, *args: Any, **kwargs: Any) -> Response:
        name = self._key(request)
        if name is None:
            return self._inner.send(request, *args, **kwargs)
        breaker = self.registry.get(name)
        try:
            permit = self._acquire(breaker)
        except _Rejected as rejection:
            cast(exceptions.RequestException, rejection).request = request
            raise
        body, source = request.body, _watch(request.body)
        try:
            if source is not None:
                request.body = source
            response: Any = self._inner.send(request, *args, **kwargs)
        except BaseException as error:
            self._raised(breaker, permit, error, source is not None and source.has_failed)
            raise
        finally:
            request.body = body
        # Digest authentication sends its second request through this.
        response.connection = self
        responded(breaker, permit, response.status_code, response)
        if type(response) is Response and not response._content_consumed:
            followed = cast(_FollowedResponse, response)
            followed._call = (self, breaker, permit)
            followed.__class__ = _FollowedResponse
            if kwargs.get("stream") and type(response.raw) is HTTPResponse:
                raw = cast(_FollowedRaw, response.raw)
                raw._call, raw.__class__ = (breaker, permit), _FollowedRaw
        else:
            permit.success()
        return cast(Response, response)

    def close(self) -> None:
        self._inner.close()

    @staticmethod
    def _origin(request: PreparedRequest) -> str | None:
        try:
            url = urlsplit(request.url or "")
            return origin(url.scheme, url.hostname or "", url.port)
        except ValueError:
            return None

    def _is_transport_error(self, error: Exception) -> bool:
        return isinstance(error, _TRANSPORT_ERRORS)


def _watch(body: Any) -> Any:
    if hasattr(body, "read"):
        return _File(body)
    is_in_memory = isinstance(body, Sequence | array) or not isinstance(body, Iterable)
    return None if is_in_memory else _Source(body)


class _Source:
    """Passes for an upload's source, whose `OSError` urllib3 would take for the connection's."""

    has_failed = False

    def __init__(self, body: Any) -> None:
        self._body = body

    def __getattr__(self, name: str) -> Any:
        return getattr(self._body, name)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return type(self._body)

    def __iter__(self) -> Iterator[Any]:
        try:
            # `yield from` would close the source along with this.
            for chunk in self._body:  # noqa: UP028
                yield chunk
        except Exception:
            self.has_failed = True
            raise


class _File(_Source):
    def read(self, *args: Any) -> Any:
        try:
            return self._body.read(*args)
        except Exception:
            self.has_failed = True
            raise


class _FollowedResponse(Response):
    """requests reads a body after the adapter has returned, and has no hook for that."""

    _call: tuple[BreakerAdapter, Breaker, Permit]

    def iter_content(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        adapter, breaker, permit = self._call
        if type(self.raw) is _FollowedRaw:
            # The caller's filters should see requests' own errors, as the caller does.
            cast(Any, self.raw).__class__ = HTTPResponse
        return adapter._guard_body(breaker, permit, Response.iter_content(self, *args, **kwargs))

    def close(self) -> None:
        self._call[2].success()
        super().close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Response, (), self.__getstate__()


class _FollowedRaw(HTTPResponse):
    """A streamed response's `raw`. urllib3's other ways to read all come down to these."""

    _call: tuple[Breaker, Permit]

    def read(self, *args: Any, **kwargs: Any) -> Any:
        with _reading(self):
            return HTTPResponse.read(self, *args, **kwargs)

    def read1(self, *args: Any, **kwargs: Any) -> Any:
        with _reading(self):
            return HTTPResponse.read1(self, *args, **kwargs)

    def read_chunked(self, *args: Any, **kwargs: Any) -> Any:
        with _reading(self):
            yield from HTTPResponse.read_chunked(self, *args, **kwargs)


@contextmanager
def _reading(raw: _FollowedRaw) -> Iterator[None]:
    breaker, permit = raw._call
    try:
        yield
    except _RAW_ERRORS as error:
        raised(breaker, permit, error)
        raise
    if raw.closed:
        permit.success()
