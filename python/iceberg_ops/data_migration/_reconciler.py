"""Matches the columns of a copy's source to those of its destination."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.schema import Schema
from pyiceberg.types import IcebergType

Rows = TypeVar("Rows", pa.RecordBatch, pa.Table)


@dataclass(frozen=True)
class ColumnProjection:
    dest_name: str
    source_name: str | None
    dest_arrow_type: pa.DataType
    fill_with_null: bool = False


@dataclass(frozen=True)
class ReconciliationPlan:
    """`dest_arrow_schema` has one field for each projection, so none for a skipped column."""

    projections: list[ColumnProjection]
    auto_add_columns: list[pa.Field]
    warnings: list[str]
    dest_arrow_schema: pa.Schema


class SchemaReconciler:
    """`column_mapping` goes from source to destination names.

    `type_coercions` gives the types of columns that the copy adds, by either name. Values for a
    column that exists are cast to its type.
    """

    def __init__(
        self,
        column_mapping: Mapping[str, str] | None = None,
        type_coercions: Mapping[str, pa.DataType | IcebergType] | None = None,
        on_missing_in_source: str = "error",
        on_missing_in_dest: str = "error",
    ) -> None:
        if on_missing_in_source not in ("error", "null", "skip"):
            raise ValueError(
                f"on_missing_in_source is error, null or skip, not {on_missing_in_source!r}"
            )
        if on_missing_in_dest not in ("error", "auto_add"):
            raise ValueError(f"on_missing_in_dest is error or auto_add, not {on_missing_in_dest!r}")
        self.column_mapping = dict(column_mapping or {})
        self.type_coercions = dict(type_coercions or {})
        self.on_missing_in_source = on_missing_in_source
        self.on_missing_in_dest = on_missing_in_dest

    def compute_plan(
        self, source_schema: Schema | pa.Schema, dest_schema: Schema | pa.Schema
    ) -> ReconciliationPlan:
        """What fills each column of the destination. ValueError if the two do not fit."""
        source, dest = _as_arrow(source_schema), _as_arrow(dest_schema)
        unplaced = self._sources_by_new_name(source)
        types = self._types_by_new_name(unplaced)
        filled: list[tuple[pa.Field, str | None]] = []
        warnings = []
        for column in dest:
            if (name := _find(column.name, unplaced)) is not None:
                filled.append((column, unplaced.pop(name)))
                continue
            self._check_may_stay_empty(column)
            if self.on_missing_in_source == "null":
                filled.append((column, None))
            fate = "is filled with nulls" if self.on_missing_in_source == "null" else "is skipped"
            warnings.append(f"the source has nothing for {column.name}, which {fate}")
        if unplaced and self.on_missing_in_dest == "error":
            raise ValueError(
                f"the destination has no column {', '.join(unplaced)}: "
                "use column_mapping, or on_missing_in_dest='auto_add'"
            )
        added = [
            pa.field(new, types.get(new, source.field(old).type)) for new, old in unplaced.items()
        ]
        filled += zip(added, unplaced.values(), strict=True)
        return ReconciliationPlan(
            [ColumnProjection(to.name, old, to.type, old is None) for to, old in filled],
            added,
            warnings,
            pa.schema([column for column, _ in filled]),
        )

    def project_batch(self, batch: Rows, plan: ReconciliationPlan) -> Rows:
        """The rows in the destination's shape. ValueError for a value that would not fit."""
        columns = []
        for projection, column in zip(plan.projections, plan.dest_arrow_schema, strict=True):
            if projection.fill_with_null:
                columns.append(pa.nulls(batch.num_rows, column.type))
                continue
            try:
                values = batch.column(projection.source_name).cast(column.type)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as failure:
                raise ValueError(f"column {column.name}: {failure}") from failure
            if values.null_count and not column.nullable:
                raise ValueError(f"column {column.name} is required, and the source has nulls")
            columns.append(values)
        return type(batch).from_arrays(columns, schema=plan.dest_arrow_schema)

    def _sources_by_new_name(self, source: pa.Schema) -> dict[str, str]:
        new_names = {name: name for name in source.names}
        for given, new in self.column_mapping.items():
            if (old := _find(given, new_names)) is None:
                raise ValueError(f"the source has no column {given}")
            new_names[old] = new
        sources: dict[str, str] = {}
        for old, new in new_names.items():
            if _find(new, sources) is not None:
                raise ValueError(f"two source columns would fill {new}")
            sources[new] = old
        return sources

    def _types_by_new_name(self, sources: Mapping[str, str]) -> dict[str, pa.DataType]:
        new_names = {old: new for new, old in sources.items()}
        types = {}
        for given, wanted in self.type_coercions.items():
            name = _find(given, sources) or new_names.get(_find(given, new_names) or "")
            if name is None:
                raise ValueError(f"there is no column {given} to give a type")
            types[name] = _as_arrow(wanted)
        return types

    def _check_may_stay_empty(self, column: pa.Field) -> None:
        problem = f"the source has nothing for the destination's column {column.name}"
        if self.on_missing_in_source == "error":
            raise ValueError(f"{problem}: use column_mapping, or on_missing_in_source='null'")
        # A skipped column may have a default, which only the table knows.
        if self.on_missing_in_source == "null" and not column.nullable:
            raise ValueError(f"{problem}, which is required")


def _as_arrow(shape: IcebergType | Schema | pa.Schema | pa.DataType) -> pa.Schema | pa.DataType:
    if isinstance(shape, pa.Schema | pa.DataType):
        return shape
    return schema_to_pyarrow(shape, include_field_ids=False)


def _find(name: str, names: Iterable[str]) -> str | None:
    """As the core matches names: exactly if it can, and otherwise in any case."""
    matches = [other for other in names if other.lower() == name.lower()]
    return name if name in matches else next(iter(matches), None)
