"""The larger example works as its README says."""

import shutil
from datetime import date
from decimal import Decimal

from harness import ROOT
from pages import blocks
from test_doc_examples import run_lines

FOLDER = "examples/subscriptions"


def test_the_subscriptions_example_works_as_its_readme_says(bare):
    shutil.copytree(ROOT / FOLDER, bare.root, dirs_exist_ok=True)
    bare.catalog_file, bare.warehouse = bare.root / "catalog.db", bare.root / "warehouse"
    first, second, restate, price = blocks(f"{FOLDER}/README.md", "sh")

    run_lines(bare, first)
    run_lines(bare, second)
    history = "select account_id, plan from account_history where valid_to is not null order by 1"
    assert bare.query(history) == [(1, "team"), (4, "team")]
    assert bare.query("select count(*) from ledger") == [(6,)]
    assert bare.query("select payment_id from refund_log") == [(3,)]

    assert "marts.monthly_revenue: +0 -0 ~1" in run_lines(bare, restate)
    assert bare.rows("marts.monthly_revenue") == [
        (date(2025, 1, 1), 2, Decimal("297.60")),
        (date(2025, 2, 1), 3, Decimal("297.60")),
    ]

    run_lines(bare, price)
    assert ("team", 1, Decimal("70.80")) in bare.rows("marts.recurring_revenue")
    assert bare.table("marts.monthly_revenue").schema().find_field("gross").doc is not None
    assert not bare.has_table("stg.accounts")
