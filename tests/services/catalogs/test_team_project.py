"""Tables with memory, shared logic and unit tests on each catalog."""

from datetime import UTC, datetime, timedelta

import pytest
from remote import BACKENDS

TEST = """unit_tests:
  - name: amounts_are_scaled
    model: latest
    given: [{input: raw_orders, rows: [{id: 1, amount: 2}]}]
    expect: {rows: [{amount: 4}]}
"""


@pytest.mark.parametrize("backend", BACKENDS)
def test_tables_with_memory_go_through_the_loop(shop):
    first_day = datetime.now(UTC).date() - timedelta(days=3)
    shop.write("macros/scale.sql", "create macro scaled(x) as x * 2;")
    shop.write("tests/latest.yml", TEST)
    shop.model("staged", "select id, scaled(amount) as amount from raw_orders", kind="inline")
    shop.model("latest", "from staged", kind="merge", key="id")
    shop.model("versions", "from staged", kind="history", key="id")
    shop.model(
        "daily",
        f"select id, date '{first_day}' + id::int - 1 as day from raw_orders",
        kind="by_time",
        time="day(day)",
        start=str(first_day),
        batch="2",
    )
    shop.publish()

    shop.edit("latest", "from staged", "from staged where id > 0")
    shop.reble("run")
    shop.write("next.csv", "id,amount\n3,31\n4,40\n")
    shop.reble("load", "raw_orders", "next.csv", "--mode", "replace")
    shop.reble("promote")
    shop.publish("--refresh")

    assert shop.rows("latest") == [(1, 20), (2, 40), (3, 62), (4, 80)]
    open_rows = [(id, amount) for id, amount, _, end in shop.rows("versions") if end is None]
    assert (open_rows, len(shop.rows("versions"))) == ([(3, 62), (4, 80)], 5)
    assert shop.values("daily") == [1, 2, 3, 4]

    shop.reble("revert")
    assert shop.values("versions") == [1, 2, 3]
