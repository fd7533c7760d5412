"""Pins, and main moving under a branch."""

import os
import time
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta, timezone

import pyarrow as pa
import pytest
from harness import TIMEOUT_SECONDS
from pyiceberg.table.snapshots import Operation, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyiceberg.types import StringType

DAY_MS = 24 * 60 * 60 * 1000
PIN = "reble_pin__local__raw_orders"


@pytest.fixture
def edited(shop):
    """A branch that keeps all three orders."""
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run")
    return shop


def drifted(project):
    status = project.reble("status", code=3)
    return [(entry["table"], entry["kind"]) for entry in status.data["data"]["drifted"]]


def compact(table):
    """Rewrite the data files, and commit them as `replace`, as Java's compaction does."""
    parent = table.current_snapshot()
    draft = table.transaction()
    draft.overwrite(table.scan().to_arrow())
    written = draft.table_metadata.current_snapshot()
    snapshot = written.model_copy(
        update={
            "parent_snapshot_id": parent.snapshot_id,
            "summary": Summary(Operation.REPLACE, **written.summary.additional_properties),
        }
    )
    head = SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=snapshot.snapshot_id)
    table.catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), head))


@contextmanager
def promote_held_in_its_rebuild(project):
    """Start a drifted promote, and hold it once it has rebuilt `orders`.

    Its output is a pipe that is already full, so it stops at the line that reports that model.
    """
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writing, b"\n" * 4096)
    os.set_blocking(writing, True)
    draft = project.refs("orders")["local"]
    with project.start("promote", stdout=writing) as process, open(reading) as output:
        os.close(writing)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while project.refs("orders").get("local") == draft:
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        outcome = {"process": process}
        yield outcome
        outcome.update(stdout=output.read(), stderr=process.stderr.read(), code=process.wait())


def test_pins_stay_until_promote_moves_them_and_rebuilds(edited):
    pinned = edited.refs("raw_orders")[PIN]
    edited.append("raw_orders", id=[4], amount=[40])

    assert edited.reble("status", code=3).data["data"]["drifted"] == [
        {
            "table": "default.raw_orders",
            "kind": "pin",
            "expected": pinned,
            "current_main": edited.refs("raw_orders")["main"],
        }
    ]
    edited.reble("run")
    edited.reble("run", "--force")
    edited.reble("status", code=3)
    assert edited.refs("raw_orders")[PIN] == pinned
    assert edited.values("orders", "local") == [1, 2, 3]

    promoted = edited.reble("promote")
    fresh = promoted.data["promote_diff"]["default.orders"]
    assert (fresh["added"], fresh["newer_input"]["added"]) == (1, 1)
    assert edited.values("totals") == [100]


def test_ff_only_and_dry_run_leave_a_drifted_branch_as_it_is(edited):
    edited.append("raw_orders", id=[4], amount=[40])
    before = edited.fingerprint()

    assert "raw_orders" in edited.reble("promote", "--ff-only", code=4).error
    assert edited.reble("promote", "--dry-run").data["would"].startswith("re-run")
    assert edited.fingerprint() == before


def test_a_rebuild_that_fails_on_the_new_data_publishes_nothing(shop):
    shop.edit("orders", "amount > 10", "if(amount < 0, error('negative'), true)")
    shop.reble("run")
    shop.append("raw_orders", id=[4], amount=[-1])

    assert "negative" in shop.reble("promote", code=4).error
    assert shop.values("orders") == [2, 3]


def test_the_first_rows_of_an_empty_input_are_drift(project):
    project.create("raw", pa.schema({"id": pa.int64()}))
    project.model("counted", "select count(*) as n from raw")
    project.reble("run")
    project.append("raw", id=[1])

    assert drifted(project) == [("default.raw", "pin")]
    assert project.query("select count(*) from raw") == [(0,)]
    project.reble("promote")
    assert project.values("counted") == [1]


def test_an_input_rolled_back_is_drift_and_stale(shop):
    older = shop.refs("raw_orders")["main"]
    shop.append("raw_orders", id=[4], amount=[40])
    shop.publish("--refresh")
    shop.reble("run", "--models", "orders")

    shop.table("raw_orders").manage_snapshots().rollback_to_snapshot(older).commit()

    assert drifted(shop) == [("default.raw_orders", "pin")]
    assert shop.publish("--refresh").ran == {"orders", "totals"}
    assert shop.values("totals") == [50]


@pytest.mark.parametrize("table", ["raw_orders", "orders"])
def test_a_compaction_is_neither_drift_nor_stale(shop, table):
    shop.reble("run", "--models", "orders")
    before = shop.refs(table)["main"]

    compact(shop.table(table))

    assert shop.refs(table)["main"] != before
    shop.reble("status")
    assert shop.publish("--refresh").data["status"].startswith("empty scope")
    shop.reble("promote", "--ff-only")
    assert shop.values("orders") == [2, 3]


def test_a_new_column_in_the_table_on_main_is_drift(edited):
    with edited.table("orders").update_schema() as update:
        update.add_column("note", StringType())

    assert drifted(edited) == [("default.orders", "base")]


def test_writes_to_a_branch_and_to_main_do_not_mix(project):
    project.model("ids", "select 1::bigint as id")
    project.publish()
    project.model("ids", "select id from range(1, 4) t(id)")
    project.reble("run")
    project.append("ids", id=[9])

    project.edit("ids", "t(id)", "t(id) where id <> 2")
    project.reble("run")

    assert project.values("ids", "local") == [1, 3]
    assert project.values("ids") == [1, 9]
    assert drifted(project) == [("default.ids", "base")]


def test_a_table_with_no_snapshot_stays_empty_on_main(project):
    project.create("ids", pa.schema({"id": pa.int64()}))
    project.model("ids", "select id from range(1, 4) t(id)")
    project.reble("run")
    project.edit("ids", "t(id)", "t(id) where id <> 2")
    project.reble("run")

    assert project.values("ids", "local") == [1, 3]
    assert project.values("ids") == []


def test_promote_refuses_rows_that_another_tool_wrote_to_the_branch(edited):
    edited.table("orders").append(pa.table({"id": [7], "amount": [70]}), branch="local")

    assert "another tool" in edited.reble("promote", code=4).error
    assert edited.values("orders") == [2, 3]


def test_a_row_that_reaches_main_during_a_promote_survives(edited):
    edited.append("raw_orders", id=[4], amount=[40])

    with promote_held_in_its_rebuild(edited) as outcome:
        edited.append("orders", id=[9], amount=[90])

    assert outcome["code"] == 4
    assert "drift: default.orders" in outcome["stderr"]
    assert edited.values("orders") == [2, 3, 9]
    assert edited.values("totals") == [50]


def test_promote_rebuilds_once_though_an_input_keeps_growing(edited):
    edited.append("raw_orders", id=[4], amount=[40])

    with promote_held_in_its_rebuild(edited) as outcome:
        edited.append("raw_orders", id=[5], amount=[50])
        edited.append("raw_orders", id=[6], amount=[60])

    assert outcome["code"] == 0, outcome["stderr"]
    assert outcome["stdout"].count("orders: ran") == 1
    assert edited.values("orders") == [1, 2, 3, 4]
    assert edited.publish("--refresh").ran == {"orders", "totals"}
    assert edited.values("totals") == [210]


def test_a_pin_on_an_old_snapshot_outlives_the_expiry_of_other_engines(project):
    project.configure("  ttl_days: 7\n")
    project.append("raw_orders", id=[1])
    table = project.table("raw_orders")
    now = table.current_snapshot().timestamp_ms
    with open(table.metadata_location.removeprefix("file://"), "r+") as file:
        aged = file.read().replace(str(now), str(now - 90 * DAY_MS))
        file.seek(0)
        file.write(aged)
        file.truncate()
    project.model("orders", "select id from raw_orders")

    project.reble("run")

    def kept_by_java(name, ref_name, at_ms):
        """RemoveSnapshots ages a ref from its snapshot, not from the ref's creation."""
        metadata = project.table(name).metadata
        ref = metadata.refs[ref_name]
        age = at_ms - metadata.snapshot_by_id(ref.snapshot_id).timestamp_ms
        return ref.max_ref_age_ms is None or age <= ref.max_ref_age_ms

    assert project.table("raw_orders").snapshot_by_name(PIN).timestamp_ms == now - 90 * DAY_MS
    assert kept_by_java("raw_orders", PIN, now + 7 * DAY_MS)
    assert kept_by_java("orders", "local", now + 7 * DAY_MS)


def test_a_pin_keeps_the_columns_that_the_input_had(edited):
    with edited.table("raw_orders").update_schema() as update:
        update.rename_column("amount", "cents")

    edited.reble("run", "--force")

    assert edited.values("totals", "local") == [60]
    assert drifted(edited) == [("default.raw_orders", "pin")]
    assert "amount" in edited.reble("promote", code=4).error


def test_an_input_dropped_and_made_again_is_drift(edited):
    edited.catalog.drop_table("default.raw_orders")
    edited.append("raw_orders", id=[7], amount=[70])

    assert drifted(edited) == [("default.raw_orders", "pin")]
    edited.reble("promote")
    assert edited.values("totals") == [70]


def test_a_branch_survives_the_expiry_of_every_snapshot_without_a_ref(edited):
    edited.append("raw_orders", id=[4], amount=[40])
    for name in ("raw_orders", "orders", "totals", "_reble_state"):
        expiry = edited.table(name).maintenance.expire_snapshots()
        expiry.older_than(datetime.now(timezone.utc) + timedelta(days=1)).commit()

    assert edited.reble("diff").diffs["orders"]["added"] == 1
    assert edited.query("select count(*) from raw_orders") == [(3,)]
    edited.reble("promote")
    assert edited.values("totals") == [100]


def test_a_promote_that_is_killed_publishes_nothing_and_can_be_repeated(edited):
    edited.append("raw_orders", id=[4], amount=[40])

    with promote_held_in_its_rebuild(edited) as outcome:
        outcome["process"].kill()

    assert (edited.values("orders"), edited.values("totals")) == ([2, 3], [50])
    edited.reble("promote", "--ff-only", code=4)
    edited.reble("promote")
    assert (edited.values("orders"), edited.values("totals")) == ([1, 2, 3, 4], [100])
