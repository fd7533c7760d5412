"""Columns and types, on a branch and after promote."""

from datetime import date, datetime, time, timezone
from decimal import Decimal

import pyarrow as pa


def test_two_branches_change_the_columns_of_one_table_unseen_by_main(project):
    project.model("rides", "select 1 as id, 4 as tip")
    project.publish()
    project.model("rides", "select 1 as id, 7 as fee")
    project.reble("run", "--change-set", "a")
    project.model("rides", "select 1 as id, 4 as tip, 9 as toll")
    project.reble("run", "--change-set", "b")

    def read(branch):
        data = project.reble("query", "from rides", "--branch", branch).data
        return dict(
            zip([column["name"] for column in data["columns"]], data["rows"][0], strict=True)
        )

    assert project.arrow("rides").to_pylist() == [{"id": 1, "tip": 4}]
    assert read("a") == {"id": 1, "fee": 7}
    assert read("b") == {"id": 1, "tip": 4, "toll": 9}
    schemas = project.table("rides").metadata.schemas
    ids = {field.name: field.field_id for schema in schemas for field in schema.fields}
    assert len(set(ids.values())) == 4

    project.reble("branch", "discard", "a")
    assert project.arrow("rides").to_pylist() == [{"id": 1, "tip": 4}]

    before = project.table("rides").metadata_location
    project.reble("promote", "--change-set", "b")
    assert project.arrow("rides").to_pylist() == [{"id": 1, "tip": 4, "toll": 9}]
    assert project.table("rides").metadata.metadata_log[-1].metadata_file == before


def test_columns_are_added_dropped_moved_and_retyped_at_promote(project):
    project.model("t", "select 1 as id, -5 as lo, 9 as hi, 'x' as gone, 7 as code", key="id")
    project.publish()
    old_columns = project.columns("t")
    old_snapshot = project.refs("t")["main"]
    project.model(
        "t", "select 1 as id, 9 as hi, 'n' as note, -5::bigint as lo, 'seven' as code", key="id"
    )

    project.reble("run")

    assert project.columns("t") == old_columns
    assert project.rows("t") == [(1, -5, 9, "x", 7)]
    delta = project.reble("diff", "--schema-only").diffs["t"]["schema_delta"]
    assert (delta["added"], delta["removed"]) == (["note"], ["gone"])
    assert sorted(delta["changed"]) == ["code", "lo"]

    project.reble("promote")

    assert project.columns("t") == [
        ("id", "int"),
        ("hi", "int"),
        ("note", "string"),
        ("lo", "long"),
        ("code", "string"),
    ]
    assert project.rows("t") == [(1, 9, "n", -5, "seven")]
    assert project.table("t").scan(snapshot_id=old_snapshot).to_arrow()["code"].to_pylist() == [7]


def test_nested_values_pass_from_pyiceberg_through_a_model_and_back(project):
    schema = pa.schema(
        {
            "id": pa.int64(),
            "tags": pa.list_(pa.string()),
            "stops": pa.list_(pa.struct({"city": pa.string(), "waits": pa.list_(pa.int32())})),
            "fees": pa.map_(pa.string(), pa.float64()),
            "rider": pa.struct({"name": pa.string()}),
        }
    )
    rows = [
        {
            "id": 1,
            "tags": ["a", None],
            "stops": [{"city": "Oslo", "waits": [1, 2]}, None],
            "fees": [("toll", 1.5)],
            "rider": {"name": None},
        },
        {"id": 2, "tags": [], "stops": [], "fees": [], "rider": None},
    ]
    project.append("raw", pa.Table.from_pylist(rows, schema))
    project.model("copied", "select * from raw", key="id")
    project.publish()
    assert project.arrow("copied").sort_by("id").to_pylist() == rows

    project.edit("copied", "*", "* replace ({'age': id, 'name': rider.name} as rider)")
    project.reble("run")
    assert project.arrow("copied").sort_by("id").to_pylist() == rows

    project.reble("promote")
    assert project.arrow("copied").sort_by("id")["rider"].to_pylist() == [
        {"age": 1, "name": None},
        {"age": 2, "name": None},
    ]


def test_columns_renamed_by_another_tool_are_read_by_their_ids(project):
    project.append("raw", src=["A"], dst=["B"], place=[{"town": "Oslo"}])
    for old, new in (("src", "spare"), ("dst", "src"), ("spare", "dst"), ("place.town", "city")):
        with project.table("raw").update_schema() as update:
            update.rename_column(old, new)

    assert project.query("select src, dst, place.city from raw") == [("B", "A", "Oslo")]


def test_each_duckdb_type_is_stored_exactly(project):
    expected = {
        "sum(n)": ("decimal(38, 0)", Decimal(9007199254740993)),
        "count_if(n > 0)": ("decimal(38, 0)", Decimal(2)),
        "18446744073709551615::ubigint": ("decimal(20, 0)", Decimal(18446744073709551615)),
        "4294967295::uinteger": ("long", 4294967295),
        "(-3)::tinyint": ("int", -3),
        "-12.34::decimal(4, 2)": ("decimal(4, 2)", Decimal("-12.34")),
        "1.5::float": ("float", 1.5),
        "true": ("boolean", True),
        "'né'": ("string", "né"),
        r"'\x00\xFF'::blob": ("binary", b"\x00\xff"),
        "date '1969-12-31'": ("date", date(1969, 12, 31)),
        "time '01:02:03.000004'": ("time", time(1, 2, 3, 4)),
        "timestamp '2025-03-10 10:00:00.000001'": ("timestamp", datetime(2025, 3, 10, 10, 0, 0, 1)),
        "timestamptz '2025-03-10 12:00:00+02'": (
            "timestamptz",
            datetime(2025, 3, 10, 10, tzinfo=timezone.utc),
        ),
    }
    project.append("raw", n=[9007199254740992, 1])
    columns = ", ".join(f"{sql} as c{index}" for index, sql in enumerate(expected))
    project.model("typed", f"select {columns} from raw")

    project.publish(env={"TZ": "America/Los_Angeles"})

    types = [name for _, name in project.columns("typed")]
    assert list(zip(types, project.rows("typed")[0], strict=True)) == list(expected.values())
