"""What must hold on every catalog and store. PyIceberg is the independent reader."""

import os
import sys
from datetime import date

import pyarrow as pa
import pytest
from harness import sorted_rows
from remote import BACKENDS, JOURNALLED

pytestmark = pytest.mark.parametrize("backend", BACKENDS)

NIGHTLY = {"REBLE_CHANGE_SET": "local"}


def test_init_probes_the_catalog_and_copies_no_key(project, backend):
    project.write_pyiceberg_config()

    found = project.reble("init").data["capabilities"]

    assert found["refs"] and found["storage_write"]
    assert found["transactions"] == (backend not in JOURNALLED)
    assert "key" not in (project.root / "reble.yml").read_text()
    assert set(project.fingerprint()) <= {"_reble_state"}
    config = (project.root / "reble.yml").read_text()
    assert project.reble("init", "--check").data["capabilities"] == found
    assert (project.root / "reble.yml").read_text() == config
    project.walk_the_loop()


def test_load_creates_appends_and_replaces(project):
    first = project.write("a.csv", "id,region\n1,eu\n2,a/b=c %2F+é\n")
    second = project.write("b.csv", "id,region\n3,\n")

    project.reble("load", "raw", first, "--partition-by", "region")
    project.reble("load", "raw", second)
    project.append("raw", id=[4], region=["eu"])

    rows = [(1, "eu"), (2, "a/b=c %2F+é"), (3, None), (4, "eu")]
    assert project.rows("raw") == project.query("from raw order by id") == rows
    assert sorted_rows(project.table("raw").scan("region = 'eu'").to_arrow()) == [rows[0], rows[3]]

    project.reble("load", "raw", second, "--mode", "replace")
    assert project.rows("raw") == [(3, None)]


def test_new_columns_and_a_new_model_reach_main_only_by_promote(shop, backend):
    shop.model("orders", "select id, amount * 2 as amount, 'x' as note from raw_orders", key="id")
    shop.model("largest", "select max(amount) as amount from orders")

    assert shop.reble("run").ran == {"orders", "totals", "largest"}
    assert shop.rows("orders", "local") == [(1, 20, "x"), (2, 40, "x"), (3, 60, "x")]
    assert (shop.rows("orders"), shop.rows("largest")) == ([(2, 20), (3, 30)], [])
    assert shop.query("from totals") == [(120,)]
    assert shop.query("from totals", "--branch", "main") == [(50,)]

    shop.forget()
    before = shop.fingerprint()
    assert shop.reble("status").data["data"]["un_run_changes"] == []
    orders = shop.reble("diff").diffs["orders"]
    assert (orders["added"], orders["removed"], orders["changed"]) == (1, 0, 2)
    assert orders["schema_delta"]["added"] == ["note"]
    assert shop.fingerprint() == before

    built = shop.refs("orders")["local"]
    atomicity = shop.reble("promote").data["atomicity"]
    assert ("journal" in atomicity) == (backend in JOURNALLED)
    assert shop.refs("orders") == {"main": built}
    assert shop.rows("orders") == [(1, 20, "x"), (2, 40, "x"), (3, 60, "x")]
    assert (shop.values("totals"), shop.values("largest")) == ([120], [60])
    assert set(shop.refs("raw_orders")) == {"main"}

    before = shop.fingerprint()
    assert shop.reble("promote").data["results"] == {}
    assert shop.fingerprint() == before


def test_drift_is_reported_and_promote_rebuilds_on_it(shop):
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run")
    shop.append("raw_orders", id=[4], amount=[40])

    assert "raw_orders" in str(shop.reble("status", code=3).data["data"]["drifted"])
    assert shop.query("select count(*) from raw_orders") == [(3,)]
    shop.reble("promote", "--ff-only", code=4)
    assert shop.values("totals") == [50]

    fresh = shop.reble("promote").data["promote_diff"]["default.orders"]
    assert (fresh["added"], fresh["newer_input"]["added"]) == (1, 1)
    assert (shop.values("raw_orders"), shop.values("totals")) == ([1, 2, 3, 4], [100])


def test_discard_and_gc_remove_only_what_their_branches_made(shop):
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run", "--change-set", "a")
    shop.model("draft", "select id from orders")
    shop.reble("run", "--change-set", "b")

    assert shop.reble("branch", "discard", "a", "--yes").data == {"dropped_refs": 3}
    assert set(shop.refs("orders")) == {"main", "b"}
    assert shop.values("draft", "b") == [1, 2, 3]

    collected = shop.reble("gc", "--before", 0).data
    assert (collected["expired_branches"], collected["dropped_tables"]) == (
        ["b"],
        ["default.draft"],
    )
    assert not shop.has_table("draft")
    assert set(shop.refs("orders")) == set(shop.refs("raw_orders")) == {"main"}
    assert shop.values("totals") == [50]


def test_the_nightly_refresh_follows_an_ingest_and_commits_nothing_when_quiet(shop):
    shop.append("raw_orders", id=[4], amount=[40])

    assert shop.reble("run", "--refresh", env=NIGHTLY).ran == {"orders", "totals"}
    assert shop.values("totals") == [90]

    before = shop.fingerprint()
    shop.forget()
    assert shop.reble("run", "--refresh", env=NIGHTLY).data["status"].startswith("empty scope")
    assert shop.fingerprint() == before


def test_a_table_that_pyiceberg_evolved_in_another_namespace_is_read(project):
    days = [date(2025, 1, day) for day in (1, 1, 2)]
    project.append("sales.visits", id=pa.array([1, 2, 3], pa.int32()), day=days)
    with project.table("sales.visits").update_spec() as spec:
        spec.add_identity("day")
    with project.table("sales.visits").update_schema() as schema:
        schema.rename_column("id", "visit")
    project.append("sales.visits", visit=pa.array([4], pa.int32()), day=[date(2025, 1, 3)])
    project.table("sales.visits").delete("visit = 2")
    project.model("visits_by_day", "select visit, day from sales.visits", partition_by="day")

    project.publish()

    assert project.values("visits_by_day") == [1, 3, 4]
    assert project.rows("visits_by_day") == project.rows("sales.visits")


def test_migrations_apply_and_roll_back(project, backend):
    project.append("kilns", id=[1], heat=[900])
    project.append("scrap", id=[7])
    revisions = [
        "create table glazes (id bigint, name string);\nalter table kilns drop column heat;",
        "alter table kilns rename to ovens;",
        # Unity Catalog cannot take a dropped table back.
        "alter table scrap rename to old_scrap;" if backend == "unity" else "drop table scrap;",
    ]
    for number, statements in enumerate(revisions, 1):
        project.write(f"migrations/000{number}_step.sql", f"-- upgrade\n{statements}\n")

    assert len(project.reble("schema", "migrate").data["applied"]) == 3
    assert project.columns("glazes") == [("id", "long"), ("name", "string")]
    assert project.rows("ovens") == [(1,)]
    assert not project.has_table("kilns") and not project.has_table("scrap")
    project.forget()
    assert project.reble("schema", "migrate").data["applied"] == []

    project.reble("schema", "rollback", "--target", 0)
    assert (project.rows("kilns"), project.rows("scrap")) == ([(1, 900)], [(7,)])
    assert not project.has_table("ovens") and not project.has_table("glazes")


PYTHON_REVISION = """
import pyarrow as pa
from iceberg_ops.migration import BaseMigration

class Migration(BaseMigration):
    version = "0001"
    description = "status"

    def upgrade(self, ctx):
        ctx.enforce_column("kilns", "status", pa.string())
        ctx.sql("UPDATE kilns SET status = 'cold'")
        ctx.load_table("kilns").append(pa.table({"id": [2], "status": ["new"]}))

    def downgrade(self, ctx):
        ctx.delete_column("kilns", "status")
"""


def test_a_python_revision_reaches_the_same_catalog_and_store_through_pyiceberg(project, backend):
    if backend == "hive" and os.environ["REBLE_HIVE"].startswith("4"):
        pytest.skip("PyIceberg calls a method that Hive 4.0.1 has dropped")
    if backend == "nessie":
        pytest.skip("Nessie makes PyIceberg use s3fs; test_nessie_settings.py runs it without")
    project.append("kilns", id=[1])
    project.write("migrations/0001_status.py", PYTHON_REVISION)

    project.reble("schema", "migrate", env={"REBLE_PYTHON": sys.executable})

    assert project.rows("kilns") == [(1, "cold"), (2, "new")]


def test_namespaces_seeds_and_descriptions_are_promoted_and_reverted_together(project):
    project.write("seeds/rates.csv", "id,rate\n1,19\n")
    project.model("a", "select rate from rates", model="stg.orders")
    project.model("b", "select rate * 2 as rate from stg.orders", model="marts.orders")
    project.publish()
    project.write("seeds/rates.csv", "id,rate\n1,20\n")
    project.edit("b", "select", "-- description: Twice\n-- description(rate): Percent\nselect")

    def published():
        table = project.table("marts.orders")
        doc = table.schema().find_field("rate").doc
        return project.values("marts.orders"), table.properties.get("comment"), doc

    project.reble("run")
    assert published() == ([38], None, None)
    project.reble("promote")
    assert published() == ([40], "Twice", "Percent")
    project.reble("revert", "--yes")
    assert published() == ([38], None, None)

    (project.root / "models/b.sql").unlink()
    assert project.reble("status").data["tables_without_model"] == ["marts.orders"]
