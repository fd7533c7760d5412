"""A dbt adapter with no connection: it writes names as we read them, and passes questions on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, ClassVar

from dbt.adapters.base import AdapterPlugin, BaseRelation, Column
from dbt.adapters.contracts.connection import AdapterResponse, Credentials
from dbt.adapters.contracts.relation import Policy
from dbt.adapters.factory import FACTORY
from dbt.adapters.sql import SQLAdapter, SQLConnectionManager

from reble._bridge import Message
from reble._dbt import trace
from reble._dbt.errors import NotRunnable
from reble._dbt.names import Names, unquoted
from reble._dbt.warehouse import Columns, Table, Warehouse

OWN_PACKAGE = "dbt_reble"
_WITHOUT_QUOTES = ("snowflake", "spark")


def table_of(schema: str, identifier: str) -> Table:
    # With quoting off, a project quotes odd names itself.
    return unquoted(schema), unquoted(identifier)


def file_behind(source: Any) -> str | None:
    """The SQL for a source that has dbt-duckdb's `external_location`."""
    extra = source.config.to_dict(omit_none=True)
    fields = {**source.source_meta, **source.meta, **extra.pop("meta", {}), **extra}
    fields |= {key: getattr(source, key) for key in ("name", "identifier", "schema", "database")}
    pattern: str | None = fields.get("external_location")
    if pattern is None:
        return None
    style = fields.get("formatter", "newstyle")
    if style == "template":
        place = Template(pattern).substitute(fields)
    else:
        place = pattern % fields if style == "oldstyle" else pattern.format_map(fields)
    return place if "(" in place or place.startswith("'") else f"'{place}'"


@cache
def _in_dialect(duckdb_type: str) -> str:
    """Macros write a column's type into casts, where DuckDB's name may mean another."""
    if _Connections.TYPE == "duckdb":
        return duckdb_type
    from sqlglot import exp

    return exp.DataType.build(duckdb_type, dialect="duckdb").sql(_Connections.TYPE)


def _warehouse() -> Warehouse:
    warehouse = trace.current().warehouse
    assert warehouse is not None
    return warehouse


@dataclass
class _Credentials(Credentials):
    shown: dict[str, Any] = field(default_factory=dict)

    @property
    def type(self) -> str:
        return _Connections.TYPE

    def _connection_keys(self) -> tuple[str, ...]:
        return ()

    def connection_info(self, *, with_aliases: bool = False) -> Iterator[tuple[str, Any]]:
        yield from self.shown.items()
        yield from ((key, self.database) for key in ("database", "dbname", "project", "catalog"))
        yield from ((key, self.schema) for key in ("schema", "dataset"))


@dataclass(frozen=True, eq=False, repr=False)
class _Relation(BaseRelation):
    require_alias: bool = False
    file: str | None = None

    @classmethod
    def create_from(cls, quoting: Any, relation_config: Any, **more: Any) -> Any:
        if hasattr(relation_config, "source_meta"):
            more["file"] = file_behind(relation_config)
        return super().create_from(quoting, relation_config, **more)

    @classmethod
    def get_default_quote_policy(cls) -> Any:
        return Policy(*[_Connections.TYPE not in _WITHOUT_QUOTES] * 3)

    def render(self) -> str:
        _Adapter.names.note(self.database, self.schema)
        # A nested namespace is one part of a name, and Spark has no databases either.
        nested = {"schema": True} if "." in (self.schema or "") else {}
        shown = self.quote(**nested) if nested else self
        shown = shown.include(database=False) if _Connections.TYPE == "spark" else shown
        return self.file or str(BaseRelation.render(shown))

    def quoted(self, identifier: str) -> str:
        return _Adapter.quote(identifier)


@dataclass
class _Column(Column):
    @property
    def quoted(self) -> str:
        return _Adapter.quote(self.column)

    @property
    def data_type(self) -> str:
        # dbt makes up a length for text, which only DuckDB ignores.
        return str(super().data_type if _Connections.TYPE == "duckdb" else self.dtype)

    def is_string(self) -> bool:
        return self.dtype.lower() == "string" or bool(super().is_string())

    def is_float(self) -> bool:
        return self.dtype.lower() in ("float", "double", "double precision", "real", "float64")

    def is_integer(self) -> bool:
        return bool(re.fullmatch(r"u?(tiny|small|big|huge)?int(eger|\d*)", self.dtype.lower()))

    def is_struct(self) -> bool:
        return str(self.dtype).lower().startswith("struct")


class _Connections(SQLConnectionManager):
    TYPE: ClassVar[str] = "duckdb"

    @contextmanager
    def exception_handler(self, sql: str) -> Iterator[None]:
        yield

    @classmethod
    def open(cls, connection: Any) -> Any:
        raise NotRunnable("a macro changes the warehouse through the adapter")

    @classmethod
    def get_response(cls, cursor: Any) -> Any:
        return AdapterResponse("OK")

    def cancel(self, connection: Any) -> None:
        """Nothing runs here."""

    def get_thread_connection(self) -> Any:
        return self.open(None)

    def commit_if_has_connection(self) -> None:
        """Nothing was written."""


class _Adapter(SQLAdapter):
    ConnectionManager = _Connections
    Relation = _Relation
    Column = _Column
    names: ClassVar[Names]

    @classmethod
    def date_function(cls) -> str:
        return "now()"

    @classmethod
    def quote(cls, identifier: str) -> str:
        return cls.names.quote(identifier)

    def _columns(self, columns: Columns) -> list[Any]:
        return [_Column(name, _in_dialect(kind)) for name, kind in columns]

    def _relation(self, database: str, space: str, name: str) -> Any:
        return _Relation.create(database=database, schema=space, identifier=name, type="table")

    def execute(self, sql: str, *options: Any, **named: Any) -> tuple[Any, Any]:
        return AdapterResponse("OK"), _warehouse().query(self.names.without_databases(sql))

    def add_query(self, sql: str, *options: Any, **named: Any) -> tuple[None, None]:
        _warehouse().query(self.names.without_databases(sql))
        return None, None

    def get_relation(self, database: str, schema: str, identifier: str) -> Any:
        table = table_of(schema, identifier)
        return self._relation(database, *table) if _warehouse().has(table) else None

    def get_columns_in_relation(self, relation: Any) -> list[Any]:
        if isinstance(relation, str) or getattr(relation, "file", None):
            return self.get_column_schema_from_query(f"select * from {relation}")
        if relation.schema is None:
            return []
        return self._columns(_warehouse().columns(table_of(relation.schema, relation.identifier)))

    def get_column_schema_from_query(self, sql: str) -> list[Any]:
        return self._columns(_warehouse().describe(self.names.without_databases(sql)))

    def list_relations(self, database: str, schema: str) -> list[Any]:
        return [
            self._relation(database, space, name)
            for space, name in _warehouse().tables()
            if space.lower() == str(schema).lower()
        ]

    def list_relations_without_caching(self, schema_relation: Any) -> list[Any]:
        return self.list_relations(schema_relation.database, schema_relation.schema)

    def list_schemas(self, database: str) -> list[str]:
        return sorted({space for space, _ in _warehouse().tables()})

    def check_schema_exists(self, database: str, schema: str) -> bool:
        return bool(self.list_relations(database, schema))


def register(dialect: str, names: Names, target: Message) -> Any:
    """Takes the place of the dialect's own adapter, and returns the credentials for a profile."""
    _Connections.TYPE = dialect
    _Adapter.names = names
    macros = Path(__file__).parent / "include"
    FACTORY.plugins[dialect] = AdapterPlugin(
        _Adapter, _Credentials, str(macros), project_name=OWN_PACKAGE
    )
    FACTORY.packages[OWN_PACKAGE] = macros
    FACTORY.get_adapter_type_names = lambda _: [dialect, "reble"]
    return _Credentials(database=target["database"], schema=target["schema"], shown=target["shown"])


def connect(config: Any, context: Any) -> Any:
    adapter = FACTORY.adapters[_Connections.TYPE] = _Adapter(config, context)
    return adapter
