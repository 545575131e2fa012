"""Calling a function for one key after another, moving on wherever a fallback would run."""

from __future__ import annotations

import reprlib
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from ._callables import kind_of, resolve
from ._errors import FailoverError
from ._lazy import follow
from ._native import check_policy, guard
from ._pending import continue_with
from ._recovery import Recovery
from ._wrap import guard_async

if TYPE_CHECKING:
    from ._breaker import Breaker
    from ._native import Permit
    from ._registry import Registry

_NO_ANSWER = object()


class _KeysRecovery(Recovery):
    def _follow_stream(self, permit: Permit, stream: Any, args: Any, kwargs: Any) -> Any:
        # The caller will have the stream by the time that it fails, so no other key can stand in.
        return follow(self._breaker, permit, stream)


class Failover:
    """One call of `Registry.failover`."""

    def __init__(
        self,
        registry: Registry,
        keys: Iterable[str],
        function: Callable[[str], Any],
        timeout: object,
    ) -> None:
        self._registry, self._keys, self._function = registry, _check_keys(keys), function
        # Or a spare key that is no valid name would show only in an outage, and a fleet would
        # hear of that key too late to say that it is forced open.
        for key in self._keys:
            registry.get(key)
        kind = kind_of(function)
        self._is_async = kind == "coroutine"
        self._policy = check_policy(kind, {"timeout": timeout})
        self._errors: dict[str, BaseException] = {}
        self._has_called = False

    def run(self) -> Any:
        turns, goes_on = self._turns(), False
        if self._is_async:
            return self._run_async(turns)
        try:
            for key, breaker in turns:
                recovery = _KeysRecovery(breaker, self._call, self._policy, self._note)
                answer = guard(breaker, self._call, recovery.resume)(key)
                if recovery.gives_awaitables:
                    goes_on = True
                    return continue_with(answer, None, partial(self._run_async, turns))
                if answer is not _NO_ANSWER:
                    return answer
            raise FailoverError(self._errors)
        finally:
            # Their tracebacks lead back here, and that cycle would keep them until a collection.
            if not goes_on:
                self._errors.clear()

    async def _run_async(
        self, turns: Iterator[tuple[str, Breaker]], begun: Awaitable[Any] | None = None
    ) -> Any:
        try:
            if begun is not None and (answer := await begun) is not _NO_ANSWER:
                return answer
            for key, breaker in turns:
                recovery = _KeysRecovery(breaker, self._call, self._policy, self._note)
                answer = await guard_async(breaker, self._call_async, recovery)(key)
                if answer is not _NO_ANSWER:
                    return answer
            raise FailoverError(self._errors)
        finally:
            self._errors.clear()

    def _turns(self) -> Iterator[tuple[str, Breaker]]:
        for key in self._keys:
            yield key, self._registry.get(key)
        if not self._has_called:
            # Every circuit rejected, and an early probe is better than a certain refusal.
            for key in self._keys:
                breaker = self._registry.get(key)
                breaker._end_open_period()
                yield key, breaker

    def _call(self, key: str) -> Any:
        self._has_called = True
        return self._function(key)

    def _call_async(self, key: str) -> Awaitable[Any]:
        return resolve(self._call(key))

    def _note(self, error: BaseException, key: str) -> object:
        self._errors[key] = error
        return _NO_ANSWER


def _check_keys(keys: Iterable[str]) -> list[str]:
    if isinstance(keys, str | bytes) or not isinstance(keys, Iterable):
        raise TypeError(f"keys must be a list of strings, got {reprlib.repr(keys)}")
    listed = list(keys)
    if not listed:
        raise ValueError("keys must hold at least one key")
    for key in listed:
        if not isinstance(key, str):
            raise TypeError(f"keys must be strings, got {reprlib.repr(key)}")
    return list(dict.fromkeys(listed))
