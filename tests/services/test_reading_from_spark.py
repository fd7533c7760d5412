"""Spark writes a table, and reble reads the same rows."""

import random
from pathlib import Path

import pytest
from engines import reble_rows
from pyspark.sql.types import ArrayType, DataType, MapType, StructType

MERGE_ON_READ = {f"write.{verb}.mode": "merge-on-read" for verb in ("delete", "update", "merge")}

COLUMNS = """(
    id bigint, region string, ts timestamp, src string, dst string, memo string, n int,
    ratio float, price decimal(9, 2), info struct<a: int, b: string, deep: struct<c: int>>,
    tags array<struct<k: int, v: string>>, attrs map<string, struct<x: int, y: string>>)"""

# Each list stands alone, so they can be applied in any order.
SCHEMA_CHANGES = [
    ["rename column src to swap", "rename column dst to src", "rename column swap to dst"],
    ["drop column memo", "add column memo string after id"],
    ["alter column n type bigint", "alter column ratio type double"],
    ["alter column price type decimal(20, 2)", "alter column price first"],
    ["rename column info.a to z", "alter column info.z type bigint", "add column info.a int"],
    ["drop column info.b", "add column info.b string first", "rename column info.deep.c to d"],
    ["rename column tags.element.k to key", "drop column tags.element.v"],
    ["alter column attrs.value.x type bigint", "rename column attrs.value.y to label"],
]

SPEC_CHANGES = [
    "add partition field bucket(2, id)",
    "drop partition field region",
    "replace partition field ts_month with year(ts)",
]

FILTERS = [
    "id between 20 and 70",
    "region = 'v1' or region is null",
    "region <> 'v0' and ts >= timestamp '2025-02-01 00:00:00'",
    "n < 0 and memo is null",
    "src in ('v0', 'v2') and price > 1.5",
]


class History:
    """Seeded random writes to the table `events`, whatever its columns are by then."""

    def __init__(self, spark, seed: int):
        self.spark = spark
        self.random = random.Random(seed)
        self.next_id = 0

    def number(self, limit: int) -> str:
        return f"pmod(hash(id, {self.random.randrange(10**6)}), {limit})"

    def value(self, kind: DataType) -> str:
        match kind:
            case StructType():
                members = (f"'{field.name}', {self.value(field.dataType)}" for field in kind)
                value = f"named_struct({', '.join(members)})"
            case ArrayType():
                items = f"array({self.value(kind.elementType)}, {self.value(kind.elementType)})"
                value = f"slice({items}, 1, {self.number(3)})"
            case MapType():
                value = f"map('key', {self.value(kind.valueType)})"
            case _ if kind.typeName() == "string":
                value = f"concat('v', {self.number(3)})"
            case _ if kind.typeName() == "timestamp":
                value = f"timestamp '2025-01-20 00:00:00' + make_dt_interval(0, {self.number(600)})"
            case _:
                value = f"cast(({self.number(2000)} - 1000) / 8 as {kind.simpleString()})"
        return f"if({self.number(8)} = 0, null, {value})"

    def fields(self) -> list:
        return list(self.spark.sql("select * from events").schema)

    def new_rows(self, count: int, overlap: int = 0) -> str:
        first, self.next_id = self.next_id - overlap, self.next_id + count
        columns = (
            "id" if field.name == "id" else f"{self.value(field.dataType)} as {field.name}"
            for field in self.fields()
        )
        return f"select {', '.join(columns)} from range({first}, {self.next_id}, 1, 1)"

    def insert(self, count: int = 30) -> None:
        self.spark.sql(f"insert into events {self.new_rows(count)}")

    def delete(self) -> None:
        self.spark.sql(f"delete from events where {self.number(6)} = 0")

    def update(self) -> None:
        fields = self.random.sample([field for field in self.fields() if field.name != "id"], 3)
        changes = ", ".join(f"{field.name} = {self.value(field.dataType)}" for field in fields)
        self.spark.sql(f"update events set {changes} where {self.number(4)} = 0")

    def merge(self) -> None:
        self.spark.sql(
            f"merge into events t using ({self.new_rows(10, overlap=40)}) s on t.id = s.id"
            " when matched and s.id % 3 = 0 then delete"
            " when matched then update set * when not matched then insert *"
        )

    def shuffled(self, items: list) -> list:
        return self.random.sample(items, len(items))


def diff_counts(project, tag: str) -> dict[str, int]:
    diff = project.reble("diff", "events", "--branch", "main", "--against", tag).diffs["events"]
    return {kind: diff[kind] for kind in ("added", "removed", "changed")}


def expected_counts(before: list[dict], after: list[dict]) -> dict[str, int]:
    old, new = ({row["id"]: row for row in rows} for rows in (before, after))
    return {
        "added": len(new.keys() - old.keys()),
        "removed": len(old.keys() - new.keys()),
        "changed": sum(old[key] != new[key] for key in old.keys() & new.keys()),
    }


@pytest.mark.parametrize(
    ("version", "partitioned", "seed", "kinds"),
    [
        (2, False, 1, ["parquet"]),
        (2, True, 2, ["parquet", "orc", "avro"]),
        (3, False, 3, ["orc", "avro", "parquet"]),
        (3, True, 4, ["parquet"]),
    ],
    ids=["v2", "v2 partitioned in three formats", "v3 in three formats", "v3 partitioned"],
)
def test_a_random_merge_on_read_history_gives_the_rows_of_spark(
    project, spark, version, partitioned, seed, kinds
):
    project.configure("diff:\n  keys:\n    events: [id]\n")
    layout = "partitioned by (region, month(ts))" if partitioned else ""
    # One position delete file for many data files, as well as Spark's default of one for each.
    granularity = {"write.delete.granularity": "partition" if partitioned else "file"}
    properties = {"format-version": version, **MERGE_ON_READ, **granularity}
    spark.create("events", f"{COLUMNS} {layout}", properties)
    history = History(spark, seed)
    history.insert(100)
    spark.sql("alter table events create tag start")
    first = spark.rows("select * from events")

    schema_changes = history.shuffled(SCHEMA_CHANGES)
    spec_changes = history.shuffled(SPEC_CHANGES) if partitioned else []
    writes = history.shuffled([history.insert, history.update, history.delete, history.merge] * 2)
    while writes:
        for change in [*schema_changes.pop(), *schema_changes.pop(), *spec_changes[:1]]:
            spark.sql(f"alter table events {change}")
        spec_changes = spec_changes[1:]
        kind = kinds[len(writes) // 2 % len(kinds)]
        spark.sql(f"alter table events set tblproperties ('write.format.default' = '{kind}')")
        writes.pop()()
        spark.sql("alter table events create or replace tag previous")
        before = spark.rows("select * from events")
        assert reble_rows(project, "select * from events") == before

        writes.pop()()
        rows = spark.rows("select * from events")
        assert reble_rows(project, "select * from events") == rows
        assert diff_counts(project, "previous") == expected_counts(before, rows)

    formats = spark.values("select distinct file_format from default.events.delete_files")
    assert formats == (["PUFFIN"] if version == 3 else sorted(map(str.upper, kinds)))
    whole, expected = diff_counts(project, "start"), expected_counts(first, rows)
    assert (whole["added"], whole["removed"]) == (expected["added"], expected["removed"])
    for condition in FILTERS:
        query = f"select id from events where {condition}"
        assert reble_rows(project, query) == spark.rows(query), condition

    project.model("copied", "select * from events")
    project.publish()
    assert spark.rows("select * from copied") == rows


@pytest.mark.parametrize("version", [2, 3])
def test_a_pinned_input_ignores_the_deletes_that_came_later(project, spark, version):
    spark.create("raw", "(id bigint)", {"format-version": version, **MERGE_ON_READ})
    spark.sql("insert into raw select id from range(0, 6, 1, 1)")
    spark.sql("delete from raw where id = 1")
    project.model("kept", "select id from raw")
    project.reble("run")
    spark.sql("delete from raw where id = 4")

    project.reble("run", "--force")
    assert project.values("kept", "local") == [0, 2, 3, 4, 5]
    project.reble("status", code=3)

    project.reble("promote")
    assert spark.values("select id from kept") == [0, 2, 3, 5]


def test_a_table_upgraded_twice_keeps_its_old_files_and_deletes(project, spark):
    spark.create("raw", "(id bigint)", {"format-version": 1})
    spark.sql("insert into raw select id from range(0, 10, 1, 2)")
    modes = "'write.delete.mode' = 'merge-on-read'"
    spark.sql(f"alter table raw set tblproperties ('format-version' = '2', {modes})")
    spark.sql("delete from raw where id in (1, 6)")
    spark.sql("alter table raw set tblproperties ('format-version' = '3')")
    spark.sql("delete from raw where id = 2")

    formats = spark.values("select file_format from default.raw.delete_files")
    assert formats == ["PARQUET", "PUFFIN"]
    assert project.query("select list(id order by id) from raw") == [([0, 3, 4, 5, 7, 8, 9],)]


@pytest.mark.parametrize(
    ("setting", "codec"),
    [("uncompressed", "null"), ("gzip", "deflate"), ("snappy", "snappy"), ("zstd", "zstandard")],
)
def test_manifests_are_read_in_each_avro_codec(project, spark, setting, codec):
    properties = {
        "write.avro.compression-codec": setting,
        "write.manifest.compression-codec": setting,
    }
    spark.create("raw", "(id bigint)", properties)
    spark.sql("insert into raw values (1), (2)")

    (manifest,) = spark.values("select path from default.raw.manifests")
    header = Path(manifest.removeprefix("file:")).read_bytes()
    assert b"avro.codec" + bytes([2 * len(codec)]) + codec.encode() in header
    assert project.query("select id from raw order by id") == [(1,), (2,)]
