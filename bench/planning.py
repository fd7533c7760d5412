"""Planning a scan of 100,000 data files, against PyIceberg's `plan_files`.

Ours is a whole `estimate` process, which plans the scan because the snapshot has no totals.
PyIceberg's time is that of the call alone. The data files do not exist; neither opens them.
"""

import multiprocessing
import random
import sys
import uuid
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from pyiceberg.conversions import to_bytes
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestFile,
    write_manifest,
    write_manifest_list,
)
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform
from pyiceberg.typedef import Record
from pyiceberg.types import (
    DateType,
    DoubleType,
    IntegerType,
    LongType,
    NestedField,
    PrimitiveType,
    StringType,
    TimestampType,
)

from bench.iceberg_table import TableWriter
from bench.process import Cost, expect, run_script
from bench.project import Project
from bench.report import Row, ahead_of
from bench.settings import Settings
from bench.turns import Opponent, costs_in_turn, one_step

ROUNDS = 3
FILES_PER_MANIFEST = 1000
FILES_PER_DAY = 100
SNAPSHOT = 1  # The id and sequence number of a TableWriter's first snapshot.
SCHEMA = Schema(
    NestedField(1, "id", LongType()),
    NestedField(2, "day", DateType()),
    NestedField(3, "happened_at", TimestampType()),
    NestedField(4, "customer_id", IntegerType()),
    NestedField(5, "country", StringType()),
    NestedField(6, "page", StringType()),
    NestedField(7, "quantity", IntegerType()),
    NestedField(8, "amount", DoubleType()),
)
SPEC = PartitionSpec(PartitionField(2, 1000, IdentityTransform(), "day"))


def measure(settings: Settings) -> list[Row]:
    files = settings.scaled(100_000, least=10)
    records = sum(map(_record_count, range(files)))
    recipe = f"{SCHEMA}\n{FILES_PER_MANIFEST} {FILES_PER_DAY}"
    manifests = settings.cached(f"manifests-{files}", recipe, partial(_generate, files=files))

    project = Project(settings.binary, settings.scratch("planning")).create()
    writer = TableWriter(project.warehouse / "clicks", SCHEMA, spec=SPEC)
    writer.add_snapshot("append", manifests / "list.avro", records)
    metadata = writer.write_metadata()
    project.register("clicks", metadata)
    project.write_model("m", "select * from clicks")

    def pyiceberg() -> Cost:
        planned = run_script("plan_files.py", metadata)
        expect("PyIceberg's record total", planned.data["records"], records)
        return planned.cost

    def estimate() -> Cost:
        planned = project.reble("estimate", "--models", "m")
        expect("the record total", planned.data["est_input_rows"], records)
        return planned.cost

    opponent = Opponent("planning", f"{sys.executable} {files}\n{recipe}", one_step(pyiceberg))
    ours, theirs = costs_in_turn(settings, ROUNDS, [estimate], [opponent])
    work = f"Planning a scan of {files:,} files"
    return [ahead_of(work, ours, "PyIceberg", theirs, 10)]


def _record_count(number: int) -> int:
    return 900_000 + number * 7919 % 100_000


def _generate(folder: Path, files: int) -> None:
    groups = [
        range(first, min(first + FILES_PER_MANIFEST, files))
        for first in range(0, files, FILES_PER_MANIFEST)
    ]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        manifests = list(pool.map(partial(_write_manifest, folder), groups))
    output = PyArrowFileIO().new_output(str(folder / "list.avro"))
    with write_manifest_list(2, output, SNAPSHOT, None, SNAPSHOT, "deflate") as writer:
        writer.add_manifests(manifests)


def _write_manifest(folder: Path, numbers: range) -> ManifestFile:
    output = PyArrowFileIO().new_output(str(folder / f"manifest-{numbers.start}.avro"))
    chance = random.Random(numbers.start)
    with write_manifest(2, SPEC, SCHEMA, output, SNAPSHOT, "deflate") as writer:
        for number in numbers:
            writer.add_entry(
                ManifestEntry.from_args(
                    status=ManifestEntryStatus.ADDED,
                    snapshot_id=SNAPSHOT,
                    data_file=_data_file(folder, number, chance),
                )
            )
    return writer.to_manifest_file()


def _data_file(folder: Path, number: int, chance: random.Random) -> DataFile:
    rows = _record_count(number)
    day = 19_000 + number // FILES_PER_DAY
    midnight = day * 86_400_000_000
    near = chance.randrange
    bounds: dict[int, tuple[float | str, float | str]] = {
        1: (number * 1_000_000, number * 1_000_000 + rows),
        2: (day, day),
        3: (midnight + near(10**9), midnight + 85 * 10**9 + near(10**9)),
        4: (near(100), 999_900 + near(100)),
        5: ("AD", "ZW"),
        6: (f"/about/{near(10**9)}", f"/search/{near(10**8)}"),
        7: (1, 10 + near(90)),
        8: (chance.random(), 1000 * (1 + chance.random())),
    }
    sizes = {column: near(10**5, 10**7) for column in bounds}
    name = uuid.UUID(int=chance.getrandbits(128))
    return DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=f"{folder}/data/day={day}/{name}.parquet",
        file_format=FileFormat.PARQUET,
        partition=Record(day),
        record_count=rows,
        file_size_in_bytes=sum(sizes.values()),
        column_sizes=sizes,
        value_counts=dict.fromkeys(bounds, rows),
        null_value_counts={column: near(1000) if column > 3 else 0 for column in bounds},
        nan_value_counts={8: 0},
        lower_bounds={column: _bound(column, low) for column, (low, _) in bounds.items()},
        upper_bounds={column: _bound(column, high) for column, (_, high) in bounds.items()},
        split_offsets=[4],
    )


def _bound(column: int, value: float | str) -> bytes:
    column_type = SCHEMA.find_type(column)
    assert isinstance(column_type, PrimitiveType)
    return to_bytes(column_type, value)
