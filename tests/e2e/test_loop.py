"""Edit, run, diff, promote."""


def test_an_edit_reaches_main_only_by_promote(shop):
    shop.edit("orders", "> 10", "> 0")

    assert shop.reble("run").ran == {"orders", "totals"}
    assert shop.values("totals", "local") == [60]
    assert shop.values("totals") == [50]

    shop.reble("promote")
    assert shop.rows("orders") == [(1, 10), (2, 20), (3, 30)]
    assert shop.values("totals") == [60]
    for table in ("raw_orders", "orders", "totals"):
        assert set(shop.refs(table)) == {"main"}
