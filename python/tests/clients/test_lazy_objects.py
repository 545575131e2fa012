"""gRPC's and the model SDKs' objects stay what they were, and give their permits back."""

import asyncio
import gc
import inspect
import threading
import weakref
from collections.abc import AsyncIterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import anthropic
import grpc
import httpx
import httpx2
import openai
import pytest
from callers import HOST, QUESTION, channel, model
from helpers import counts, eventually

from caudao import Breaker, BulkheadFullError, http_failure

both_sdks = pytest.mark.parametrize("sdk", [openai, anthropic], ids=["openai", "anthropic"])


@both_sdks
def test_a_stream_keeps_its_type_and_counts_for_each_breaker(case, sdk):
    inner, outer = Breaker("inner"), Breaker("outer")
    client, api = model(case(sdk.__name__, "error event"))
    with client, outer.call(inner(api.create, retries=1), **QUESTION, stream=True) as stream:
        assert isinstance(stream, sdk.Stream)
        assert stream.response.status_code == 200
        assert not isinstance(iter(stream), AsyncIterable)
        for _ in stream:
            break
        assert counts(inner) == (0, 0, 0)
        with pytest.raises(sdk.APIError):
            list(stream)
    assert counts(inner) == counts(outer) == (0, 1, 0)


@both_sdks
@pytest.mark.parametrize("is_read", [False, True])
@pytest.mark.parametrize("is_closed", [False, True])
def test_a_stream_that_is_left_frees_its_slot(case, sdk, is_read, is_closed):
    breaker = Breaker("model", max_concurrent=1)
    client, api = model(case(sdk.__name__))
    with client:
        stream = breaker.call(api.create, **QUESTION, stream=True)
        pytest.raises(BulkheadFullError, breaker.acquire)
        if is_read:
            next(stream)
        if is_closed:
            stream.close()
        else:
            del stream
            gc.collect()
        assert counts(breaker) == ((1, 0, 0) if is_read else (0, 0, 1))
        breaker.acquire()


@both_sdks
def test_a_stream_that_an_async_def_returns(case, sdk):
    breaker = Breaker("model")
    client, api = model(case(sdk.__name__, "error event"), is_async=True)

    async def ask():
        return await api.create(**QUESTION, stream=True)

    async def main():
        async with client:
            for options in ({}, {"retries": 1}, {"timeout": 30}):
                async with await breaker(ask, **options)() as stream:
                    assert isinstance(stream, sdk.AsyncStream)
                    assert inspect.iscoroutinefunction(stream.close)
                    with pytest.raises(sdk.APIError):
                        [event async for event in stream]

    asyncio.run(main())
    assert counts(breaker) == (0, 3, 0)


@both_sdks
def test_a_manager_holds_a_slot_only_while_it_is_entered(case, sdk):
    breaker = Breaker("model", max_concurrent=1)
    client, api = model(case(sdk.__name__))
    with client:
        first, second = (breaker.call(api.stream, **QUESTION) for _ in "12")
        with pytest.raises(KeyError), first as stream:  # noqa: PT012
            next(stream)
            pytest.raises(BulkheadFullError, second.__enter__)
            raise KeyError("the reader's own")
    assert counts(breaker)[:2] == (1, 0)


def test_anthropics_text_stream_is_followed(case):
    breaker = Breaker("model")
    client, api = model(case("anthropic", "error event"))
    with client, breaker.call(api.stream, **QUESTION) as stream:
        pytest.raises(anthropic.APIError, list, stream.text_stream)
    assert counts(breaker) == (0, 1, 0)


@both_sdks
@pytest.mark.parametrize(("situation", "expected"), [("healthy", (1, 0)), ("refused", (0, 1))])
def test_a_streaming_response_counts_when_it_is_entered(case, sdk, situation, expected):
    breaker = Breaker("model")
    client, api = model(case(sdk.__name__, situation))
    with client:
        manager = breaker.call(api.with_streaming_response.create, **QUESTION)
        assert counts(breaker) == (0, 0, 0)
        try:
            with manager as response:
                assert response.json()
        except sdk.APIConnectionError:
            pass
    assert counts(breaker)[:2] == expected


@both_sdks
def test_the_fallback_of_an_async_method_can_be_awaited_from_the_first_call(case, sdk, breaker):
    async def main():
        client, api = model(case(sdk.__name__), is_async=True)
        async with client:
            return await breaker(api.create, fallback=lambda error, **_: "cached")(**QUESTION)

    breaker.trip()
    assert asyncio.run(main()) == "cached"


def test_a_future_counts_even_if_nobody_waits_for_it(case, breaker):
    with channel(case("grpc")) as open_channel:
        future = breaker.call(open_channel.unary_unary("/s/Get").future, b"UNAVAILABLE")
        assert isinstance(future, grpc.Future)
        eventually(lambda: counts(breaker) == (0, 1, 0))
        assert future.code() == grpc.StatusCode.UNAVAILABLE


def test_a_dropped_stream_is_still_cancelled(case, breaker, no_collector):
    with channel(case("grpc", "hung")) as open_channel:
        stream = weakref.ref(breaker.call(open_channel.unary_stream("/s/Watch"), b"OK"))
        assert (stream(), counts(breaker)) == (None, (0, 0, 1))


@pytest.mark.parametrize("cancels", [False, True])
def test_giving_up_on_a_hung_future_counts(case, breaker, clock, cancels):
    with channel(case("grpc", "hung")) as open_channel:
        future = breaker.call(open_channel.unary_unary("/s/Get").future, b"OK")
        try:  # noqa: SIM105
            future.result(0.01)
        except grpc.FutureTimeoutError:
            pass
        clock.advance(60)
        assert counts(breaker) == (0, 0, 0)
        if cancels:
            assert future.cancel()
        else:
            del future
        eventually(lambda: counts(breaker) == (0, 1, 0))


def test_an_aio_call_keeps_its_methods_and_counts_unawaited(case, breaker):
    async def main():
        async with channel(case("grpc"), grpc.aio) as open_channel:
            call = breaker.call(open_channel.unary_unary("/s/Get"), b"UNAVAILABLE")
            assert isinstance(call, grpc.aio.UnaryUnaryCall)
            assert await call.code() == grpc.StatusCode.UNAVAILABLE
            await asyncio.to_thread(eventually, lambda: counts(breaker) == (0, 1, 0))

    asyncio.run(main())


def test_an_aio_call_gets_retries_and_the_fallback(case, breaker):
    async def main():
        async with channel(case("grpc"), grpc.aio) as open_channel:
            options = {"retries": 9, "retry_delay": 0, "fallback": lambda *_: b"cached"}
            get = open_channel.unary_unary("/s/Get")
            return [await breaker(get, **options)(it) for it in (b"OK", b"UNAVAILABLE", b"OK")]

    assert asyncio.run(main()) == [b"OK", b"cached", b"cached"]
    assert counts(breaker) == (1, 3, 0)


def test_an_aio_call_that_is_cancelled(case, breaker, clock):
    async def main():
        async with channel(case("grpc", "hung"), grpc.aio) as open_channel:
            get = breaker(open_channel.unary_unary("/s/Get"))
            given_up, unwanted = get(b"OK"), get(b"OK")
            clock.advance(60)
            assert unwanted.cancel()
            assert counts(breaker) == (0, 0, 1)
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(given_up, 0.05)

    asyncio.run(main())
    assert counts(breaker) == (0, 1, 1)


def test_an_aio_call_through_an_interceptor(case, breaker):
    class Passing(grpc.aio.UnaryUnaryClientInterceptor):
        async def intercept_unary_unary(self, proceed, details, request):
            return await proceed(details, request)

    async def main():
        target, options = f"127.0.0.1:{case('grpc')['port']}", [("grpc.enable_http_proxy", 0)]
        async with grpc.aio.insecure_channel(target, options, interceptors=[Passing()]) as opened:
            get = breaker(opened.unary_unary("/s/Get"))
            assert await get(b"OK") == b"OK"
            with pytest.raises(grpc.RpcError):
                await get(b"UNAVAILABLE")

    asyncio.run(main())
    assert counts(breaker) == (1, 1, 0)


@both_sdks
def test_a_streaming_response_that_is_cut_off(case, sdk, breaker):
    cut = case(sdk.__name__, "cut off midway")
    broken = httpx2.TransportError, sdk.APIConnectionError

    async def main():
        client, api = model(cut, is_async=True)
        async with client, breaker.call(api.with_streaming_response.create, **QUESTION) as response:
            [line async for line in response.iter_lines()]

    pytest.raises(broken, asyncio.run, main())
    client, api = model(cut)
    create = breaker(api.with_streaming_response.create)
    with client:
        with pytest.raises(broken), create(**QUESTION) as response:
            list(response.iter_lines())
        assert counts(breaker)[:2] == (0, 2)
        with pytest.raises(BrokenPipeError), create(**QUESTION):
            raise BrokenPipeError("the reader's own")
    assert counts(breaker)[:2] == (1, 2)


@pytest.mark.parametrize("use", ["wait_for_connection", "write", "late write"])
def test_an_aio_stream_that_fails_before_it_is_read(case, breaker, use):
    async def main():
        async with channel(case("grpc", "refused"), grpc.aio) as open_channel:
            call = breaker.call(open_channel.stream_stream("/s/Watch"))
            if use == "late write":
                await call.code()
            with pytest.raises((grpc.RpcError, asyncio.InvalidStateError)):
                await (call.write(b"OK") if "write" in use else call.wait_for_connection())

    asyncio.run(main())
    assert counts(breaker) == (0, 1, 0)


@pytest.fixture
def idle():
    """A server whose streams send their headers and then nothing."""
    over = threading.Event()

    def watch(request, context):
        context.send_initial_metadata(())
        over.wait()
        yield request

    methods = {"Watch": grpc.unary_stream_rpc_method_handler(watch)}
    server = grpc.server(ThreadPoolExecutor(), [grpc.method_handlers_generic_handler("s", methods)])
    port = server.add_insecure_port(f"{HOST}:0")
    server.start()
    yield {"port": port}
    over.set()
    server.stop(0).wait()


@pytest.fixture
def probing(make, clock):
    """The next call's answer closes it."""
    breaker = make(probes=1)
    breaker.trip()
    clock.advance(10)
    return breaker


def test_an_idle_stream_has_answered(idle, probing):
    with channel(idle) as open_channel:
        stream = probing.call(open_channel.unary_stream("/s/Watch"), b"OK")
        eventually(lambda: probing.state == "closed")
        stream.cancel()
    assert counts(probing) == (1, 0, 0)


def test_an_idle_aio_stream_has_answered(idle, probing):
    async def main():
        async with channel(idle, grpc.aio) as open_channel:
            stream = probing.call(open_channel.unary_stream("/s/Watch"), b"OK")
            await asyncio.to_thread(eventually, lambda: probing.state == "closed")
            stream.cancel()

    asyncio.run(main())
    assert counts(probing) == (1, 0, 0)


@pytest.mark.parametrize("is_aio", [False, True])
@pytest.mark.parametrize("situation", ["refused", "hung"])
def test_a_stream_with_no_headers_has_not_answered(case, probing, situation, is_aio):
    def read():
        with channel(case("grpc", situation)) as open_channel:
            next(probing.call(open_channel.unary_stream("/s/Watch"), b"OK", timeout=0.4))

    async def read_aio():
        async with channel(case("grpc", situation), grpc.aio) as open_channel:
            await probing.call(open_channel.unary_stream("/s/Watch"), b"OK", timeout=0.4).read()

    pytest.raises(grpc.RpcError, (lambda: asyncio.run(read_aio())) if is_aio else read)
    eventually(lambda: counts(probing) == (0, 1, 0))
    assert probing.state == "open"


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("library", [httpx, httpx2])
@pytest.mark.parametrize(
    ("situation", "expected"),
    [
        ("healthy", (1, 0, 0)),
        ("refused", (0, 1, 0)),
        ("cut off midway", (0, 1, 0)),
        ("unavailable", (0, 1, 0)),
    ],
)
@pytest.mark.parametrize("raises", [False, True])
def test_httpxs_stream_counts_when_it_ends(
    case, make, library, is_async, situation, expected, raises
):
    breaker = make(failure_on_result=None if raises else http_failure)
    url = f"http://127.0.0.1:{case('http', situation)['port']}"
    check = library.Response.raise_for_status if raises else lambda response: response

    async def read():
        async with library.AsyncClient() as client, breaker.call(client.stream, "GET", url) as it:
            await check(it).aread()

    with suppress(library.HTTPError):
        if is_async:
            asyncio.run(read())
        else:
            with library.Client() as client, breaker.call(client.stream, "GET", url) as it:
                check(it).read()
    assert counts(breaker) == expected


def test_any_other_context_manager_is_a_plain_value(breaker):
    breaker.call(contextmanager(lambda: (yield)))
    assert counts(breaker) == (1, 0, 0)
