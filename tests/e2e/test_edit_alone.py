"""Where main is behind a branch's pins, the diff shows the edit, and newer input apart."""

import datetime

import pyarrow.parquet as pq
import pytest
from migrating import sql_revision

REFACTOR = "amount > 10", "amount >= 11"
NO_CHANGES = "--expect", "no-changes"
NOTHING = (0, 0, 0)


def counts(diff):
    return diff and (diff["added"], diff["removed"], diff["changed"])


def split(project, *args):
    """For each table: what the edit changes, and what newer input does."""
    diffs = project.reble("diff", *args).diffs
    return {name: (counts(diff), counts(diff["newer_input"])) for name, diff in diffs.items()}


@pytest.fixture
def behind(shop):
    """Order 4 has arrived since main was built."""
    shop.append("raw_orders", id=[4], amount=[40])
    return shop


def test_a_refactoring_shows_nothing_and_the_diff_writes_nothing(behind):
    behind.edit("orders", *REFACTOR)
    behind.reble("run")
    before = behind.fingerprint()

    assert split(behind, "--exit-code") == {
        "orders": (NOTHING, (1, 0, 0)),
        "totals": (NOTHING, (1, 1, 0)),
    }
    assert split(behind, "totals") == {"totals": (NOTHING, (1, 1, 0))}
    assert split(behind, "--against", "main")["orders"] == ((1, 0, 0), None)
    for form in ("text", "markdown", "html"):
        assert "newer input, not counted: +1 -0 ~0" in behind.cli("diff", "--format", form).stdout
    assert behind.fingerprint() == before
    assert list((behind.root / ".reble/spill").glob("reble-*")) == []

    behind.reble("promote", *NO_CHANGES, "--against", "main", code=4)
    assert behind.reble("promote", *NO_CHANGES)["warnings"] == []
    assert behind.values("totals") == [90]


def test_an_edit_that_drops_just_the_newer_rows_is_a_change(behind):
    behind.edit("orders", "amount > 10", "amount between 11 and 35")
    behind.reble("run")

    assert split(behind, "orders", "--export", "rows.parquet") == {"orders": ((0, 1, 0), (1, 0, 0))}
    assert pq.read_table(behind.root / "rows.parquet").to_pylist() == [
        {"_change": "removed", "id": 4, "amount": 40}
    ]
    assert behind.reble("diff").diffs["totals"]["samples"]["removed"] == [{"total": 90}]
    assert "1 row removed" in behind.reble("promote", *NO_CHANGES, code=4).error


def test_main_is_compared_as_it_is_until_the_pins_move(shop):
    shop.edit("orders", *REFACTOR)
    shop.reble("run")
    shop.append("raw_orders", id=[4], amount=[40])
    assert split(shop) == {"orders": (NOTHING, None), "totals": (NOTHING, None)}

    fresh = shop.reble("promote", *NO_CHANGES).data["promote_diff"]["default.orders"]

    assert (counts(fresh), counts(fresh["newer_input"])) == (NOTHING, (1, 0, 0))
    assert shop.values("totals") == [90]


def test_a_stale_parent_stays_as_pinned(behind):
    behind.edit("totals", "sum(amount)", "sum(amount + 0)")
    behind.reble("run")
    assert split(behind) == {"totals": (NOTHING, None)}


def test_a_refreshed_parent_is_judged_and_its_edited_reader_reads_it(behind):
    behind.edit("totals", "sum(amount)", "sum(amount + 0)")
    behind.reble("run", "--refresh")
    assert split(behind) == {"orders": ((1, 0, 0), None), "totals": (NOTHING, (1, 1, 0))}
    assert "1 row added" in behind.reble("promote", *NO_CHANGES, code=4).error


def test_a_branch_without_an_edit_shows_all_its_changes(behind):
    behind.reble("run", "--refresh")
    assert split(behind) == {"orders": ((1, 0, 0), None), "totals": ((1, 1, 0), None)}


def test_a_model_can_be_bypassed_or_extracted(behind):
    behind.edit("totals", "from orders", "from raw_orders where amount > 10")
    behind.reble("run", "--change-set", "bypass")
    assert split(behind, "--change-set", "bypass") == {"totals": (NOTHING, (1, 1, 0))}
    behind.reble("promote", "--change-set", "bypass", *NO_CHANGES)

    behind.reble("run", "--refresh", "--change-set", "main")
    behind.append("raw_orders", id=[5], amount=[50])
    behind.edit("totals", "from raw_orders where amount > 10", "from orders")
    behind.reble("run")
    assert split(behind) == {"totals": (NOTHING, None)}


def test_a_rehearsed_migration_is_a_part_of_the_edit(shop):
    shop.model("everything", "from raw_orders", key="id")
    shop.publish()
    shop.append("raw_orders", id=[4], amount=[40])
    sql_revision(shop, "0001_note", "ALTER TABLE raw_orders ADD COLUMN note string;")
    shop.reble("run")

    diff = shop.reble("diff").diffs["everything"]

    assert (counts(diff), counts(diff["newer_input"])) == (NOTHING, (1, 0, 0))
    assert diff["schema_delta"]["added"] == ["note"]
    assert diff["newer_input"]["schema_delta"]["added"] == []


@pytest.mark.parametrize(
    ("kind", "newer"),
    [("incremental", (1, 1, 1)), ("history", (2, 0, 2)), ("merge", (1, 0, 1))],
)
def test_increments_and_steps_are_taken_in_scratch(project, kind, newer):
    project.append("raw", id=[1, 2, 3], tier=["a", "b", "c"])
    project.model("tiers", "select id, tier from raw", kind=kind, key="id")
    project.publish()
    project.table("raw").delete("id > 1")
    project.append("raw", id=[2, 4], tier=["B", "d"])
    project.edit("tiers", "from raw", "from raw where id > 0")
    project.reble("run")
    before = project.fingerprint()

    assert split(project) == {"tiers": (NOTHING, newer)}
    assert project.fingerprint() == before


def test_a_restatement_is_shown_with_its_descendants(project):
    today = datetime.datetime.now(datetime.UTC).date()
    old = today - datetime.timedelta(days=3)
    project.append("raw", day=[old], n=[1])
    interval = "day >= getvariable('start') and day < getvariable('end')"
    project.model("days", f"from raw where {interval}", kind="by_time", time="day(day)", start=old)
    project.model("total", "select sum(n)::bigint as n from days")
    project.publish()
    project.append("raw", day=[old, today], n=[10, 100])
    project.reble("run", "--restate", f"{old}..{old + datetime.timedelta(days=1)}")
    assert split(project) == {"days": ((2, 0, 0), None), "total": ((1, 1, 0), None)}

    project.edit("total", "sum(n)", "sum(n + 0)")
    project.reble("run")
    samples = project.reble("diff").diffs["total"]["samples"]
    assert (samples["removed"], samples["added"]) == ([{"n": 101}], [{"n": 111}])


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ("random() < 2", "it uses random()"),
        ("if(id > 3, error('too new'), true)", "it fails"),
        (f"true /* {'long ' * 21_000}*/", "it is not recorded"),
    ],
    ids=["random", "fails", "unrecorded"],
)
def test_without_a_baseline_the_diff_says_so_and_no_expectation_passes(shop, condition, reason):
    shop.edit("orders", "amount > 10", f"amount > 10 and {condition}")
    shop.publish()
    shop.append("raw_orders", id=[4], amount=[40])
    shop.model("orders", "select id, amount from raw_orders where id in (2, 3)", key="id")
    shop.reble("run")

    reply = shop.reble("diff")

    assert [diff["baseline"] for diff in reply.diffs.values()] == ["stale table"] * 2
    assert reason in reply.diffs["orders"]["baseline_note"]
    assert "the diff of orders includes newer input" in reply.warning
    assert "--against main" in shop.reble("promote", *NO_CHANGES, code=4).error
    shop.reble("promote", *NO_CHANGES, "--against", "main")


def test_an_edited_file_is_never_taken_for_newer_input(shop):
    shop.write("rates.csv", "rate\n1\n")
    shop.model("taxed", "select id, amount * rate as tax from raw_orders, read_csv('rates.csv')")
    shop.publish()
    shop.append("raw_orders", id=[4], amount=[40])
    shop.edit("taxed", "amount * rate", "rate * amount")
    shop.reble("run")
    assert split(shop) == {"taxed": (NOTHING, (1, 0, 0))}

    shop.write("rates.csv", "rate\n2\n")
    shop.reble("run")
    diff = shop.reble("diff").diffs["taxed"]
    assert counts(diff) == (4, 3, 0) and "rates.csv" in diff["baseline_note"]


def test_a_stamp_of_the_time_needs_only_its_column_ignored(project):
    project.append("raw", id=[1])
    header = {"key": "id", "clock": "ignore", "ignore_columns": "seen"}
    project.model("stamped", "select id, now() as seen from raw", **header)
    project.publish()
    project.append("raw", id=[2])
    project.edit("stamped", "from raw", "from raw where id > 0")
    project.reble("run")
    assert split(project) == {"stamped": (NOTHING, (1, 0, 0))}
