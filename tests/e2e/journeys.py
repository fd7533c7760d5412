"""Journeys that run on SQLite here, and on the other catalogs among the service tests."""

from harness import Project
from migrating import HISTORY, sql_revision


def field_ids(project: Project, table: str) -> dict[str, int]:
    return {field.name: field.field_id for field in project.table(table).schema().fields}


def statuses(project: Project) -> dict[str, str]:
    if not project.has_table(HISTORY):
        return {}
    return {row["version"]: row["status"] for row in project.arrow(HISTORY).to_pylist()}


def rename_a_source_column_and_revert(shop: Project) -> None:
    """From raw_orders(id, amount) -> orders -> totals, published."""

    def main() -> list:
        tables = ("raw_orders", "orders", "totals")
        return [(field_ids(shop, table), shop.rows(table)) for table in tables]

    before = main()
    sql_revision(shop, "0001_cents", "ALTER TABLE raw_orders RENAME COLUMN amount TO cents;")

    (broken,) = shop.reble("schema", "plan").data["breaks"]
    assert (broken["model"], broken["revisions"]) == ("orders", ["0001"])
    assert "0001 would break the model orders" in shop.reble("schema", "check", code=3).error
    assert "--allow breaking" in shop.reble("schema", "migrate", code=1).error
    assert shop.reble("run", code=1).results["orders"]["status"] == "error"
    assert (main(), statuses(shop)) == (before, {})

    shop.model(
        "orders",
        "select id, cents * 2 as amount, cents from raw_orders where cents > 10",
        key="id",
        not_null="cents",
    )
    assert shop.reble("schema", "plan").data["breaks"] == []
    assert shop.reble("run").ran == {"orders", "totals"}
    assert shop.query("select max(cents) from raw_orders") == [(30,)]
    shop.forget()
    report = shop.cli("diff", "--format", "markdown").stdout
    assert "rename column amount to cents" in report
    assert "| `default.orders` | 0 | 0 | 2 | 2 | `amount` (2) | added `cents` |" in report
    assert (main(), statuses(shop)) == (before, {})

    promoted = shop.reble("promote").data
    after = main()
    assert after == [
        ({"id": 1, "cents": 2}, [(1, 10), (2, 20), (3, 30)]),
        ({"id": 1, "amount": 2, "cents": 3}, [(2, 40, 20), (3, 60, 30)]),
        ({"total": 1}, [(100,)]),
    ]
    assert statuses(shop) == {"0001": "applied"}
    assert shop.reble("schema", "check").data["pending"] == 0
    assert "nothing is stale" in shop.publish("--refresh").data["status"]

    shop.forget()
    assert shop.reble("revert", "--yes").data["promote"] == promoted["promote"]
    assert (main(), statuses(shop)) == (before, {"0001": "rolled_back"})
    assert [entry["status"] for entry in shop.reble("log").data["promotes"]] == [
        "reverted",
        "promoted",
    ]

    assert shop.reble("run").ran == {"orders", "totals"}
    shop.reble("promote")
    assert [rows for _, rows in main()] == [rows for _, rows in after]
    assert statuses(shop) == {"0001": "applied"}
