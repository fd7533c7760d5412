"""log and revert."""

import shutil

from journeys import field_ids, statuses
from migrating import sql_revision


def promote_edit(project, model, old, new, name="fix", **options):
    project.edit(model, old, new)
    project.reble("run", "--change-set", name, **options)
    return project.reble("promote", "--change-set", name, **options).data["promote"]


def test_the_log_needs_no_checkout(shop):
    shop.git_init()
    first_sql = (shop.root / "models/orders.sql").read_text()
    promoted = promote_edit(shop, "orders", "> 10", "> 20", env={"GITHUB_ACTOR": "cy"})
    shop.append("raw_orders", id=[4], amount=[40])
    shop.publish("--refresh")
    shop.append("orders", id=[9], amount=[9])
    other = shop.copy("other")
    shutil.rmtree(other.root / "models")

    promotes = other.reble("log").data["promotes"]
    states = other.reble("log", "orders").data["states"]

    assert [(entry["changeset"], entry["author"]) for entry in promotes] == [
        ("main", "ana"),
        ("fix", "cy"),
        ("main", "ana"),
    ]
    assert (promotes[1]["id"], promotes[1]["tables"]) == (promoted, ["orders", "totals"])
    assert promotes[1]["commit"] == states[2]["commit"] == shop.git("rev-parse", "HEAD")
    new_sql = first_sql.replace("> 10", "> 20")
    assert [(state["rows"], state["author"], state["sql"]) for state in states] == [
        (3, None, None),
        (2, "ana", new_sql),
        (1, "cy", new_sql),
        (2, "ana", first_sql),
    ]
    assert states[2]["promote"] == promoted
    assert other.cli("log", "orders", "--sql").stdout.count("amount > 20") == 1


def test_revert_restores_rows_field_ids_and_provenance_one_promote_at_a_time(shop):
    original = (shop.root / "models/orders.sql").read_text()
    promote_edit(shop, "orders", "> 10", "> 20")
    shop.model("extra", "select id from orders")
    promote_edit(shop, "orders", "id, amount", "id::varchar as id, amount")

    shop.reble("revert")
    assert (shop.rows("orders"), shop.rows("extra")) == ([(3, 30)], [])
    assert field_ids(shop, "orders") == {"id": 1, "amount": 2}
    shop.reble("revert")
    assert (shop.rows("orders"), shop.values("totals")) == ([(2, 20), (3, 30)], [50])

    shop.write("models/orders.sql", original)
    (shop.root / "models/extra.sql").unlink()
    assert "nothing is stale" in shop.publish("--refresh").data["status"]


def test_revert_asks_and_a_second_one_of_the_same_promote_does_nothing(shop):
    promoted = promote_edit(shop, "orders", "> 10", "> 20")
    before = shop.fingerprint()

    assert "would be restored" in shop.cli("revert", "--dry-run").stdout
    assert "--yes" in shop.cli("revert", code=1, stdin="n\n").stderr
    shop.reble("revert", "zz", code=2)
    assert shop.fingerprint() == before
    shop.cli("revert", promoted[:6], stdin="y\n")
    assert "reverted already" in shop.reble("revert", promoted).warning
    assert shop.values("totals") == [50]


def test_later_work_that_depends_on_a_promote_stops_its_revert(shop):
    first = promote_edit(shop, "orders", "> 10", "> 20")
    shop.model("aside", "from raw_orders")
    shop.publish()
    shop.model("reader", "from orders")
    later = shop.publish().data["published"]["promote"]
    before = shop.fingerprint()

    error = shop.reble("revert", first, code=4).error

    assert "built default.reader from its rows of default.orders" in error
    assert f"reble revert {later}" in error
    assert shop.fingerprint() == before
    shop.reble("revert", later)
    shop.reble("revert", first)
    assert (shop.values("totals"), shop.values("aside")) == ([50], [1, 2, 3])


def test_another_writers_rows_stop_a_revert(shop):
    promote_edit(shop, "orders", "> 10", "> 20")
    shop.append("totals", total=[1])

    assert "default.totals has been written to since" in shop.reble("revert", code=4).error
    assert shop.values("orders") == [3]


def test_expired_snapshots_stop_a_revert_and_leave_the_sql_in_the_log(shop):
    promote_edit(shop, "orders", "> 10", "> 20")
    shop.append("raw_orders", id=[4], amount=[40])
    shop.publish("--refresh")
    table = shop.table("orders")
    old = [each.snapshot_id for each in table.snapshots() if each != table.current_snapshot()]
    table.maintenance.expire_snapshots().by_ids(old).commit()

    assert "expired" in shop.reble("revert", code=4).error
    assert "> 20" in shop.reble("log", "orders").data["states"][0]["sql"]


def test_a_dropped_column_comes_back_and_rows_ingested_since_stay(shop):
    sql_revision(shop, "0001_drop", "ALTER TABLE raw_orders DROP COLUMN amount;")
    promote_edit(
        shop,
        "orders",
        "amount from raw_orders where amount > 10",
        "1::bigint as amount from raw_orders",
    )
    shop.append("raw_orders", id=[4])
    assert shop.reble("maintain", "compact", "raw_orders").data["tables"][0]["status"] == "skipped"

    shop.reble("revert")

    assert shop.rows("raw_orders") == [(1, 10), (2, 20), (3, 30), (4, None)]


def test_migrations_that_cannot_be_undone_may_be_kept(shop):
    sql_revision(shop, "0001_note", "ALTER TABLE raw_orders ADD COLUMN note string;")
    promote_edit(shop, "orders", "> 10", "> 20")
    sql_revision(shop, "0002_more", "ALTER TABLE raw_orders ADD COLUMN more string;")
    shop.reble("schema", "migrate")

    assert "the later revision 0002 is applied" in shop.reble("revert", code=4).error
    shop.reble("revert", "--keep-migrations")

    assert shop.values("totals") == [50]
    assert statuses(shop) == {"0001": "applied", "0002": "applied"}


def test_with_no_promote_there_is_nothing_to_revert(project):
    assert project.cli("log").stdout == "no promotes\n"
    project.reble("revert", code=5)


def test_values_in_a_column_that_the_promote_added_stop_its_revert(shop):
    sql_revision(shop, "0001_note", "ALTER TABLE raw_orders ADD COLUMN note string;")
    promote_edit(shop, "orders", "> 10", "> 20")
    shop.append("raw_orders", id=[4], amount=[40])
    shop.reble("revert", "--dry-run")
    shop.append("raw_orders", id=[5], amount=[50], note=["kept"])

    assert (
        "column note of default.raw_orders, which it added, has values"
        in shop.reble("revert", code=4).error
    )
