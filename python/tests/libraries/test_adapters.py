"""What the shared cases leave out: the adapters' options, and each client's own ways."""

import asyncio
import copy
import io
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
from caudao import (
    Breaker,
    BulkheadFullError,
    CircuitOpenError,
    Registry,
    http_failure,
    is_rejection,
)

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
    sent = pickle.loads(pickle.dumps(error))
    assert (type(sent), sent.reason, str(sent)) == (type(error), "full", str(error))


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


class BrokenFile(io.BytesIO):
    def read(self, size=-1):
        raise OSError(5, "the disk has failed")


@pytest.mark.parametrize("error", [OSError(5, "disk"), ConnectionResetError(), TimeoutError()])
def test_so_is_one_whose_error_could_be_the_networks(registry, error):
    def upload():
        yield b"half"
        raise error

    async def async_upload():
        for chunk in upload():
            yield chunk

    async def with_aiohttp(url, body):
        async with aiohttp_session(registry) as session:
            await session.post(url, data=body)

    session = session_of(caudao.requests.BreakerAdapter(registry=registry))
    with serving({"then": "hang"}) as server, session:
        for body in (upload(), BrokenFile()):
            pytest.raises(requests.RequestException, session.post, server.origin, data=body)
        pytest.raises(OSError, asyncio.run, with_aiohttp(server.origin, async_upload()))
    assert counts(registry.get(server.origin)) == (0, 0, 3)


def test_so_is_one_that_httpx_feeds_from_a_broken_download(registry):
    with (
        serving(HUNG_BODY | {"then": "close"}) as source,
        serving({"then": "hang"}) as server,
        caudao.httpx.guard(httpx.Client(verify=False), registry=registry) as client,
        client.stream("GET", source.origin) as download,
        pytest.raises(httpx.RemoteProtocolError),
    ):
        client.post(server.origin, content=download.iter_bytes())
    assert [counts(registry.get(it.origin)) for it in (source, server)] == [(0, 1, 0), (0, 0, 1)]


def test_an_upload_that_the_server_cuts_off_is_a_failure():
    def endless():
        while True:
            yield bytes(65_536)

    async def async_endless():
        for chunk in endless():
            yield chunk

    async def with_aiohttp(url):
        async with aiohttp_session(registry) as session:
            await session.post(url, data=async_endless())

    registry = Registry()
    session = session_of(caudao.requests.BreakerAdapter(registry=registry))
    with serving({"then": "reset"}) as server, session:
        pytest.raises(requests.ConnectionError, session.post, server.origin, data=endless())
        pytest.raises(aiohttp.ClientError, asyncio.run, with_aiohttp(server.origin))
    assert counts(registry.get(server.origin)) == (0, 2, 0)


@pytest.mark.parametrize("body", [io.BytesIO(b"tea"), io.StringIO("tea"), bytearray(b"tea")])
def test_requests_sends_each_kind_of_body_and_can_send_it_again(body):
    retry = urllib3.Retry(1, status_forcelist=[503])
    adapter = caudao.requests.BreakerAdapter(requests.adapters.HTTPAdapter(max_retries=retry))
    with serving(answer(503), answer(200)) as server, session_of(adapter) as session:
        response = session.put(server.origin, data=body, timeout=30)
    assert (response.status_code, response.request.body) == (200, body)


@pytest.mark.parametrize("limit", ["connect", "total"])
def test_waiting_for_aiohttps_pool_is_ignored(registry, service, limit):
    async def main(url):
        connector = aiohttp.TCPConnector(limit=1)
        async with aiohttp_session(registry, connector=connector) as session, session.get(url):
            with pytest.raises(asyncio.TimeoutError):
                await session.get(service, timeout=aiohttp.ClientTimeout(**{limit: 0.01}))

    with serving(HUNG_BODY) as server:
        asyncio.run(main(server.origin))
    assert counts(registry.get(service)) == (0, 0, 1)


def test_an_aiohttp_request_can_be_entered_under_a_plain_breaker(breaker, service, refusing):
    async def get(url):
        async with aiohttp.ClientSession() as session, breaker.call(session.get, url) as response:
            return response.status

    assert asyncio.run(get(f"{service}/200")) == 200
    pytest.raises(aiohttp.ClientError, asyncio.run, get(refusing))
    assert counts(breaker) == (1, 1, 0)


def test_a_response_that_is_dropped_for_a_retry_gives_its_connection_back(make):
    guard = make(failure_on_result=http_failure, consecutive_failures=99)(
        retries=1, retry_delay=0, fallback=lambda *_, **__: "cached"
    )
    limits, short = httpx.Limits(max_connections=1), aiohttp.ClientTimeout(5)

    async def main(url):
        async with httpx.AsyncClient(limits=limits, verify=False) as client:
            assert await guard(client.send)(client.build_request("GET", url), stream=True)
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=1)) as session:
            assert await guard(session.get)(url, timeout=short)

    unread = {"send": HUNG_BODY["send"].replace("200", "503"), "then": "hang"}
    with serving(unread) as server, urllib3.PoolManager(maxsize=1, block=True) as pool:
        for _ in "12":
            guard(pool.request)("GET", server.origin, preload_content=False, pool_timeout=5)
        with httpx.Client(limits=limits, verify=False) as client:
            guard(client.send)(client.build_request("GET", server.origin), stream=True)
        asyncio.run(main(server.origin))
    assert len(server.requests) == 10


@pytest.mark.parametrize(
    "read",
    [
        lambda raw: raw.read(),
        lambda raw: [raw.read1(200), raw.read1(200)],
        lambda raw: list(raw.stream()),
        lambda raw: io.BufferedReader(raw).read(200),
    ],
    ids=["read", "read1", "stream", "readinto"],
)
@pytest.mark.parametrize(
    "start", ["Content-Length: 100\r\n\r\nhello", "Transfer-Encoding: chunked\r\n\r\n9\r\nhello"]
)
def test_a_body_that_is_read_through_raw_counts_as_it_ends(registry, read, start):
    session = session_of(caudao.requests.BreakerAdapter(registry=registry))
    with serving(answer(200), {"send": f"HTTP/1.1 200 OK\r\n{start}", "then": "close"}) as server:
        whole = session.get(server.origin, stream=True)
        whole.raw.read()
        assert counts(registry.get(server.origin)) == (1, 0, 0)
        with session.get(server.origin, stream=True) as cut:
            pytest.raises(urllib3.exceptions.ProtocolError, read, cut.raw)
    assert counts(registry.get(server.origin)) == (1, 1, 0)


def test_a_filter_sees_the_error_that_the_reader_of_a_streamed_body_does():
    registry = Registry(failure_on=requests.exceptions.ChunkedEncodingError)
    session = session_of(caudao.requests.BreakerAdapter(registry=registry))
    with serving(HUNG_BODY | {"then": "close"}) as server:
        pytest.raises(OSError, session.get(server.origin, stream=True).json)
    assert counts(registry.get(server.origin)) == (0, 1, 0)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_of_a_requests_session_shares_its_breakers(duplicate, service):
    adapter = caudao.requests.BreakerAdapter()
    duplicate(session_of(adapter)).get(f"{service}/503")
    assert counts(adapter.registry.get(service)) == (0, 1, 0)


def test_the_copies_of_a_session_in_another_process_share_breakers(run_script, refusing):
    adapter = caudao.requests.BreakerAdapter(registry=Registry(consecutive_failures=2))
    printed = run_script(f"""
        import logging, pickle
        logging.disable()
        for _ in range(3):
            try:
                pickle.loads({pickle.dumps(session_of(adapter))!r}).get({refusing!r})
            except OSError as error:
                print(type(error).__name__)
    """)
    assert printed.split() == ["ConnectionError", "ConnectionError", "CircuitOpenError"]


@both_httpx
@pytest.mark.parametrize("is_async", [False, True])
def test_guard_keeps_a_clients_proxy_and_mounts(library, module, registry, is_async):
    mounts = {"http://mock.test": library.MockTransport(lambda _: library.Response(503))}

    async def get(client):
        return [(await client.get(url)).status_code for url in urls], await client.aclose()

    with serving(answer(502)) as proxy, serving(answer(500)) as direct:
        urls = ["http://shop.test", "http://mock.test", direct.origin]
        mounts[direct.origin] = None
        kind = library.AsyncClient if is_async else library.Client
        client = kind(proxy=proxy.origin, mounts=mounts, verify=False)
        assert module.guard(module.guard(client, registry=registry), registry=registry) is client
        if is_async:
            statuses, _ = asyncio.run(get(client))
        else:
            with client:
                statuses = [client.get(url).status_code for url in urls]
    assert statuses == [502, 503, 500]
    assert [counts(breaker) for breaker in registry] == [(0, 1, 0)] * 3


def test_guard_refuses_the_other_librarys_client():
    with httpx.Client(verify=False) as client, pytest.raises(TypeError, match=r"got httpx\.Client"):
        caudao.httpx2.guard(client)


@both_httpx
def test_httpx_running_out_of_connections_is_not_the_services_failure(library, module, registry):
    limits = library.Limits(max_connections=1)
    client = module.guard(library.Client(verify=False, limits=limits), registry=registry)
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
