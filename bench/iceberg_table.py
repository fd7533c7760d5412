"""Writes Iceberg v2 and v3 tables around existing files, delete files included.

PyIceberg cannot commit deletes or write v3, so the manifests and metadata are put together here
from the table spec. Only the Avro encoder and the field lists are PyIceberg's.
"""

import json
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pyiceberg.avro.file import AvroOutputFile
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.manifest import (
    MANIFEST_LIST_FILE_SCHEMAS,
    DataFileContent,
    ManifestContent,
    ManifestEntryStatus,
    data_file_with_partition,
    manifest_entry_schema_with_data_file,
)
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.typedef import Record, TableVersion
from pyiceberg.types import IntegerType, ListType, NestedField, StructType

# A manifest's `data_file`, by the spec's field names. Optional fields may be left out.
ContentFile = dict[str, Any]
Entry = dict[str, Any]  # A manifest's row.


def parquet_file(path: Path, content: DataFileContent = DataFileContent.DATA) -> ContentFile:
    return {
        "content": content,
        "file_path": str(path),
        "file_format": "PARQUET",
        "record_count": pq.read_metadata(path).num_rows,
        "file_size_in_bytes": path.stat().st_size,
    }


class TableWriter:
    """Adds a snapshot for each commit. Snapshot ids are the sequence numbers: 1, 2 and so on."""

    def __init__(
        self,
        location: Path,
        schema: Schema,
        version: TableVersion = 2,
        spec: PartitionSpec = UNPARTITIONED_PARTITION_SPEC,
    ) -> None:
        self.location = location
        self._schema = schema
        self._version = version
        self._spec = spec
        self._manifests: list[dict[str, Any]] = []
        self._snapshots: list[dict[str, Any]] = []
        self._live: list[Entry] = []  # Those of the data files.
        self._next_row_id = 0
        self._uuid = uuid.uuid4()
        (location / "metadata").mkdir(parents=True)

    @property
    def next_snapshot(self) -> int:
        return len(self._snapshots) + 1

    def append(self, files: Sequence[ContentFile]) -> None:
        self._commit("append", files, ManifestContent.DATA)

    def delete(self, files: Sequence[ContentFile]) -> None:
        self._commit("delete", files, ManifestContent.DELETES)

    def overwrite(self, files: Sequence[ContentFile]) -> None:
        """Replaces every data file, as a copy-on-write update of a small table does."""
        assert all(each["content"] == ManifestContent.DATA for each in self._manifests)
        self._manifests = []
        removed, self._live = self._live, []
        self._commit("overwrite", files, ManifestContent.DATA, removed)

    def add_snapshot(self, operation: str, manifest_list: Path, added_rows: int) -> None:
        """Adds a snapshot for a finished manifest list. Its summary has no totals."""
        snapshot = {
            "snapshot-id": self.next_snapshot,
            "sequence-number": self.next_snapshot,
            "timestamp-ms": time.time_ns() // 1_000_000,
            "manifest-list": str(manifest_list),
            "summary": {"operation": operation},
            "schema-id": self._schema.schema_id,
        }
        if self._snapshots:
            snapshot["parent-snapshot-id"] = len(self._snapshots)
        if self._version >= 3:
            snapshot |= {"first-row-id": self._next_row_id, "added-rows": added_rows}
        self._next_row_id += added_rows
        self._snapshots.append(snapshot)

    def write_metadata(self) -> Path:
        """Returns the file to register in a catalog."""
        head = len(self._snapshots)
        metadata = {
            "format-version": self._version,
            "table-uuid": str(self._uuid),
            "location": str(self.location),
            "last-sequence-number": head,
            "last-updated-ms": self._snapshots[-1]["timestamp-ms"],
            "last-column-id": self._schema.highest_field_id,
            "schemas": [json.loads(self._schema.model_dump_json())],
            "current-schema-id": self._schema.schema_id,
            "partition-specs": [json.loads(self._spec.model_dump_json())],
            "default-spec-id": self._spec.spec_id,
            "last-partition-id": self._spec.last_assigned_field_id,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "default-sort-order-id": 0,
            "snapshots": self._snapshots,
            "current-snapshot-id": head,
            "refs": {"main": {"snapshot-id": head, "type": "branch"}},
        }
        if self._version >= 3:
            metadata["next-row-id"] = self._next_row_id
        path = self.location / "metadata" / f"00000-{uuid.uuid4()}.metadata.json"
        path.write_text(json.dumps(metadata))
        return path

    def _commit(
        self,
        operation: str,
        files: Sequence[ContentFile],
        content: ManifestContent,
        removed: Sequence[Entry] = (),
    ) -> None:
        snapshot = self.next_snapshot
        added = [
            {
                "status": ManifestEntryStatus.ADDED,
                "snapshot_id": snapshot,
                "data_file": {"partition": {}, **file},
            }
            for file in files
        ]
        deleted = [
            entry
            | {
                "status": ManifestEntryStatus.DELETED,
                "snapshot_id": snapshot,
                "sequence_number": entry["snapshot_id"],
                "file_sequence_number": entry["snapshot_id"],
            }
            for entry in removed
        ]
        manifest = self._write_manifest(added + deleted, content)
        rows = _rows(added)
        is_data = content == ManifestContent.DATA
        self._manifests.append(
            {
                "manifest_path": str(manifest),
                "manifest_length": manifest.stat().st_size,
                "partition_spec_id": self._spec.spec_id,
                "content": content,
                "sequence_number": snapshot,
                "min_sequence_number": snapshot,
                "added_snapshot_id": snapshot,
                "added_files_count": len(files),
                "existing_files_count": 0,
                "deleted_files_count": len(removed),
                "added_rows_count": rows,
                "existing_rows_count": 0,
                "deleted_rows_count": _rows(removed),
                "first_row_id": self._next_row_id if is_data else None,
            }
        )
        manifest_list = self.location / "metadata" / f"snap-{snapshot}-{uuid.uuid4()}.avro"
        schema = MANIFEST_LIST_FILE_SCHEMAS[self._version]
        self._write_avro(manifest_list, "manifest_file", schema, self._manifests, {})
        self.add_snapshot(operation, manifest_list, rows if is_data else 0)
        if is_data:
            self._live += added
        self._snapshots[-1]["summary"]["total-records"] = str(_rows(self._live))

    def _write_manifest(self, entries: Sequence[Entry], content: ManifestContent) -> Path:
        path = self.location / "metadata" / f"manifest-{self.next_snapshot}-{uuid.uuid4()}.avro"
        header = {
            "schema": self._schema.model_dump_json(),
            "partition-spec": json.dumps(json.loads(self._spec.model_dump_json())["fields"]),
            "partition-spec-id": str(self._spec.spec_id),
            "content": "data" if content == ManifestContent.DATA else "deletes",
        }
        self._write_avro(path, "manifest_entry", self._entry_schema(), entries, header)
        return path

    def _entry_schema(self) -> Schema:
        # PyIceberg declares these ids as longs, and the spec as ints.
        ids = NestedField(135, "equality_ids", ListType(136, IntegerType(), True), required=False)
        fields = data_file_with_partition(self._spec.partition_type(self._schema), self._version)
        data_file = StructType(*(ids if f.name == ids.name else f for f in fields.fields))
        return manifest_entry_schema_with_data_file(self._version, data_file)

    def _write_avro(
        self,
        path: Path,
        name: str,
        schema: Schema,
        rows: Sequence[dict[str, Any]],
        header: dict[str, str],
    ) -> None:
        header = {**header, "format-version": str(self._version)}
        output = PyArrowFileIO().new_output(str(path))
        with AvroOutputFile[Record](output, schema, name, metadata=header) as file:
            file.write_block([_record(schema.as_struct(), row) for row in rows])


def _rows(entries: Sequence[Entry]) -> int:
    return sum(entry["data_file"]["record_count"] for entry in entries)


def _record(struct: StructType, values: dict[str, Any]) -> Record:
    return Record(
        *(
            _record(field.field_type, values[field.name])
            if isinstance(field.field_type, StructType)
            else values.get(field.name)
            for field in struct.fields
        )
    )
