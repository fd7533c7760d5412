"""Notes what a template uses while dbt renders it: macros, variables, the clock, the warehouse."""

from __future__ import annotations

import datetime
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dbt import flags as flags_module
from dbt.clients.jinja import MacroGenerator
from dbt.context import base

if TYPE_CHECKING:
    from reble._dbt.warehouse import Warehouse


@dataclass
class Trace:
    warehouse: Warehouse | None = None
    macros: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    environment: set[str] = field(default_factory=set)
    clock: set[str] = field(default_factory=set)
    calls: list[str] = field(default_factory=list)  # The macros that are running now.

    def add(self, other: Trace) -> None:
        self.macros |= other.macros
        self.variables |= other.variables
        self.environment |= other.environment


# The first gathers what dbt reads outside any template.
_traces = [Trace()]


def current() -> Trace:
    return _traces[-1]


@contextmanager
def tracing(warehouse: Warehouse) -> Iterator[Trace]:
    _traces.append(Trace(warehouse))
    try:
        yield current()
    finally:
        ended = _traces.pop()
        current().add(ended)


class WatchedEnvironment(dict[str, str]):
    def __contains__(self, name: object) -> bool:
        current().environment.add(str(name))
        return super().__contains__(name)


class _WatchedDatetime(datetime.datetime):
    def __new__(cls, *parts: Any, **named: Any) -> Any:
        return datetime.datetime(*parts, **named)

    @classmethod
    def now(cls, tz: datetime.tzinfo | None = None) -> Any:
        current().clock.add("datetime.now()")
        return datetime.datetime.now(tz)

    @classmethod
    def utcnow(cls) -> Any:
        return cls.now(datetime.timezone.utc).replace(tzinfo=None)

    @classmethod
    def today(cls) -> Any:
        return cls.now()


class _WatchedDate(datetime.date):
    def __new__(cls, *parts: Any, **named: Any) -> Any:
        return datetime.date(*parts, **named)

    @classmethod
    def today(cls) -> Any:
        return _WatchedDatetime.now().date()


class _WatchedFlags(Namespace):
    @property
    def FULL_REFRESH(self) -> bool:
        warehouse = current().warehouse
        return warehouse is not None and warehouse.starts_afresh()


def watch_dbt() -> None:
    """dbt has no hooks for these, so its own functions are wrapped."""
    call_macro = MacroGenerator.call_macro
    flag_object = flags_module.get_flag_obj
    has_var = base.Var.has_var
    datetime_module = base.get_datetime_module_context

    def noting_macro(generator: Any, *arguments: Any, **named: Any) -> Any:
        trace = current()
        trace.macros.add(generator.macro.unique_id)
        trace.calls.append(generator.macro.name)
        try:
            return call_macro(generator, *arguments, **named)
        finally:
            trace.calls.pop()

    def noting_var(variables: Any, var_name: str) -> Any:
        current().variables.add(str(var_name))
        return has_var(variables, var_name)

    def watched_flags() -> Namespace:
        flags: Namespace = flag_object()
        flags.__class__ = _WatchedFlags
        return flags

    flags_module.get_flag_obj = watched_flags
    MacroGenerator.call_macro = noting_macro
    base.Var.has_var = noting_var
    base.get_datetime_module_context = lambda: {
        **datetime_module(),
        "datetime": _WatchedDatetime,
        "date": _WatchedDate,
    }
