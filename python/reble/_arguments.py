"""What the methods of `Reble` accept, and how the core is given it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from decimal import Decimal

# A list, or one text with commas.
Names = Sequence[str] | str
# A mapping, or texts of the form "left:right".
Pairs = Mapping[str, str] | Names
# Bytes, or a text such as "128MB".
Size = int | str
Value = str | int | float | Decimal | date | Sequence["Value"] | None
# By name, for getvariable. A string stays a string, and so does a date.
Variables = Mapping[str, Value]
FilePath = str | os.PathLike[str]
# Called as on_event(name, **fields), perhaps from another thread.
EventCallback = Callable[..., object]


def as_names(names: Names | None) -> list[str] | str | None:
    if not names:
        return None
    return names if isinstance(names, str) else list(names)


def as_pairs(pairs: Pairs | None) -> list[str] | str | None:
    if isinstance(pairs, Mapping):
        pairs = [f"{left}:{right}" for left, right in pairs.items()]
    return as_names(pairs)


def as_assignments(variables: Variables | None) -> list[str] | None:
    return [f"{name}={_typed(value)}" for name, value in (variables or {}).items()] or None


def _typed(value: Value) -> str:
    """As it would be written after --var."""
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, date):
        value = str(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_typed, value))}]"
    if isinstance(value, Mapping):
        raise TypeError("a variable given from Python cannot be a mapping")
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def as_text(value: str | int | None) -> str | None:
    return None if value is None else str(value)


def absolute(path: FilePath | None) -> str | None:
    """Paths start at the current folder, as everywhere in Python, and not at the project."""
    return None if path is None else os.path.abspath(path)


def as_warehouse(place: FilePath | None, catalog_kind: str | None) -> str | None:
    """A folder for a SQLite catalog, and for any other a property that is passed on as it is."""
    if place is None or "://" in os.fspath(place) or catalog_kind != "sqlite":
        return None if place is None else os.fspath(place)
    return absolute(place)
