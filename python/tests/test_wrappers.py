"""A decorated function passes for the function."""

import asyncio
import copy
import functools
import gc
import inspect
import pickle
import sys
import traceback
import types
import weakref
from concurrent.futures import Future
from unittest import mock

import pytest
from helpers import counts, raising

from caudao import Breaker, CircuitOpenError, Registry

shared = Breaker("shared")


def plain(a: int, /, b: str = "b", *, c: float = 1.0) -> tuple:
    """Docs."""
    return a, b, c


async def coroutine(a: int, *, c: float = 1.0) -> None:
    """Docs."""
    raise ConnectionError


def generator(a: int):
    yield a


async def async_generator(a: int):
    yield a


@shared
def importable():
    pass


@shared
async def importable_coroutine():
    pass


@pytest.mark.parametrize("options", [{}, {"retries": 1}])
@pytest.mark.parametrize("function", [plain, coroutine, generator, async_generator])
def test_introspection_is_unchanged(breaker, function, options):
    guarded = breaker(**options)(function)
    for question in (
        inspect.signature,
        inspect.isfunction,
        inspect.iscoroutinefunction,
        inspect.isgeneratorfunction,
        inspect.isasyncgenfunction,
        inspect.getdoc,
        inspect.getsource,
        inspect.get_annotations,
        inspect.unwrap,
        lambda function: (function.__name__, function.__qualname__, function.__module__),
    ):
        assert question(guarded) == question(function)


@pytest.mark.parametrize("function", [importable, importable_coroutine])
def test_pickle_copy_and_weak_references(function):
    assert pickle.loads(pickle.dumps(function)) is function
    assert copy.deepcopy(function) is function
    assert weakref.ref(function)() is function


def test_a_deep_copy_keeps_the_guard_of_an_object_that_copies_itself(breaker):
    class Client:
        def __call__(self):
            pass

        def __deepcopy__(self, memo):
            return Client()

    guarded = breaker(Client())
    assert copy.deepcopy(guarded) is guarded


def test_arguments_reach_the_function(breaker):
    guarded = breaker(plain)
    assert guarded(1, "x", c=2) == guarded.__call__(1, c=2, b="x") == (1, "x", 2)
    keywords = {"function": 1, "self": 2, "timeout": 3, "fallback": 4}
    assert breaker.call(dict, **keywords) == breaker.call(lambda **kw: kw, **keywords) == keywords


def test_every_kind_of_method(breaker):
    class Client:
        @breaker
        def instance(self, x):
            return self, x

        @classmethod
        @breaker
        def inner_class(cls, x):
            return cls, x

        @breaker
        @classmethod
        def outer_class(cls, x):
            return cls, x

        @staticmethod
        @breaker
        def inner_static(x):
            return x

        @breaker
        @staticmethod
        def outer_static(x):
            return x

    client = Client()
    bound = client.instance
    assert bound(1) == client.instance(x=1) == Client.instance(client, 1) == (client, 1)
    assert list(inspect.signature(bound).parameters) == ["x"]
    assert client.inner_class(1) == client.outer_class(1) == Client.outer_class(1) == (Client, 1)
    assert client.inner_static(1) == client.outer_static(1) == 1
    assert counts(breaker) == (8, 0, 0)
    with pytest.raises(TypeError, match="missing a required argument"):
        mock.create_autospec(Client)().instance()


def test_a_callable_object(breaker):
    class Adder:
        def __call__(self, a, *, b):
            return a + b

    assert breaker(Adder())(1, b=2) == breaker.call(Adder(), 1, b=2) == 3


def test_what_is_not_callable_is_refused(breaker):
    for use in (breaker, breaker.call):
        with pytest.raises(TypeError, match="guards a function, got int"):
            use(5)
    assert counts(breaker) == (0, 0, 0)


def test_the_traceback_leads_to_the_failing_line(breaker):
    with pytest.raises(ZeroDivisionError) as caught:
        breaker(lambda: 1 / 0)()
    assert [frame.name for frame in traceback.extract_tb(caught.tb)][1:] == ["<lambda>"]


def test_no_reference_is_leaked(make):
    value, breaker = object(), make(consecutive_failures=10**6)
    guarded = [
        breaker(f, **o) for f in (plain, lambda *a, c: 1 / 0) for o in ({}, {"fallback": dict})
    ]
    before = sys.getrefcount(value), sys.getrefcount(breaker)
    for function in guarded * 100:
        try:  # noqa: SIM105
            function(value, c=value)
        except (ZeroDivisionError, TypeError):
            pass
    gc.collect()
    assert (sys.getrefcount(value), sys.getrefcount(breaker)) == before


def test_cycles_through_a_breaker_are_collected():
    class Client:
        def __init__(self):
            self.breaker = Breaker("client", ignore_on=self.handle)
            self.breaker.on_state_change(self.handle)
            self.get = self.breaker(self.handle, fallback=self.handle)
            self.get.owner = self
            self.permit = self.breaker.acquire()

        def handle(self, anything):
            pass

    client = weakref.ref(Client())
    gc.collect()
    assert client() is None


class AsyncCallable:
    async def __call__(self):
        raise ConnectionError


class Awaitable:
    def __await__(self):
        return coroutine(1).__await__()


@types.coroutine
def old_style():
    yield
    raise ConnectionError


@pytest.mark.parametrize("how", ["decorated", "call", "with a fallback"])
@pytest.mark.parametrize(
    "function",
    [
        functools.partial(coroutine, 1),
        lambda: coroutine(1),
        lambda: asyncio.ensure_future(coroutine(1)),
        lambda: old_style(),
        AsyncCallable(),
        Awaitable,
        old_style,
    ],
)
def test_pending_work_counts_when_it_ends(breaker, function, how):
    start = {
        "decorated": breaker(function),
        "call": lambda: breaker.call(function),
        "with a fallback": breaker(function, fallback=raising(ConnectionError())),
    }[how]

    async def main():
        pending = start()
        assert counts(breaker) == (0, 0, 0)
        with pytest.raises(ConnectionError):
            await pending

    asyncio.run(main())
    assert counts(breaker) == (0, 1, 0)


def test_a_coroutine_is_admitted_when_it_starts(breaker):
    waiting = [breaker(coroutine)(1), breaker.call(coroutine, 1)]
    breaker.trip()
    for call in waiting:
        with pytest.raises(CircuitOpenError):
            asyncio.run(call)


def test_a_coroutine_that_is_closed_unawaited_is_ignored(breaker):
    breaker(lambda: coroutine(1))().close()
    gc.collect()
    assert counts(breaker) == (0, 0, 1)


def test_a_concurrent_future_is_followed_or_refused(breaker):
    future = Future()
    assert breaker.call(lambda: future) is future
    assert counts(breaker) == (0, 0, 0)
    future.set_exception(ConnectionError())
    assert counts(breaker) == (0, 1, 0)
    with pytest.raises(TypeError, match="guard the function that is submitted"):
        breaker(Future, retries=1)()


def test_a_concurrent_future_cancelled_in_its_queue_is_ignored(make, clock):
    breaker = make()
    future = breaker.call(Future)
    clock.advance(60)
    assert future.cancel()
    assert counts(breaker) == (0, 0, 1)


def test_cancelling_a_returned_task_at_once_stops_work_that_has_retries(breaker):
    async def main():
        work = asyncio.ensure_future(asyncio.sleep(60))
        breaker(lambda: work, retries=1)().cancel()
        await asyncio.wait([work], timeout=5)
        return work.cancelled()

    assert asyncio.run(main())


def test_the_native_methods_have_signatures_and_check_their_arguments():
    breaker, registry = Breaker("db"), Registry()
    assert str(inspect.signature(breaker.call)) == "(function, /, *args, **kwargs)"
    assert str(inspect.signature(registry.get)) == "(key, /)"
    for misuse in (
        breaker.call,
        lambda: breaker.call(function=int),
        lambda: Breaker.call(registry, int),
        lambda: Registry.get(breaker, "db"),
    ):
        with pytest.raises(TypeError):
            misuse()
    assert breaker.call(lambda *args, **kwargs: (args, kwargs), 1, function=2) == (
        (1,),
        {"function": 2},
    )
