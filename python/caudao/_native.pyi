from collections.abc import Callable, Mapping
from types import TracebackType
from typing import Any, ParamSpec, TypeAlias, TypeVar, final

from typing_extensions import Self

from ._breaker import Breaker
from ._callables import Kind
from ._options import Duration

_P = ParamSpec("_P")
_T = TypeVar("_T")

Policy: TypeAlias = tuple[float | None, int, float | None]

VERSION: str

class Circuit:
    @property
    def name(self) -> str:
        """The breaker's name."""
    def call(self, function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Call `function` under the breaker, with every other argument."""
    def acquire(self) -> Permit:
        """Take a permit for one call, or raise `RejectedError`."""
    def try_acquire(self) -> Permit | None:
        """Take a permit for one call, or return None."""
    def trip(self) -> None:
        """Open the circuit afresh for `open_for`."""
    def force_open(self) -> None:
        """Reject every call until another command."""
    def force_closed(self) -> None:
        """Admit every call and let none open the circuit, until another command."""
    def reset(self) -> None:
        """Close the circuit, with no history and no ramp."""
    def export_state(self) -> str:
        """The state, the time left, the streak and the doubling, as JSON text."""
    def restore_state(self, text: str) -> None:
        """Load exported state, less the wall time that has passed."""
    def _start(
        self, name: str, options: Mapping[str, object], thread_future: type, callbacks: object
    ) -> None: ...
    def _reconfigure(self, options: Mapping[str, object]) -> None: ...
    def _check_results(self, checks: bool) -> None: ...
    def _admit_quickly(self) -> bytes | None: ...
    def _succeed_quickly(self, admission: bytes | Permit, /) -> bool: ...
    def _permit(self, admission: bytes | Permit) -> Permit: ...
    def _has_events(self) -> bool: ...
    def _id(self) -> int: ...
    def _state(self) -> str: ...
    def _stats(self) -> dict[str, Any]: ...

class BaseRegistry:
    def get(self, key: str, /) -> Breaker:
        """The breaker named `key`, made on first use."""
    def __len__(self) -> int: ...
    def _start(self, size: int | None, options: Mapping[str, object], make: object) -> None: ...
    def _peek(self, key: str) -> Breaker | None: ...
    def _snapshot(self) -> list[Breaker]: ...

@final
class Permit:
    """Permission to make one call. Report how it went, or use it in a `with` statement."""

    def success(self) -> None:
        """The service answered."""
    def failure(
        self, error: BaseException | None = None, *, retry_after: Duration | None = None
    ) -> None:
        """The service is in trouble."""
    def ignore(self) -> None:
        """The call says nothing about the service."""
    def answered(self) -> None:
        """The service has begun to answer, with headers or a first item."""
    def __enter__(self) -> Self: ...
    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
        /,
    ) -> None: ...
    async def __aenter__(self) -> Self: ...
    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
        /,
    ) -> None: ...
    def _finish(
        self,
        flags: int,
        error: BaseException | None = None,
        status: int = 0,
        hint: float = 0,
        retried: int = 0,
        policy: Policy | None = None,
    ) -> int: ...

@final
class ManualClock:
    """A clock for tests. It starts at zero, moves only by hand, and may serve many breakers."""

    def advance(self, duration: Duration) -> None:
        """Move the clock forward, by seconds or a timedelta."""
    def now(self) -> float:
        """How far the clock has been moved, in seconds."""

@final
class Scrape:
    def add(self, circuit: Circuit) -> None: ...
    def readings(self) -> dict[str, tuple[float, ...]]: ...

@final
class Membership:
    def __new__(cls, url: str, quorum: int | None, prefix: str | None) -> Self: ...
    def join(self, circuit: Circuit) -> None: ...
    def when_ready(self, timeout: float, socket: int) -> None: ...
    def when_closed(self, socket: int) -> None: ...

def when_all_closed(socket: int) -> None: ...
def set_waker(socket: int) -> None: ...
def remove_waker() -> None: ...
def take_pending() -> tuple[set[int], list[tuple[bool, str]]]: ...
def metrics() -> list[tuple[str, str, str, str | None, list[str]]]: ...
def guard(
    circuit: Circuit, function: Callable[..., Any], recover: object
) -> Callable[..., Any]: ...
def check_policy(kind: Kind, options: Mapping[str, object]) -> Policy: ...
def is_http_failure(status: int) -> bool: ...
def origin(scheme: str, host: str, port: int | None) -> str | None: ...
def parse_retry_after(header: str) -> float | None: ...
def check_duration(name: str, given: object) -> float: ...
def run_command(arguments: list[str]) -> int: ...
def rejection_message(name: str, reason: str, retry_after: float | None) -> str | None: ...
