"""SQL revisions are planned, applied and undone, and PyIceberg reads the result."""

from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from migrating import history, history_rows, names, schema, shape, sql_revision, versions


@pytest.fixture
def notes(project):
    project.append("notes", id=[1], memo=["keep"])
    return project


def test_a_first_revision_is_written_planned_applied_and_undone(project):
    file = Path(schema(project, "revision", "-m", "Create orders!").data["file"])
    assert file == project.root / "migrations/0001_create_orders.sql"
    assert "no statements" in schema(project, "migrate", code=1).error

    file.write_text(
        file.read_text()
        + """
        CREATE TABLE orders (
          id bigint NOT NULL COMMENT 'the key', `net total` decimal(9,2), day date,
          at timestamp, wall timestamp_ntz, tags array<string>, sizes map<string, int>
        ) USING iceberg PARTITIONED BY (months(day), bucket(4, id)) TBLPROPERTIES ('owner' = 'ana');
        INSERT INTO orders (id, `net total`, day, at, tags)
        VALUES (1, 2.5, date '2025-03-10', '2025-03-10 01:30:00+02', ['a;b']);
        """
    )
    untouched = project.fingerprint()
    (planned,) = schema(project, "plan").data["revisions"]
    assert (planned["previewed"], planned["atomic"], planned["destructive"]) == (True, True, False)
    assert project.fingerprint() == untouched

    (applied,) = schema(project, "migrate").data["applied"]

    assert applied["tables"] == planned["tables"]
    assert project.columns("orders") == [
        ("id", "long"),
        ("net total", "decimal(9, 2)"),
        ("day", "date"),
        ("at", "timestamptz"),
        ("wall", "timestamp"),
        ("tags", "list<string>"),
        ("sizes", "map<string, int>"),
    ]
    at = datetime(2025, 3, 9, 23, 30, tzinfo=timezone.utc)
    assert project.rows("orders") == [
        (1, Decimal("2.50"), date(2025, 3, 10), at, None, ["a;b"], None)
    ]
    table = project.table("orders")
    assert (table.schema().fields[0].required, table.schema().fields[0].doc) == (True, "the key")
    assert [str(field.transform) for field in table.spec().fields] == ["month", "bucket[4]"]
    assert table.properties["owner"] == "ana"
    assert schema(project, "status").data["current"] == "0001"
    (record,) = schema(project, "history").data["history"]
    assert (record["description"], record["author"]) == ("Create orders!", "ana")

    untouched = project.fingerprint()
    assert schema(project, "migrate").data["applied"] == []
    assert project.fingerprint() == untouched

    schema(project, "rollback")
    assert not project.has_table("orders")
    assert history(project) == {"0001": "rolled_back"}


@pytest.mark.parametrize("format_version", [1, 2])
def test_every_reversible_statement_is_undone_exactly(project, format_version):
    rows = pa.table(
        {
            "id": [1, 2, 3],
            "memo": ["a", "b", "c"],
            "home": [{"city": "Oslo", "zip": 1}, None, {"city": "Rome", "zip": 3}],
            "lines": [[{"sku": "x"}], [{"sku": "y"}], []],
        }
    )
    properties = {"format-version": str(format_version), "owner": "ana"}
    project.create("orders", rows.schema, properties=properties).append(rows)
    project.append("scrap", id=[7])
    before = shape(project, "orders"), shape(project, "scrap")
    sql_revision(
        project,
        "0001_everything",
        """
        ALTER TABLE orders ADD COLUMNS (`Größe` int AFTER id, lines.element.units int);
        ALTER TABLE orders RENAME COLUMN home.city TO town;
        ALTER TABLE orders DROP COLUMNS memo, home.zip;
        ALTER TABLE orders ALTER COLUMN lines FIRST;
        ALTER TABLE orders ALTER COLUMN id COMMENT 'the key';
        ALTER TABLE orders ALTER COLUMN id SET NOT NULL;
        ALTER TABLE orders SET IDENTIFIER FIELDS id;
        ALTER TABLE orders WRITE ORDERED BY id DESC;
        ALTER TABLE orders SET TBLPROPERTIES ('tier' = 'gold');
        ALTER TABLE orders UNSET TBLPROPERTIES ('owner');
        UPDATE orders SET `Größe` = id * (SELECT max(id) FROM scrap) WHERE id < 3;
        DELETE FROM orders WHERE id = 2;
        ALTER TABLE orders RENAME TO archive.orders;
        DROP TABLE scrap;
        """,
    )

    schema(project, "migrate")

    assert not project.has_table("orders") and not project.has_table("scrap")
    assert project.arrow("archive.orders").sort_by("id").to_pylist() == [
        {"lines": [{"sku": "x", "units": None}], "id": 1, "Größe": 7, "home": {"town": "Oslo"}},
        {"lines": [], "id": 3, "Größe": None, "home": {"town": "Rome"}},
    ]
    moved = project.table("archive.orders")
    assert names(project, "archive.orders") == ["lines", "id", "Größe", "home"]
    assert moved.schema().identifier_field_names() == {"id"}
    assert [str(field.direction) for field in moved.sort_order().fields] == ["DESC"]
    assert (moved.properties["tier"], moved.properties.get("owner")) == ("gold", None)

    schema(project, "rollback")

    assert (shape(project, "orders"), shape(project, "scrap")) == before
    assert not project.has_table("archive.orders")


def test_a_backfill_makes_a_column_required_in_one_commit(notes):
    sql_revision(
        notes,
        "0001_length",
        """
        ALTER TABLE notes ADD COLUMN size int;
        UPDATE notes SET size = length(memo);
        ALTER TABLE notes ALTER COLUMN size SET NOT NULL;
        ALTER TABLE notes ADD PARTITION FIELD truncate(10, size);
        """,
    )
    commits = len(notes.table("notes").metadata.metadata_log)

    schema(notes, "migrate")

    table = notes.table("notes")
    assert notes.rows("notes") == [(1, "keep", 4)]
    assert table.schema().find_field("size").required
    assert [str(field.transform) for field in table.spec().fields] == ["truncate[10]"]
    assert len(table.metadata.metadata_log) == commits + 1


@pytest.mark.parametrize("downgrade", ["", "ALTER TABLE notes ADD COLUMN memo string;"])
def test_a_dropped_column_comes_back_with_its_id_and_values(notes, downgrade):
    sql_revision(notes, "0001_drop", "ALTER TABLE notes DROP COLUMN memo;", downgrade)
    assert schema(notes, "plan").data["revisions"][0]["destructive"]
    schema(notes, "migrate")
    notes.append("notes", id=[2])

    schema(notes, "rollback")

    assert notes.rows("notes") == [(1, "keep"), (2, None)]
    assert notes.table("notes").schema().find_field("memo").field_id == 2


def test_values_that_a_rewrite_has_lost_are_reported_before_the_rollback(notes):
    sql_revision(notes, "0001_drop", "ALTER TABLE notes DROP COLUMN memo;")
    schema(notes, "migrate")
    notes.table("notes").overwrite(notes.arrow("notes"))

    assert "--allow lost-values" in schema(notes, "rollback", code=1).error
    assert (names(notes, "notes"), history(notes)) == (["id"], {"0001": "applied"})

    assert "memo" in schema(notes, "rollback", "--allow", "lost-values").warning
    assert notes.rows("notes") == [(1, None)]


def test_a_backfill_is_not_undone_over_newer_rows_without_a_written_downgrade(notes):
    upgrade = "UPDATE notes SET memo = upper(memo);"
    sql_revision(notes, "0001_shout", upgrade)
    schema(notes, "migrate")
    notes.append("notes", id=[2], memo=["NEW"])

    assert "rows have changed" in schema(notes, "rollback", code=1).error
    assert notes.rows("notes") == [(1, "KEEP"), (2, "NEW")]

    sql_revision(notes, "0001_shout", upgrade, "UPDATE notes SET memo = lower(memo) WHERE id = 1;")
    schema(notes, "rollback", "--allow", "edited")
    assert notes.rows("notes") == [(1, "keep"), (2, "NEW")]


def test_a_former_partition_column_is_dropped_only_after_a_rewrite_and_expiry(project):
    sql_revision(
        project,
        "0001_trips",
        """
        CREATE TABLE trips (id int, depot string, ts timestamp_ntz) PARTITIONED BY (depot);
        INSERT INTO trips VALUES (1, 'north', '2025-03-10 01:30:00');
        ALTER TABLE trips REPLACE PARTITION FIELD depot WITH day(ts);
        """,
    )
    schema(project, "migrate")
    sql_revision(project, "0002_drop_depot", "ALTER TABLE trips DROP COLUMN depot;")
    before = project.table("trips").metadata_location, history_rows(project)

    for command in ("plan", "migrate"):
        error = schema(project, command, code=1).error
        assert "depot" in error and "rewrite" in error and "expire" in error
    assert (project.table("trips").metadata_location, history_rows(project)) == before

    project.table("trips").overwrite(project.arrow("trips"))
    schema(project, "plan", code=1)
    project.table("trips").maintenance.expire_snapshots().older_than(datetime(9000, 1, 1)).commit()
    schema(project, "migrate")
    assert project.rows("trips") == [(1, datetime(2025, 3, 10, 1, 30))]


def test_a_revision_that_fails_halfway_changes_nothing_and_can_be_retried(project):
    project.append("t", a=["x"])
    swap = "ALTER TABLE t RENAME COLUMN a TO b; ALTER TABLE t ADD COLUMN a int;"
    sql_revision(project, "0001_swap", f"{swap} UPDATE t SET a = b::int;")
    before = project.table("t").metadata_location

    schema(project, "migrate", code=1)
    assert project.table("t").metadata_location == before
    assert history(project) == {"0001": "failed"}

    sql_revision(project, "0001_swap", f"{swap} UPDATE t SET a = length(b);")
    schema(project, "migrate")
    assert project.arrow("t").to_pylist() == [{"b": "x", "a": 1}]
    assert schema(project, "history").data["history"][0]["attempts"] == 2


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE t ALTER COLUMN n TYPE bigint;",
        "ALTER TABLE t ADD COLUMN x int;\n-- downgrade: never",
    ],
)
def test_no_step_is_undone_when_a_later_one_cannot_be(project, statement):
    project.append("t", pa.table({"n": pa.array([1], pa.int32())}))
    sql_revision(project, "0001_for_good", statement)
    sql_revision(project, "0002_b", "ALTER TABLE t ADD COLUMN b int;")
    sql_revision(project, "0003_c", "ALTER TABLE t ADD COLUMN c int;")
    plan = schema(project, "plan").data["revisions"]
    assert [revision["irreversible"] for revision in plan] == [True, False, False]
    schema(project, "migrate")
    before = project.table("t").metadata_location, history_rows(project)

    assert "0001_for_good.sql" in schema(project, "rollback", "--steps", 3, code=1).error
    assert (project.table("t").metadata_location, history_rows(project)) == before

    undone = schema(project, "rollback", "--target", 1).data["rolled_back"]
    assert versions(undone) == ["0003", "0002"]
    assert not {"b", "c"} & set(names(project, "t"))


def test_a_table_is_upgraded_to_format_3_and_takes_its_types(notes):
    add = "ALTER TABLE notes ADD COLUMN at timestamp_ns;"
    sql_revision(notes, "0001_nanoseconds", add)
    assert "'format-version' = '3'" in schema(notes, "migrate", code=1).error

    upgrade = "ALTER TABLE notes SET TBLPROPERTIES ('format-version' = '3');"
    fill = "UPDATE notes SET at = '2025-01-01 00:00:00.000000007';"
    sql_revision(notes, "0001_nanoseconds", upgrade + add + fill)
    schema(notes, "migrate")

    assert notes.table("notes").format_version == 3
    assert notes.arrow("notes")["at"].cast(pa.int64()).to_pylist() == [1735689600000000007]


@pytest.mark.parametrize(
    ("statement", "place", "words"),
    [
        ("ALTER TABLE notes ADD COLUMN b strnig;", "2:32", "expected a type"),
        ("ALTER TABLE notes DROP COLUMN nemo;", "2:31", "no column nemo"),
        ("ALTER TABLE notes ALTER COLUMN id TYPE int;", "2:32", "add a new column"),
        ("ALTER TABLE notes ADD COLUMN b int NOT NULL;", "2:30", "fill it with UPDATE"),
        ('UPDATE notes SET memo = "id";', "2:25", "double quotes"),
    ],
)
def test_a_bad_revision_is_placed_and_stops_the_good_one_before_it(notes, statement, place, words):
    sql_revision(notes, "0001_good", "ALTER TABLE notes ADD COLUMN a int;")
    sql_revision(notes, "0002_bad", statement)

    error = schema(notes, "migrate", code=1).error

    assert f"migrations/0002_bad.sql:{place}:" in error and words in error
    assert (names(notes, "notes"), history(notes)) == (["id", "memo"], {})


def test_namespaces_have_their_own_folders_and_share_the_history(project):
    project.configure("migrations:\n  path: db\n  meta_namespace: books\n")
    project.write("db/0001_flat.sql", "CREATE TABLE flat (id int);")
    project.write("db/sales/0001_own.sql", "CREATE TABLE own (id int);")

    schema(project, "migrate")
    schema(project, "migrate", "--namespace", "sales")
    schema(project, "rollback")

    assert project.has_table("sales.own")
    assert not project.has_table("flat") and not project.has_table("sales.flat")
    assert [(row[1], row[4]) for row in project.rows("books.migration_history")] == [
        ("default", "rolled_back"),
        ("sales", "applied"),
    ]
