"""What the shared cases leave out: the adapters' options, and each client's own ways."""

import asyncio
import pickle
import weakref
from contextlib import suppress

import aiohttp
import httpx
import httpx2
import pytest
import requests
import trio
import urllib3
from helpers import counts
from http_clients import CLIENTS, every_client
from scripted import answer, serving

import caudao.aiohttp
import caudao.httpx
import caudao.httpx2
import caudao.requests
from caudao import Breaker, BulkheadFullError, CircuitOpenError, Registry, is_rejection

HUNG_BODY = {"send": "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhello", "then": "hang"}
both_httpx = pytest.mark.parametrize(
    ("library", "module"), [(httpx, caudao.httpx), (httpx2, caudao.httpx2)], ids=["1", "2"]
)


@pytest.fixture
def registry(clock):
    return Registry(consecutive_failures=1, clock=clock)


def session_of(adapter):
    session = requests.Session()
    session.mount("http://", adapter)
    return session


def aiohttp_session(registry, **options):
    middleware = caudao.aiohttp.BreakerMiddleware(registry=registry)
    return aiohttp.ClientSession(middlewares=[middleware], **options)


@every_client
def test_a_probe_closes_the_circuit(client, registry, clock):
    with serving(answer(503), answer(200)) as server:
        client.get(server.origin, registry=registry)
        clock.advance(3)
        assert client.get(server.origin, registry=registry).body == b"hello"
    assert registry.get(server.origin).state == "closed"


@every_client
def test_a_key_function_names_the_breaker_or_leaves_a_request_unguarded(client, registry, service):
    def key(request):
        return None if str(request.url).endswith("500") else "shop"

    for status in (500, 500, 503):
        assert client.get(f"{service}/{status}", registry=registry, key=key).status == status
    assert [(breaker.name, counts(breaker)) for breaker in registry] == [("shop", (0, 1, 0))]
    assert client.get(f"{service}/500", registry=registry, key=key).status == 500


@every_client
def test_a_full_bulkhead_is_the_clients_connection_error(client, service):
    registry = Registry(max_concurrent=1)
    with registry.get(service).acquire():
        error = client.get(f"{service}/200", registry=registry).error
    assert isinstance(error, BulkheadFullError)
    assert isinstance(error, client.connection_error)
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), copy.reason, str(copy)) == (type(error), "full", str(error))


@every_client
@pytest.mark.parametrize("read", ["all", "first_chunk", "nothing"])
def test_a_finished_request_frees_its_slot(client, service, read):
    registry = Registry(max_concurrent=1)
    statuses = [client.get(f"{service}/200", registry=registry, read=read).status for _ in "12"]
    assert (statuses, counts(registry.get(service))) == ([200, 200], (2, 0, 0))


@every_client
def test_the_registrys_filters_come_before_the_defaults(client, service, refusing):
    def is_teapot(response):
        return (getattr(response, "status_code", None) or response.status) == 418

    registry = Registry(failure_on_result=is_teapot, ignore_on=client.connection_error)
    for url in (f"{service}/418", f"{service}/503", f"{service}/404", f"{service}/429", refusing):
        client.get(url, registry=registry)
    assert counts(registry.get(service)) == (1, 2, 1)
    assert counts(registry.get(refusing)) == (0, 0, 1)


@pytest.mark.usefixtures("no_collector")
def test_a_rejected_request_is_freed_without_the_collector(registry, refusing):
    registry.get(refusing).trip()
    request = httpx.Request("GET", refusing)
    reference = weakref.ref(request)
    with caudao.httpx.BreakerTransport(registry=registry) as sender, suppress(CircuitOpenError):
        sender.handle_request(request)
    del request
    assert reference() is None


@every_client
def test_an_outer_breaker_ignores_the_adapters_rejection(client, registry, service):
    def get():
        raise client.get(service, registry=registry).error

    registry.get(service).trip()
    outer = Breaker("outer")
    with pytest.raises(CircuitOpenError):
        outer.call(get)
    assert counts(outer) == (0, 0, 1)


@pytest.mark.parametrize(
    "make",
    [
        caudao.requests.BreakerAdapter,
        caudao.httpx.BreakerTransport,
        caudao.httpx2.AsyncBreakerTransport,
        caudao.aiohttp.BreakerMiddleware,
    ],
)
def test_wrong_arguments_are_refused(make):
    assert len(make().registry) == 0
    with pytest.raises(TypeError, match=r"registry must be a caudao\.Registry, got Breaker"):
        make(registry=Breaker("one"))
    with pytest.raises(TypeError, match="key must be a function"):
        make(key="host")
    with pytest.raises(TypeError):
        make(Registry())


def test_a_transport_of_the_wrong_kind_is_refused():
    with pytest.raises(TypeError, match=r"httpx2\.BaseTransport, got HTTPTransport"):
        caudao.httpx2.BreakerTransport(httpx.HTTPTransport(verify=False))
    with pytest.raises(TypeError, match=r"httpx\.AsyncBaseTransport"):
        caudao.httpx.AsyncBreakerTransport(httpx.HTTPTransport(verify=False))


def test_requests_counts_the_inner_adapters_retries_as_one_call(registry):
    retry = urllib3.Retry(2, status_forcelist=[503])
    inner = requests.adapters.HTTPAdapter(max_retries=retry)
    adapter = caudao.requests.BreakerAdapter(inner, registry=registry)
    with serving(answer(503)) as server, pytest.raises(requests.exceptions.RetryError):
        session_of(adapter).get(server.origin)
    assert (len(server.requests), counts(registry.get(server.origin))) == (3, (0, 1, 0))


def test_requests_sees_a_body_that_the_session_reads(registry):
    session = session_of(caudao.requests.BreakerAdapter(registry=registry))
    with (
        serving(HUNG_BODY | {"then": "close"}) as server,
        pytest.raises(requests.exceptions.ChunkedEncodingError),
    ):
        session.get(server.origin)
    with pytest.raises(requests.ConnectionError) as caught:
        session.get(server.origin)
    assert (caught.value.reason, caught.value.request.url) == ("open", f"{server.origin}/")


def test_requests_digest_authentication_goes_through_the_breaker(registry):
    challenge = answer(401, 'WWW-Authenticate: Digest realm="shop", nonce="1"')
    session = session_of(caudao.requests.BreakerAdapter(registry=registry))
    with serving(challenge, answer(503)) as server:
        session.get(server.origin, auth=requests.auth.HTTPDigestAuth("me", "secret"))
    assert counts(registry.get(server.origin)) == (1, 1, 0)


def test_a_requests_response_can_be_pickled(service):
    response = session_of(caudao.requests.BreakerAdapter()).get(f"{service}/200")
    assert pickle.loads(pickle.dumps(response)).json() == response.json()


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://Shop.test/a?b#c", "https://shop.test:443"),
        ("http://me:p%40ss@shop.test", "http://shop.test:80"),
        ("http://[::1]:81/", "http://[::1]:81"),
        ("http://bücher.test/", "http://xn--bcher-kva.test:80"),
    ],
)
def test_every_client_names_an_origin_alike(url, name):
    async def aiohttp_request():
        bare = aiohttp.client.URL(url).with_user(None)
        return aiohttp.ClientRequest("GET", bare, loop=asyncio.get_running_loop())

    assert {
        caudao.requests.BreakerAdapter._origin(requests.Request("GET", url).prepare()),
        caudao.httpx.BreakerTransport._origin(httpx.Request("GET", url)),
        caudao.httpx2.BreakerTransport._origin(httpx2.Request("GET", url)),
        caudao.aiohttp.BreakerMiddleware._origin(asyncio.run(aiohttp_request())),
    } == {name}


class Mistake(Exception):
    pass


def broken_upload():
    yield b"half"
    raise Mistake


@pytest.mark.parametrize(
    ("option", "expected"), [("success_on", (0, 0, 1)), ("failure_on", (0, 1, 0))]
)
def test_only_failure_on_makes_a_mistake_count(option, expected):
    registry = Registry(**{option: Mistake})
    adapter = caudao.requests.BreakerAdapter(registry=registry)
    with serving({"then": "hang"}) as server:
        with pytest.raises(Mistake), session_of(adapter) as session:
            session.post(server.origin, data=broken_upload())
        assert counts(registry.get(server.origin)) == expected


def test_an_upload_that_raises_is_the_callers_mistake(registry):
    async def async_upload():
        for chunk in broken_upload():
            yield chunk

    async def with_aiohttp(url):
        async with aiohttp_session(registry) as session:
            await session.post(url, data=async_upload())

    transport = caudao.httpx.BreakerTransport(httpx.HTTPTransport(verify=False), registry=registry)
    with serving({"then": "hang"}) as server:
        with pytest.raises(Mistake), httpx.Client(transport=transport) as client:
            client.post(server.origin, content=broken_upload())
        adapter = caudao.requests.BreakerAdapter(registry=registry)
        with pytest.raises(Mistake), session_of(adapter) as session:
            session.post(server.origin, data=broken_upload())
        with pytest.raises(aiohttp.ClientConnectionError):
            asyncio.run(with_aiohttp(server.origin))
    assert counts(registry.get(server.origin)) == (0, 0, 3)


@both_httpx
def test_httpx_running_out_of_connections_is_not_the_services_failure(library, module, registry):
    inner = library.HTTPTransport(verify=False, limits=library.Limits(max_connections=1))
    client = library.Client(transport=module.BreakerTransport(inner, registry=registry))
    with (
        serving(HUNG_BODY) as server,
        client,
        client.stream("GET", server.origin),
        pytest.raises(library.PoolTimeout),
    ):
        client.get(server.origin, timeout=library.Timeout(60, pool=0.01))
    assert counts(registry.get(server.origin)) == (1, 0, 1)


@both_httpx
def test_httpx_takes_a_mock_transport(library, module, registry):
    statuses = iter([200, 503])
    mock = library.MockTransport(lambda _: library.Response(next(statuses), text="mock"))
    client = library.Client(transport=module.BreakerTransport(mock, registry=registry))
    assert [client.get("https://shop.test").text for _ in "12"] == ["mock", "mock"]
    with pytest.raises(library.ConnectError) as caught:
        client.get("https://shop.test")
    assert is_rejection(caught.value)
    assert caught.value.request.url == "https://shop.test"


@both_httpx
def test_httpx_runs_on_trio(library, module, registry, service):
    async def get():
        inner = library.AsyncHTTPTransport(verify=False)
        transport = module.AsyncBreakerTransport(inner, registry=registry)
        async with library.AsyncClient(transport=transport) as client:
            return [(await client.get(f"{service}/{code}")).status_code for code in (200, 503)]

    assert (trio.run(get), counts(registry.get(service))) == ([200, 503], (1, 1, 0))


def test_aiohttp_resending_on_a_dropped_connection_is_one_call(registry):
    with serving({"then": "close"}, answer(200)) as server:
        assert CLIENTS["aiohttp"].get(server.origin, registry=registry).body == b"hello"
    assert (len(server.requests), counts(registry.get(server.origin))) == (2, (1, 0, 0))


def test_aiohttp_counts_a_dropped_post_at_once(registry):
    async def post(url):
        async with aiohttp_session(registry) as session:
            await session.post(url)

    with serving({"then": "close"}) as server, pytest.raises(aiohttp.ServerDisconnectedError):
        asyncio.run(post(server.origin))
    assert counts(registry.get(server.origin)) == (0, 1, 0)


def test_aiohttp_sees_a_read_timeout_in_the_body(registry):
    async def read(url):
        timeout = aiohttp.ClientTimeout(sock_read=0.3)
        async with aiohttp_session(registry, timeout=timeout) as session, session.get(url) as got:
            await got.read()

    with serving(HUNG_BODY) as server, pytest.raises(asyncio.TimeoutError):
        asyncio.run(read(server.origin))
    assert counts(registry.get(server.origin)) == (0, 1, 0)


def test_cancelling_a_download_says_nothing_of_the_service(registry, clock):
    async def cancel_soon(reading):
        clock.advance(5)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(reading, 0.01)

    async def download(url):
        async with aiohttp_session(registry) as session, session.get(url) as response:
            await cancel_soon(response.read())
        inner = httpx.AsyncHTTPTransport(verify=False)
        transport = caudao.httpx.AsyncBreakerTransport(inner, registry=registry)
        async with (
            httpx.AsyncClient(transport=transport) as client,
            client.stream("GET", url) as got,
        ):
            await cancel_soon(got.aread())

    with serving(HUNG_BODY) as server:
        asyncio.run(download(server.origin))
    assert counts(registry.get(server.origin)) == (0, 0, 2)
