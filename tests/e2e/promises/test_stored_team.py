"""This version carries on the work in each release's team warehouse, as PyIceberg confirms."""

from datetime import UTC, datetime

import pytest
from orphan_removal import remove_unreached_files
from pyiceberg.manifest import FileFormat
from stored_team import SALES, SHOPS, TIDY, load
from stored_warehouse import Checkout, archives, unpacked
from upkeep import expire_all, maintain
from views import put_view

LINES = [(n, 20 if n == 1 else 10) for n in range(100)]


@pytest.fixture(params=archives("team"), ids=lambda archive: archive.name)
def stored(request, tmp_path):
    with unpacked(request.param, tmp_path) as checkout:
        yield checkout


@pytest.fixture
def main(stored):
    """With the cut-off promote taken back, and the input mended that failed the refresh."""
    stored.reble("promote", "--abort", *TIDY)
    stored.reble("revert", stored.reble("log").data["loads"][0]["id"])
    return stored


def versions(main: Checkout) -> list[tuple]:
    """Each with whether it is open."""
    return [(shop, city, until is None) for shop, city, _, until in main.rows("shop_history")]


def test_reading_it_finds_the_work_and_writes_nothing(stored):
    before = stored.fingerprint()

    branches = stored.reble("branch", "list").data["branches"]
    assert {each["changeset"] for each in branches} == {"vat", "afresh", "backfill", "tidy"}
    (failed,) = stored.reble("status").data["health"]["failed_refresh"]["models"]
    assert failed["model"] == "codes" and "converted" in failed["reason"]
    log = stored.reble("log").data
    assert len(log["promotes"]) == 5
    assert [each["status"] for each in log["loads"] if "notes" in each["table"]] == [
        "reverted",
        "loaded",
    ]
    sql = stored.reble("log", "marts.takings").data["states"][0]["sql"]
    assert "create macro gross" in sql and "where id < 2" in sql
    first = log["promotes"][-1]["id"]
    assert stored.query("select sum(amount)::int from lines", "--as-of", first) == [(1000,)]
    assert stored.fingerprint() == before


def test_nothing_is_edited_or_stale_and_the_failure_is_cleared(main):
    assert main.reble("status").data["edited"] == []
    is_another_day = main.values("dated") != [datetime.now(UTC).date()]
    assert main.publish("--refresh").ran == ({"dated"} if is_another_day else set())
    assert main.reble("status").data["health"]["failed_refresh"] is None
    assert (main.values("shop_log"), main.values("codes")) == (["Oslo"] * 2 + ["Riga", "Rome"], [7])


def test_increments_go_on_from_kept_rows_and_delete_files_through_upkeep(main):
    for table, marks in (("lines", FileFormat.PARQUET), ("timed", FileFormat.PUFFIN)):
        tasks = main.table(table).scan().plan_files()
        assert {file.file_format for task in tasks for file in task.delete_files} == {marks}
        assert [row[:2] for row in main.rows(table)] == LINES
    expire_all(main, "totals")
    maintain(main, "orphans", "totals", "--delete", "--older-than", "0")
    load(
        main, "raw_sales", "more.csv", SALES + "2,0,0\n100,0,7\n", "--mode", "upsert", "--key", "id"
    )

    results = main.publish("--refresh", "--verify").results

    assert {results[name]["mode"] for name in ("lines", "timed", "totals")} == {"incremental"}
    assert "only the change was taken into its kept rows" in results["totals"]["reason"]
    assert main.rows("totals") == [(101, 1007)]
    for table in ("lines", "timed"):
        assert [row[:2] for row in main.rows(table)] == [*LINES[:2], (2, 0), *LINES[3:], (100, 7)]


def test_tables_with_memory_take_their_next_step(main):
    load(main, "raw_shops", "last.csv", SHOPS + "1,Bern,2022-05-01\n", "--mode", "replace")

    main.publish("--refresh")

    closed = [(0, "Oslo", False), (1, "Riga", False), (1, "Rome", False)]
    assert versions(main) == [closed[0], (1, "Bern", True), *closed[1:]]
    assert main.values("shop_log") == ["Bern", "Oslo", "Oslo", "Riga", "Rome"]
    assert main.rows("city_shops") == [("Bern", 1), ("Oslo", 0), ("Riga", 1), ("Rome", 1)]
    # Those years are finished, so they are not computed again.
    assert [city for _, city in main.rows("openings")] == ["Oslo", "Rome"]


def test_a_backfill_goes_on_after_its_finished_batches(stored):
    backfill, mine = Checkout(stored.folder, "backfill"), ("--change-set", "backfill")
    stored.reble("promote", "--abort", *TIDY)
    finished = stored.refs("years")["backfill"]

    assert "too late" in backfill.reble("run", *mine, code=1).error
    assert stored.refs("years")["backfill"] == finished
    assert [city for _, city in stored.rows("years", "backfill")] == ["Oslo"]
    assert "years" in backfill.reble("promote", *mine, code=4).error

    backfill.write("last_year.csv", "last\n9999\n")
    backfill.reble("run", *mine)
    backfill.reble("promote", *mine)
    assert [city for _, city in stored.rows("years")] == ["Oslo", "Riga"]


def test_a_branch_keeps_its_order_to_start_afresh(main):
    mine = ("--change-set", "afresh")
    assert "--discard" in main.reble("promote", *mine, code=4).error

    main.reble("promote", "--discard", "shop_history", *mine)

    assert versions(main) == [(0, "Oslo", True), (1, "Riga", True)]


def test_a_branch_keeps_its_variable_and_its_baseline_has_the_recorded_definitions(main):
    load(main, "raw_sales", "more.csv", SALES + "0,0,20\n", "--mode", "upsert", "--key", "id")

    promote = main.reble("promote", "--change-set", "vat")

    assert main.values("marts.takings") == [60]
    samples = promote.data["promote_diff"]["marts.takings"]["samples"]
    assert samples["removed"] == [{"total": 48}]


@pytest.mark.parametrize(
    ("file", "text", "model", "values"),
    [
        ("seeds/regions.csv", "city,region\nBern,west\n", "regions", ["Bern"]),
        ("macros/tax.sql", "create macro gross(net) as net;", "marts.takings", [30]),
        ("rates.csv", "rate\n4\n", "rated", [4]),
    ],
)
def test_an_edit_to_what_a_model_is_made_from_builds_it_alone(main, file, text, model, values):
    main.write(file, text)

    assert main.publish().ran == {model}
    assert main.values(model) == values


def test_a_replaced_view_is_noticed(main):
    put_view(main, "north", "shop long", "select shop from raw_shops where city = 'Riga'")

    assert main.publish("--refresh").ran - {"dated"} == {"northern"}
    assert main.values("northern") == [1]


def test_descriptions_are_kept_from_a_checkout_that_is_behind_and_reverted(main):
    def described() -> tuple[str, str]:
        table = main.table("marts.takings")
        return table.properties["comment"], table.schema().find_field("total").doc

    main.edit("takings", "What the shops took.", "What we took.")
    main.publish(env={"USER": "ben"})
    assert described() == ("What the shops took.", "With tax.")

    main.reble("revert", main.reble("log", "marts.takings").data["states"][0]["promote"])
    assert described() == ("What we took.", "With tax.")
    assert main.values("marts.takings") == [36]


def test_reverted_sql_does_not_come_back_by_accident(main):
    main.edit("northern", "select shop", "select shop + 5 as shop")

    assert "revert" in main.publish(code=4).error
    assert main.values("northern") == [0]


def test_a_compacted_input_keeps_its_age(stored):
    (compaction,) = stored.table("raw_parts").snapshots()
    inputs = stored.reble("status").data["health"]["inputs"]

    (age,) = [each for each in inputs if each["table"] == "default.raw_parts"]
    assert (age["status"], age["exact"]) == ("fresh", True)
    assert compaction.summary.operation.value == "replace"


def test_loaded_files_are_remembered_unless_they_were_reverted(stored):
    for file in ("notes.csv", "wrong_notes.csv"):
        stored.reble("load", "raw_notes", stored.root / "data" / file)

    assert stored.values("raw_notes") == [1, 2]


def test_a_retirement_and_a_rename_hold_and_are_reverted_after_orphan_removal(main):
    assert "retired" in main.reble("query", "from obsolete", code=1).error
    behind = Checkout(main.folder, "behind")
    assert "old_name" in behind.publish(code=4).error
    assert (main.values("obsolete"), main.values("new_name")) == ([], [1])
    remove_unreached_files(main, "_reble_state")

    main.reble("revert")

    assert (main.values("obsolete"), main.values("old_name")) == ([0], [1])
    assert not main.has_table("new_name")


@pytest.mark.parametrize("is_aborted_first", [False, True])
def test_a_cut_off_departure_is_finished(stored, is_aborted_first):
    tidy = Checkout(stored.folder, "tidy")
    if is_aborted_first:
        tidy.reble("promote", "--abort", *TIDY)
        assert (stored.values("moving"), stored.values("spare")) == ([3], [2])

    tidy.reble("promote", *TIDY)

    assert (stored.values("moved"), stored.values("spare")) == ([4], [])
    assert not stored.has_table("moving")


def test_only_a_check_or_unit_test_that_no_promote_has_seen_runs_by_itself(main):
    assert "checks" not in main.reble("run").data
    test = main.root / "tests/shop_count.yml"
    test.write_text(test.read_text().replace("n: 1", "n: 2"))

    assert "counts" in main.publish(code=4).error
