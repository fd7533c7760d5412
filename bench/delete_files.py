"""Writes Iceberg's three kinds of row-level delete, for `TableWriter.delete` to commit."""

import json
import struct
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import DataFileContent
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField, StringType
from pyroaring import BitMap64

from bench.iceberg_table import ContentFile, parquet_file

FILE_PATH_ID = 2147483546
POSITION_ID = 2147483545
ROW_POSITION_ID = 2147483645
POSITION_DELETE_SCHEMA = Schema(
    NestedField(FILE_PATH_ID, "file_path", StringType(), required=True),
    NestedField(POSITION_ID, "pos", LongType(), required=True),
)
PUFFIN_MAGIC = b"PFA1"
VECTOR_MAGIC = bytes.fromhex("d1d33964")


def position_deletes(path: Path, positions: Mapping[str, Sequence[int]]) -> ContentFile:
    """Deletes rows by their positions in each data file."""
    data_files: list[str] = []
    numbers: list[int] = []
    for data_file, rows in sorted(positions.items()):
        data_files += [data_file] * len(rows)
        numbers += sorted(rows)
    _write_parquet(path, POSITION_DELETE_SCHEMA, {"file_path": data_files, "pos": numbers})
    return parquet_file(path, DataFileContent.POSITION_DELETES) | {
        "lower_bounds": {FILE_PATH_ID: min(positions).encode()},
        "upper_bounds": {FILE_PATH_ID: max(positions).encode()},
    }


def equality_deletes(
    path: Path, schema: Schema, keys: Mapping[str, Sequence[object]]
) -> ContentFile:
    """Deletes rows by the values of some columns of the table's schema."""
    _write_parquet(path, schema.select(*keys), keys)
    return parquet_file(path, DataFileContent.EQUALITY_DELETES) | {
        "equality_ids": [schema.find_field(name).field_id for name in keys]
    }


def deletion_vectors(path: Path, positions: Mapping[str, Sequence[int]]) -> list[ContentFile]:
    """Writes one Puffin file with a vector for each data file. Needs a v3 table."""
    body = bytearray(PUFFIN_MAGIC)
    blobs = []
    entries: list[ContentFile] = []
    for data_file, rows in positions.items():
        bitmap = BitMap64(rows)
        vector = VECTOR_MAGIC + bitmap.serialize()
        blob = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
        blobs.append(
            {
                "type": "deletion-vector-v1",
                "fields": [ROW_POSITION_ID],
                "snapshot-id": -1,
                "sequence-number": -1,
                "offset": len(body),
                "length": len(blob),
                "properties": {"referenced-data-file": data_file, "cardinality": str(len(bitmap))},
            }
        )
        entries.append(
            {
                "content": DataFileContent.POSITION_DELETES,
                "file_path": str(path),
                "file_format": "PUFFIN",
                "record_count": len(bitmap),
                "referenced_data_file": data_file,
                "content_offset": len(body),
                "content_size_in_bytes": len(blob),
            }
        )
        body += blob
    footer = json.dumps({"blobs": blobs}).encode()
    no_flags = 0
    body += PUFFIN_MAGIC + footer + struct.pack("<II", len(footer), no_flags) + PUFFIN_MAGIC
    path.write_bytes(body)
    return [entry | {"file_size_in_bytes": len(body)} for entry in entries]


def _write_parquet(path: Path, schema: Schema, columns: Mapping[str, Sequence[object]]) -> None:
    table = pa.table(dict(columns), schema=schema_to_pyarrow(schema))
    pq.write_table(table, path, compression="zstd")
