"""`caudao.grpc`: the shared cases in each of grpcio's ways to call, and its own hazards."""

import asyncio
import json
import os
import pickle
import threading
import weakref
from contextlib import suppress
from pathlib import Path

import grpc
import pytest
from helpers import counts, eventually

from caudao import Breaker, BulkheadFullError, CircuitOpenError, Registry, is_rejection
from caudao.grpc import guard

CASES = json.loads(Path(os.environ["CAUDAO_GRPC"]).read_bytes())
LIVE = f"127.0.0.1:{CASES[0]['calls'][0]['port']}"
KINDS = {
    "Unary": "unary_unary",
    "ServerStream": "unary_stream",
    "ClientStream": "stream_unary",
    "TwoWay": "stream_stream",
}
COUNTERS = dict(success="successes", failure="failures", ignored="ignored", rejected="rejected")


def method_of(channel, method, **options):
    return getattr(channel, KINDS[method])(f"/play/{method}", **options)


def script(words):
    return {"metadata": [("script", words)]}


def prepare(channel, call, source):
    kind = KINDS[call["method"]]
    request = source if kind.startswith("stream") else b"a"
    options = script(call["script"]) | {"timeout": call.get("deadline", 60)}
    return method_of(channel, call["method"]), request, options, kind.endswith("unary")


def blocking(way, target, call, registry, through, items):
    ended = threading.Event()

    def source():
        yield b"a"
        if call.get("source") == "fails":
            raise ConnectionError
        if call.get("source") == "stalls":
            ended.wait()
        yield b"b"

    channel = guard(grpc.insecure_channel(target), target, registry=registry)
    if way == "intercepted":
        channel = grpc.intercept_channel(channel, PassOn())
    with channel:
        method, request, options, has_one_reply = prepare(channel, call, source())
        try:
            if "cancel" in call:
                rpc = through(method.future if has_one_reply else method, request, **options)
                items += [next(rpc) for _ in range(call["items"])]
                assert rpc.cancel()
            elif not has_one_reply:
                items += through(method, request, **options)
            elif way == "future":
                items.append(through(method.future, request, **options).result())
            else:
                items.append(through(method, request, **options))
        finally:
            ended.set()


class PassOn(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def intercept_unary_unary(self, continuation, details, request):
        return continuation(details, request)

    intercept_unary_stream = intercept_unary_unary
    intercept_stream_unary = intercept_stream_stream = intercept_unary_unary


async def not_blocking(target, call, registry, through, items):
    async def source():
        yield b"a"
        if call.get("source") == "fails":
            raise ConnectionError
        if call.get("source") == "stalls":
            await asyncio.Event().wait()
        yield b"b"

    async with guard(grpc.aio.insecure_channel(target), target, registry=registry) as channel:
        method, request, options, has_one_reply = prepare(channel, call, source())
        rpc = through(method, request, **options)
        if "cancel" in call:
            items += [await rpc.read() for _ in range(call["items"])]
            assert rpc.cancel()
        elif has_one_reply:
            items.append(await rpc)
        else:
            async for item in rpc:
                items.append(item)


@pytest.mark.parametrize("way", ["blocking", "future", "intercepted", "aio"])
@pytest.mark.parametrize("calls", [pytest.param(it["calls"], id=it["name"]) for it in CASES])
def test_a_shared_case(calls, way):
    registry = Registry(open_for=60, cancel_counts_after=60)
    expected, error_type = {}, grpc.aio.AioRpcError if way == "aio" else grpc.RpcError
    for call in calls:
        target, items, error = f"127.0.0.1:{call['port']}", [], None
        is_rejected, outer = call["counts"] == "rejected", Breaker("outer")
        through = outer.call if is_rejected else lambda it, *args, **kwargs: it(*args, **kwargs)
        try:
            if way == "aio":
                asyncio.run(not_blocking(target, call, registry, through, items))
            else:
                blocking(way, target, call, registry, through, items)
        except error_type as raised:
            error = raised
        except asyncio.CancelledError:
            assert call["source"] == "fails"
        assert items == [b"item"] * call["items"]
        if "status" in call:
            assert (error.code().name if error else "OK") == call["status"]
        assert bool(error and is_rejection(error)) == is_rejected
        assert counts(outer) == (0, 0, is_rejected)
        tally = expected.setdefault(target, dict.fromkeys(COUNTERS.values(), 0))
        tally[COUNTERS[call["counts"]]] += 1
        stats = registry.get(target).stats()
        assert {name: getattr(stats, name) for name in tally} == tally


@pytest.fixture
def registry():
    return Registry(open_for=60, cancel_counts_after=0.001)


@pytest.fixture
def channel(registry):
    with guard(grpc.insecure_channel(LIVE), LIVE, registry=registry) as channel:
        yield channel


@pytest.mark.parametrize("method", ["Unary", "ClientStream"])
def test_a_request_that_cannot_be_serialized_is_ignored(channel, registry, method):
    send = method_of(channel, method, request_serializer=lambda request: request.missing)
    with pytest.raises(grpc.RpcError, match="serializing"):
        send(iter([1]), **script("hang"))
    assert counts(registry.get(LIVE)) == (0, 0, 1)


def test_a_closed_channel_is_the_callers_own_doing(channel, registry):
    get = method_of(channel, "Unary")
    channel.close()
    for send in (get, get.future):
        with pytest.raises(ValueError, match="closed"):
            send(b"a")
    assert counts(registry.get(LIVE)) == (0, 0, 2)


def test_a_deadline_that_has_already_passed_is_not_counted(channel, registry):
    get = method_of(channel, "Unary")
    with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
        get(b"a", timeout=0, **script("hang"))
    assert get.future(b"a", -1, **script("hang")).code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert counts(registry.get(LIVE)) == (0, 0, 0)


def test_it_passes_for_the_channel(channel):
    grpc.channel_ready_future(channel).result(60)
    reply, call = method_of(channel, "Unary").with_call(b"a", **script("item OK"))
    assert (reply, call.code()) == (b"item", grpc.StatusCode.OK)
    assert isinstance(method_of(channel, "ServerStream"), grpc.UnaryStreamMultiCallable)


def test_a_rejected_future_has_ended_and_is_in_no_cycle(channel, registry, no_collector):
    registry.get(LIVE).trip()
    future, ended = method_of(channel, "Unary").future(b"a"), []
    future.add_done_callback(lambda it: ended.append(it.code()))
    assert ended == [grpc.StatusCode.UNAVAILABLE]
    assert isinstance(future.exception(), CircuitOpenError)
    assert LIVE in future.details()
    with suppress(grpc.RpcError):
        future.result()
    reference = weakref.ref(future)
    del future
    assert reference() is None


def test_a_stream_holds_its_slot_until_it_is_dropped():
    registry = Registry(max_concurrent=1)
    with guard(grpc.insecure_channel(LIVE), LIVE, registry=registry) as channel:
        stream = method_of(channel, "ServerStream")(b"a", **script("item hang"))
        next(stream)
        with pytest.raises(BulkheadFullError) as full:
            method_of(channel, "Unary")(b"a")
        assert full.value.code() == grpc.StatusCode.UNAVAILABLE
        del stream
        eventually(lambda: counts(registry.get(LIVE)) == (1, 0, 0))


def run_aio(registry, use, **options):
    async def main():
        bare = grpc.aio.insecure_channel(LIVE, **options)
        async with guard(bare, LIVE, registry=registry) as channel:
            await channel.channel_ready()
            return await use(channel)

    return asyncio.run(main())


@pytest.mark.parametrize("is_async", [False, True])
def test_an_aio_source_that_fails_late_is_no_hang(registry, is_async):
    def source():
        yield b"a"
        threading.Event().wait(0.02)
        raise ConnectionError

    async def async_source():
        for request in source():
            yield request

    async def use(channel):
        requests = async_source() if is_async else source()
        with pytest.raises(asyncio.CancelledError):
            await method_of(channel, "ClientStream")(request_iterator=requests, **script("hang"))

    run_aio(registry, use)
    assert counts(registry.get(LIVE)) == (0, 0, 1)


def test_giving_up_on_a_hung_aio_call_is_a_failure(registry):
    async def use(channel):
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(method_of(channel, "Unary")(b"a", **script("hang")), 0.05)

    run_aio(registry, use)
    assert counts(registry.get(LIVE)) == (0, 1, 0)


def test_an_aio_call_can_be_written_and_read_by_hand(registry):
    async def use(channel):
        call = method_of(channel, "TwoWay")(**script("read item drain OK"))
        await call.write(b"a")
        assert await call.read() == b"item"
        await call.done_writing()
        assert await call.read() is grpc.aio.EOF
        registry.get(LIVE).trip()
        call = method_of(channel, "TwoWay")()
        assert await call.code() == grpc.StatusCode.UNAVAILABLE
        with pytest.raises(CircuitOpenError) as rejected:
            await call.write(b"a")
        return rejected.value

    error = pickle.loads(pickle.dumps(run_aio(registry, use)))
    assert (error.reason, list(error.trailing_metadata())) == ("open", [])
    assert LIVE in repr(error)
    assert counts(registry.get(LIVE)) == (1, 0, 0)


def test_an_outer_fallback_stands_in_for_a_rejected_aio_call(registry):
    async def use(channel):
        outer = Breaker("outer")
        get = outer(method_of(channel, "Unary"), fallback=lambda error, request: error.reason)
        registry.get(LIVE).trip()
        assert await get(b"a") == "open"
        outer.force_open()
        fresh = outer(method_of(channel, "Unary"), fallback=lambda error, request: error.reason)
        assert await fresh(b"a") == "forced_open"

    run_aio(registry, use)


def test_an_aio_channel_keeps_its_interceptors(registry):
    class AddScript(grpc.aio.UnaryUnaryClientInterceptor):
        async def intercept_unary_unary(self, continuation, details, request):
            return await continuation(details._replace(**script("UNAVAILABLE")), request)

    async def use(channel):
        with pytest.raises(grpc.aio.AioRpcError, match="UNAVAILABLE"):
            await method_of(channel, "Unary")(b"a")

    run_aio(registry, use, interceptors=[AddScript()])
    assert counts(registry.get(LIVE)) == (0, 1, 0)


def test_wrong_arguments_are_named(channel):
    with pytest.raises(TypeError, match=r"channel must be .* got str"):
        guard(LIVE, LIVE)
    with pytest.raises(TypeError, match="target must be a string"):
        guard(channel, Registry())
    with pytest.raises(ValueError, match="name must be"):
        guard(channel, "")
