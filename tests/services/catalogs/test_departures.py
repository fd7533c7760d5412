"""Retiring, renaming, upserts and --as-of on each catalog."""

import pytest
from remote import BACKENDS


@pytest.mark.parametrize("backend", BACKENDS)
def test_tables_leave_their_names_and_come_back(shop):
    first = shop.reble("log").data["promotes"][0]["id"]
    orders = shop.root / "models/orders.sql"
    shop.write("models/sales.sql", "-- renamed_from: orders\n" + orders.read_text())
    orders.unlink()
    (shop.root / "models/totals.sql").unlink()
    shop.reble("run", "--models", "sales,totals")
    shop.reble("promote")
    shop.write("fix.csv", "id,amount\n3,31\n")
    load = shop.reble("load", "raw_orders", "fix.csv", "--mode", "upsert", "--key", "id")

    assert (shop.values("sales"), shop.rows("totals")) == ([2, 3], [])
    assert not shop.has_table("orders") and set(shop.refs("sales")) == {"main"}
    assert shop.rows("raw_orders") == [(1, 10), (2, 20), (3, 31)]
    past = "select total, max(amount) from totals, raw_orders group by 1"
    assert shop.query(past, "--as-of", first) == [(50, 30)]

    shop.reble("revert", load.data["load"])
    shop.reble("revert")

    assert (shop.values("orders"), shop.values("totals")) == ([2, 3], [50])
    assert not shop.has_table("sales") and shop.rows("raw_orders")[2] == (3, 30)
