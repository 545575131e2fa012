from __future__ import annotations

import reprlib
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast, overload

from ._classifier import Classifier, raised, split
from ._errors import new_rejection
from ._fleet import Fleet, check_fleet
from ._fork import note_use
from ._listeners import Listeners
from ._live import add_breaker
from ._log import log
from ._lookup import describe
from ._native import Circuit
from ._pending import finish_when_done
from ._records import Event, State, Stats, explain
from ._spans import active_span, add_event
from ._wrap import call_other, wrap

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._fallback_types import Decorator, Fallback, Items, Stream
    from ._options import Options, WrapperOptions

_Function = TypeVar("_Function", bound=Callable[..., Any])
_P = ParamSpec("_P")
_R = TypeVar("_R")
_T = TypeVar("_T")
_NO_FUNCTION: Any = object()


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
        note_use()
        check_fleet(fleet)
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, got {reprlib.repr(name)}")
        for_classifier, for_core = split(options)
        self._listeners = Listeners()
        self._start(name, for_core, Future, _CALLBACKS)
        self._use(Classifier(for_classifier))
        add_breaker(self)
        if fleet is not None:
            fleet._add(self)

    @overload
    def __call__(
        self, function: _Function, /, *, fallback: None = None, **options: Unpack[WrapperOptions]
    ) -> _Function: ...
    @overload
    def __call__(
        self,
        function: Callable[_P, Coroutine[Any, Any, _R]],
        /,
        *,
        fallback: Fallback[_P, Awaitable[_T] | _T],
        **options: Unpack[WrapperOptions],
    ) -> Callable[_P, Coroutine[Any, Any, _R | _T]]: ...
    @overload
    def __call__(
        self,
        function: Callable[_P, Stream],
        /,
        *,
        fallback: Fallback[_P, Items],
        **options: Unpack[WrapperOptions],
    ) -> Callable[_P, Stream]: ...
    @overload
    def __call__(
        self,
        function: Callable[_P, _R],
        /,
        *,
        fallback: Fallback[_P, _T],
        **options: Unpack[WrapperOptions],
    ) -> Callable[_P, _R | _T]: ...
    @overload
    def __call__(
        self, /, *, fallback: None = None, **options: Unpack[WrapperOptions]
    ) -> Callable[[_Function], _Function]: ...
    @overload
    def __call__(
        self,
        /,
        *,
        fallback: Callable[Concatenate[Any, ...], _T],
        **options: Unpack[WrapperOptions],
    ) -> Decorator[_T]: ...
    def __call__(self, function: Any = _NO_FUNCTION, /, **options: Any) -> Any:
        """Guard a function, coroutine function, generator function or method.

        `timeout` cancels each attempt of a coroutine. `retries` tries a failed call again, after
        a random wait of up to `retry_delay` that doubles each time. `deadline` bounds all the
        attempts and waits together, though it cannot stop a blocking attempt.
        `fallback(error, *args, **kwargs)` stands in for a call that was rejected or failed.
        """
        if function is _NO_FUNCTION:
            return partial(self, **options)
        return wrap(self, function, **options)

    @property
    def state(self) -> State:
        """The state, now."""
        return State(self._state())

    @property
    def options(self) -> Options:
        """A copy of the options that have a value, from which a like breaker can be made."""
        return cast("Options", self._read_options() | self._classifier.options)

    def stats(self) -> Stats:
        """The counters, now."""
        fields = self._stats()
        fields["state"] = State(fields["state"])
        fields["explanation"] = explain(fields["explanation"])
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
        for_classifier, for_core = split(options)
        classifier = Classifier({**self._classifier.options, **for_classifier})
        self._reconfigure(for_core)
        if for_classifier:
            self._use(classifier)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def _replace(self, options: Mapping[str, object]) -> None:
        """As `reconfigure`, but an option that is not given gets its default."""
        for_classifier, for_core = split(options)
        self._use(Classifier(for_classifier))
        self._replace_options(for_core)

    def _use(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._check_results(classifier.failure_on_result is not None)


def _on_event(breaker: Breaker, line: tuple[bool, str] | None, change: Any) -> None:
    # The core sends an empty event for the first use after a fork.
    note_use()
    fields, error, evidence = change or ({"breaker": breaker.name}, None, None)
    if line is not None:
        log(*line, dict(fields))
    if change is not None:
        if span := active_span():
            add_event(span, "state_change", fields)
        before, after = State(fields["from_state"]), State(fields["to_state"])
        event = Event(breaker.name, before, after, fields["reason"], error, explain(evidence))
        breaker._listeners.notify(event)
        if breaker._registry_listeners is not None:
            breaker._registry_listeners.notify(event)


async def _awaitable_of(value: object) -> object:
    return value


# The native base class is handed these, and calls nothing else in the package.
_CALLBACKS = {
    "new_rejection": new_rejection,
    "on_event": _on_event,
    "raised": raised,
    "describe": describe,
    "finish_when_done": finish_when_done,
    "call_other": call_other,
    "awaitable_of": _awaitable_of,
}
