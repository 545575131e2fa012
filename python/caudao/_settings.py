"""Options that are worked out from others: from text, and for a registry's keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._classifier import Classifier, split

if TYPE_CHECKING:
    from ._options import Options

_LONGEST = 1024
"""More than any key or value needs. Rust copies what it is given."""


def parse_options(mapping: Mapping[str, object], prefix: str = "") -> Options:
    """Read a breaker's options from text, as in `os.environ` or a YAML or INI file.

    Keys may be in any case, with `_` or `-`, and values are like `"5"`, `"true"`, `"250 ms"` or
    `"50%"`. Only keys that begin with `prefix` are read, and each of those must be an option.
    """
    if not isinstance(mapping, Mapping):
        raise TypeError(f"mapping must be a mapping, got {type(mapping).__name__}")
    entries = [
        (str(key)[:_LONGEST], value[:_LONGEST] if isinstance(value, str) else value)
        for key, value in mapping.items()
    ]
    return _native.parse_options(entries, prefix)


class RegistryOptions:
    """What each key's breaker is made with. It never changes, so threads need no lock for it."""

    def __init__(
        self, shared: Mapping[str, Any], overrides: object, changes: Mapping[str, Any]
    ) -> None:
        self.overrides = _check_overrides(overrides)
        for_core = [(key, split(own)[1]) for key, own in self.overrides.items()]
        merged, each = _native.registry_options(split(shared)[1], for_core, split(changes)[1])
        objects = _objects(shared) | _objects(changes)
        self.shared = merged | objects
        # Tuples, since without the GIL copying a dict takes its lock, which a fork can leave held.
        self._default = tuple(self.shared.items())
        self._by_key = {
            key: tuple((values | objects | _objects(own)).items())
            for (key, own), values in zip(self.overrides.items(), each, strict=True)
        }

    def for_key(self, key: str) -> Any:
        return dict(self._by_key.get(key, self._default))


def _objects(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are Python objects, which the core does not give back."""
    objects = split(options)[0]
    Classifier(objects)  # So that a wrong filter shows now, and not at a key's first use.
    return objects | ({"clock": options["clock"]} if "clock" in options else {})


def _check_overrides(overrides: object) -> dict[str, dict[str, Any]]:
    if not isinstance(overrides, Mapping) or not all(
        isinstance(key, str) and isinstance(own, Mapping) for key, own in overrides.items()
    ):
        raise TypeError('overrides must map keys to options, as in {"db": {"open_for": 10}}')
    return {key: dict(own) for key, own in overrides.items()}
