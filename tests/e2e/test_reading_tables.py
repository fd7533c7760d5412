"""Tables that PyIceberg wrote are read exactly, or refused by name."""

import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import BucketTransform, DayTransform, MonthTransform, TruncateTransform
from pyiceberg.types import DecimalType, DoubleType, LongType, StringType


def local(location: str) -> Path:
    return Path(location.removeprefix("file://"))


def data_files(table, condition: str = "true") -> list[Path]:
    return [local(task.file.file_path) for task in table.scan(condition).plan_files()]


def edit_metadata(project, table: str, change) -> None:
    """For what PyIceberg cannot write. Call it before reble has seen this version of the table."""
    file = local(project.table(table).metadata_location)
    metadata = json.loads(file.read_text())
    change(metadata)
    file.write_text(json.dumps(metadata))


def add_v3_column(project, table: str, **field) -> None:
    def change(metadata):
        metadata.update({"format-version": 3, "next-row-id": 0})
        metadata["last-column-id"] += 1
        added = {"id": metadata["last-column-id"], "required": False, **field}
        metadata["schemas"][-1]["fields"].append(added)

    edit_metadata(project, table, change)


@pytest.fixture
def evolved(project):
    """One row, written before src and dst swapped names, memo was re-added and n was widened."""
    project.append("trips", src=["A"], dst=["B"], memo=["old"], n=pa.array([-3], pa.int32()))
    table = project.table("trips")
    for old, new in (("src", "swap"), ("dst", "src"), ("swap", "dst")):
        table.update_schema().rename_column(old, new).commit()
    table.update_schema().delete_column("memo").commit()
    table.update_schema().add_column("memo", StringType()).update_column("n", LongType()).commit()
    return project


def test_swapped_readded_and_widened_columns_are_read_by_id(evolved):
    evolved.model("negative", "select src, dst, memo, n from trips where n < 0 and src = 'B'")
    evolved.publish()

    assert evolved.rows("negative") == [("B", "A", None, -3)]
    assert evolved.columns("negative")[-1] == ("n", "long")
    assert evolved.query("select n from trips where memo is null") == [(-3,)]
    assert evolved.query("select n from trips where memo = 'old' or src = 'A'") == []


def test_a_diff_reads_old_files_by_id(evolved):
    evolved.configure("diff:\n  keys:\n    trips: [n]\n")
    evolved.append("trips", dst=["C"], src=["D"], n=[2**40], memo=["new"])
    table = evolved.table("trips")
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "before").commit()
    table.overwrite(pa.table({"dst": ["A"], "src": ["B"], "n": [-3], "memo": ["old"]}))

    diff = evolved.reble("diff", "trips", "--branch", "main", "--against", "before").diffs["trips"]

    assert (diff["added"], diff["removed"], diff["changed"]) == (0, 1, 1)
    assert {name: rows for name, rows in diff["columns_changed"].items() if rows} == {"memo": 1}


def test_bounds_of_the_old_width_never_hide_a_row(project):
    narrow = {
        "x": pa.array([0.1], pa.float32()),
        "d": pa.array([Decimal("-1.28")], pa.decimal128(5, 2)),
    }
    project.append("raw", **narrow)
    with project.table("raw").update_schema() as update:
        update.update_column("x", DoubleType()).update_column("d", DecimalType(30, 2))

    for condition in ("x > 0.1", "x < 0.1000001", "d = -1.28", "d < 0"):
        assert project.query(f"select count(*) from raw where {condition}") == [(1,)], condition
    assert project.query("select count(*) from raw where x = 0.1") == [(0,)]


def test_a_nan_is_found_above_the_upper_bound_of_its_file(project):
    project.append("raw", id=[1, 2], x=[1.0, float("nan")])

    for condition in ("x > 5", "x >= 5", "x <> 1", "not x <= 5", "x = 'nan'::double"):
        assert project.query(f"select id from raw where {condition}") == [(2,)], condition


def test_files_without_ids_are_read_through_the_name_mapping(project):
    rows = pa.table({"id": [1], "info": [{"a": 2, "b": "x"}]})
    pq.write_table(rows, project.folder / "plain.parquet")
    table = project.create("raw", rows.schema)
    table.add_files([str(project.folder / "plain.parquet")])
    table.update_schema().rename_column("id", "key").rename_column("info.a", "z").commit()

    assert project.query("select key, info.z, info.b from raw") == [(1, 2, "x")]


@pytest.fixture
def visits(project):
    """Rows 1 and 2 under a month spec, then rows 3 to 6 under day, bucket and truncate."""
    schema = pa.schema({"id": pa.int64(), "ts": pa.timestamp("us"), "name": pa.string()})
    table = project.create("visits", schema)
    table.update_spec().add_field("ts", MonthTransform(), "month").commit()
    project.append(
        "visits", id=[1, 2], ts=[datetime(2025, 5, 3), datetime(2025, 5, 4)], name=["ana", None]
    )
    with project.table("visits").update_spec() as update:
        update.remove_field("month").add_field("ts", DayTransform(), "day")
        update.add_field("id", BucketTransform(4), "bucket")
        update.add_field("name", TruncateTransform(2), "prefix")
    times = [datetime(2025, 5, 3, 23, 59), datetime(1969, 12, 31, 12), datetime(2025, 6, 1), None]
    project.append("visits", id=[3, 4, 5, 6], ts=times, name=["anb", "Ana", "zoë", ""])
    return project


@pytest.mark.parametrize(
    ("sql", "ids"),
    [
        ("from visits where ts::date = date '2025-05-03'", [1, 3]),
        ("from visits where ts > '2025-05-03'", [2, 3, 5]),
        ("from visits where ts < date '1970-01-01'", [4]),
        ("from visits where ts is null or name is null", [2, 6]),
        ("from visits where id in (2, 5, 99)", [2, 5]),
        ("from visits where id > 4.5", [5, 6]),
        ("from visits where not (id between 2 and 5)", [1, 6]),
        ("from visits where name > 'ana'", [3, 5]),
        ("from visits where name like 'an_'", [1, 3]),
        ("from visits where name collate nocase = 'ANA'", [1, 4]),
        ("from visits where name is distinct from 'ana'", [2, 3, 4, 5, 6]),
        ("from visits where id = 3 or id = (select max(id) from visits)", [3, 6]),
        ("from visits v(ts, id2, id) where id = 'anb'", ["anb"]),
        ("from (select id + 1 as id from visits) where id = 5", [5]),
        ("from (from visits order by id limit 3) where id > 2", [3]),
        ("select a.id from visits a, visits b where b.id = 5 and a.id = b.id - 1", [4]),
        ("select a.id from visits a left join (select 1) on a.id = 3", [1, 2, 3, 4, 5, 6]),
        (
            "select r.id from range(6, 8) r(id) left join visits v on v.id = r.id"
            " where v.name is null",
            [7],
        ),
    ],
)
def test_a_filter_finds_its_rows_under_old_and_new_partition_specs(visits, sql, ids):
    assert visits.query(f"select id from ({sql}) order by id") == [(id_,) for id_ in ids]


def test_files_that_a_filter_excludes_are_never_opened(visits):
    table = visits.table("visits")
    for file in set(data_files(table)) - set(data_files(table, "id = 5")):
        file.unlink()

    for condition in ("id = 5", "ts >= timestamp '2025-06-01'", "name = 'zoë'"):
        assert visits.query(f"select id from visits where {condition}") == [(5,)]
    visits.model("june", "select ts::date as day from visits where ts >= date '2025-06-01'")
    visits.publish()
    assert visits.values("june") == [date(2025, 6, 1)]


def test_an_initial_default_fills_the_rows_that_came_before_it(project):
    project.append("raw", id=[1])
    add_v3_column(project, "raw", name="tier", type="string", **{"initial-default": "basic"})

    assert project.query("select id, tier from raw where tier = 'basic'") == [(1, "basic")]
    assert project.query("select id from raw where tier is null") == []


def test_a_type_that_is_not_known_is_refused_only_when_it_is_read(project):
    kind = "interval"
    project.append("raw", id=[1])
    add_v3_column(project, "raw", name="exotic", type=kind)

    assert project.query("select id from raw") == [(1,)]
    for sql in ("from raw", "select id from raw where exotic is null"):
        error = project.reble("query", sql, code=1).error
        assert "exotic" in error
        assert kind in error


def test_an_unknown_format_version_is_refused(project):
    project.append("raw", id=[1])
    edit_metadata(project, "raw", lambda metadata: metadata.update({"format-version": 4}))

    assert "version 4" in project.reble("query", "from raw", code=1).error


def test_an_encrypted_snapshot_is_refused(project):
    project.append("raw", id=[1])
    edit_metadata(project, "raw", lambda metadata: metadata["snapshots"][0].update({"key-id": "k"}))

    assert "encrypted" in project.reble("query", "from raw", code=1).error


@pytest.mark.parametrize("damage", ["missing", "empty", "truncated", "garbage"])
@pytest.mark.parametrize("part", ["manifest list", "manifest", "data file"])
def test_a_damaged_file_is_named_and_nothing_is_built_from_the_rest(project, part, damage):
    project.append("raw", id=[1, 2])
    project.append("raw", id=[3, 4])
    project.model("total", "select sum(id) as total from raw")
    table = project.table("raw")
    file = {
        "manifest list": local(table.current_snapshot().manifest_list),
        "manifest": local(table.current_snapshot().manifests(table.io)[-1].manifest_path),
        "data file": data_files(table)[-1],
    }[part]
    content = file.read_bytes()
    if damage == "missing":
        file.unlink()
    else:
        file.write_bytes(
            {"empty": b"", "truncated": content[:-9], "garbage": content[::-1]}[damage]
        )

    assert file.name in project.reble("query", "select sum(id) from raw", code=1).error
    failed = project.publish(code=None)
    assert not failed["ok"]
    assert file.name in json.dumps(failed)
    assert not project.has_table("total") or project.rows("total") == []


def test_a_data_file_with_a_corrupt_page_is_named(project):
    project.append("raw", id=list(range(1000)))
    (file,) = data_files(project.table("raw"))
    content = file.read_bytes()
    file.write_bytes(content[:4] + b"\xff" * 100 + content[104:])

    assert file.name in project.reble("query", "select sum(id) from raw", code=1).error


def test_a_data_file_that_another_has_replaced_is_an_error_that_names_it(project):
    project.append("raw", id=[1])
    project.append("raw", id=[2, 3])
    tasks = sorted(project.table("raw").scan().plan_files(), key=lambda t: t.file.record_count)
    short, long = (Path(task.file.file_path.removeprefix("file://")) for task in tasks)
    long.write_bytes(short.read_bytes())

    assert long.name in project.reble("query", "select count(*) from raw", code=1).error
