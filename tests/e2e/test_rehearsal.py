"""Pending revisions on a branch."""

import pytest
from journeys import field_ids, rename_a_source_column_and_revert, statuses
from migrating import python_revision, sql_revision

RENAME = "ALTER TABLE raw_orders RENAME COLUMN amount TO cents;"


@pytest.fixture
def renamed(shop):
    """The rename and its model edit, run on the branch."""
    sql_revision(shop, "0001_cents", RENAME)
    shop.model("orders", "select id, cents as amount from raw_orders where cents > 10", key="id")
    shop.reble("run")
    return shop


def test_a_source_column_is_renamed_reviewed_promoted_and_reverted(shop):
    rename_a_source_column_and_revert(shop)


def test_it_also_works_with_the_history_in_the_projects_namespace(renamed):
    env = {"REBLE_MIGRATIONS__META_NAMESPACE": "default"}
    renamed.reble("promote", env=env)
    assert list(field_ids(renamed, "raw_orders")) == ["id", "cents"]
    renamed.reble("revert", env=env)
    assert list(field_ids(renamed, "raw_orders")) == ["id", "amount"]


def test_only_readers_of_a_changed_column_come_into_scope(shop):
    shop.model("everything", "from raw_orders")
    shop.publish()
    sql_revision(shop, "0001_note", "ALTER TABLE raw_orders ADD COLUMN note string;")
    assert shop.reble("status").data["pending_revisions"] == ["migrations/0001_note.sql"]

    assert set(shop.reble("run").results) == {"everything"}

    diff = shop.reble("diff")
    assert diff.diffs["everything"]["schema_delta"]["added"] == ["note"]
    assert diff.data["migrations"]["tables"][0]["table"] == "default.raw_orders"


def test_discard_leaves_no_trace_in_any_schema(renamed):
    renamed.reble("branch", "discard", renamed.reble("status")["branch"]["data"])

    assert len(renamed.table("raw_orders").schemas()) == 1
    assert list(renamed.refs("raw_orders")) == ["main"]
    assert statuses(renamed) == {}


def test_several_revisions_need_no_model_and_may_create_a_table(shop):
    sql_revision(
        shop, "0001_a", "CREATE TABLE returns (id bigint); ALTER TABLE raw_orders ADD COLUMN a int;"
    )
    python_revision(
        shop, "0002_b", 'ctx.enforce_rename("raw_orders", "a", "b")', post_upgrade="pass"
    )
    sql_revision(
        shop,
        "0003_c",
        "ALTER TABLE returns ADD COLUMN why string; ALTER TABLE raw_orders ADD PARTITION FIELD b;",
    )
    shop.reble("run")
    assert shop.query("select count(why) from returns") == [(0,)]
    assert not shop.has_table("returns")

    shop.reble("promote")
    assert list(field_ids(shop, "returns")) == ["id", "why"]
    assert [field.name for field in shop.table("raw_orders").spec().fields] == ["b"]
    shop.reble("schema", "check")

    assert shop.reble("revert").data["rolled_back"] == ["0001", "0002", "0003"]
    assert not shop.has_table("returns")
    assert list(field_ids(shop, "raw_orders")) == ["id", "amount"]


def test_schema_rollback_undoes_a_promoted_revision(renamed):
    renamed.reble("promote")
    assert "would break the model orders" in renamed.reble("schema", "rollback").warning
    assert field_ids(renamed, "raw_orders") == {"id": 1, "amount": 2}
    assert renamed.reble("revert").data["rolled_back"] == []


@pytest.mark.parametrize(
    ("upgrade", "hooks", "reason"),
    [
        ("UPDATE raw_orders SET amount = 0;", None, "has data statements"),
        ("ALTER TABLE raw_orders RENAME TO other;", None, "renames or drops a table"),
        ("ALTER TABLE orders ADD COLUMN x int;", None, "the table of models/orders.sql"),
        ('ctx.load_table("raw_orders").scan().to_arrow()', {}, "uses PyIceberg directly"),
        ("pass", {"pre_upgrade": "print(1)"}, "hook"),
    ],
)
def test_what_cannot_be_rehearsed_must_be_migrated_first(shop, upgrade, hooks, reason):
    if hooks is None:
        sql_revision(shop, "0001_x", upgrade)
    else:
        python_revision(shop, "0001_x", upgrade, **hooks)
    shop.edit("orders", "> 10", "> 20")
    before = shop.fingerprint()

    error = shop.reble("run", code=4).error

    assert reason in error
    assert "must be migrated first" in error
    assert shop.fingerprint() == before
    shop.reble("run", "--no-migrations")
    assert "migrations/0001_x" in shop.reble("promote").warning
    assert (shop.values("totals"), statuses(shop)) == ([30], {})


def test_an_edited_revision_must_be_run_again(renamed):
    sql_revision(renamed, "0001_cents", RENAME + "ALTER TABLE raw_orders ADD COLUMN x int;")

    assert renamed.reble("status").data["data"]["un_run_changes"] == ["migrations/0001_cents.sql"]
    assert "was edited since the branch rehearsed it" in renamed.reble("promote", code=4).error
    assert renamed.reble("run").ran == set()
    renamed.reble("promote")
    assert list(field_ids(renamed, "raw_orders")) == ["id", "cents", "x"]


def test_a_reader_that_was_left_out_stops_the_promote(shop):
    sql_revision(shop, "0001_cents", RENAME)
    shop.reble("run", "--exclude", "orders")

    assert "orders may read" in shop.reble("promote", code=4).error
    assert statuses(shop) == {}


def test_new_rows_and_a_new_column_on_main_are_drift(renamed):
    renamed.append("raw_orders", id=[4], amount=[40])
    with renamed.table("raw_orders").update_schema() as update:
        update.add_column("note", renamed.table("raw_orders").schema().fields[0].field_type)

    renamed.reble("status", code=3)
    renamed.reble("promote", "--ff-only", code=4)
    renamed.reble("promote")

    assert field_ids(renamed, "raw_orders") == {"id": 1, "cents": 2, "note": 3}
    assert renamed.values("totals") == [90]


def test_a_revision_that_was_migrated_meanwhile_is_not_applied_again(renamed):
    renamed.reble("schema", "migrate")

    assert "migrations" not in renamed.reble("promote").data
    assert renamed.reble("schema", "history").data["history"][0]["attempts"] == 1
    assert "nothing is stale" in renamed.publish("--refresh").data["status"]


def test_a_run_on_main_applies_no_revision(shop):
    sql_revision(shop, "0001_cents", RENAME)
    shop.append("raw_orders", id=[4], amount=[40])

    shop.reble("run", "--refresh", "--change-set", "local")

    assert (shop.values("totals"), statuses(shop)) == ([90], {})


def test_a_branch_of_a_branch_hands_its_revisions_on(shop):
    shop.reble("branch", "create", "team", "--change-set", "team")
    shop.reble("branch", "create", "mine", "--from", "team")
    sql_revision(shop, "0001_cents", RENAME)
    shop.model("orders", "select id, cents as amount from raw_orders", key="id")
    shop.reble("run")

    shop.reble("promote")
    assert statuses(shop) == {}
    shop.reble("promote", "--branch", "team")
    assert (shop.values("totals"), statuses(shop)) == ([60], {"0001": "applied"})


@pytest.mark.parametrize(
    "upgrade", ["ALTER TABLE raw_orders DROP COLUMN amount;", "DROP TABLE raw_orders;"]
)
def test_migrate_breaks_a_model_only_when_allowed(shop, upgrade):
    sql_revision(shop, "0001_x", upgrade)

    assert shop.reble("schema", "migrate", code=1).data["breaks"][0]["model"] == "orders"
    assert (
        "would break the model orders"
        in shop.reble("schema", "migrate", "--allow", "breaking").warning
    )
    assert statuses(shop) == {"0001": "applied"}


def test_a_break_is_found_through_a_model_that_passes_every_column_on(shop):
    shop.model("orders", "from raw_orders")
    shop.publish()
    sql_revision(shop, "0001_cents", RENAME)

    assert "breaks totals: models/totals.sql:1" in shop.cli("schema", "plan").stdout
