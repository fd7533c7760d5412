"""What a run or promote says when it does less than was hoped."""

import pyarrow as pa
from migrating import sql_revision

NIGHTLY = ("run", "--refresh", "--change-set", "local")


def test_a_refresh_that_fails_says_that_nothing_was_published(shop):
    shop.model("strict", "select if(total > 50, error('too much'), total) as total from totals")
    shop.publish()
    shop.append("raw_orders", id=[4], amount=[40])

    assert "nothing was published" in shop.cli(*NIGHTLY, code=1).stderr
    assert shop.values("totals") == [50]


def test_a_refresh_from_a_checkout_that_is_behind_says_so(shop):
    behind = shop.copy("behind")
    shop.edit("totals", "sum", "max")
    shop.publish()

    night = behind.cli(*NIGHTLY, code=4)

    assert "nothing is stale" not in night.stdout
    assert "main has newer SQL for them than this checkout: totals" in night.stderr
    assert "update the checkout" in night.stderr


def test_a_failure_in_a_checkout_that_lacks_a_migration_hints_to_pull(shop):
    behind = shop.copy("behind")
    sql_revision(shop, "0001_cents", "ALTER TABLE raw_orders RENAME COLUMN amount TO cents;")
    shop.model("orders", "select id, cents as amount from raw_orders where cents > 10", key="id")
    shop.reble("run")
    shop.reble("promote")

    for flags in ((), ("--dry-run",)):
        error = behind.reble("run", *flags, code=1).error
        assert "the revision 0001; update it (git pull)" in error


def test_a_misspelt_table_gets_the_nearest_name(shop):
    for typo, meant in (("total", "totals"), ("raw_odrers", "raw_orders")):
        shop.model("reader", f"from {typo}")
        assert f"did you mean {meant}?" in shop.reble("run", code=1).error
    shop.model("reader", "from customers")
    assert "reble load customers" in shop.reble("run", code=1).error


def test_a_dry_promote_says_that_the_expectation_holds(shop):
    shop.edit("orders", "amount > 10", "10 < amount")
    shop.reble("run")

    text = shop.cli("promote", "--dry-run", "--expect", "no-changes").stdout

    assert "expectation no-changes: holds" in text
    assert str(shop.refs("orders")["main"]) not in text


def test_one_warning_names_all_the_models_that_one_cause_rebuilt(project):
    project.append("raw", id=[1])
    for name in ("a", "b"):
        project.model(name, "select id from raw", kind="incremental", key="id")
    project.publish()
    project.table("raw").overwrite(pa.table({"id": [2]}))
    project.reble("maintain", "expire", "raw", "--older-than", "0", "--revert-window", "0")

    assert project.reble(*NIGHTLY)["warnings"] == [
        "a, b are incremental, and were rebuilt in full: raw has other columns now,"
        " or the snapshot that it was built from is gone"
    ]


def test_a_dry_run_says_how_each_model_would_be_built(project):
    project.model("first", "select 1 as n")
    project.model("second", "from first")
    project.publish()
    project.edit("first", "1", "2")

    assert project.reble("run", "--dry-run").data["plans"] == [
        {"model": "first", "way": "rebuild", "reason": "edited"},
        {"model": "second", "way": None, "reason": "it depends on what first gives"},
    ]
