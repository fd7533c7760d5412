"""This version opens each release's warehouse and carries on its work, as PyIceberg confirms."""

import json

import pytest
from migrating import history, names
from orphan_removal import remove_unreached_files
from stored_warehouse import COPY, Checkout, archives, unpacked
from upkeep import data_files, edit_metadata, expire_all, maintain

ORDERS = [(2, 20), (3, 30)]
CUT = ("--change-set", "cut")


@pytest.fixture(params=archives(), ids=lambda archive: archive.name)
def main(request, tmp_path):
    with unpacked(request.param, tmp_path) as checkout:
        yield checkout


@pytest.mark.parametrize("kind", ["warehouse", "team", "dbt"])
def test_this_release_has_a_warehouse(bare, kind):
    major, minor, _ = bare.cli("--version").stdout.split()[1].split(".", 2)
    assert f"{kind}-{major}.{minor}.tar.xz" in [archive.name for archive in archives(kind)]


def test_reading_it_finds_the_work_and_writes_nothing(main):
    before = main.fingerprint()

    branches = main.reble("branch", "list").data["branches"]
    assert {each["changeset"]: sorted(each["scope"]) for each in branches} == {
        "fix": ["largest", "orders", "totals"],
        "rename": ["orders", "totals"],
        "cut": ["store_count", "stores"],
    }
    newest, first = main.reble("log").data["promotes"]
    assert (newest["changeset"], newest["migrations"]) == ("more-orders", ["0003"])
    states = main.reble("log", "orders").data["states"]
    assert [(each["promote"], each["rows"], each["sql"].strip()[-4:]) for each in states] == [
        (newest["id"], 2, "> 10"),
        (first["id"], 1, "> 20"),
    ]
    assert main.reble("schema", "check").data["pending"] == 0
    assert main.reble("gc").data["expired_branches"] == []
    assert main.query("from orders", "--branch", "main") == main.rows("orders") == ORDERS
    assert main.fingerprint() == before


def test_provenance_still_tells_what_is_stale_and_what_was_replaced(main):
    cut = Checkout(main.folder, "cut")
    cut.reble("promote", *CUT)
    assert cut.publish("--refresh").data["status"].startswith("empty scope")

    cut.append("raw_stores", id=[4])
    refresh = cut.publish("--refresh")
    assert refresh.ran == {"stores", "store_count"}
    assert refresh.results["stores"]["mode"] == "incremental"
    assert main.values("stores") == [2, 3, 4]

    cut.edit("orders", "> 10", "> 20")
    assert "update the checkout" in cut.publish(code=4).error


def test_a_reformatted_model_keeps_its_fingerprint(main):
    main.edit("orders", "select", "-- A remark.\nSELECT")
    assert "orders" not in main.reble("status").data["edited"]


def test_an_open_branch_is_diffed_and_promoted_with_its_new_schema(main):
    fix, mine = Checkout(main.folder, "fix"), ("--change-set", "fix")
    status = fix.reble("status", *mine).data["data"]
    assert not set(status["un_run_changes"]) & set(status["scope"])
    diff = fix.reble("diff", *mine).diffs["orders"]
    assert (diff["added"], diff["schema_delta"]["added"]) == (1, ["doubled"])

    fix.reble("promote", "--ff-only", *mine)

    assert main.rows("orders") == [(1, 10, 20), (2, 20, 40), (3, 30, 60)]
    assert (main.values("totals"), main.values("largest")) == ([60], [60])
    assert not [ref for ref in main.refs("raw_orders") if "fix" in ref]


def test_a_pin_holds_through_upkeep_until_promote_rebuilds(main):
    fix, mine = Checkout(main.folder, "fix"), ("--change-set", "fix")
    main.append("raw_orders", id=[4], amount=[40])
    for table in ("raw_orders", "orders"):
        expire_all(main, table)
        maintain(main, "orphans", table, "--delete", "--older-than", "0")

    assert main.values("raw_orders", "reble_pin__fix__raw_orders") == [1, 2, 3]
    assert fix.query("select max(id) from raw_orders", *mine) == [(3,)]
    fix.reble("status", *mine, code=3)
    fix.reble("promote", *mine)
    assert main.values("totals") == [100]


def test_a_discarded_branch_takes_its_refs_and_gc_its_new_table(main):
    main.reble("branch", "discard", "fix")
    assert set(main.refs("orders")) == {"main", "rename"}

    main.reble("gc", "--before", 0)
    assert (set(main.refs("raw_orders")), main.has_table("largest")) == ({"main"}, False)


def test_a_rehearsed_revision_is_promoted(main):
    Checkout(main.folder, "rename").reble("promote", "--ff-only", "--change-set", "rename")

    assert (names(main, "raw_orders"), history(main)["0004"]) == (["id", "cents"], "applied")
    assert main.rows("orders") == ORDERS


def test_an_unfinished_promote_is_finished(main):
    assert (main.values("stores"), main.values("store_count")) == ([2, 3], [3])

    results = main.reble("promote", *CUT).data["results"]

    assert results["default.stores"]["status"] == "promoted (resumed)"
    assert (main.values("stores"), main.values("store_count")) == ([2, 3], [2])


def test_an_unfinished_promote_is_aborted(main):
    main.reble("promote", "--abort", *CUT)

    assert (main.values("stores"), main.values("store_count")) == ([1, 2, 3], [3])
    assert main.values("stores", "cut") == [2, 3]


def test_a_promote_is_reverted_and_the_revisions_before_it_are_undone(main):
    main.reble("promote", "--abort", *CUT)

    assert main.reble("revert").data["rolled_back"] == ["0003"]
    assert (main.rows("orders"), main.values("totals")) == ([(3, 30)], [30])
    assert names(main, "raw_stores") == ["id"]

    main.reble("schema", "rollback")
    assert main.rows("raw_orders") == [(1, 10, "first"), (2, 20, "second"), (3, 30, "third")]
    assert main.values("notes") == [7]
    assert history(main) == {"0001": "applied", "0002": "rolled_back", "0003": "rolled_back"}


@pytest.mark.parametrize(
    ("checkout", "command"), [("cut", "promote --change-set cut"), ("fix", "run --force")]
)
def test_promote_records_move_to_where_orphan_removal_spares_them(main, checkout, command):
    before = main.reble("log").data["promotes"]
    Checkout(main.folder, checkout).reble(*command.split())

    removed = remove_unreached_files(main, "_reble_state")

    assert len([file for file in removed if file.name.startswith("promote-")]) == 2
    assert main.reble("log").data["promotes"][-2:] == before
    main.reble("maintain", "expire", "--older-than", "0")
    for later in main.reble("log").data["promotes"][:-2]:
        main.reble("revert", later["id"])
    assert main.reble("revert", before[0]["id"]).data["rolled_back"] == ["0003"]
    assert main.rows("orders") == [(3, 30)]


def test_an_edited_revision_is_still_noticed(main):
    main.write("migrations/0001_notes.sql", "CREATE TABLE notes (id long);")
    problems = main.reble("schema", "check", code=3).data["problems"]
    assert "edited" in [problem["kind"] for problem in problems]


def test_a_copy_resumes_from_its_checkpoint(main):
    (staging,) = [head for ref, head in main.refs("event_archive").items() if ref != "main"]
    staged = main.table("event_archive").scan(snapshot_id=staging).plan_files()
    main.append("raw_events", id=[5])

    assert main.reble(*COPY).data["resumed"]

    assert main.values("event_archive") == [1, 2, 3, 4]
    assert set() < {task.file.file_path for task in staged} < set(data_files(main, "event_archive"))


# Formats of a later version


def assert_refused(checkout, culprit, *args):
    before = checkout.fingerprint()
    error = checkout.reble(*args, code=1).error
    assert culprit in error and "hint: upgrade reble" in error, error
    assert checkout.fingerprint() == before


@pytest.mark.parametrize(
    ("table", "commands"),
    [
        ("default._reble_state", ["status", "run --force", "gc", "maintain expire orders"]),
        ("_iceberg_ops._reble_state", ["schema status", "schema rollback"]),
    ],
)
def test_a_later_state_table_is_refused(main, table, commands):
    main.table(table).transaction().set_properties(
        {"reble.state.version": "2"}
    ).commit_transaction()
    for command in commands:
        assert_refused(main, table, *command.split())


def test_later_provenance_is_refused(main):
    def raise_format(metadata):
        for snapshot in metadata["snapshots"]:
            snapshot["summary"]["reble.format"] = "2"

    edit_metadata(main, "orders", raise_format)
    for command in ("status", "run --force", "log orders"):
        assert_refused(main, "default.orders", *command.split())


def test_a_later_checkpoint_is_refused(main):
    file = main.folder / "copy.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"version": 2}))
    assert_refused(main, "copy.json", *COPY)


def test_its_tables_belong_to_the_project_of_their_namespace(main):
    other = {"REBLE_WAREHOUSE__NAMESPACE": "finance"}
    for file in (main.root / "models").iterdir():
        file.unlink()
    main.model("orders", "select 1 as id", model="default.orders")

    assert "warehouse.namespace is default" in main.publish(code=4, env=other).error
    assert main.reble("status", env=other).data["tables_without_model"] == []
    assert "totals" in main.reble("status").data["tables_without_model"]
