"""The types of the options. Only type checkers import this."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, Literal, TypeAlias, TypedDict

from ._native import ManualClock

Duration: TypeAlias = float | timedelta
"""Seconds, or a timedelta."""

ErrorFilter: TypeAlias = (
    type[BaseException]
    | tuple[type[BaseException], ...]
    | list[type[BaseException]]
    | Callable[[Any], object]
)
"""Error types, or a predicate that takes the error."""


class Options(TypedDict, total=False):
    consecutive_failures: int | None
    failure_rate: float | None
    window: Duration | None
    window_calls: int | None
    min_calls: int | None
    slow_call: Duration | None
    cancel_counts_after: Duration | None
    open_for: Duration | None
    max_open_for: Duration | None
    jitter: float | None
    max_retry_after: Duration | None
    probes: int | None
    probe_timeout: Duration | None
    ramp_up: Duration | None
    max_concurrent: int | Literal["auto"] | None
    count_throttling: bool | None
    retry_budget: float | None
    shadow: bool | None
    adaptive: bool | None
    clock: ManualClock | None
    failure_on: ErrorFilter | None
    success_on: ErrorFilter | None
    ignore_on: ErrorFilter | None
    failure_on_result: Callable[[Any], object] | None
    retry_after: Callable[[Any], Duration | None] | None


class WrapperOptions(TypedDict, total=False):
    timeout: Duration | None
    deadline: Duration | None
    retries: int | None
    retry_delay: Duration | None
