"""Contracts, schema comparison and repeatable column changes."""

from iceberg_ops.core._contract import ColumnSpec, SchemaContract, SchemaContractViolation
from iceberg_ops.core._evolution import SchemaEvolutionHelper
from iceberg_ops.core._schema_diff import FieldChange, SchemaDiff, diff_schemas

__all__ = [
    "ColumnSpec",
    "FieldChange",
    "SchemaContract",
    "SchemaContractViolation",
    "SchemaDiff",
    "SchemaEvolutionHelper",
    "diff_schemas",
]
