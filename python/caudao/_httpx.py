"""The transports of httpx and httpx2, which have the same interface and no class in common."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from ssl import SSLError
from types import AsyncGeneratorType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from ._adapter import Adapter, responded
from ._breaker import Breaker
from ._native import Permit, origin
from ._registry import Registry

if TYPE_CHECKING:
    from typing_extensions import Self

_Inner = TypeVar("_Inner")
_Request = TypeVar("_Request")
_Response = TypeVar("_Response")


class _Body:
    def __init__(self, adapter: Adapter[Any], breaker: Breaker, permit: Permit, inner: Any) -> None:
        self._adapter = adapter
        self._breaker = breaker
        self._permit = permit
        self._inner = inner


class SyncBody(_Body):
    def __iter__(self) -> Iterator[bytes]:
        return self._adapter._guard_body(self._breaker, self._permit, self._inner)

    def close(self) -> None:
        self._permit.success()
        self._inner.close()


class AsyncBody(_Body):
    """It is its own iterator, since the event loop's care of an async generator is costly."""

    _chunks: Any = None

    def __aiter__(self) -> AsyncIterator[bytes]:
        self._chunks = self._inner.__aiter__()
        return self

    async def __anext__(self) -> bytes:
        try:
            chunk: bytes = await self._chunks.__anext__()
        except StopAsyncIteration:
            self._chunks = None
            self._permit.success()
            raise
        except BaseException as error:
            self._adapter._raised(self._breaker, self._permit, error)
            raise
        return chunk

    async def aclose(self) -> None:
        self._permit.success()
        chunks = self._chunks
        try:
            # Left to the collector, it would warn under trio. If it is running, another task is
            # reading, and closing the connection is what stops that.
            if isinstance(chunks, AsyncGeneratorType) and not chunks.ag_running:
                await chunks.aclose()
        finally:
            await self._inner.aclose()


class _Transport(Adapter[_Request], Generic[_Inner, _Request]):
    _library: Any
    _body: ClassVar[type[_Body]]
    # The names of two of the library's classes.
    _interface: ClassVar[str]
    _default: ClassVar[str]

    def __init__(
        self,
        transport: _Inner | None = None,
        *,
        registry: Registry | None = None,
        key: Callable[[_Request], str | None] | None = None,
    ) -> None:
        if not isinstance(transport, getattr(self._library, self._interface) | None):
            wanted, given = f"{self._library.__name__}.{self._interface}", type(transport)
            raise TypeError(f"transport must be an {wanted}, got {given.__qualname__}")
        super().__init__(registry, key)
        self._inner: Any = transport
        if transport is None:
            self._inner = getattr(self._library, self._default)()

    @staticmethod
    def _origin(request: Any) -> str | None:
        url = request.url
        return origin(url.scheme, url.raw_host.decode(), url.port)

    def _is_transport_error(self, error: Exception) -> bool:
        library = self._library
        # A full pool is the client's own limit; the calls that fill it count themselves.
        local = (library.UnsupportedProtocol, library.LocalProtocolError, library.PoolTimeout)
        return isinstance(error, (library.TransportError, SSLError)) and not isinstance(
            error, local
        )

    def _responded(self, breaker: Breaker, permit: Permit, response: Any) -> None:
        responded(breaker, permit, response.status_code, response)
        if response.is_closed:
            permit.success()
        else:
            response.stream = self._body(self, breaker, permit, response.stream)


class SyncTransport(_Transport[_Inner, _Request], Generic[_Inner, _Request, _Response]):
    _interface = "BaseTransport"
    _default = "HTTPTransport"

    def handle_request(self, request: _Request) -> _Response:
        response: _Response
        name = self._key(request)
        if name is None:
            response = self._inner.handle_request(request)
            return response
        breaker = self.registry.get(name)
        permit = self._acquire(breaker)
        try:
            response = self._inner.handle_request(request)
        except BaseException as error:
            self._raised(breaker, permit, error, _is_another_requests(error, request))
            raise
        self._responded(breaker, permit, response)
        return response

    def __enter__(self) -> Self:
        self._inner.__enter__()
        return self

    def __exit__(self, *exc_info: Any, **named: Any) -> None:
        self._inner.__exit__(*exc_info, **named)

    def close(self) -> None:
        self._inner.close()


class AsyncTransport(_Transport[_Inner, _Request], Generic[_Inner, _Request, _Response]):
    _interface = "AsyncBaseTransport"
    _default = "AsyncHTTPTransport"

    async def handle_async_request(self, request: _Request) -> _Response:
        response: _Response
        name = self._key(request)
        if name is None:
            response = await self._inner.handle_async_request(request)
            return response
        breaker = self.registry.get(name)
        permit = self._acquire(breaker)
        try:
            response = await self._inner.handle_async_request(request)
        except BaseException as error:
            self._raised(breaker, permit, error, _is_another_requests(error, request))
            raise
        self._responded(breaker, permit, response)
        return response

    async def __aenter__(self) -> Self:
        await self._inner.__aenter__()
        return self

    async def __aexit__(self, *exc_info: Any, **named: Any) -> None:
        await self._inner.__aexit__(*exc_info, **named)

    async def aclose(self) -> None:
        await self._inner.aclose()


def _is_another_requests(error: BaseException, request: object) -> bool:
    """An upload may be fed by a download, whose errors look the same but name its request."""
    return getattr(error, "_request", None) not in (None, request)


def guard(
    client: Any,
    sync: type[_Transport[Any, Any]],
    not_sync: type[_Transport[Any, Any]],
    registry: Registry | None,
    key: Callable[[Any], str | None] | None,
) -> None:
    """Wrap each transport that a client has made. httpx has no public way to them."""
    library = sync._library
    if not isinstance(client, library.Client | library.AsyncClient):
        given = f"{type(client).__module__}.{type(client).__qualname__}"
        raise TypeError(f"client must be an {library.__name__}.Client or AsyncClient, got {given}")
    kind = sync if isinstance(client, library.Client) else not_sync
    shared = Registry() if registry is None else registry

    def guarded(transport: Any) -> Any:
        inner = transport._inner if isinstance(transport, kind) else transport
        return kind(inner, registry=shared, key=key)

    client._transport = guarded(client._transport)
    # A mount of None means the client's own transport.
    client._mounts = {url: mount and guarded(mount) for url, mount in client._mounts.items()}
