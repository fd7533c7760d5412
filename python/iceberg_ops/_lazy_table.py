"""A table that is loaded only if the revision uses it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, cast

from pyiceberg.table import Table


def lazy_table(load: Callable[[], Table]) -> Table:
    """Most revisions ignore the table that they create, and so can stay atomic."""
    table = cache(load)

    class LazyTable:
        def __getattribute__(self, name: str) -> Any:
            # isinstance() asks for __class__, which is not yet a use.
            return Table if name == "__class__" else getattr(table(), name)

        def __setattr__(self, name: str, value: Any) -> None:
            setattr(table(), name, value)

        def __eq__(self, other: object) -> bool:
            return table() == other

        def __repr__(self) -> str:
            return repr(table())

    return cast(Table, LazyTable())
