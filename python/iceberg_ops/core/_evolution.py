"""Column changes that can be repeated safely."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pyiceberg.schema import Schema

from iceberg_ops._channel import Channel, DirectChannel
from iceberg_ops._iceberg_json import type_to_json
from iceberg_ops.core._contract import SchemaContract, SchemaContractViolation

if TYPE_CHECKING:
    import pyarrow as pa
    from pyiceberg.table import Table
    from pyiceberg.types import IcebergType


class SchemaEvolutionHelper:
    """Brings columns of one table to a wanted state. Each call is at most one commit.

    To archive a column is to rename it `<name>__legacy_N` and make it nullable; its values
    stay. A `contract` is enforced after the change.
    """

    def __init__(self, table: Table) -> None:
        *namespace, _ = table.name()
        self._channel: Channel = DirectChannel(table.catalog, ".".join(namespace))
        self._name = ".".join(table.name())
        self._table: Table | None = table

    @classmethod
    def _over(cls, channel: Channel, name: str) -> SchemaEvolutionHelper:
        helper = cls.__new__(cls)
        helper._channel, helper._name, helper._table = channel, name, None
        return helper

    @property
    def table(self) -> Table:
        """The real table, refreshed after each change. In a run, taking it ends the draft."""
        if self._table is None:
            self._table = self._channel.live_catalog().load_table(self._name)
        return self._table

    def get_iceberg_schema(self) -> Schema:
        return Schema.model_validate(self._channel.send("schema", table=self._name))

    def get_arrow_schema(self) -> pa.Schema:
        return self.get_iceberg_schema().as_arrow()

    def enforce_column(
        self,
        col_name: str,
        new_type: IcebergType | pa.DataType,
        doc: str | None = None,
        contract: SchemaContract | None = None,
        *,
        legacy_archival: bool = False,
    ) -> None:
        """Add the column, or widen it to the type.

        A column that cannot be widened raises PyIceberg's ValidationError, or with
        `legacy_archival` is archived and added anew.
        """
        column = {"name": col_name, "type": type_to_json(new_type), "doc": doc}
        self._change("enforce_column", contract, **column, legacy_archival=legacy_archival)

    def enforce_rename(
        self,
        old_name: str,
        new_name: str,
        doc: str | None = None,
        contract: SchemaContract | None = None,
    ) -> None:
        """Rename within one struct, unless that is done. A column in the way is archived."""
        self._change("enforce_rename", contract, old_name=old_name, new_name=new_name, doc=doc)

    def _change(self, call: str, contract: SchemaContract | None, /, **fields: Any) -> None:
        self._channel.send(call, table=self._name, **fields)
        if self._table is not None:
            self._table.refresh()
        if contract is not None and (broken := contract._violations(self.get_iceberg_schema())):
            raise SchemaContractViolation(broken)
