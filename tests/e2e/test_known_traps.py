"""Inputs on which other tools have given wrong rows, where no other file has the whole of one."""

from datetime import datetime, timezone

import pyarrow as pa
import pytest
from journeys import field_ids
from pyiceberg.manifest import FileFormat
from pyiceberg.types import LongType, StringType
from upkeep import append_each, data_files, delete_position, maintain


def change_model(project, name, before, after, **header):
    project.model(name, before, **header)
    project.publish()
    project.model(name, after, **header)
    project.reble("run")


def test_a_column_that_only_chooses_rows_still_rebuilds_its_readers(project):
    readers = {
        "filtered": ("select id from riders where active", [1], [1, 2]),
        "joined": ("select id from riders join (select true active) using (active)", [1], [1, 2]),
        "grouped": ("select count(*) n from riders group by active", [1, 1], [2]),
        "ranked": ("select id from riders qualify rank() over (order by active) = 1", [2], [1, 2]),
        "limited": ("select id from riders order by active desc, id desc limit 1", [1], [2]),
    }
    project.append("raw_riders", id=[1, 2], score=[20, 8])
    for name, (sql, _, _) in readers.items():
        project.model(name, sql)
    riders = "select id, score > {} as active from raw_riders"

    change_model(project, "riders", riders.format(10), riders.format(5))

    for name, (_, before, after) in readers.items():
        assert (project.values(name), project.values(name, "local")) == (before, after), name


def test_a_column_added_under_group_by_all_splits_the_rows_of_a_reader(project):
    project.append("flights", city=["oslo", "oslo"], gate=["a", "b"])
    project.model("reader", "select city from places")
    places = "select {} from flights group by all"

    change_model(project, "places", places.format("city"), places.format("city, gate"))

    assert (project.values("reader"), project.values("reader", "local")) == (["oslo"], ["oslo"] * 2)


def test_merging_a_row_with_null_in_its_key_twice_leaves_one(project):
    tills = pa.schema({"shop": pa.int64(), "till": pa.string(), "n": pa.int64()})
    for table in ("tills", "sales"):
        project.append(table, pa.table([[1, 1], [None, ""], [10, 20]], tills))
    project.append("fresh", pa.table([[1], [None], [11]], tills))
    latest = "select shop, till, max(n) as n from sales group by all"
    project.model("latest", latest, kind="incremental", key="shop, till")
    project.publish()

    for _ in range(2):
        project.reble("copy", "fresh", "tills", "--write-mode=upsert", "--upsert-keys=shop,till")
        project.append("sales", project.arrow("fresh"))
        assert project.publish("--refresh").results["latest"]["mode"] == "incremental"

        assert project.rows("tills") == project.rows("latest") == [(1, "", 20), (1, None, 11)]


def test_a_repeated_key_is_reported_and_the_other_tables_are_still_compared(project):
    project.model("counted", "select 1 as id, count(*) as n from copies", key="id")
    copies = "select 5 as id, 'x' as v from range({})"

    change_model(project, "copies", copies.format(1), copies.format(3), key="id")

    diffs = project.reble("diff").diffs
    assert [diffs["copies"][kind] for kind in ("added", "removed", "changed")] == [2, 0, 0]
    assert "not unique" in diffs["copies"]["warning"]
    assert diffs["counted"]["changed"] == 1


def test_a_tolerance_forgives_rounding_and_nothing_else(project):
    before = ["0.3", "nan", "inf", "0.0", "nan", "0.0001"]
    after = [repr(0.1 + 0.2), "nan", "inf", "-0.0", None, "0.0004"]

    def doubles(texts):
        listed = ", ".join("null" if text is None else f"'{text}'" for text in texts)
        return f"select unnest(range(1, 7)) as id, unnest([{listed}])::double as x"

    def changed(*options):
        samples = project.reble("diff", *options).diffs["reals"]["samples"]
        return sorted(row["id"] for row in samples["changed"])

    change_model(project, "reals", doubles(before), doubles(after), key="id")

    assert changed("--exact") == [1, 5, 6]
    assert changed() == changed("--tolerance", "1e-9") == [5, 6]


def test_a_diff_of_instants_is_the_same_in_any_time_zone(project):
    times = "select id, ts::timestamptz as ts from (values (1, '{}'), (2, '{}')) t(id, ts)"
    before = times.format("2025-03-10 12:00:00+02", "2025-03-10 10:00:00.000001+00")
    after = times.format("2025-03-10 10:00:00+00", "2025-03-10 10:00:00.000002+00")
    change_model(project, "times", before, after, key="id")

    zones = ("UTC", "America/Los_Angeles", "Asia/Kathmandu")
    (printed,) = {project.cli("diff", env={"TZ": zone}).stdout for zone in zones}
    assert "+0 -0 ~1" in printed
    for zone in zones:
        changed = project.reble("diff", env={"TZ": zone}).diffs["times"]["samples"]["changed"]
        assert changed == [{"id": 2, "ts": "2025-03-10T10:00:00.000002+00:00"}]


def test_a_column_that_a_model_dropped_comes_back_with_its_id_and_values(project):
    change_model(project, "notes", "select 1 as id, 'keep' as memo", "select 1 as id")
    project.reble("promote")
    assert project.rows("notes") == [(1,)]

    project.reble("revert")

    assert project.rows("notes") == [(1, "keep")]
    assert field_ids(project, "notes") == {"id": 1, "memo": 2}


def test_day_partitions_ignore_the_time_zone_of_the_session(project):
    project.configure("engines:\n  duckdb:\n    settings: {TimeZone: America/Los_Angeles}\n")
    times = [datetime(2025, 3, 10, 1, 30), datetime(1969, 12, 31, 23, 30)]
    project.append("raw", ts=[time.replace(tzinfo=timezone.utc) for time in times])
    project.model("events", "select ts, day(ts::date) as local from raw", partition_by="day(ts)")

    project.publish()

    assert [local for _, local in project.rows("events")] == [31, 9]
    tasks = project.table("events").scan().plan_files()
    assert {task.file.partition[0] for task in tasks} == {20157, -1}
    assert project.query("select local from events where ts >= '2025-03-10 00:00:00+00'") == [(9,)]


def test_swapped_readded_and_widened_columns_keep_their_values_through_upkeep(project):
    for n in (-3, 4):
        project.append("trips", src=["A"], dst=["B"], memo=["old"], n=pa.array([n], pa.int32()))
    table = project.table("trips")
    for old, new in (("src", "swap"), ("dst", "src"), ("swap", "dst")):
        table.update_schema().rename_column(old, new).commit()
    table.update_schema().delete_column("memo").commit()
    table.update_schema().add_column("memo", StringType()).update_column("n", LongType()).commit()

    assert maintain(project, "health", "trips")["total_records"] == 2
    assert maintain(project, "compact", "trips")["files_after"] == 1

    found = project.table("trips").scan(row_filter="n < 0").to_arrow().to_pylist()
    assert found == [{"src": "B", "dst": "A", "memo": None, "n": -3}]
    assert project.query("select src, dst, memo from trips where n < 0") == [("B", "A", None)]


@pytest.mark.parametrize("kind", [FileFormat.ORC, FileFormat.AVRO])
def test_compaction_is_refused_beside_a_delete_file_that_cannot_be_read(project, kind):
    append_each(project, "t", [10, 20])
    (first,) = data_files(project, "t")
    append_each(project, "t", [30])
    delete_position(project, "t", first, 1, kind)
    before = project.fingerprint()

    error = project.reble("maintain", "compact", "t", code=1).error

    assert "-deletes.parquet" in error and "default.t" in error
    assert project.fingerprint() == before
