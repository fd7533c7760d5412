"""A model that is deleted or renamed takes its table along, and no checkout does so by accident."""

from datetime import UTC, datetime

import pytest
from orphan_removal import remove_unreached_files

NIGHTLY = ("run", "--refresh", "--change-set", "local")


@pytest.fixture
def repo(shop):
    shop.git_init()
    return shop


def delete(project, model: str) -> None:
    (project.root / f"models/{model}.sql").unlink()


def move(project, old: str, new: str, header: str = "") -> None:
    project.write(f"models/{new}.sql", header + (project.root / f"models/{old}.sql").read_text())
    delete(project, old)


def test_a_deletion_is_run_diffed_promoted_and_reverted(repo):
    repo.git("switch", "--create", "work")
    delete(repo, "totals")

    assert repo.reble("status").data["retired"] == ["default.totals"]
    assert "has no branch" in repo.reble("promote", code=2).error
    assert "default.totals: to be retired" in repo.cli("run").stdout
    assert repo.reble("diff").diffs["totals"]["removed"] == 1
    assert "the branch work retires" in repo.reble("query", "from totals", code=1).error
    assert repo.values("totals") == [50]
    repo.reble("promote", "--expect", "no-removed-rows", code=4)
    assert repo.reble("promote").data["results"]["default.totals"]["status"] == "retired"

    assert repo.rows("totals") == []
    assert "was retired" in repo.reble("query", "from totals", code=1).error
    assert repo.reble("status").data["tables_without_model"] == []
    assert repo.reble("log").data["promotes"][0]["retired"] == ["default.totals"]
    assert repo.reble("log", "totals").data["states"][0]["operation"] == "retire"
    remove_unreached_files(repo, "totals")
    assert repo.reble("gc", "--before", 0).data["dropped_tables"] == []

    repo.reble("revert")
    assert repo.values("totals") == [50]
    assert "that was reverted" in repo.reble("run").warning
    repo.git("checkout", "models")
    assert "nothing is stale" in repo.reble(*NIGHTLY).data["status"]


def test_main_retires_a_committed_deletion_and_the_nightly_refresh_none(repo):
    delete(repo, "totals")
    assert "is not committed" in repo.reble("run", code=4).error
    repo.commit()
    repo.reble(*NIGHTLY)
    repo.reble("run", "--expect", "min-rows=1", code=4)
    assert repo.values("totals") == [50]

    repo.reble("run")

    assert repo.rows("totals") == []


def test_a_checkout_that_is_behind_retires_nothing_and_brings_nothing_back(repo):
    ben = repo.clone("ben")
    repo.model("extra", "select 1 as n")
    delete(repo, "totals")
    repo.commit()
    repo.reble("run")

    assert "retired" not in ben.reble("status").data
    assert "whose table was retired" in ben.reble("run", code=4).error
    ben.reble(*NIGHTLY, code=4)
    assert (repo.values("extra"), repo.rows("totals")) == ([1], [])

    ben.reble("run", "--models", "totals")
    assert repo.values("totals") == [50]


def test_a_deletion_does_not_erase_an_edit_that_it_has_not_seen(repo):
    ben = repo.clone("ben")
    ben.git("switch", "--create", "work")
    delete(ben, "totals")
    ben.reble("run")
    repo.edit("totals", "sum", "max")
    repo.commit()
    repo.reble("run")

    assert "has new SQL" in ben.reble("promote", code=4).error
    assert "history lacks" in ben.reble("run").warning
    ben.reble("promote", code=4)
    assert repo.values("totals") == [30]


def test_a_published_reader_blocks_and_an_open_one_cannot_publish_the_empty_table(shop):
    ben, eve = shop.copy("ben"), shop.copy("eve", "eve")
    ben.model("doubled", "select total * 2 as n from totals")
    ben.publish()
    eve.model("halved", "select total // 2 as n from totals")
    eve.reble("run")
    delete(shop, "totals")
    assert "empty scope" in shop.reble("run").data["status"]

    shop.reble("run", "--models", "totals")
    assert "published models read it: doubled" in shop.reble("promote", code=4).error
    shop.reble("run", "--models", "doubled")
    shop.reble("promote")

    assert shop.rows("totals") == shop.rows("doubled") == []
    assert "totals was retired" in eve.reble("promote", code=4).error


def test_a_model_whose_folder_gives_its_namespace_is_retired(shop):
    shop.configure("namespaces:\n  marts: marts\n")
    shop.write("models/marts/brief.sql", "select 1 as n")
    shop.publish()
    config = (shop.root / "reble.yml").read_text()
    shop.git_init()
    shop.write("reble.yml", config.replace("git_sync: false", "git_sync: true"))
    shop.commit()
    shop.git("switch", "--create", "tidy")
    delete(shop, "marts/brief")

    assert shop.reble("run").data["retired"] == ["marts.brief"]


def test_a_load_does_not_share_a_folder_with_a_renamed_table(shop):
    move(shop, "totals", "sums", "-- renamed_from: totals\n")
    shop.publish()
    shop.reble("load", "totals", shop.write("totals.csv", "n\n1\n"))

    assert shop.table("totals").location() != shop.table("sums").location()


def test_a_declared_input_stays(repo):
    repo.write(
        "reble.yml", (repo.root / "reble.yml").read_text() + "lineage:\n  inputs: [totals]\n"
    )
    delete(repo, "totals")
    repo.commit()

    repo.reble("run")
    assert "lineage.inputs keeps" in repo.reble("run", "--models", "totals", code=2).error
    assert repo.values("totals") == [50]


def test_remembered_rows_are_retired_only_when_named(shop):
    shop.model("seen", "select id from orders", kind="append")
    shop.publish()
    delete(shop, "seen")
    assert "on a branch" in shop.publish("--models", "seen", code=4).error
    shop.reble("run", "--models", "seen")

    assert "2 rows of seen" in shop.reble("promote", code=4).error
    shop.reble("promote", "--discard", "seen")
    assert shop.rows("seen") == []
    shop.reble("revert")
    assert shop.values("seen") == [2, 3]


def test_git_mv_renames_the_table_at_promote_and_revert_renames_it_back(repo):
    uuid, first = repo.table("orders").metadata.table_uuid, repo.refs("orders")["main"]
    ben = repo.clone("ben")
    repo.git("switch", "--create", "work")
    repo.git("mv", "models/orders.sql", "models/sales.sql")
    assert "totals reads orders, which is renamed" in repo.reble("run", code=6).error
    repo.edit("totals", "orders", "sales")

    assert repo.reble("run").ran == {"totals"}
    repo.edit("sales", "> 10", "> 0")
    repo.reble("run")
    diff = repo.reble("diff")
    assert diff.data["renamed"] == [{"from": "default.orders", "to": "default.sales"}]
    assert (diff.diffs["orders"]["added"], diff.diffs["orders"]["removed"]) == (1, 0)
    assert repo.query("select count(*) from sales") == [(3,)]
    assert (repo.values("orders"), repo.has_table("sales")) == ([2, 3], False)
    before = datetime.now(UTC).isoformat()
    assert set(repo.reble("promote").data["results"]) == {"default.sales", "default.totals"}

    assert (repo.values("sales"), repo.has_table("orders")) == ([1, 2, 3], False)
    assert repo.table("sales").metadata.table_uuid == uuid
    assert repo.table("sales").snapshot_by_id(first) and set(repo.refs("sales")) == {"main"}
    assert repo.query("select count(*) from orders", "--as-of", before) == [(2,)]
    assert "nothing is stale" in repo.reble(*NIGHTLY).data["status"]
    assert "was renamed to sales" in ben.reble("run", "--dry-run").warning
    ben.reble("run", code=4)

    repo.reble("revert")
    assert (repo.refs("orders"), repo.has_table("sales")) == ({"main": first}, False)
    assert "nothing is stale" in ben.reble(*NIGHTLY).data["status"]
    repo.reble("run")
    assert "reverted" in repo.reble("promote", code=4).error


@pytest.mark.parametrize("kind", ["append", "history"])
def test_a_renamed_table_goes_on_from_its_remembered_rows(project, kind):
    def night(number: int) -> None:
        project.write("day.csv", f"id\n{number}\n")
        project.reble("load", "today", "day.csv", "--mode", "replace")
        project.publish("--refresh")

    project.model("seen", "from today", kind=kind, key="id")
    night(1)
    night(2)
    move(project, "seen", "known", "-- renamed_from: seen\n")
    renamed = project.publish().data["published"]["promote"]
    assert project.values("known") == [1, 2]

    night(3)

    assert project.values("known") == [1, 2, 3]
    project.reble("revert", renamed, "--with-refreshes")
    assert project.values("seen") == [1, 2]


def test_a_move_to_another_namespace_is_a_rename_that_no_older_checkout_undoes(repo):
    ben = repo.clone("ben")
    uuid = repo.table("orders").metadata.table_uuid
    repo.git("switch", "--create", "work")
    repo.edit("orders", "-- key", "-- model: marts.orders\n-- key")

    assert repo.reble("run").ran == set()
    repo.reble("promote")

    assert repo.table("marts.orders").metadata.table_uuid == uuid
    assert "nothing is stale" in repo.reble(*NIGHTLY).data["status"]
    assert "was renamed to marts.orders" in ben.reble("run", code=4).error
    repo.reble("revert")
    assert (repo.values("orders"), repo.has_table("marts.orders")) == ([2, 3], False)


def test_the_table_of_a_model_that_becomes_inline_is_retired(repo):
    repo.git("switch", "--create", "work")
    repo.edit("orders", "-- key", "-- kind: inline\n-- key")
    repo.reble("run")

    assert repo.reble("promote").data["retired"] == ["default.orders"]
    assert (repo.rows("orders"), repo.values("totals")) == ([], [50])
    assert repo.query("select count(*) from orders") == [(2,)]


def test_a_deleted_seed_is_retired(repo):
    seed = repo.write("seeds/countries.csv", "code\nno\n")
    repo.commit()
    repo.reble("run")
    seed.unlink()
    repo.commit()

    assert repo.reble("run").data["retired"] == ["default.countries"]
    assert repo.rows("countries") == []


def test_a_late_entry_takes_the_place_of_the_new_table_and_the_old_name_gets_a_new_folder(shop):
    move(shop, "totals", "sums")
    shop.reble("run")
    shop.edit("sums", "select", "-- renamed_from: totals\nselect")
    shop.reble("promote", code=4)
    shop.reble("run")
    shop.reble("promote")
    shop.model("totals", "select 1 as n")
    shop.publish("--models", "totals")

    remove_unreached_files(shop, "totals")
    remove_unreached_files(shop, "sums")
    assert (shop.values("sums"), shop.values("totals")) == ([50], [1])
    assert len(shop.reble("log", "sums").data["states"]) == 2


@pytest.mark.parametrize(
    ("old", "code", "error"),
    [
        ("orders", 6, "sums.sql:1: sums cannot be renamed from orders: another model"),
        ("raw_orders", 6, "no model of this project built that table"),
        ("models/totals.sql", 6, "sums.sql:1: renamed_from takes the name"),
        ("totals", 4, "there is a table default.sums"),
    ],
)
def test_a_rename_that_cannot_be_done_writes_nothing(shop, old, code, error):
    shop.append("sums", n=[1])
    move(shop, "totals", "sums", f"-- renamed_from: {old}\n")
    before = shop.fingerprint()

    assert error in shop.reble("run", code=code).error
    assert shop.fingerprint() == before
