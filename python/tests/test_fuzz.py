"""Seeded nonsense gets a short `TypeError` or `ValueError`, or works."""

import logging
import random
import sys
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import pytest
from helpers import counts, raising, sized

from caudao import Breaker, Registry, _options
from caudao.testing import ManualClock

VALUES = [
    *[None, True, False, 0, 1, -1, 3, 2**31, 2**63, 2**64, -(2**200), 10**5000],
    *[0.5, -0.0, 5e-324, 1e-9, 1e308, float("inf"), float("nan"), Decimal("0.5"), Fraction(1, 3)],
    *[timedelta(0), timedelta(seconds=2), timedelta.min, timedelta.max],
    *["", "3", "\0", "\ud800", "x" * 10**5, b"3", [], [1] * 10**4, {}, 1j, object(), OSError, len],
]


@pytest.fixture(autouse=True)
def _quiet(caplog):
    caplog.set_level(logging.CRITICAL, "caudao")


def is_refused(operation, *args, **kwargs):
    try:
        operation(*args, **kwargs)
    except (TypeError, ValueError) as error:
        message = str(error)
    else:
        return False
    assert 0 < len(message) < 2000
    return True


def test_options():
    rng, refused_or_not = random.Random(1), set()
    names = [*_options.Options.__annotations__, *_options.WrapperOptions.__annotations__, "\ud800"]
    for _ in range(sized(500, 50_000)):
        options = {name: rng.choice(VALUES) for name in rng.sample(names, rng.randint(1, 3))}
        value, breaker = rng.choice(VALUES), Breaker("fuzz")
        refused_or_not.add(is_refused(breaker.reconfigure, **options))
        assert is_refused(Breaker, "fuzz", **options) == is_refused(Registry, **options)
        is_refused(breaker, len, **options)
        for takes_one in (Breaker, Registry, breaker.on_state_change, ManualClock().advance):
            is_refused(takes_one, value)
        is_refused(breaker.acquire().failure, retry_after=value)
    assert refused_or_not == {True, False}


def test_saved_state(breaker):
    rng, refused_or_not = random.Random(2), set()
    breaker.trip()
    saved = breaker.export_state()
    pieces = ["", "9", "9" * 30, "-", "e99", "null", '"', "[" * 999, "\ud800", "\0"]
    for _ in range(sized(2_000, 500_000)):
        start, before = rng.randrange(len(saved)), breaker.stats()
        text = saved[:start] + rng.choice(pieces) + saved[start + rng.randrange(3) :]
        refused_or_not.add(refused := is_refused(breaker.restore_state, text))
        assert not refused or breaker.stats() == before
    assert refused_or_not == {True, False}


def test_retry_after_never_changes_the_verdict(make):
    rng, breaker, times = random.Random(3), make(), sized(1_000, 200_000)
    pieces = ["9" * 400, "1", ".", "-", " ", "Sun, 06 Nov 2061 08:49:37 GMT", "\udcff", "٣"]
    for _ in range(times):
        for status in (404, 503):
            error, header = OSError(), "".join(rng.choices(pieces, k=rng.randrange(4)))
            error.response = SimpleNamespace(status_code=status, headers={"Retry-After": header})
            with pytest.raises(OSError):  # noqa: PT011
                breaker.call(raising(error))
    assert counts(breaker) == (times, times, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_oversized_text_is_refused_without_a_copy(run_script):
    printed = run_script("""
        import mmap, resource
        from contextlib import suppress
        from pathlib import Path
        from caudao import Breaker, CircuitOpenError, Fleet, Registry
        from caudao._native import origin
        from caudao.testing import ManualClock

        huge, breaker = "x" * 10**8, Breaker("small")
        with suppress(ValueError):
            Fleet("")  # The first starts a thread, which needs memory too.
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
        resource.setrlimit(resource.RLIMIT_AS, (mapped + 5 * 10**7,) * 2)
        methods = Registry().get, breaker.restore_state, ManualClock().advance
        others = (
            lambda text: Breaker("small", **{text: 1}),
            lambda text: Registry(**{text: 1}),
            lambda text: breaker.reconfigure(**{text: 1}),
            lambda text: breaker(int, **{text: 1}),
        )
        for take in (Breaker, Registry, Fleet, *methods, *others):
            try:
                take(huge)
            except (TypeError, ValueError) as error:
                print(len(str(error)) < 500, end=" ")
        with suppress(ValueError):
            print(Fleet("", prefix=huge))
        print(origin("http", huge, 80), origin(huge, "host", 80), end=" ")
        print(len(str(CircuitOpenError(huge, "open"))) < 10**5)
    """)
    assert printed == "True " * 10 + "None None True\n"
