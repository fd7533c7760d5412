"""A run on main that publishes what it can, and the expectations that stop a collapse in rows."""

import pytest

NIGHTLY = ("run", "--refresh", "--change-set", "local")
FAILS_ON_99 = "select if(id = 99, error('bad row'), id) as id from raw_orders"


def night(project, *args, code=0):
    return project.reble(*NIGHTLY, "--keep-going", *args, code=code)


def held(reply):
    return {entry["model"]: entry["cause"] for entry in reply.data.get("held_back", [])}


def has_no_branch(project, *tables):
    refs = {ref for table in tables for ref in project.refs(table)}
    return refs == {"main"} and project.reble("branch", "list").data["branches"] == []


def test_what_does_not_descend_from_a_failure_is_published_as_one_promote(shop):
    shop.model("fragile", FAILS_ON_99)
    shop.model("below", "select count(*) as n from fragile, orders")
    shop.model("small", "select amount from raw_orders", check="amount < 500")
    shop.model("smallest", "select min(amount) as least, count(*) as n from small")
    shop.publish()
    shop.append("raw_orders", id=[99], amount=[900])

    assert "nothing was published" in shop.reble(*NIGHTLY, code=1).error
    assert shop.values("totals") == [50]

    run = night(shop, code=1)

    assert held(run) == {
        "fragile": "error",
        "below": "ancestor",
        "small": "check",
        "smallest": "ancestor",
    }
    assert "small: models/small.sql:1: check(amount < 500) fails for 1 row" in run.error
    assert "below: it depends on fragile" in run.error
    assert [check["status"] for check in run.data["checks"]] == ["failed"]
    assert (shop.values("totals"), shop.values("below")) == ([950], [6])
    assert (shop.values("small"), shop.rows("smallest")) == ([10, 20, 30], [(10, 3)])
    assert has_no_branch(shop, "raw_orders", "small", "smallest", "orders")
    newest = shop.reble("log").data["promotes"][0]
    assert newest["id"] == run.data["published"]["promote"] and len(newest["tables"]) == 2

    shop.reble("revert")
    assert (shop.values("totals"), shop.values("orders")) == ([50], [2, 3])
    text = shop.cli(*NIGHTLY, "--keep-going", code=1)
    assert "published 2 models to main, and held back 4" in text.stdout


def test_a_failed_check_of_an_input_holds_back_only_what_reads_it(shop):
    shop.append("raw_people", id=[1])
    shop.model("people", "from raw_people")
    shop.write("checks/no_gifts.sql", "from raw_orders where amount = 0")
    shop.publish()
    shop.append("raw_orders", id=[4, 5], amount=[0, 50])

    assert "nothing was published" in night(shop, code=4).error
    shop.append("raw_people", id=[2])

    assert held(night(shop, code=4)) == {"orders": "check", "totals": "ancestor"}
    assert (shop.values("people"), shop.values("totals")) == ([1, 2], [50])


@pytest.mark.parametrize(("person", "sales"), [(1, [1, 1]), (2, [1])])
def test_a_check_of_two_tables_is_judged_on_what_would_be_published(project, person, sales):
    project.append("raw_people", id=[1])
    project.append("raw_sales", person=[1])
    project.model("people", "from raw_people", unique="id")
    project.model("sales", "from raw_sales", references="person -> people(id)")
    project.publish()
    # Against the new people, it is the first of the two sales that would fail.
    project.table("raw_people").delete("id = 1")
    project.append("raw_people", id=[2, 2])
    project.append("raw_sales", person=[person])

    run = night(project, code=4)

    assert set(held(run)) == ({"people"} if person == 1 else {"people", "sales"})
    assert (project.values("people"), project.values("sales")) == ([1], sales)


def test_a_parent_is_held_back_if_a_check_compares_it_with_its_failed_child(shop):
    shop.model("ids", FAILS_ON_99.replace("raw_orders", "orders"))
    shop.model("other", "select count(*) as n from raw_orders")
    shop.write("checks/same_ids.sql", "select id from orders except from ids")
    shop.publish()
    shop.append("raw_orders", id=[99], amount=[900])

    assert held(night(shop, code=1)) == {"ids": "error", "orders": "check", "totals": "ancestor"}
    assert (shop.values("orders"), shop.values("other")) == ([2, 3], [4])


def test_only_the_parent_whose_new_columns_break_a_held_back_model_stays_too(shop):
    shop.model("wide", "select id from raw_orders")
    shop.model("joined", "select amount from orders join wide using (id)")
    shop.publish()
    shop.edit("wide", "select id", "select id, 1 as one")
    shop.edit("orders", "id, amount", "id, amount as cents")
    shop.edit("totals", "amount", "cents")

    run = shop.publish("--keep-going", code=1)

    assert held(run) == {"joined": "error", "orders": "breaks_reader", "totals": "ancestor"}
    assert [name for name, _ in shop.columns("wide")] == ["id", "one"]
    assert [name for name, _ in shop.columns("orders")] == ["id", "amount"]


def test_a_dropped_input_stops_only_its_readers(shop):
    shop.append("raw_people", id=[1])
    shop.model("people", "from raw_people")
    shop.publish()
    shop.catalog.drop_table("default.raw_people")
    shop.append("raw_orders", id=[4], amount=[40])

    assert held(night(shop, code=1)) == {"people": "error"}
    assert (shop.values("totals"), shop.values("people")) == ([90], [1])


def test_a_new_check_of_other_tables_stops_no_model_and_stays_new(shop):
    shop.append("notes", id=[1])
    shop.write("checks/no_notes.sql", "from notes")
    shop.edit("totals", "sum", "max")

    assert "no_notes" in shop.publish("--keep-going", code=4).error

    assert shop.values("totals") == [30]
    assert "no_notes" in shop.publish(code=4).error


def test_a_check_that_cannot_be_read_stops_everything(shop):
    shop.write("checks/typo.sql", "selec 1")
    shop.append("raw_orders", id=[4], amount=[40])

    assert "nothing was published" in night(shop, code=4).error
    assert shop.values("totals") == [50] and has_no_branch(shop, "orders")


def test_a_held_back_history_takes_its_step_once_when_it_is_mended(shop):
    shop.model("past", "from raw_orders", kind="history", key="id", check="amount < 500")
    shop.publish()
    shop.append("raw_orders", id=[4], amount=[900])

    assert held(night(shop, code=4)) == {"past": "check"}
    assert shop.values("past") == [1, 2, 3]

    shop.edit("past", "500", "5000")
    assert night(shop).ran == {"past"}
    assert shop.values("past") == [1, 2, 3, 4]


def test_an_expectation_stops_a_collapse_in_rows(shop):
    shop.model("largest", "select max(id) as id from raw_orders")
    shop.publish()
    shop.table("raw_orders").delete("id = 3")

    refused = shop.reble(*NIGHTLY, "--expect", "max-row-loss=20%", code=4)
    assert refused.data["breaches"] == [
        {"model": "orders", "reason": "max-row-loss=20%: it goes from 2 to 1 row"}
    ]
    assert "nothing was published" in refused.error and shop.values("largest") == [3]

    run = night(shop, "--expect", "max-row-loss=20%", code=4)
    assert held(run) == {"orders": "expectation", "totals": "ancestor"}
    assert (shop.values("largest"), shop.values("orders")) == ([2], [2, 3])

    assert held(night(shop, "--expect", "totals:no-changes", code=4)) == {"totals": "expectation"}
    assert shop.values("orders") == [2]
    night(shop, "--expect", "no-changes", "--ignore-columns", "total")
    assert shop.values("totals") == [20]


def test_limits_on_the_number_of_rows_are_reported_on_a_branch_and_stop_its_promote(shop):
    shop.edit("orders", "> 10", "> 20")
    holding = ["max-row-loss=50%", "max-row-loss=1", "min-rows=1", "max-row-growth=0%"]
    broken = ["max-row-loss=49.9%", "MAX_ROW_LOSS: 0", "ord*,orders : min-rows=2"]
    flags = [word for text in holding + broken for word in ("--expect", text)]

    for _ in ("built", "up to date"):
        run = shop.reble("run", *flags)
        assert [breach["reason"] for breach in run.data["breaches"]] == [
            f"{text}: it goes from 2 to 1 row" for text in broken
        ]
        assert "not as expected: orders" in run.warning

    assert "default.totals" not in shop.reble("promote", *flags, code=4).error
    shop.reble("promote", "--expect", "totals:max-row-loss=0")
    shop.edit("orders", "> 20", "> 0")
    assert "from 1 to 3 rows" in shop.publish("--expect", "max-row-growth=150%", code=4).error


@pytest.mark.parametrize(
    "text", ["min-rows=5%", "max-row-loss=-1", "order:min-rows=1", ":min-rows=1"]
)
def test_a_bad_expectation_is_refused_before_any_write(shop, text):
    shop.edit("orders", "> 10", "> 20")
    before = shop.fingerprint()

    assert text in shop.publish("--expect", text, code=2).error
    assert shop.fingerprint() == before
