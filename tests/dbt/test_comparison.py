"""The harness must be able to fail."""

from datetime import datetime, timedelta, timezone

import pytest
from comparison import Contents, Outcome, compare

COLUMNS = [("id", "long"), ("name", "string")]
ROWS = [(1, "a"), (1, "a"), (2, None)]


def differences(dbt, reble, clock=()):
    return "\n".join(compare(Outcome({"t": dbt}), Outcome({"t": reble}), {"t": clock}).differences)


def test_the_order_of_rows_does_not_count():
    assert not differences(Contents(COLUMNS, ROWS), Contents(COLUMNS, ROWS[::-1]))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (None, "only dbt has it"),
        (Contents(COLUMNS, ROWS[1:]), "1 rows only in dbt"),
        (Contents(COLUMNS, [*ROWS[:2], (2, "")]), "1 rows only in reble"),
        (Contents(COLUMNS[::-1], [row[::-1] for row in ROWS]), "columns are"),
        (Contents([("id", "int"), COLUMNS[1]], ROWS), "id is long in dbt, int in reble"),
    ],
)
def test_tables_that_differ(other, message):
    assert message in differences(Contents(COLUMNS, ROWS), other)


def test_clock_columns_count_by_rank_and_by_null():
    def history(*rows):
        return Contents([("id", "long"), ("at", "timestamptz"), ("run", "string")], rows)

    def differs(*rows):
        return differences(history((1, early, "a"), (2, late, "b")), history(*rows), ["at", "run"])

    early, middle, late = (datetime.now(timezone.utc) - timedelta(seconds=n) for n in (3, 2, 1))
    assert not differs((1, middle, "x"), (2, late, "y"))
    assert differs((1, late, "a"), (2, early, "b"))
    assert differs((1, late, "a"), (2, late, "b"))
    assert differs((1, early, "a"), (2, None, "b"))
    assert differs((1, early, "a"), (2, late, None))
    assert differs((1, early - timedelta(days=9), "a"), (2, late, "b"))


def test_every_differing_verdict_is_reported():
    dbt, reble = Outcome(), Outcome()
    for name in ("same", "count", "status", "missing"):
        dbt.judge("test", name, "fail", 2)
    reble.judge("test", "same", "fail", 2)
    reble.judge("test", "count", "fail", 3)
    reble.judge("test", "status", "warn", 2)
    reble.judge("unit_test", "extra", "pass")
    assert str(compare(dbt, reble)).splitlines() == [
        "test count: fail 2 in dbt, fail 3 in reble",
        "test missing: fail 2 in dbt, absent in reble",
        "test status: fail 2 in dbt, warn 2 in reble",
        "unit_test extra: absent in dbt, pass in reble",
        "tables: 0 equal, 0 different",
        "tests: 1 equal, 4 different",
    ]


def test_stored_tables_are_equal_until_one_changes(open_pair):
    def compared():
        return compare(Outcome(pair.dbt.tables()), Outcome(pair.reble.tables()))

    pair = open_pair("shop")
    with pair.dbt.connect() as database:
        database.execute(
            "create table kinds as select 1::tinyint a, 2::hugeint b, 1.5 c, 'nan'::double d,"
            " now() e, current_date f, [{'x': 1}] g, map {'k': 'v'} h, 'b'::blob i, '1'::json j"
        )
    pair.hand_over("main.kinds")
    assert compared().tables == {"main.kinds": []}

    pair.reble.load("main.kinds", pair.dbt.arrow("main.kinds"), replace=False)
    assert "1 rows only in reble" in str(compared())
