"""Edit, run, diff, promote."""

import json

from harness import sorted_rows


def test_an_edit_reaches_main_only_by_promote(shop):
    shop.edit("orders", "> 10", "> 0")

    assert shop.reble("run").ran == {"orders", "totals"}
    assert shop.values("totals", "local") == [60]
    assert shop.values("totals") == [50]
    built = shop.refs("orders")["local"]

    promoted = shop.reble("promote")
    assert promoted.data["results"]["default.orders"] == {"status": "promoted", "snapshot": built}
    assert promoted.data["promote_diff"] == {}
    assert shop.refs("orders") == {"main": built}
    assert shop.rows("orders") == [(1, 10), (2, 20), (3, 30)]
    assert shop.values("totals") == [60]
    assert set(shop.refs("raw_orders")) == set(shop.refs("totals")) == {"main"}

    before = shop.fingerprint()
    assert shop.reble("promote").data["results"] == {}
    assert shop.fingerprint() == before


def test_a_new_model_is_empty_on_main_until_promote(shop):
    shop.model("largest", "select max(amount) as amount from orders")

    assert shop.reble("run").results["largest"]["reason"] == "never built"
    assert shop.rows("largest") == []

    shop.reble("promote")
    assert shop.rows("largest") == [(30,)]


def test_drafts_never_enter_the_history_of_main(shop):
    base = shop.refs("orders")["main"]
    for old, new in (("> 10", "> 20"), ("> 20", "> 0")):
        shop.edit("orders", old, new)
        shop.reble("run")
    shop.reble("promote")

    assert shop.table("orders").current_snapshot().parent_snapshot_id == base


def test_a_snapshot_records_the_run_that_built_it(shop):
    shop.edit("orders", "> 10", "> 0")
    run = shop.reble("run", "--change-set", "feat/all-orders")

    summary = shop.table("orders").snapshot_by_name("feat_all_orders").summary
    assert summary["reble.model"] == "orders"
    assert summary["reble.ast_hash"] == run.results["orders"]["ast_hash"]
    assert summary["reble.branch"] == "feat_all_orders"
    assert summary["reble.changeset"] == "feat/all-orders"
    assert summary["reble.run_id"] == run.data["run_id"]


def test_the_diff_gives_counts_columns_and_old_and_new_values(shop):
    shop.model(
        "orders",
        "select id, if(id = 2, 21, amount) as amount, 'new' as note from raw_orders where id < 3",
        key="id",
    )
    shop.reble("run")

    reply = shop.reble("diff")

    orders = reply.diffs["orders"]
    assert orders["table"] == "default.orders"
    assert orders["key_columns"] == ["id"]
    assert [orders[count] for count in ("added", "removed", "changed", "unchanged")] == [1, 1, 1, 0]
    assert orders["schema_delta"]["added"] == ["note"]
    assert orders["columns_changed"] == {"amount": 1}
    assert orders["samples"] == {
        "added": [{"id": 1, "amount": 10, "note": "new"}],
        "removed": [{"id": 3, "amount": 30}],
        "changed": [{"id": 2, "amount": 21, "note": "new"}],
    }
    assert orders["changed_from"] == [{"columns": ["amount"], "before": {"id": 2, "amount": 20}}]

    totals = reply.diffs["totals"]
    assert totals["key_columns"] is None
    assert totals["samples"] == {
        "added": [{"total": 31}],
        "removed": [{"total": 50}],
        "changed": [],
    }
    assert "full-hash compare" in totals["warning"]

    saved = shop.root / ".reble/diffs/local"
    assert reply.data["diff_dir"] == str(saved)
    assert json.loads((saved / "default.orders.json").read_text()) == orders

    capped = shop.reble("diff", "orders", "--rows", 0).diffs
    assert list(capped) == ["orders"]
    assert (capped["orders"]["added"], capped["orders"]["samples"]["added"]) == (1, [])


def test_the_diff_is_against_the_branch_point_unless_main_is_asked_for(shop):
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run")
    shop.append("orders", id=[9], amount=[90])

    assert shop.reble("diff", "orders").diffs["orders"]["removed"] == 0
    against_main = shop.reble("diff", "orders", "--against", "main").diffs["orders"]
    assert against_main["samples"]["removed"] == [{"id": 9, "amount": 90}]


def test_runs_that_build_nothing_write_nothing_and_keep_the_diff(shop):
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run")
    before = shop.fingerprint()

    assert shop.reble("run").data["status"].startswith("empty scope")
    shop.reble("run", "--dry-run")
    shop.reble("status")
    shop.reble("promote", "--dry-run")

    diffs = shop.reble("diff").diffs
    assert set(diffs) == {"orders", "totals"}
    assert diffs["orders"]["added"] == 1
    assert shop.fingerprint() == before


def test_a_failed_child_blocks_promote_until_a_later_run_builds_it(project):
    project.append("raw", id=[1])
    project.write("divisor.txt", "1")
    project.model("a", "select id from raw")
    project.model("b", "select id * content::int as id from a, read_text('divisor.txt')")
    project.publish()
    project.edit("a", "select id", "select id + 1 as id")
    project.write("divisor.txt", "not a number")

    failed = project.reble("run", code=1)
    assert {name: result["status"] for name, result in failed.results.items()} == {
        "a": "ran",
        "b": "error",
    }
    assert "b (" in project.reble("promote", code=4).error
    assert project.values("a") == [1]

    project.write("divisor.txt", "10")
    assert project.reble("run").ran == {"b"}
    project.reble("promote")
    assert project.values("b") == [20]


def test_promote_refuses_an_edit_that_was_not_run(shop):
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run")
    shop.edit("orders", "> 0", "> 20")
    before = shop.fingerprint()

    assert shop.reble("status").data["data"]["un_run_changes"] == ["orders"]
    assert "orders" in shop.reble("promote", code=4).error
    assert shop.fingerprint() == before


def test_a_failed_run_on_main_publishes_nothing_and_leaves_no_branch(shop):
    shop.edit("orders", "> 10", "> 0")
    shop.model("totals", "select error('stop')::int as total from orders")

    shop.publish(code=1)

    assert shop.values("orders") == [2, 3]
    assert set(shop.refs("orders")) == set(shop.refs("raw_orders")) == {"main"}
    assert shop.reble("branch", "list").data["branches"] == []


def test_pyiceberg_can_append_to_a_promoted_table_and_filter_it(shop):
    shop.append("orders", id=[4], amount=[40])

    assert sorted_rows(shop.table("orders").scan("amount >= 30").to_arrow()) == [(3, 30), (4, 40)]


def test_a_model_deleted_after_its_run_is_not_promoted(shop):
    draft = shop.model("draft", "select id from orders")
    shop.edit("totals", "sum", "max")
    shop.reble("run")
    draft.unlink()

    assert "draft" in shop.reble("promote", code=4).error
    shop.reble("run")
    shop.reble("promote")

    assert (shop.values("draft"), shop.values("totals")) == ([], [30])
    assert set(shop.refs("draft")) == {"main"}


def test_a_model_can_become_empty(shop):
    shop.edit("orders", "> 10", "> 100")
    shop.reble("run")

    assert shop.reble("diff").diffs["orders"]["removed"] == 2
    shop.reble("promote")
    assert (shop.rows("orders"), shop.rows("totals")) == ([], [(None,)])
