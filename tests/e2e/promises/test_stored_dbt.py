"""This version carries on the dbt project of each release's warehouse, as PyIceberg confirms."""

from datetime import datetime

import pytest
from dbt_project import with_dbt
from stored_dbt import ENVIRONMENT, HEAD
from stored_team import load
from stored_warehouse import archives, unpacked


@pytest.fixture(params=archives("dbt"), ids=lambda archive: archive.name)
def main(request, tmp_path):
    with unpacked(request.param, tmp_path) as checkout:
        with_dbt(checkout).env |= ENVIRONMENT
        yield checkout


def test_nothing_is_stale_and_the_next_steps_start_from_the_stored_rows(main):
    before = main.fingerprint()
    assert main.reble("status").data["edited"] == []
    assert main.publish("--refresh").data["status"].startswith("empty scope")
    assert "'${env:SHOP_REGION}'" in main.reble("log", "taxed").data["states"][0]["sql"]
    assert main.fingerprint() == before

    load(main, "raw.orders", "3.csv", HEAD + "2,40,2020-03-01 00:00:00\n", "--mode", "replace")
    main.write("extra.csv", "extra\n2\n")

    assert main.publish("--refresh").ran == {"asking", "merged", "taxed", "versions"}
    assert main.rows("merged") == [(1, 10), (2, 40)]
    assert (main.rows("taxed"), main.values("asking")) == ([(50, "northern")], [9])
    versions = main.arrow("versions").sort_by("amount")
    assert versions["amount"].to_pylist() == [10, 20, 30, 40]
    ends = [None, datetime(2020, 2, 1), datetime(2020, 3, 1), None]
    assert versions["dbt_valid_to"].to_pylist() == ends


def test_a_branch_keeps_its_vars_through_drift(main):
    mine = ("--change-set", "double")
    load(main, "raw.orders", "3.csv", HEAD + "3,5,2020-03-01 00:00:00\n")
    main.publish("--refresh")

    diff = main.reble("promote", *mine).data["promote_diff"]["default.taxed"]

    assert (diff["added"], diff["removed"]) == (1, 1)
    assert main.rows("taxed") == [(90, "northern")]
    main.reble("revert")
    assert main.rows("taxed") == [(45, "northern")]
