"""CREATE TABLE AS, MERGE INTO and INSERT OVERWRITE in revisions, as PyIceberg reads them."""

import random
from datetime import date

import pyarrow.parquet as pq
import pytest
from migrating import migrate, schema, shape, sql_revision
from pages import block_with
from upkeep import delete_position


def files(project, table: str) -> set[str]:
    return {task.file.file_path for task in project.table(table).scan().plan_files()}


def snapshots(project, table: str) -> int:
    return len(project.table(table).snapshots())


@pytest.fixture
def stock(project):
    """`t` in three files, and `s`, which matches its rows 1 and 3."""
    for ids in ([1, 2], [3, 4], [5, 6]):
        project.append("t", id=ids, n=[10 * each for each in ids])
    project.append("s", id=[1, 3, 7, None], n=[-1, 33, 77, 0])
    return project


def test_the_backfill_of_the_guide(project):
    project.append("orders", id=[1, 2, 3], region=["eu", "eu", "us"], total=[5, 6, 7])
    project.append("corrections", id=[1, 2, 4], region=["eu", "eu", "us"], total=[50, None, 8])
    before = shape(project, "orders")
    guide = block_with("docs/guides/migrations.md", "MERGE INTO")
    project.write("migrations/0001_backfill.sql", guide.text)

    planned = project.cli("schema", "plan").stdout
    assert "merge rows on o.id = c.id: delete, insert, update" in planned
    assert "overwrite the partition (region = 'us')" in planned
    assert not project.has_table("orders_by_region")

    schema(project, "migrate")
    assert project.rows("orders") == [(1, "eu", 50), (3, "us", 7), (4, "us", 8)]
    assert project.rows("orders_by_region") == [
        (1, "eu", 5),
        (2, "eu", 6),
        (3, "us", 7),
        (4, "us", 8),
    ]
    schema(project, "check")

    schema(project, "rollback")
    assert shape(project, "orders") == before
    assert not project.has_table("orders_by_region")


def test_a_table_from_a_query_has_its_types_layout_and_strings(stock):
    migrate(
        stock,
        "0001_copy",
        r"""
        CREATE TABLE c USING iceberg PARTITIONED BY (bucket(2, id) AS b)
        TBLPROPERTIES ('note' = 'it\'s') AS
        SELECT id, 1.50 AS price, {a: [n]} AS nest, 'C:\dir\' AS path FROM t WHERE id < 3;
        CREATE TABLE IF NOT EXISTS c AS SELECT 1 AS other;
        CREATE TABLE blank AS FROM t WHERE false;
        """,
    )

    table = stock.table("c")
    assert [(*row[:1], str(row[1]), *row[2:]) for row in stock.rows("c")] == [
        (1, "1.50", {"a": [10]}, "C:\\dir\\"),
        (2, "1.50", {"a": [20]}, "C:\\dir\\"),
    ]
    assert (table.spec().fields[0].name, table.properties["note"]) == ("b", "it's")
    assert snapshots(stock, "c") == 1
    assert (stock.columns("blank"), stock.rows("blank")) == (stock.columns("t"), [])

    stock.append("blank", id=[1], n=[1])
    assert "has got rows since" in schema(stock, "rollback", code=1).error


def test_a_merge_takes_the_first_clause_that_fits_and_rewrites_only_touched_files(stock):
    before, old_files = shape(stock, "t"), files(stock, "t")

    migrate(
        stock,
        "0001_merge",
        """
        MERGE INTO t USING default.s ON t.id = s.id
        WHEN MATCHED AND CASE WHEN s.n < 0 THEN true END THEN DELETE
        WHEN MATCHED THEN UPDATE SET t.n = CASE WHEN s.n > 0 THEN t.n + s.n ELSE 0 END
        WHEN NOT MATCHED BY TARGET AND id IS NULL THEN INSERT (n) VALUES (n - 5)
        WHEN NOT MATCHED THEN INSERT *
        WHEN NOT MATCHED BY SOURCE AND id = 2 THEN UPDATE SET n = n + 1
        WHEN NOT MATCHED BY SOURCE AND id = 4 THEN DELETE
        """,
    )

    assert stock.rows("t") == [(2, 21), (3, 63), (5, 50), (6, 60), (7, 77), (None, -5)]
    assert len(old_files & files(stock, "t")) == 1
    assert snapshots(stock, "t") == 4
    schema(stock, "rollback")
    assert (shape(stock, "t"), files(stock, "t")) == (before, old_files)


def test_random_merges_agree_with_a_loop(project):
    chance = random.Random(7)
    rows = []
    for _ in range(4):
        part = [(chance.randrange(30), chance.randrange(5)) for _ in range(8)] * 2
        project.append("t", id=[row[0] for row in part], n=[row[1] for row in part])
        rows += part
    statements = []
    for _ in range(5):
        source = {key: chance.randrange(5) for key in chance.sample(range(40), 9)}
        statements.append(f"""
            MERGE INTO t a USING (VALUES {", ".join(map(str, source.items()))}) b(id, n)
            ON a.id = b.id
            WHEN MATCHED AND a.n = b.n THEN DELETE
            WHEN MATCHED AND a.n < b.n THEN UPDATE SET *
            WHEN NOT MATCHED AND n > 0 THEN INSERT VALUES (id, n)
            WHEN NOT MATCHED BY SOURCE AND id % 11 = 0 THEN UPDATE SET n = n + 1;""")
        new = [row for row in source.items() if row[1] > 0 and row[0] not in dict(rows)]
        rows = new + [
            (key, max(n, source[key]) if key in source else n + (key % 11 == 0))
            for key, n in rows
            if source.get(key) != n
        ]

    migrate(project, "0001_merges", "".join(statements))

    assert project.rows("t") == sorted(rows)


def test_a_merge_honours_delete_files(project):
    project.append("t", id=[1, 2, 3, 4], n=[0] * 4)
    delete_position(project, "t", *files(project, "t"), 1)

    migrate(
        project,
        "0001_merge",
        """MERGE INTO t USING (VALUES (2), (3)) s(id) ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET n = 1 WHEN NOT MATCHED THEN INSERT VALUES (id, 2)""",
    )

    assert project.rows("t") == [(1, 0), (2, 2), (3, 1), (4, 0)]


def test_a_merge_by_chance_neither_loses_nor_doubles_a_row(project):
    for start in range(0, 400, 100):
        project.append("t", id=list(range(start, start + 100)), n=[0] * 100)

    migrate(
        project,
        "0001_sample",
        """MERGE INTO t USING (FROM t WHERE random() < 0.5) s ON t.id = s.id
        WHEN MATCHED AND random() < 0.5 THEN UPDATE SET n = 1
        WHEN NOT MATCHED THEN INSERT *
        WHEN NOT MATCHED BY SOURCE AND random() < 0.5 THEN UPDATE SET n = 2""",
    )

    assert [row[0] for row in project.rows("t")] == list(range(400))
    assert {row[1] for row in project.rows("t")} == {0, 1, 2}


def test_several_matches_change_nothing_unless_they_cannot_matter(stock):
    stock.append("s", id=[3], n=[34])
    before = shape(stock, "t")
    merge = "MERGE INTO t USING s ON t.id = s.id WHEN "

    error = migrate(stock, "0001_m", merge + "MATCHED THEN UPDATE SET *", code=1).error
    assert "0001_m.sql:2:1: table default.t: one of its rows matches 2 rows" in error
    assert "id = 3" in error
    assert (shape(stock, "t"), snapshots(stock, "t")) == (before, 3)

    migrate(stock, "0001_m", merge + "MATCHED THEN DELETE")
    assert [row[0] for row in stock.rows("t")] == [2, 4, 5, 6]


def test_a_merge_into_an_empty_table_and_one_that_changes_nothing(stock):
    merge = "MERGE INTO e USING s ON e.id = s.id WHEN NOT MATCHED AND id > 1 THEN INSERT *;"

    migrate(stock, "0001_fill", "CREATE TABLE e (id bigint, n int);" + merge + merge)

    assert (stock.rows("e"), snapshots(stock, "e")) == ([(3, 33), (7, 77)], 1)


def test_rows_keep_their_ids_in_format_3(project):
    migrate(
        project,
        "0001_ids",
        """
        CREATE TABLE t TBLPROPERTIES ('format-version' = '3') AS
        FROM (VALUES (1, {a: 1, b: 2}), (2, {a: 3, b: 4})) v(id, part);
        MERGE INTO t USING (VALUES (2), (3)) s(id) ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET part.b = 9 WHEN NOT MATCHED THEN INSERT (id) VALUES (id);
        """,
    )

    (file,) = files(project, "t")
    stored = pq.read_table(file.removeprefix("file://")).sort_by("id").to_pylist()
    names = ["id", "part", "_row_id", "_last_updated_sequence_number"]
    assert [tuple(row[name] for name in names) for row in stored] == [
        (1, {"a": 1, "b": 2}, 0, 1),
        (2, {"a": 3, "b": 9}, 1, None),
        (3, None, None, None),
    ]


def test_an_overwrite_replaces_all_rows_of_a_table_without_partitions(stock):
    before = shape(stock, "t")

    migrate(stock, "0001_o", "INSERT OVERWRITE TABLE t SELECT id, n + 1 FROM t WHERE id > 4")
    assert (stock.rows("t"), snapshots(stock, "t")) == ([(5, 51), (6, 61)], 4)
    migrate(stock, "0002_o", "INSERT OVERWRITE t (id) SELECT 1 WHERE false")
    assert stock.rows("t") == []

    schema(stock, "rollback")
    schema(stock, "rollback")
    assert shape(stock, "t") == before


MAY_1, MAY_2 = date(2026, 5, 1), date(2026, 5, 2)
DAYS = [("eu", MAY_1, 1), ("eu", MAY_2, 2), ("us", MAY_1, 3), (None, MAY_1, 4)]


@pytest.mark.parametrize("partitioned_later", [False, True])
@pytest.mark.parametrize(
    ("fields", "overwrite", "kept", "new"),
    [
        ("region", "(region = 'eu') VALUES ('2026-05-02', 9)", [3, 4], [9]),
        ("region", "(region = 'eu') (n) SELECT 9 WHERE false", [3, 4], []),
        ("region", "(region = NULL) (n) SELECT 9 WHERE false", [1, 2, 3], []),
        ("region", "(region) SELECT region, d, 9 FROM p WHERE false", [1, 2, 3, 4], []),
        ("region, day(d)", "(region = 'eu', day(d)) VALUES ('2026-05-01', 9)", [2, 3, 4], [9]),
        (
            "region, day(d)",
            "(d_day, region) SELECT region, d, 9 FROM p WHERE n > 2",
            [1, 2],
            [9, 9],
        ),
    ],
)
def test_an_overwrite_replaces_the_partitions_that_it_names(
    project, partitioned_later, fields, overwrite, kept, new
):
    project.append(
        "raw", **dict(zip(["region", "d", "n"], map(list, zip(*DAYS, strict=True)), strict=True))
    )
    create = f"CREATE TABLE p PARTITIONED BY ({fields}) AS FROM raw;"
    if partitioned_later:
        create = "CREATE TABLE p AS FROM raw;" + "".join(
            f"ALTER TABLE p ADD PARTITION FIELD {field};" for field in fields.split(", ")
        )
    sql_revision(project, "0001_create", create)

    migrate(project, "0002_overwrite", f"INSERT OVERWRITE p PARTITION {overwrite}")

    assert sorted(row[2] for row in project.rows("p")) == kept + new
    assert {row for row in project.rows("p") if row[2] != 9} <= set(DAYS)
    assert snapshots(project, "p") == 1 + (len(kept) < 4)
    schema(project, "rollback")
    assert set(project.rows("p")) == set(DAYS)


MERGE = "MERGE INTO t USING s ON t.id = s.id WHEN "
PARTED = "CREATE TABLE p PARTITIONED BY (n, bucket(2, id)) AS FROM t; INSERT OVERWRITE p "
MISTAKES = {
    "CREATE TABLE c (a int) AS SELECT 1": "2:24: a table takes its columns from a list or",
    "CREATE TABLE c AS SELECT 1 AS a, 2 AS A": "two columns are called A",
    "CREATE TABLE c AS SELECT INTERVAL 1 DAY AS span": "column span holds the type INTERVAL",
    "CREATE TABLE c AS FROM c": "there is no table default.c",
    "CREATE OR REPLACE TABLE t AS FROM s": "write INSERT OVERWRITE",
    "MERGE INTO t USING t ON true WHEN MATCHED THEN DELETE": "both called t",
    "MERGE INTO t USING (SELECT id, id FROM s) ON true WHEN MATCHED THEN DELETE": "two columns",
    "MERGE INTO t USING (SELECT 1 AS id) ON true WHEN MATCHED THEN UPDATE SET *": "no column n",
    "MERGE INTO t USING s ON t.id = s.id": "expected WHEN MATCHED",
    MERGE + "MATCHED THEN DELETE WHEN MATCHED THEN UPDATE SET *": "no row can reach",
    MERGE + "MATCHED THEN UPDATE SET n = sum(s.n)": "not one value for each row",
    MERGE + "MATCHED THEN UPDATE SET n = s.n / 2": "column n takes whole numbers",
    MERGE + "NOT MATCHED THEN INSERT VALUES (id, n / 2)": "column n takes whole numbers",
    MERGE + "NOT MATCHED THEN INSERT VALUES (id)": "1 value for 2 columns",
    MERGE + "NOT MATCHED THEN INSERT VALUES (id, t.n)": "Referenced table",
    MERGE + "NOT MATCHED BY SOURCE THEN UPDATE SET n = s.n": "Referenced table",
    "INSERT OVERWRITE t PARTITION (n = 1) SELECT 1": "it is not partitioned by n",
    PARTED + "FROM s": "write PARTITION (n, id_bucket",
    PARTED + "PARTITION (n = 1) SELECT 1": "it is partitioned by id_bucket",
    PARTED + "PARTITION (n, bucket(2, id) = 1) FROM s": "takes no value",
    PARTED + "PARTITION (n = 1, bucket(2, id)) FROM s": "2 values for 1 column",
    PARTED + "PARTITION (n = 1.5, bucket(2, id)) SELECT 1": "column n takes whole numbers",
}


def test_mistakes_name_their_place_and_change_nothing(stock):
    before = shape(stock, "t")

    for statement, expected in MISTAKES.items():
        error = migrate(stock, "0001_bad", statement, code=1).error
        assert "0001_bad.sql:2:" in error and expected in error, statement

    assert shape(stock, "t") == before
    assert not stock.has_table("c") and not stock.has_table("p")


@pytest.mark.parametrize(
    "statement",
    ["CREATE TABLE c AS FROM s", MERGE + "MATCHED THEN DELETE", "INSERT OVERWRITE t FROM s"],
)
def test_a_branch_rehearses_none_of_them(stock, statement):
    stock.model("m", "from t")
    sql_revision(stock, "0001_rows", statement)

    assert "has data statements" in stock.reble("run", code=4).error
