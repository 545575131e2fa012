"""Events on OpenTelemetry's active span. A program that has not imported it has no span."""

import sys
from collections.abc import Mapping
from typing import Any


def active_span() -> Any:
    """The span, if it is being recorded. A fleet's news may come after its span has ended."""
    get_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    return span if get_span and (span := get_span()).is_recording() else None


def add_event(span: Any, name: str, fields: Mapping[str, object]) -> None:
    known = {f"caudao.{key}": value for key, value in fields.items() if value is not None}
    span.add_event(f"caudao.{name}", known)
