"""cloudpickle copies a function that it cannot import, and must not leave the guard behind."""

import functools
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import cloudpickle
import pytest

from caudao import Breaker

MESSAGE = r"cannot pickle the breaker 'shared'.*importable module"
shared = Breaker("shared")


def plain() -> None:
    pass


async def coroutine() -> None:
    pass


def generator() -> Iterator[None]:
    yield


async def async_generator() -> AsyncIterator[None]:
    yield


@shared
def importable() -> None:
    pass


class Importable:
    @shared
    def method(self) -> None:
        pass


@pytest.mark.parametrize("options", [{}, {"fallback": print}, {"retries": 1}], ids=str)
@pytest.mark.parametrize("function", [plain, coroutine, generator, async_generator])
def test_a_guarded_function_is_not_copied(
    function: Callable[..., Any], options: dict[str, Any]
) -> None:
    guarded = shared(function, **options)

    class Client:
        method = guarded

    class Factory:
        method = shared(classmethod(function), **options)

    for holder in (guarded, lambda: guarded(), Client, Client().method, Factory.method):
        with pytest.raises(TypeError, match=MESSAGE):
            cloudpickle.dumps(holder)


def test_a_guarded_object_is_not_copied() -> None:
    with pytest.raises(TypeError, match=MESSAGE):
        cloudpickle.dumps(shared(functools.partial(plain)))


def test_what_can_be_imported_goes_by_name() -> None:
    assert cloudpickle.loads(cloudpickle.dumps(importable)) is importable
    assert cloudpickle.loads(cloudpickle.dumps(Importable().method)).__func__ is Importable.method


def test_joblib_runs_a_modules_function_guarded_and_refuses_one_of_main(tmp_path, run_script):
    source = """if True:
        import logging
        from caudao import Breaker

        logging.disable()
        breaker = Breaker("shared")
        breaker.force_open()

        @breaker(fallback=lambda error: "rejected")
        def fetch():
            return "unguarded"
    """
    (tmp_path / "service.py").write_text(source)
    printed = run_script(f"""
        import pickle, joblib
        import service
        exec({source!r})

        for function in (service.fetch, fetch):
            try:
                print(*joblib.Parallel(n_jobs=2)([joblib.delayed(function)()]))
            except pickle.PicklingError as error:
                print("cannot pickle the breaker" in str(error.__cause__))
    """)
    assert printed == "rejected\nTrue\n"
