"""Each project goes through rounds of changes, and both sides must agree after each.

reble takes no step for a model whose inputs are unchanged, while dbt does. So every round changes
all that the incremental models and snapshots read.
"""

from datetime import datetime, timedelta, timezone

import pyarrow as pa

SNAPSHOT_TIMES = ["dbt_updated_at", "dbt_valid_from", "dbt_valid_to"]


def table(names, *rows):
    return pa.table(dict(zip(names.split(), map(list, zip(*rows, strict=True)), strict=True)))


def at(text):
    return datetime.fromisoformat(text)


def days_ago(days):
    midnight = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0, microsecond=0)
    return midnight.replace(tzinfo=None) - timedelta(days=days)


def column(report, name, wanted):
    """From dbt's side: it shows that a round reaches the case that it is there for."""
    contents = report.dbt.tables[name]
    place = [name for name, _ in contents.columns].index(wanted)
    return sorted((row[place] for row in contents.rows), key=lambda value: (value is None, value))


def orders(*rows):
    late_evening = at("2024-03-01 22:00+00:00")
    return table("id customer_id cents placed_at", *((*row, late_evening) for row in rows))


def open_shop(open_pair, **options):
    pair = open_pair("shop", env={"SHOP_REGION": "west"}, **options)
    pair.clock = {"analytics.stamped": ["built_at", "run"]}
    pair.append("raw.customers", table("id town", (1, "Oslo"), (2, "Lima")))
    pair.append("raw.order_feed", orders((1, 1, 1050), (2, 1, 2500), (3, 2, 0), (4, 9, 700)))
    return pair


def test_names_packages_contracts_and_hooks(open_pair):
    pair = open_shop(open_pair)
    report = pair.agree()
    assert column(report, "analytics.towns_v1", "town") == ["OSLO", None]
    assert column(report, "live_finance.currency", "currency") == ["EUR"]
    assert column(report, "analytics.local_days", "hour") == [7] * 4
    assert column(report, "analytics.utc_days", "day")[0].day == 1
    assert report.dbt.tables["analytics.contracted"].columns[0] == ("order_id", "long")
    assert not {"live_staging.paid", "analytics.switched_off"} & set(report.tables)

    pair.append("raw.order_feed", orders((5, 2, 9900)))
    pair.replace("raw.customers", table("id town", (1, "Bergen"), (2, "Lima")))
    pair.edit("macros/label.sql", "upper", "reverse")
    pair.variables = {"large_order": 5, "switch_on": True}
    assert "analytics.switched_off" in pair.agree().tables

    pair.edit("models/staging/paid.sql", "amount > 0", "amount > 8")
    report = pair.agree(select="+orders tag:daily", exclude="town_versions")
    assert column(report, "analytics.towns_v2", "orders") == [1, 2]


def test_the_oldest_dbt_core(open_pair, oldest_python):
    open_shop(open_pair, python=oldest_python).agree()


def test_macros_and_seeds(open_pair):
    pair = open_pair("macros")
    pair.clock = {"default.now": ["moment"]}
    pair.append("raw.sales", table("id colour units", (1, "red", 2), (2, "blue", 3), (3, "red", 1)))
    pair.append("raw.shard_a", table("id", (1,)))
    spans = table(
        "id opened closed path",
        (1, at("2023-12-31 23:59:59"), at("2024-01-01 00:00:01"), "a/b/c"),
        (2, at("2024-01-06 12:00:00"), at("2024-01-07 11:00:00"), "ünï/cödé"),
        (3, at("2024-03-31 08:30:00"), at("2022-02-28 09:00:00"), ""),
        (4, at("2024-02-29 00:00:00"), None, None),
    )
    pair.append("raw.spans", spans)
    assert column(pair.agree(), "default.optional_returns", "id") == []

    pair.append("raw.sales", table("id colour units", (4, "green", 7), (5, "red", 4)))
    pair.append("raw.returns", table("id", (2,)))
    pair.append("raw.shard_b", table("id", (2,)))
    pair.edit("seeds/piped.csv", "2|", "3|")
    report = pair.agree()
    assert column(report, "default.pivoted", "green") == [7]
    assert column(report, "default.optional_returns", "id") == [2]
    assert column(report, "default.shards", "id") == [1, 2]
    assert column(report, "default.own_columns", "columns_before") == [0, 0, 0, 2, 2]

    pair.replace("raw.sales", table("id colour units note", (5, "red", 1, "x"), (6, "tan", 9, "y")))
    report = pair.agree()
    assert column(report, "default.starred", "note") == ["x", "y"]
    assert column(report, "default.own_watermark", "mark") == [0, 0, 0, 3, 3, 5]


def feed(pair, batch, changes, growing, shrinking, event_ages):
    pair.replace("raw.changes", table("id region amount batch", *((*r, batch) for r in changes)))
    pair.replace("raw.growing", growing)
    pair.replace("raw.shrinking", shrinking)
    pair.append(
        "raw.events", table("batch happened_at", *((batch, days_ago(n)) for n in event_ages))
    )


def test_incremental_models(open_pair):
    pair = open_pair("incremental")
    pair.variables = {"begin": days_ago(5).date()}
    feed(
        pair,
        1,
        changes=[(1, "n", 10), (2, "n", 20), (2, "n", 21), (3, None, 30), (None, "s", 40)],
        growing=pa.table({"id": [1, 2], "size": pa.array([1, 2], pa.int32())}),
        shrinking=table("id code note", (1, 7, "old")),
        event_ages=[9, 5, 2, 0],
    )
    assert column(pair.agree(), "default.daily", "batch") == [1, 1, 1]

    feed(
        pair,
        2,
        changes=[(1, "s", 11), (2, "n", 22), (2, "n", 23), (3, None, 31), (None, "s", 41)],
        growing=pa.table({"id": [2, 3], "added": ["b", "c"], "size": pa.array([4, 5], pa.int32())}),
        shrinking=table("id code", (2, 8)),
        event_ages=[5, 2, 0],
    )
    report = pair.agree()
    assert column(report, "default.merged", "amount") == [11, 23, 31, 40, 41]
    assert column(report, "default.replaced", "amount") == [11, 22, 23, 31, 40, 41]
    assert column(report, "default.daily", "batch") == [1, 1, 1, 2]
    assert column(report, "default.looking_back", "events") == [1, 2, 2]

    pair.edit("models/append/edited.sql", "amount * 2", "amount * 100")
    feed(
        pair,
        3,
        changes=[(3, "n", 32), (4, "s", 50)],
        growing=table("id added size", (3, "d", 6), (4, "e", 7)),
        shrinking=table("id code", (3, "09")),
        event_ages=[0],
    )
    report = pair.agree()
    assert column(report, "default.totals", "amount") == [242, 256, 8200]
    assert column(report, "default.shrinking_sync", "code") == ["09", "7", "8"]
    assert column(report, "default.shrinking_append", "code") == [7, 8, 9]

    pair.replace("raw.changes", table("id region amount batch", (5, "n", 60, 4)))
    report = pair.agree(full_refresh=True)
    assert column(report, "default.edited", "batch") == [4]
    assert len(report.dbt.tables["default.protected"].rows) == 13

    pair.edit("models/schema_change/strict.sql", "select *", "select *, 1 as added")
    report = pair.build(select="strict")
    assert "strict" in str(report.dbt.errors)
    assert "strict" in str(report.reble.errors)
    assert not report.differences


def plans(*rows, extra=""):
    dated = ((*row[:4], datetime(2024, 1, row[4]), *row[5:]) for row in rows)
    return table(f"id region tier seats updated_at {extra}", *dated)


def test_snapshots(open_pair):
    pair = open_pair("snapshots")
    checked = "check_all check_ignore check_new_record composite old_setting inherited_check"
    pair.clock = {
        **{f"default.{name}": [*SNAPSHOT_TIMES, "dbt_scd_id"] for name in checked.split()},
        "default.time_invalidate": ["dbt_valid_to"],
        # The id of a row that records a deletion is made from the clock.
        "default.time_new_record": [*SNAPSHOT_TIMES, "dbt_scd_id"],
        "default_audit.renamed": ["seen_at", "since", "until", "version_id"],
    }
    for seats in (1, 2):
        pair.replace("raw.plans", plans((1, "n", "free", seats, seats), (9, "s", "free", 1, 1)))
        assert not pair.dbt.build(["--select", "tag:inherited"]).errors
    pair.hand_over("default.inherited_time")
    pair.hand_over("default.inherited_check")

    first = [(1, "n", "free", 3, 3), (2, "n", "team", None, 3), (3, "s", "team", 5, 3)]
    pair.replace("raw.plans", plans(*first, (4, "s", "free", 1, 3)))
    assert column(pair.agree(), "default.inherited_time", "id") == [1, 1, 1, 2, 3, 4, 9]

    # 1 changes, 2 changes without a later time, 3 is deleted, 4 has only a later time, 5 is new.
    second = [(1, "n", "team", 3, 4), (2, "n", "team", 8, 3), (4, "s", "free", 1, 4)]
    pair.replace("raw.plans", plans(*second, (5, "n", None, 1, 4)))
    report = pair.agree()
    assert column(report, "history.by_time", "id") == [1, 1, 2, 3, 4, 4, 5]
    assert column(report, "default.check_new_record", "id") == [1, 1, 2, 2, 3, 3, 4, 5]

    # A column is added, 1 moves to another region, 2 goes back in time, 3 returns, 4 is deleted.
    third = [(1, "s", "team", 3, 5, "a"), (2, "n", "free", 8, 2, "b"), (3, "s", "team", 5, 5, None)]
    pair.replace("raw.plans", plans(*third, (5, "n", None, 1, 4, None), extra="note"))
    assert column(pair.agree(), "history.by_time", "note")[:2] == ["a", None]

    pair.replace("raw.plans", plans(*third[:2], (6, "s", "free", 1, 6, "c"), extra="note"))
    assert 4 in column(pair.agree(full_refresh=True), "history.by_time", "id")


def verdicts(report):
    return {name: verdict for (_, name), (verdict,) in report.dbt.verdicts.items()}


def test_verdicts(open_pair):
    pair = open_pair("verdicts")
    columns = "id account_id status amount"
    pair.append("raw.accounts", table("id", (1,), (2,)))
    pair.append("raw.loads", table("feed loaded_at", ("fast", days_ago(3)), ("slow", days_ago(20))))
    pair.append("raw.payments", table(columns, (1, 1, "paid", -5), (2, 7, "open", 3)))
    pair.append("raw.payments", table(columns, (3, 2, "lost", 1), *[(2, 2, "paid", None)] * 3))
    expected = {
        "unique_payments_id": "fail 1",
        "not_null_payments_id": "pass",
        "summed": "fail 4",
        "only_warns": "warn 3",
        "filtered": "pass",
        "under_both": "pass",
        "between_both": "warn 3",
        "over_both": "fail 3",
        "warn_over_both": "warn 3",
        "limited": "fail 2",
        "from_package": "fail 1",
        "on_ephemeral": "fail 3",
        "no_debts": "fail 1",
        "few_open": "warn 1",
        "cannot_run": "error",
        "wrong_sum": "fail",
        "raw.fresh": "pass",
        "raw.ageing": "warn",
        "raw.stale": "fail",
    }
    passing = "dict_rows csv_rows sql_rows overridden first_build later_build no_rows"
    expected |= dict.fromkeys(passing.split(), "pass")
    found = verdicts(pair.agree())
    assert {name: found[name] for name in expected} == expected

    pair.replace("raw.payments", table(columns, (1, 1, "paid", 5), (2, 2, "paid", 3)))
    pair.append("raw.accounts", table("id", (3,)))
    pair.append("raw.loads", table("feed loaded_at", ("slow", days_ago(2))))
    pair.edit("tests/cannot_run.sql", "status::integer > 0", "false")
    pair.edit("models/unit_tests.yml", "{amount: 3}", "{amount: 2}")
    assert set(verdicts(pair.agree()).values()) == {"pass", "warn"}
