"""Branches, promotes and migrations on a real Nessie server."""

import pytest
import test_conformance as conformance
from nessie import thorough

pytestmark = pytest.mark.parametrize("backend", ["nessie"])


def test_a_drifted_promote_with_new_columns_is_one_commit_and_leaves_no_branch(shop):
    shop.model("orders", "select id, amount::double as amount, 'x' as note from raw_orders")
    shop.reble("run")
    shop.append("raw_orders", id=[4], amount=[40])

    assert set(shop.nessie.heads()) == {"main", "reble-local"}
    assert shop.rows("orders", "local") == [(1, 10.0, "x"), (2, 20.0, "x"), (3, 30.0, "x")]
    assert shop.values("raw_orders", "local") == [1, 2, 3]
    assert shop.columns("orders") == [("id", "long"), ("amount", "long")]
    assert shop.rows("orders") == [(2, 20), (3, 30)]
    assert len(shop.table("raw_orders").snapshots()) == 1
    shop.forget()
    assert shop.query("select count(*) from raw_orders") == [(3,)]
    assert "raw_orders" in str(shop.reble("status", code=3).data["data"]["drifted"])
    shop.reble("promote", "--ff-only", code=4)

    before = shop.nessie.main()["hash"]
    assert not shop.reble("promote").warning
    assert shop.nessie.tables_put_since(before) == [{"orders", "totals"}]
    assert shop.columns("orders") == [("id", "long"), ("amount", "double"), ("note", "string")]
    assert (shop.values("orders"), shop.values("totals")) == ([1, 2, 3, 4], [100])
    assert set(shop.nessie.heads()) == {"main"}

    shop.reble("revert", "--yes")
    assert (shop.rows("orders"), shop.values("totals")) == ([(2, 20), (3, 30)], [50])


def test_migrations_apply_and_roll_back(project):
    conformance.test_migrations_apply_and_roll_back(project, "nessie")


def test_a_renamed_table_keeps_its_pins(project):
    project.append("raw", id=[1])
    project.model("kept", "select id from raw")
    project.reble("run")
    other = project.copy("other")
    (other.root / "models/kept.sql").unlink()
    other.write("migrations/0001_move.sql", "-- upgrade\nalter table raw rename to cooked;\n")

    other.reble("schema", "migrate")

    records = project.nessie.records()
    assert "default.raw" not in records and len(records["default.cooked"]["refs"]) == 1
    assert project.values("cooked", "local") == [1]


@thorough
def test_a_branch_of_a_branch_and_names_that_nessie_refuses(shop):
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run", "--branch", "ü/1")
    shop.reble("branch", "create", "child", "--from", "ü/1", "--change-set", "child")
    shop.edit("totals", "sum(amount)", "max(amount)")
    shop.reble("run", "--change-set", "child")
    assert (shop.values("orders", "child"), shop.values("totals", "child")) == ([1, 2, 3], [30])

    shop.reble("promote", "--change-set", "child")
    assert (shop.values("totals", ".c3.bc.2f1"), shop.values("totals")) == ([30], [50])
    shop.reble("promote", "--branch", "ü/1")
    assert (shop.values("orders"), shop.values("totals")) == ([1, 2, 3], [30])
    assert set(shop.nessie.heads()) == {"main"}


@thorough
def test_a_table_keeps_its_content_id_on_the_nessie_branch(shop):
    def ids(branch: str) -> dict:
        listing = shop.nessie.call("GET", f"trees/{branch}/entries")["entries"]
        return {e["name"]["elements"][-1]: e["contentId"] for e in listing if "TABLE" in e["type"]}

    shop.edit("orders", "> 10", "> 0")
    shop.model("largest", "select max(amount) as amount from orders")
    shop.reble("run")

    assert ids("reble-local") == ids("main") and "largest" in ids("main")
