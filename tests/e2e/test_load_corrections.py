"""Upserts, loads in the log, reverting a load, and reading the past."""

import shutil
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pyarrow as pa
import pytest
from migrating import sql_revision
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField, StringType

UPSERT = ("--mode", "upsert", "--key", "id")
NIGHTLY = ("run", "--refresh", "--change-set", "local")


def load(project, text: str, *flags: str, name: str = "", table: str = "t", **options):
    name = name or f"{len(list(project.root.glob('*.csv')))}.csv"
    project.write(name, text)
    return project.reble("load", table, name, *flags, **options)


def data_files(project) -> set[str]:
    return {task.file.file_path for task in project.table("t").scan().plan_files()}


def now() -> str:
    return datetime.now(UTC).isoformat()


def test_an_upsert_rewrites_only_the_files_that_hold_its_keys(project):
    load(project, "id,v\n1,a\n2,b\n")
    untouched = data_files(project)
    load(project, "id,v\n3,c\n4,d\n")
    touched = data_files(project) - untouched

    reply = load(project, "V,id\nC,3\ne,5\n", *UPSERT, name="fix.csv")

    assert (reply.data["rows_written"], reply.data["rows_replaced"]) == (2, 1)
    assert project.rows("t") == [(1, "a"), (2, "b"), (3, "C"), (4, "d"), (5, "e")]
    assert untouched < data_files(project) and not touched & data_files(project)
    before = project.fingerprint()
    assert project.reble("load", "t", "fix.csv", *UPSERT).data["load"] is None
    assert project.fingerprint() == before


def test_an_upsert_creates_a_table_and_mends_a_key_that_the_table_has_twice(project):
    load(project, "id,v\n1,a\n2,b\n", *UPSERT, "--partition-by", "v")
    load(project, "id,v\n1,z\n")

    assert load(project, "id,v\n1,a\n", *UPSERT).data["rows_replaced"] == 2
    assert project.rows("t") == [(1, "a"), (2, "b")]


def test_the_key_is_the_identifier_fields_unless_one_is_given(project):
    fields = NestedField(1, "id", LongType(), required=True), NestedField(2, "v", StringType())
    project.create("t", Schema(*fields, identifier_field_ids=[1]))
    load(project, "id,v\n1,a\n", "--mode", "upsert")
    load(project, "id,v\n1,b\n", "--mode", "upsert")
    load(project, "id,v\n2,b\n", "--mode", "upsert", "--key", "V")

    assert project.rows("t") == [(2, "b")]


@pytest.mark.parametrize(
    ("text", "flags", "code", "error"),
    [
        ("id,v\n1,x\n1,x\n", UPSERT, 1, "more than one row has id = 1"),
        ("id,v\n,x\n", UPSERT, 1, "no value for the key id"),
        ("id\n1\n", UPSERT, 1, "no column v, and the rows to replace have values in it"),
        ("id,v\n1,x\n", ("--mode", "upsert"), 2, "needs a key"),
        ("id,v\n1,x\n", ("--mode", "upsert", "--key", "no"), 2, "the key no is not a column"),
        ("id,v\n1,x\n", ("--key", "id"), 2, "--key is for --mode upsert"),
    ],
)
def test_a_bad_upsert_writes_nothing(project, text, flags, code, error):
    load(project, "id,v\n1,a\n")
    before = project.fingerprint()

    assert error in load(project, text, *flags, code=code).error
    assert project.fingerprint() == before


def test_upserts_that_race_all_land(project):
    load(project, "id,v\n0,a\n1,a\n2,a\n")
    for number in range(3):
        project.write(f"race{number}.csv", f"id,v\n{number},b\n9,b\n")

    racers = [project.start("load", "t", f"race{number}.csv", *UPSERT) for number in range(3)]

    assert [(racer.communicate()[1], racer.returncode) for racer in racers] == [("", 0)] * 3
    assert project.rows("t") == [(0, "b"), (1, "b"), (2, "b"), (9, "b")]


def test_loads_are_logged_in_their_own_table_and_reverted_in_turn(project):
    first = load(project, "id,v\n1,a\n").data["load"]
    second = load(project, "id,v\n1,b\n", *UPSERT).data["load"]

    assert not project.has_table("_reble_state")
    logged = project.reble("log").data["loads"]
    assert [(each["id"], each["mode"], each["author"], each["files"]) for each in logged] == [
        (second, "upsert", "ana", ["1.csv"]),
        (first, "append", "ana", ["0.csv"]),
    ]
    assert [state["load"] for state in project.reble("log", "t").data["states"]] == [second, first]
    assert second in project.cli("log").stdout and first in project.cli("log", "t").stdout
    project.reble("revert", code=5)
    assert f"reble revert {second}" in project.reble("revert", first, code=4).error

    project.reble("revert", second, "--dry-run")
    assert project.rows("t") == [(1, "b")]
    assert f"reverted the load {second}" in project.cli("revert", second, "--yes").stdout
    assert project.rows("t") == [(1, "a")]
    assert "reverted already" in project.reble("revert", second).warning
    project.reble("revert", first)
    assert project.rows("t") == []
    assert {each["status"] for each in project.reble("log").data["loads"]} == {"reverted"}
    project.reble("load", "t", "0.csv")
    assert project.rows("t") == [(1, "a")]


def test_a_load_stays_once_another_tool_has_written(project):
    load(project, "id\n1\n")
    second = load(project, "id\n2\n").data["load"]
    project.append("t", id=[3])

    assert "has been written to since" in project.reble("revert", second, code=4).error
    assert project.values("t") == [1, 2, 3]


def test_a_load_stays_once_the_snapshot_before_it_has_expired(project):
    first = load(project, "id\n1\n").data["snapshot"]
    second = load(project, "id\n2\n").data["load"]
    project.table("t").maintenance.expire_snapshots().by_id(first).commit()

    assert "has expired" in project.reble("revert", second, code=4).error
    assert project.values("t") == [1, 2]


def test_a_load_goes_only_with_the_refreshes_that_took_it_in(shop):
    shop.model("seen", "select id from orders", kind="merge", key="id")
    shop.publish()
    bad = load(shop, "id,amount\n4,4000\n", table="raw_orders").data["load"]
    shop.reble(*NIGHTLY)

    assert "--with-refreshes" in shop.reble("revert", bad, code=4).error
    assert shop.values("totals") == [4050]
    shop.reble("revert", bad, "--with-refreshes")

    assert (shop.values("raw_orders"), shop.values("seen")) == ([1, 2, 3], [2, 3])
    assert shop.values("totals") == [50]
    load(shop, "id,amount\n4,40\n", table="raw_orders")
    shop.reble(*NIGHTLY)
    assert shop.values("totals") == [90]


def test_a_load_stays_under_a_promote_of_new_sql_and_drifts_an_open_branch(shop):
    bad = load(shop, "id,amount\n4,4000\n", table="raw_orders").data["load"]
    shop.edit("orders", "> 10", "> 0")
    edit = shop.publish().data["published"]["promote"]

    assert f"reble revert {edit}" in shop.reble("revert", bad, "--with-refreshes", code=4).error
    shop.reble("revert")
    shop.reble("run", "--models", "orders")
    shop.reble("revert", bad)
    shop.reble("promote")

    assert shop.values("totals") == [60]


def test_as_of_follows_main_and_not_the_age_of_snapshots(shop):
    def totals(moment: str) -> list[tuple]:
        return shop.query("from totals", "--as-of", moment)

    shop.edit("totals", "as total", "as total, count(*) as n")
    shop.reble("run")
    built = now()
    promote = shop.reble("promote").data["promote"]
    promoted = now()
    shop.reble("revert")
    reverted = now()
    loaded = load(shop, "id,amount\n4,40\n", table="raw_orders").data["load"]
    shop.append("raw_orders", id=[5], amount=[50])

    expected = [[(50,)], [(50, 2)], [(50, 2)], [(50,)]]
    assert [totals(moment) for moment in (built, promote, promoted, reverted)] == expected
    count = "select count(*) from raw_orders"
    assert [shop.query(count, "--as-of", at) for at in (promote, loaded)] == [[(3,)], [(4,)]]
    in_oslo = datetime.fromisoformat(promoted).astimezone(timezone(timedelta(hours=1)))
    assert totals(str(in_oslo)) == [(50, 2)]

    # The log of snapshots alone says the same.
    for entry in shop.table("totals").metadata.metadata_log:
        Path(entry.metadata_file.removeprefix("file://")).unlink()
    shutil.rmtree(shop.root / ".reble")
    assert [totals(moment) for moment in (built, promote, promoted, reverted)] == expected


def test_as_of_has_the_columns_that_a_migration_left(shop):
    before = now()
    sql_revision(shop, "0001_note", "ALTER TABLE raw_orders ADD COLUMN note string;")
    shop.reble("run")
    promote = shop.reble("promote").data["promote"]
    with shop.table("raw_orders").update_schema() as update:
        update.rename_column("amount", "cents")

    def columns(moment: str) -> list[str]:
        reply = shop.reble("query", "from raw_orders", "--as-of", moment)
        return [column["name"] for column in reply.data["columns"]]

    assert columns(before) == ["id", "amount"]
    assert columns(promote) == ["id", "amount", "note"]
    assert columns("now") == ["id", "cents", "note"]


def test_as_of_never_gives_other_rows(project):
    moments = [now()]
    for number in range(3):
        project.append("t", pa.table({"id": [number]}))
        moments.append(now())
    table = project.table("t")
    table.maintenance.expire_snapshots().by_id(table.snapshots()[1].snapshot_id).commit()

    def error(moment: str, *flags: str, code: int = 1) -> str:
        return project.reble("query", "from t", "--as-of", moment, *flags, code=code).error

    assert "default.t was not on main" in error(moments[0])
    assert project.query("from t", "--as-of", moments[1]) == [(0,)]
    assert "default.t: what it had" in error(moments[2])
    for entry in project.table("t").metadata.metadata_log:
        Path(entry.metadata_file.removeprefix("file://")).unlink()
    assert "has expired" in error(moments[2])
    assert "neither a time nor an id" in error("03/05/2026", code=2)
    assert "yet to come" in error("2999-01-01", code=2)
    assert "reads main" in error("now", "--branch", "work", code=2)
