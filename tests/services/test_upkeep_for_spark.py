"""Compaction and expiry change no row, as Spark reads them, and Spark can carry on afterwards."""

from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from public_tables import ABSENT, EXPECTED, register_copy
from upkeep import expire_all, maintain, pin_an_old_snapshot

MERGE_ON_READ = {f"write.{verb}.mode": "merge-on-read" for verb in ("delete", "update", "merge")}
LINEAGE = "*, _row_id, _last_updated_sequence_number"

# We write no fixed column, Spark reads no time column, and PyIceberg no default of a UUID.
UNWRITABLE = "initial_defaults"
HAS_OVERLONG_ID = "equality_delete_cross_partition"
LACKS_OLD_FILES = "equality_deletes"


def every_ref(spark, columns: str = "*") -> dict[str, list[dict]]:
    refs = spark.values("select name from reble.default.t.refs")
    return {ref: spark.rows(f"select {columns} from t version as of '{ref}'") for ref in refs}


@pytest.mark.parametrize(("version", "columns"), [(2, "*"), (3, LINEAGE)], ids=["v2", "v3"])
def test_a_merge_on_read_table_keeps_every_refs_rows(project, spark, version, columns):
    definition = "(id bigint, v string) partitioned by (bucket(2, id))"
    spark.create("t", definition, {"format-version": version, **MERGE_ON_READ})
    spark.sql("insert into t select id, 'first' from range(0, 20, 1, 1)")
    spark.sql("delete from t where id % 5 = 0")
    spark.sql("alter table t create tag early")
    spark.sql("alter table t create branch side")
    spark.sql("update reble.default.t.branch_side set v = 'side' where id < 4")
    spark.sql("insert into t select id, 'second' from range(20, 30, 1, 1)")
    spark.sql("update t set v = 'updated' where id % 3 = 0")
    before = every_ref(spark, columns)
    assert [len(before[ref]) for ref in ("early", "main", "side")] == [16, 26, 16]

    assert maintain(project, "compact", "t")["delete_files_before"] > 0
    assert expire_all(project, "t")["files_deleted"] > 0
    maintain(project, "orphans", "t", "--delete", "--older-than", "0")

    assert every_ref(spark, columns) == before
    assert spark.values("select content from reble.default.t.files") == [0, 0]

    spark.sql("delete from t where id = 1")
    spark.sql("insert into t values (30, 'third')")
    after = spark.rows(f"select {columns} from t")
    assert [row for row in after if row["id"] != 30] == [
        row for row in before["main"] if row["id"] != 1
    ]
    assert len({row.get("_row_id", row["id"]) for row in after}) == 26
    maintain(project, "compact", "t", "--sort-by", "v desc")
    spark.expire_all("t")
    assert every_ref(spark, columns) == before | {"main": after}


def test_sparks_expiry_keeps_a_new_pin_of_an_old_snapshot(project, spark):
    pin = pin_an_old_snapshot(project)

    spark.expire_all("raw")

    assert spark.values(f"select id from raw version as of '{pin}'") == [1]


def make_relative(jvm, file: Path, prefix: str) -> None:
    avro, handle = jvm.org.apache.avro, jvm.java.io.File(str(file))
    reader = avro.file.DataFileReader(handle, avro.generic.GenericDatumReader())
    writer = avro.file.DataFileWriter(avro.generic.GenericDatumWriter())
    for key in reader.getMetaKeys():
        if not key.startswith("avro."):
            writer.setMeta(key, reader.getMetaString(key))
    records = []
    while reader.hasNext():
        records.append(reader.next())
    reader.close()
    writer.create(reader.getSchema(), handle)
    for record in records:
        holder = record.get("data_file") if record.hasField("data_file") else record
        for field in filter(
            holder.hasField, ["manifest_path", "file_path", "referenced_data_file"]
        ):
            if holder.get(field) is not None:
                holder.put(field, str(holder.get(field)).removeprefix(prefix))
        writer.append(record)
    writer.close()


@pytest.fixture
def open_public(project, spark):
    """Registers a copy of a public table, whose paths Spark then resolves as reble does."""
    jvm = spark.session._jvm
    hadoop = jvm.org.apache.hadoop
    disk = hadoop.fs.FileSystem.getLocal(hadoop.conf.Configuration())
    usual = disk.getWorkingDirectory()
    disk.setWorkingDirectory(hadoop.fs.Path(f"file:{project.root}"))
    yield partial(register_copy, project, make_relative=partial(make_relative, jvm))
    disk.setWorkingDirectory(usual)


def checksums(spark) -> dict[str, list]:
    refs = spark.values("select name from reble.default.t.refs")
    total = "select sum(cast(xxhash64(to_json(struct(*))) as decimal(38))) from t version as of"
    return {ref: spark.values(f"{total} '{ref}'") for ref in refs}


def assert_has_expected_rows(rows: pa.Table, name: str) -> None:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=offline) as connection:
        connection.execute("set TimeZone = 'UTC'")
        connection.register("t", rows)
        for check in EXPECTED[name]["checks"]:
            found = connection.execute(check["sql"]).fetchall()
            assert list(map(list, found)) == check["rows"], check["sql"]


def rewrite_and_expire(project, name: str) -> None:
    first_column = project.reble("query", "from t limit 0").data["columns"][0]["name"]
    result = maintain(project, "compact", "t", "--sort-by", first_column)
    assert (result["files_rewritten"], result["delete_files_after"]) == (result["files_before"], 0)
    options = ["--keep-files"] if name == LACKS_OLD_FILES else []
    assert expire_all(project, "t", *options)["retained_count"] == 1


@pytest.mark.skipif(not EXPECTED, reason=ABSENT)
@pytest.mark.parametrize("name", sorted(set(EXPECTED) - {UNWRITABLE}) or [None])
def test_a_public_table_keeps_every_refs_rows(project, spark, open_public, name):
    open_public(name)
    # Spark can read those with a wrong file size or snapshot id only once they are rewritten.
    is_flawed = name == HAS_OVERLONG_ID or "file_size_in_bytes" in EXPECTED[name].get("note", "")
    before = None if is_flawed else checksums(spark)

    rewrite_and_expire(project, name)

    assert is_flawed or checksums(spark) == before
    assert_has_expected_rows(spark.sql("select * from t").toArrow(), name)


@pytest.mark.skipif(not EXPECTED, reason=ABSENT)
def test_the_public_table_that_cannot_be_written_is_only_expired(project, open_public):
    folder = open_public(UNWRITABLE)
    files = set(folder.rglob("*"))

    refusal = project.reble("maintain", "compact", "t", code=1).error
    assert ("fixed" in refusal, set(folder.rglob("*"))) == (True, files)
    assert expire_all(project, "t")["retained_count"] == 1

    for check in EXPECTED[UNWRITABLE]["checks"]:
        assert list(map(list, project.query(check["sql"]))) == check["rows"]
