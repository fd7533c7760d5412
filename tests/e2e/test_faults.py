"""Full disks, read-only folders, SIGKILL and wrong clocks, in the real program."""

import signal

import pytest
from faults import (
    COMMANDS,
    YEAR,
    Command,
    Trials,
    built,
    compacted,
    faulty,
    littered,
    on_main,
    with_csv,
)
from migrating import history, names, schema, sql_revision


@pytest.mark.parametrize("name", COMMANDS)
def test_a_fault_is_reported_and_the_command_can_be_repeated(shop, name, tmp_path_factory):
    trials = Trials(shop, COMMANDS[name], tmp_path_factory.mktemp("spare"))

    for at in trials.some_writes(2, 0.3):
        done = trials.run(fault="full", fault_at=at)
        if done.returncode != 0:
            assert done.returncode in (1, 2), done.stderr
            assert any(word in done.stderr for word in ("No space left", "disk")), done.stderr
        trials.check_recovery(done)

    for at in trials.some_writes(2, 0.7):
        done = trials.kill_by(at)
        assert done.returncode == -signal.SIGKILL
        trials.check_recovery(done)

    done = trials.run(fault="readonly")
    assert done.returncode in (1, 2)
    assert any(word in done.stderr for word in ("Read-only", "readonly", "right to delete"))
    assert on_main(shop) == trials.before


def test_commands_that_only_read_need_nothing_writable(shop):
    built(shop)
    sql_revision(shop, "0001_note", "ALTER TABLE raw_orders ADD COLUMN note string;")
    shop.forget()
    locked = faulty(shop, fault="readonly")

    assert shop.reble("query", "from totals", env=locked).data["rows"] == [[60]]
    assert shop.reble("diff", env=locked).diffs["orders"]["added"] == 1
    for words in (
        "log",
        "check",
        "lineage",
        "branch list",
        "run --dry-run",
        "gc --dry-run",
        "schema plan",
        "schema check",
        "maintain health",
        "maintain orphans",
        "maintain expire --dry-run",
        "copy raw_orders archive --dry-run",
    ):
        shop.reble(*words.split(), env=locked)
    assert not (shop.root / ".reble").exists()


def test_a_read_only_project_can_load_build_and_promote(shop):
    with_csv(shop)
    shop.edit("orders", "amount > 10", "amount > 20")
    shop.forget()
    locked = faulty(shop, fault="readonly", fault_under=shop.root)

    for words in ("load raw_orders more.csv", "run", "promote"):
        shop.reble(*words.split(), env=locked)

    assert shop.values("totals") == [70]


def test_a_read_only_catalog_is_named_and_leaves_no_file(shop):
    with_csv(shop)
    before = shop.fingerprint()
    locked = faulty(shop, fault="readonly", fault_under=shop.catalog_file)

    refusal = shop.reble("load", "raw_orders", "more.csv", code=2, env=locked)

    assert f"{shop.catalog_file}: attempt to write a readonly database" in refusal.error
    assert shop.fingerprint() == before


def test_a_full_disk_under_the_spill_files_fails_the_model(project):
    project.configure("engines:\n  duckdb:\n    memory_limit: 40MB\n    settings: {threads: 1}\n")
    project.model(
        "big", "select sum(n)::bigint n from (select distinct range n from range(3000000))"
    )
    full = faulty(project, fault="full", fault_under=project.root / ".reble/spill/")

    assert "No space left on device" in project.publish(code=1, env=full).error
    assert on_main(project) == {}

    project.publish()
    assert project.values("big") == [sum(range(3_000_000))]


@pytest.mark.parametrize("fault", ["full", "kill"])
def test_an_output_file_is_whole_or_absent(shop, fault):
    shop.write("out/keep", "")
    failing = faulty(shop, fault=fault, fault_at=2, fault_under=shop.root / "out")

    done = shop.cli("query", "from orders", "--output", "out/rows.csv", code=None, env=failing)

    assert done.returncode != 0
    assert not (shop.root / "out/rows.csv").exists()
    assert fault == "kill" or "out/rows.csv" in done.stderr


def test_repeating_a_rollback_that_was_killed_after_its_commit_undoes_no_more(
    shop, tmp_path_factory
):
    for number, column in enumerate("ab", 1):
        sql_revision(shop, f"000{number}_add", f"ALTER TABLE raw_orders ADD COLUMN {column} int;")
    schema(shop, "migrate")
    trials = Trials(shop, Command("schema rollback"), tmp_path_factory.mktemp("spare"))
    # The last commit gives the lease back.
    last = max(at for at, write in enumerate(trials.writes, 1) if write.endswith(".metadata.json"))
    trials.run(fault="kill", fault_at=last)

    assert "0002 is rolled back" in schema(shop, "rollback", code=1).error
    assert history(shop) == {"0001": "applied", "0002": "rolled_back"}

    schema(shop, "rollback")
    assert names(shop, "raw_orders") == ["id", "amount"]


@pytest.mark.parametrize("years", [5, -5])
def test_a_clock_that_disagrees_with_the_disk_changes_nothing(shop, years):
    with_csv(shop)
    compacted(shop)
    littered(shop)
    built(shop)
    before = shop.fingerprint()
    wrong = faulty(shop, fault_clock=years * YEAR)
    commands = ["load raw_orders more.csv", "promote", "maintain orphans --delete"]
    if years > 0:
        commands += ["gc", "maintain expire"]

    for words in commands:
        assert "this machine's clock says" in shop.reble(*words.split(), code=2, env=wrong).error

    assert shop.fingerprint() == before
    assert shop.reble("query", "from totals", env=wrong).data["rows"] == [[100]]


@pytest.mark.parametrize("years", [5, -5])
def test_users_whose_clocks_differ_keep_the_order_of_events(shop, years):
    """The disk agrees with each of them, so nothing can tell who is right."""
    skewed = faulty(shop, fault_clock=years * YEAR, fault_disk_clock=years * YEAR)
    with_csv(shop)
    sql_revision(shop, "0001_note", "ALTER TABLE raw_orders ADD COLUMN note string;")

    for first, second in (skewed, {}), ({}, skewed):
        shop.reble("load", "raw_orders", "more.csv", "--allow-repeat", env=first)
        schema(shop, "migrate", env=first)
        schema(shop, "rollback", env=second)
        shop.publish("--refresh", env=second)
        assert history(shop) == {"0001": "rolled_back"}
    assert shop.values("totals") == [130]
    shop.reble("revert", "--yes")
    assert shop.values("totals") == [90]

    # Java refuses a table whose logs are out of order, or later than its last update.
    for table in ("raw_orders", "totals", "_reble_state", "_iceberg_ops.migration_history"):
        metadata = shop.table(table).metadata
        for log in metadata.snapshot_log, metadata.metadata_log:
            times = [entry.timestamp_ms for entry in log] + [metadata.last_updated_ms]
            assert times == sorted(times)
    assert ("yet to come" in shop.reble("maintain", "health").warning) == (years > 0)

    shop.reble("maintain", "expire", env=skewed)
    shop.reble("maintain", "orphans", "--delete", env=skewed)
    assert shop.values("raw_orders") == [1, 2, 3, 4, 4]
    assert shop.values("totals") == [90]
