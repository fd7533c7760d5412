"""reble writes a table, and Spark and PyIceberg read it, add to it and expire it."""

from functools import reduce

import pytest
from engines import comparable, duckdb_rows, reble_rows
from pyiceberg.expressions import And, EqualTo, GreaterThanOrEqual, IsNull, LessThanOrEqual

# A column's type and its value in each row. One more row is NULL throughout.
PRIMITIVES = {
    "flag": ("boolean", ["false", "true", "true", "false"]),
    "small": ("integer", ["-2147483000", "-1", "0", "2147483647"]),
    "big": ("bigint", ["-9223372036854775000", "0", "34", "9223372036854775807"]),
    "single": ("float", ["-1.5", "0.25", "3", "1024.5"]),
    "wide": ("double", ["-1e300", "0.1", "5e-324", "1e300"]),
    "cents": ("decimal(9, 2)", ["-1.28", "0", "1.28", "9999999.99"]),
    "micros": ("decimal(18, 6)", ["-0.000001", "14.2", "0.000255", "999999999999.999999"]),
    "huge": ("decimal(38, 10)", ["-12345678901234567.0123456789", "0", "-0.0000000129", "1e17"]),
    "text": (
        "varchar",
        ["", "a/b=c %2F", "abcdefghijklmnoé-tail", "日本語🙂 warehouse-north-0042"],
    ),
    "bytes": ("blob", [r"\x00", r"\x01\x02\x03\x04", r"\xFF" * 20, "abc"]),
    "born": ("date", ["1969-12-31", "1970-01-01", "1900-02-28", "2025-03-10"]),
    "wall": (
        "timestamp",
        ["1969-12-31 23:59:59.999999", "1970-01-01", "1931-05-05 05:05:05", "2025-12-31 23:00:01"],
    ),
    "instant": (
        "timestamptz",
        ["1969-12-31 23:30:00Z", "1970-01-01", "2025-03-10 01:30:00Z", "2025-01-01 00:30:00+02"],
    ),
    # Java compares UUIDs as signed. Spark finds none in a file, even one of its own, that has
    # values on both sides of the sign bit.
    "token": ("uuid", [f"{digit * 8}-0000-4000-8000-00000000000{digit}" for digit in "0137"]),
}
TIMES = ["born", "wall", "instant"]
TRUNCATED = ["small", "big", "cents", "micros", "huge", "text", "bytes"]

LAYOUTS = {
    "unpartitioned": ["none"],
    "identity": list(PRIMITIVES),
    "bucket": [f"bucket(1000, {name})" for name in [*TRUNCATED, *TIMES, "token"]],
    "truncate": [f"truncate(3, {name})" for name in TRUNCATED],
    "year": [f"year({name})" for name in TIMES],
    "month": [f"month({name})" for name in TIMES],
    "day": [f"day({name})" for name in TIMES],
    "hour": ["hour(wall)", "hour(instant)"],
}

# Columns that PyIceberg 0.11 cannot find rows by, whoever wrote them; Spark still checks these.
# It cannot compare UUIDs, reads a double partition value as a float, and hashes the
# unscaled decimal -128 as two bytes where the specification says one.
BEYOND_PYICEBERG = {"identity": {"token", "wide"}, "bucket": {"token", "cents"}}


def primitives_sql() -> str:
    columns = (
        f"[{', '.join(f'{value!r}' for value in values)}][id]::{kind} as {name}"
        for name, (kind, values) in PRIMITIVES.items()
    )
    return f"select id, {', '.join(columns)} from range(1, 6) t(id)".replace("\\\\", "\\")


def spark_literal(value: object, kind: str) -> str:
    return f"X'{value.hex()}'" if isinstance(value, bytes) else f"cast('{value}' as {kind})"


def spark_finds(spark, rows: list[dict]) -> list[int]:
    """The ids found by asking for each row by all its values: by equality, and by range."""
    kinds = dict(spark.sql("select * from everything").dtypes)
    queries = []
    for row in rows:
        for form in ("{0} = {1}", "{0} >= {1} and {0} <= {1}"):
            conditions = (
                f"{name} is null"
                if row[name] is None
                else form.format(name, spark_literal(row[name], kinds[name]))
                for name in PRIMITIVES
            )
            queries.append(f"select id from everything where {' and '.join(conditions)}")
    return spark.values(" union all ".join(queries))


def pyiceberg_finds(table, rows: list[dict], without: set[str]) -> list[int]:
    def between(name, value):
        return And(GreaterThanOrEqual(name, value), LessThanOrEqual(name, value))

    found = []
    for row in rows:
        for form in (EqualTo, between):
            conditions = (
                IsNull(name) if row[name] is None else form(name, row[name])
                for name in PRIMITIVES
                if name not in without
            )
            found += table.scan(reduce(And, conditions), ("id",)).to_arrow()["id"].to_pylist()
    return sorted(found)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_type_is_read_and_found_under_each_transform(project, spark, layout):
    project.model("everything", primitives_sql(), partition_by=", ".join(LAYOUTS[layout]))
    project.publish()
    rows = duckdb_rows(primitives_sql())
    each_twice = sorted([row["id"] for row in rows] * 2)
    table = project.table("everything")

    assert len(table.spec().fields) == (0 if layout == "unpartitioned" else len(LAYOUTS[layout]))
    assert spark.rows("select * from everything") == rows
    assert spark_finds(spark, rows) == each_twice
    assert comparable(table.scan().to_arrow()) == rows
    assert pyiceberg_finds(table, rows, BEYOND_PYICEBERG.get(layout, {"token"})) == each_twice
    assert reble_rows(project, "select * from everything") == rows


def test_nested_values_and_odd_floats_are_read_and_found(project, spark):
    sql = """
        select * from (values
            (1, [1, null], {'a': 1, 'b': {'c': 'x'}}, map {'k': [{'v': 1.5}]}, 'nan'::double),
            (2, [], {'a': null, 'b': null}, map {}, 'inf'::double),
            (3, null, null, null, '-inf'::double),
            (4, [7], {'a': 9, 'b': {'c': 'z'}}, map {'k': null}, 1)
        ) t(id, items, info, lookup, x)"""
    project.model("nested", sql, partition_by="info.a")
    project.publish()

    assert spark.rows("select * from nested") == duckdb_rows(sql)
    assert comparable(project.arrow("nested")) == duckdb_rows(sql)
    for condition, ids in {
        "info.a = 9": [4],
        "info.a is null": [2, 3],
        "info.b.c = 'x'": [1],
        "items is null": [3],
        "lookup is not null": [1, 2, 4],
        "isnan(x)": [1],
        "x < 0": [3],
    }.items():
        assert spark.values(f"select id from nested where {condition}") == ids, condition


def test_a_promote_switches_columns_and_partitioning_at_once(project, spark):
    spark.sql(
        "create table raw as select id, concat('r', id % 3) as region,"
        " timestamp '2025-03-01 12:00:00' + make_dt_interval(id % 4) as ts from range(12)"
    )
    old = "select id::int as id, region, ts, 'old' as memo from raw"
    new = "select ts, id, region, id * 2 as twice from raw"
    project.model("visits", old, partition_by="region")
    project.publish()
    project.model("visits", new, partition_by="day(ts), bucket(2, id)", sort_by="id desc")
    project.reble("run")
    assert spark.rows("select * from visits") == spark.rows(old)

    project.reble("promote")
    table = project.table("visits")
    assert [str(field.transform) for field in table.spec().fields] == ["day", "bucket[2]"]
    for condition in ("true", "id = 7", "region = 'r1'", "ts >= '2025-03-03T00:00:00+00:00'"):
        rows = spark.rows(f"select * from ({new}) where {condition}")
        assert spark.rows(f"select * from visits where {condition}") == rows
        assert comparable(table.scan(condition).to_arrow()) == rows

    spark.sql("insert into visits values (timestamp '2025-04-01 00:00:00', 50, 'r9', 100)")
    assert project.query("select twice from visits where id = 50") == [(100,)]
    assert sum(spark.values("select record_count from default.visits.partitions")) == 13


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_load_keeps_the_format_version_and_the_deletes(project, spark, version):
    properties = {"format-version": version}
    if version > 1:
        properties["write.delete.mode"] = "merge-on-read"
    spark.create("raw", "(id bigint, region string) partitioned by (region)", properties)
    spark.sql("insert into raw values (1, 'eu'), (2, 'eu'), (3, 'us')")
    spark.sql("delete from raw where id = 2")
    lineage = "select id, _row_id, _last_updated_sequence_number from raw"
    before = spark.rows(lineage) if version == 3 else []

    project.reble("load", "raw", project.write("a.csv", "id,region\n2,eu\n4,us\n5,\n"))
    project.reble("load", "raw", project.write("b.csv", "id,region\n6,eu\n"))
    spark.sql("insert into raw values (7, 'eu')")

    assert project.table("raw").format_version == version
    assert spark.values("select id from raw") == [1, 2, 3, 4, 5, 6, 7]
    assert spark.values("select id from raw where region = 'eu'") == [1, 2, 6, 7]
    assert reble_rows(project, "select * from raw") == spark.rows("select * from raw")
    if version == 3:
        after = spark.rows(lineage)
        assert len({row["_row_id"] for row in after} - {None}) == 7
        assert [row for row in after if row["id"] in (1, 3)] == before

    project.reble("load", "raw", "b.csv", "--mode", "replace")
    assert spark.values("select id from raw") == [6]
    assert spark.values("select count(*) from default.raw.delete_files") == [0]


@pytest.mark.parametrize("version", [1, 3])
def test_a_model_keeps_the_format_version_of_its_table(project, spark, version):
    definition = "(id bigint, part bigint) partitioned by (part)"
    spark.create("numbers", definition, {"format-version": version})
    spark.sql("insert into numbers values (100, 0)")
    project.model("numbers", "select id, id % 2 as part from range(5) t(id)")
    project.reble("run", "--models", "numbers")
    project.edit("numbers", "range(5)", "range(6)")
    project.edit("numbers", "select", "-- partition_by: bucket(2, id)\nselect")
    project.reble("run")
    assert spark.values("select id from numbers") == [100]

    project.reble("promote")
    spark.sql("insert into numbers values (6, 0)")

    assert project.table("numbers").format_version == version
    assert spark.values("select id from numbers") == project.values("numbers") == list(range(7))
    assert spark.values("select id from numbers where id = 3 and part = 1") == [3]
    if version == 3:
        assert len(set(spark.values("select _row_id from numbers")) - {None}) == 7


@pytest.mark.parametrize(("version", "marks"), [(2, "PARQUET"), (3, "PUFFIN")])
def test_the_deletes_of_an_increment_are_read(project, spark, version, marks):
    spark.sql("create table raw as select id from range(0, 20000, 1, 1)")
    spark.create("lines", "(id bigint, part bigint)", {"format-version": version})
    sql = "select id, id % 2 as part, md5(id::text) as code from raw"
    project.model("lines", sql, incremental="always", partition_by="part")
    project.publish("--models", "lines")
    # A file of an eighth of this size is worth a delete file.
    spark.sql("alter table lines set tblproperties ('write.target-file-size-bytes' = '800000')")

    for least in (3, 10):
        spark.sql(f"delete from raw where id < {least}")
        assert project.publish("--refresh").results["lines"]["mode"] == "incremental"

        assert spark.values("select file_format from default.lines.delete_files") == [marks] * 2
        assert spark.values("select id from lines") == list(range(least, 20000))
        assert spark.values("select count(*) from lines") == [20000 - least]


def test_an_open_branch_outlives_an_expiry_by_spark(project, spark):
    project.reble("load", "raw", project.write("a.csv", "id\n9\n"), "--partition-by", "id")
    project.reble("load", "raw", project.write("b.csv", "id\n1\n2\n3\n"), "--mode", "replace")
    project.model("kept", "select id from raw where id > 2", key="id", partition_by="id")
    project.publish()
    for old, new in (("> 2", "> 1"), ("id from raw where id > 1", "id, -id as minus from raw")):
        project.edit("kept", old, new)
        project.reble("run")
    spark.sql("insert overwrite raw values (2), (3), (4)")
    spark.sql("insert into raw values (5)")

    files = set(project.warehouse.rglob("*.parquet"))
    for table in ("raw", "kept"):
        spark.expire_all(table)
    with pytest.raises(Exception, match="GC is disabled"):
        spark.expire_all("_reble_state")
    assert set(project.warehouse.rglob("*.parquet")) < files

    assert project.query("select id from raw order by id") == [(1,), (2,), (3,)]
    diff = project.reble("diff").diffs["kept"]
    assert (diff["added"], diff["removed"]) == (2, 0)
    assert spark.rows("select * from kept") == [{"id": 3}]

    project.reble("promote")
    spark.sql("insert into kept values (6, -6)")
    spark.expire_all("kept")
    rows = [{"id": number, "minus": -number} for number in range(2, 7)]
    assert spark.rows("select * from kept") == reble_rows(project, "from kept") == rows
    assert project.reble("branch", "list").data["branches"] == []


def test_an_expiry_by_spark_is_not_drift(project, spark):
    project.reble("load", "raw", project.write("a.csv", "id\n1\n"))
    project.reble("load", "raw", project.write("b.csv", "id\n2\n"))
    project.model("kept", "select id from raw where id > 1")
    project.publish()
    project.edit("kept", "> 1", "> 0")
    project.reble("run")
    for table in ("raw", "kept"):
        spark.expire_all(table)
    assert len(project.table("raw").snapshots()) == 1

    project.reble("promote", "--ff-only")

    assert spark.values("select id from kept") == [1, 2]
