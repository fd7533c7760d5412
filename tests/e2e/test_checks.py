"""Checks and expectations, which stand between a branch and main."""

import pytest

ORDERS = "select id, amount from raw_orders where amount > 10"


def outcomes(reply):
    return {
        check["check"]: (check["status"], check["failing_rows"]) for check in reply.data["checks"]
    }


def test_a_failed_check_is_reported_by_run_and_stops_promote(shop):
    shop.model(
        "orders", "select nullif(id, 1) as id, amount from raw_orders", not_null="id, amount"
    )

    run = shop.reble("run")
    assert outcomes(run) == {"not_null(id)": ("failed", 1), "not_null(amount)": ("passed", 0)}
    assert "promote will be refused" in run.warning
    assert shop.reble("check", code=4).data["checks"][0]["samples"] == [{"id": None, "amount": 10}]
    shop.reble("promote", "--dry-run", code=4)
    refused = shop.reble("promote", code=4)

    assert (
        'models/orders.sql:1: not_null(id) fails for 1 row\n    {"id":null,"amount":10}'
        in refused.error
    )
    assert outcomes(refused) == outcomes(run)
    assert shop.values("totals") == [50]


def test_a_misspelled_check_is_an_error(shop):
    shop.model("orders", ORDERS, uniqe="id")

    error = shop.reble("run", code=6).error

    assert "models/orders.sql:1: uniqe is no header entry; did you mean unique?" in error


def test_a_folder_of_checks_that_is_missing_stops_a_run_on_main(shop):
    shop.configure("checks:\n  path: ruels\n").edit("orders", "> 10", "> 0")

    assert "checks.path" in shop.publish(code=2).error
    assert shop.values("totals") == [50]


def test_a_check_below_a_licence_comment_counts(shop):
    shop.write("models/orders.sql", "/* Licence */\n-- check: amount > 10\nfrom raw_orders")

    assert outcomes(shop.publish(code=4)) == {"check(amount > 10)": ("failed", 1)}


def test_a_check_on_an_input_gates_the_runs_that_read_it(shop):
    shop.append("raw_stores", id=[1])
    shop.model("stores", "from raw_stores")
    shop.write("checks/enough.sql", "select count(*) as n from raw_orders having n < 3")
    shop.publish()
    shop.table("raw_orders").delete("id > 1")

    night = shop.reble("run", "--refresh", "--change-set", "local", code=4)
    assert outcomes(night) == {"enough": ("failed", 1)}
    assert shop.values("totals") == [50]

    shop.edit("stores", "from", "select id + 1 as id from")
    assert outcomes(shop.publish()) == {}


def test_an_input_is_not_set_against_a_model_that_awaits_its_refresh(shop):
    shop.write(
        "checks/whole.sql", "select id from raw_orders where id > 1 except select id from orders"
    )
    shop.model("ids", "select id from raw_orders")
    shop.publish()
    shop.append("raw_orders", id=[4], amount=[40])
    shop.edit("ids", "select id", "select -id as id")

    shop.publish()

    assert shop.values("ids") == [-4, -3, -2, -1]


@pytest.mark.parametrize("in_header", [True, False])
def test_a_new_or_edited_check_runs_although_nothing_is_built(shop, in_header):
    def write_check(limit):
        if in_header:
            shop.model("orders", ORDERS, key="id", check=f"amount > {limit}")
        else:
            shop.write("checks/large.sql", f"from orders where amount <= {limit}")

    write_check(20)
    assert list(outcomes(shop.reble("run")).values()) == [("failed", 1)]
    shop.reble("promote", code=4)
    shop.publish(code=4)

    shop.model("unrelated", "select 1 as n")
    shop.reble("run")
    shop.reble("promote", code=4)
    write_check(10)
    assert list(outcomes(shop.reble("promote")).values()) == [("passed", 0)]

    shop.edit("unrelated", "1", "2")
    assert outcomes(shop.reble("run")) == {}
    write_check(25)
    assert list(outcomes(shop.reble("promote", code=4)).values()) == [("failed", 1)]


def test_editing_a_check_rebuilds_nothing_and_a_warning_does_not_block(shop):
    shop.model("orders", "select id, amount from raw_orders", check="amount > 10")
    shop.reble("run")
    shop.edit("orders", "-- check:", "-- warn check:")

    assert shop.reble("run").ran == set()
    assert "check(amount > 10) fails for 1 row" in shop.reble("promote").warning
    assert shop.values("totals") == [60]


def test_bad_new_rows_stop_the_nightly_refresh_and_a_drifted_promote(shop):
    shop.model("orders", ORDERS, key="id", unique="id")
    shop.edit("totals", "sum(amount)", "sum(amount + 0)")
    shop.reble("run", "--models", "orders")
    shop.append("raw_orders", id=[3], amount=[99])

    assert outcomes(shop.reble("promote", code=4)) == {"unique(id)": ("failed", 2)}
    shop.edit("totals", "sum(amount + 0)", "sum(amount)")
    night = shop.reble("run", "--refresh", "--change-set", "local", code=4)

    assert '{"id":3,"amount":99}' in night.error
    assert outcomes(night) == {"unique(id)": ("failed", 2)}
    assert shop.rows("orders") == [(2, 20), (3, 30)]
    assert len(shop.reble("branch", "list").data["branches"]) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_check_file_runs_when_a_table_that_it_reads_is_published(shop, encoding):
    shop.write("checks/money/small.SQL", "from totals\r\nwhere total < 50;\r\n".encode(encoding))
    shop.write("checks/inputs.sql", "-- Severity: WARN\nfrom raw_orders".encode(encoding))
    assert outcomes(shop.reble("check")) == {"inputs": ("warning", 3), "money/small": ("passed", 0)}
    shop.edit("orders", "> 10", "> 20")
    shop.reble("run")

    refused = shop.reble("promote", code=4)

    assert outcomes(refused) == {"inputs": ("warning", 3), "money/small": ("failed", 1)}
    assert refused.data["checks"][1]["model"] == "totals"


@pytest.mark.parametrize(
    "sql", ["select nonesuch from totals", "from totls", "selec 1", "drop table totals", ""]
)
def test_a_broken_check_file_blocks_and_is_named(shop, sql):
    shop.write("checks/bad.sql", sql)
    shop.edit("orders", "> 10", "> 20")
    shop.reble("run")

    assert "checks/bad.sql" in shop.reble("promote", code=4).error
    assert shop.values("totals") == [50]


@pytest.mark.parametrize(
    ("expectation", "breach"),
    [
        ("no-changes", "default.orders: amount changed in 1 row, schema changes to tax"),
        ("no-schema-changes", "schema changes to tax"),
        ("no-removed-rows", "default.totals: 1 row removed"),
        ("tables=orders", "default.totals"),
        ("columns=amount,tax", "default.totals: 1 row added"),
        ("columns=orders.amount,total", "schema changes to tax"),
        ("max-rows=1", "default.totals: 2 of 1 row differ"),
        ("max-rows=49%", "default.orders: 1 of 2 rows differ"),
        ("Tables=ORDERS,totals", None),
        ("columns=orders.amount, tax, total", None),
        ("max-rows=2", None),
    ],
)
def test_a_promote_keeps_to_what_is_expected(shop, expectation, breach):
    shop.edit("orders", "id, amount", "id, if(id = 2, 25, amount) as amount, 0 as tax")
    shop.reble("run")

    reply = shop.reble("promote", "--expect", expectation, code=4 if breach else 0)

    assert (breach or "") in reply.error
    assert reply.data["promote_diff"]["default.orders"]["changed"] == 1
    assert shop.values("totals") == [50 if breach else 55]


def test_an_expectation_is_judged_on_the_diff_after_drift(shop):
    shop.edit("orders", "amount > 10", "amount between 11 and 35")
    shop.reble("run")
    shop.reble("promote", "--dry-run", "--expect", "no-changes")
    shop.append("raw_orders", id=[4], amount=[45])

    assert "1 row removed" in shop.reble("promote", "--expect", "no-changes", code=4).error
    assert shop.values("totals") == [50]


@pytest.mark.parametrize(
    "text", ["nothing", "columns=", "max-rows=-1", "max-rows=x%", "no-changes=1"]
)
def test_an_unknown_expectation_is_a_usage_error(shop, text):
    assert "it takes no-changes" in shop.reble("promote", "--expect", text, code=2).error


@pytest.mark.parametrize("header", [{"key": "id"}, {}])
def test_tolerance_and_ignored_columns_apply_to_diff_and_expectations(project, header):
    rows = (
        "from (values (1, {}::double, {}), (2, {}::double, 0), (3, 'inf'::double, 0)) t(id, x, at_)"
    )
    project.model("m", rows.format(0, 1, 1e9), **header)
    project.publish()
    project.model("m", rows.format(1e-7, 2, 1e9 + 1), **header)
    project.reble("run")

    def differing(*flags):
        table = project.reble("diff", *flags).diffs["m"]
        return table["added"] + table["changed"]

    lenient = ("--tolerance", "1e-6", "--ignore-columns", "at_")
    assert differing() == differing("--ignore-columns", "at_") == 2
    assert (
        differing("--tolerance", "1e-6")
        == differing("--tolerance", "1e-8", "--ignore-columns", "m.at_")
        == 1
    )
    assert differing("--ignore-columns", "id,x,at_") == 0
    assert project.reble("diff", "--exit-code", code=3).data["has_changes"]
    assert not project.reble("diff", "--exit-code", *lenient).data["has_changes"]
    assert "ignored column typo" in project.reble("diff", "--ignore-columns", "typo").warning
    project.reble("promote", "--expect", "no-changes", code=4)
    project.reble("promote", "--expect", "no-changes", *lenient)
