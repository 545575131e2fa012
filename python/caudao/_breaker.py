from __future__ import annotations

import os
import reprlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, overload

from . import _judge, _pending
from ._errors import BulkheadFullError, CircuitOpenError
from ._fleet import Fleet, check_fleet
from ._libraries import load_libraries
from ._listeners import Listeners
from ._log import log
from ._native import Circuit, Permit, note_fork
from ._records import Event, State, Stats
from ._wrap import wrap

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import Options, WrapperOptions

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., Any])
_NO_FUNCTION: Any = object()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=note_fork)


class Breaker(Circuit):
    """A circuit breaker for one service.

    With no options, it opens for three seconds on five failures in a row. Once it has seen some
    healthy traffic, it opens only on failures that go on, and on calls that hang. Durations are
    seconds or timedeltas.

    Decorate a function with it, pass one to `call`, or use `with breaker.acquire():`.
    """

    _registry_listeners: Listeners | None = None
    _fleet: Fleet | None = None

    def __init__(
        self, name: str, *, fleet: Fleet | None = None, **options: Unpack[Options]
    ) -> None:
        check_fleet(fleet)
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, got {reprlib.repr(name)}")
        for_judge, for_core = _judge.split(options)
        self._listeners = Listeners()
        self._start(name, for_core, CircuitOpenError, BulkheadFullError, load_libraries())
        self._use(_judge.Judge(name, for_judge))
        if fleet is not None:
            fleet._enlist(self)

    @overload
    def __call__(self, function: _Function, /, **options: Unpack[WrapperOptions]) -> _Function: ...
    @overload
    def __call__(
        self, /, **options: Unpack[WrapperOptions]
    ) -> Callable[[_Function], _Function]: ...
    def __call__(self, function: Any = _NO_FUNCTION, /, **options: Any) -> Any:
        """Guard a function, coroutine function, generator function or method.

        `timeout` cancels each attempt of a coroutine. `retries` tries a failed call again, after
        a random wait of up to `retry_delay` that doubles each time. `fallback(error, *args,
        **kwargs)` stands in for a call that was rejected or failed.
        """
        if function is _NO_FUNCTION:
            return partial(self, **options)
        return wrap(self, function, **options)

    @property
    def state(self) -> State:
        """The state, now."""
        return State(self._state())

    def stats(self) -> Stats:
        """The counters, now."""
        fields = self._stats()
        fields["state"] = State(fields["state"])
        return Stats(**fields)

    def on_state_change(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Call `listener` with each change of state, and return a function that stops that.

        Events come in order, one at a time. A listener may use the breaker; if it raises, the
        error is logged and the call goes on.
        """
        # Catching up first, so that the listener does not hear of changes from before its time.
        self._state()
        return self._listeners.add(listener)

    def reconfigure(self, **options: Unpack[Options]) -> None:
        """Change the given options, and keep the state, deadline, streak, counters and listeners.

        If any option is wrong, nothing changes.
        """
        if "fleet" in options:
            raise TypeError("fleet can be given only when a breaker is made")
        for_judge, for_core = _judge.split(options)
        judge = _judge.Judge(self.name, {**self._judge.options, **for_judge})
        self._reconfigure(for_core)
        if for_judge:
            self._use(judge)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def __reduce__(self) -> NoReturn:
        # A copy for each task would start afresh, and so never open.
        raise TypeError(
            f"cannot pickle the breaker {self.name!r}, whose state belongs to this process. To "
            "send a guarded function to another, decorate it at the top level of an importable "
            "module, and not in __main__ or inside a function"
        )

    def _use(self, judge: _judge.Judge) -> None:
        self._judge = judge
        # The native base class and the wrappers call these two.
        self._raised = judge.raised
        self._judge_result = judge.returned
        self._judge_results(judge.failure_on_result is not None)

    # The native base class calls the rest.

    def _tell(
        self,
        line: tuple[bool, str] | None,
        change: tuple[str, str, str, BaseException | None] | None,
    ) -> None:
        if line is not None:
            log(*line)
        if change is None:
            return
        before, after, reason, error = change
        event = Event(self.name, State(before), State(after), reason, error)
        self._listeners.tell(event)
        if self._registry_listeners is not None:
            self._registry_listeners.tell(event)

    def _follow(self, permit: Permit, value: object) -> object:
        return _pending.follow(self, permit, value)

    async def _call_async(
        self, function: Callable[..., Awaitable[_T]], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> _T:
        with self.acquire() as permit:
            value = await function(*args, **kwargs)
            permit._returned(value)
            return value

    def _call_wrapped(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return wrap(self, function)(*args, **kwargs)

    async def _ready(self, value: _T) -> _T:
        return value
