"""Compares the top-level fields of two schemas by id."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pyiceberg.schema import Schema
    from pyiceberg.types import NestedField


@dataclass
class FieldChange:
    """One difference. Only the old and new values that it concerns are set."""

    field_id: int | None
    name: str
    change_type: Literal["added", "removed", "renamed", "type_changed", "doc_changed"]
    old_name: str | None = None
    old_type: str | None = None
    new_type: str | None = None
    old_doc: str | None = None
    new_doc: str | None = None

    def __str__(self) -> str:
        detail = {
            "added": self.new_type,
            "removed": self.old_type,
            "renamed": f"{self.old_name} -> {self.name}",
            "type_changed": f"{self.old_type} -> {self.new_type}",
            "doc_changed": f"doc {self.old_doc!r} -> {self.new_doc!r}",
        }[self.change_type]
        return f"{self.name} (field {self.field_id}): {detail}"


@dataclass
class SchemaDiff:
    added: list[FieldChange] = field(default_factory=list)
    removed: list[FieldChange] = field(default_factory=list)
    changed: list[FieldChange] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return self == SchemaDiff()

    def summary(self) -> str:
        """The differences for a person to read, one on each line."""
        groups = {"Added": self.added, "Removed": self.removed, "Changed": self.changed}
        lines = [f"{verb} {change}" for verb, changes in groups.items() for change in changes]
        return "\n".join(lines) or "The schemas are identical."


def diff_schemas(schema_a: Schema, schema_b: Schema) -> SchemaDiff:
    """What turns `schema_a` into `schema_b`, in order of field id."""
    before = {column.field_id: column for column in schema_a.fields}
    after = {column.field_id: column for column in schema_b.fields}
    diff = SchemaDiff()
    for key in sorted(before | after):
        if key not in before:
            new = after[key]
            diff.added.append(FieldChange(key, new.name, "added", new_type=str(new.field_type)))
        elif key not in after:
            old = before[key]
            diff.removed.append(FieldChange(key, old.name, "removed", old_type=str(old.field_type)))
        else:
            diff.changed += _changes(before[key], after[key])
    return diff


def _changes(old: NestedField, new: NestedField) -> Iterator[FieldChange]:
    subject = (new.field_id, new.name)
    old_type, new_type = str(old.field_type), str(new.field_type)
    if old.name != new.name:
        yield FieldChange(*subject, "renamed", old_name=old.name)
    if old_type != new_type:
        yield FieldChange(*subject, "type_changed", old_type=old_type, new_type=new_type)
    if old.doc != new.doc:
        yield FieldChange(*subject, "doc_changed", old_doc=old.doc, new_doc=new.doc)
