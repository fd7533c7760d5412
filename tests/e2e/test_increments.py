"""Increments, `explain` and `--verify`, with PyIceberg writing inputs and reading results."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from harness import Project, Reply
from pyiceberg.manifest import FileFormat
from upkeep import data_files, edit_metadata, expire_all, maintain

ALWAYS = ("--incremental", "always")
ANEW = "all rows were read once"
FROM_KEPT = "only the change was taken into its kept rows"


def sales(ids: range) -> pa.Table:
    numbers = pa.array(ids, pa.int64())
    shops, amounts = pc.bit_wise_and(numbers, 3), pc.bit_wise_and(numbers, 63)
    return pa.table({"id": numbers, "shop": shops, "amount": amounts})


def modes(reply: Reply) -> dict[str, str]:
    return {name: result["mode"] or result["status"] for name, result in reply.results.items()}


def refresh(project: Project, *args: object, **options) -> Reply:
    return project.publish("--refresh", *args, **options)


def local(location: str) -> Path:
    return Path(location.removeprefix("file://"))


def set_properties(project: Project, table: str, properties: dict[str, str]) -> None:
    project.table(table).transaction().set_properties(properties).commit_transaction()


def delete_formats(project: Project, table: str) -> list[FileFormat]:
    tasks = project.table(table).scan().plan_files()
    return [file.file_format for task in tasks for file in task.delete_files]


def kept_files(project: Project, table: str) -> list[Path]:
    summary = project.table(table).current_snapshot().summary
    return [local(kept["path"]) for kept in json.loads(summary["reble.kept"])]


# Choosing


def test_a_large_model_takes_increments_with_no_annotation(project):
    project.append("raw", sales(range(400_000)))
    project.append("shops", shop=[0, 1, 2, 3], city=["Oslo", "Oslo", "Rome", "Rome"])
    project.model("lines", "select id, city, amount from raw join shops using (shop)")
    project.model("cities", "select distinct city from shops")
    project.publish()
    first = set(data_files(project, "lines"))
    project.append("raw", id=[-1, -1, -2], shop=[2, 2, 4], amount=[None, None, 5])
    project.append("shops", shop=[4], city=["Riga"])

    run = refresh(project)

    assert modes(run) == {"lines": "incremental", "cities": "full"}
    assert (run.results["lines"]["rows_written"], run.results["lines"]["why_full"]) == (3, None)
    assert "too small" in run.results["cities"]["why_full"]
    assert run["warnings"] == []
    assert first < set(data_files(project, "lines"))
    lines = project.arrow("lines")
    assert lines.num_rows == 400_003
    assert sorted(lines.filter(pc.field("id") < 0)["city"].to_pylist()) == ["Riga", "Rome", "Rome"]

    project.table("raw").overwrite(sales(range(400_000, 800_000)))

    assert "would cost more" in refresh(project).results["lines"]["why_full"]
    assert pc.min(project.arrow("lines")["id"]).as_py() == 400_000


@pytest.mark.parametrize(
    ("setting", "flag", "incremental"),
    [
        ("auto", None, {"eager", "keyed"}),
        ("always", None, {"plain", "remark", "eager", "keyed"}),
        ("never", None, {"eager", "keyed"}),
        ("never", "always", {"plain", "remark", "eager", "off", "keyed", "keyed_off"}),
        ("always", "never", set()),
        ("always", "auto", set()),
    ],
)
def test_the_flag_comes_before_the_header_and_that_before_the_setting(
    project, setting, flag, incremental
):
    project.configure(f"compute_policy:\n  incremental: {setting}\n")
    project.append("raw", id=[1])
    headers = {
        "plain": {},
        "remark": {"incremental": "by day"},
        "eager": {"incremental": "always"},
        "off": {"incremental": "never"},
        "keyed": {"kind": "incremental", "key": "id"},
        "keyed_off": {"kind": "incremental", "key": "id", "incremental": "never"},
    }
    for name, header in headers.items():
        project.model(name, "select id from raw", **header)
    project.publish()
    project.append("raw", id=[2])

    run = refresh(project, *(["--incremental", flag] if flag else []))

    assert modes(run) == {n: "incremental" if n in incremental else "full" for n in headers}
    for name, result in run.results.items():
        assert (result["why_full"] is None) == (name in incremental)
        assert project.values(name) == [1, 2]


def test_the_header_is_no_edit_and_force_builds_in_full(shop):
    shop.edit("orders", "-- key: id", "-- key: id\n-- incremental: always")
    assert shop.reble("status").data["edited"] == []
    shop.append("raw_orders", id=[4], amount=[40])

    orders = refresh(shop, "--force", *ALWAYS).results["orders"]

    assert (orders["mode"], orders["why_full"]) == ("full", "--force")


def test_a_bad_value_is_refused_wherever_it_is_given(shop):
    before = shop.fingerprint()
    assert "always" in shop.cli("run", "--incremental", "often", code=2).stderr

    shop.model("more", "from orders", incremental="allways")
    error = shop.reble("run", code=6).error
    assert "models/more.sql:1" in error and "did you mean always?" in error

    shop.configure("compute_policy:\n  incremental: often\n")
    error = shop.reble("run", code=2).error
    assert "compute_policy.incremental" in error and "always" in error
    assert shop.fingerprint() == before


def test_changes_of_every_input_at_once_give_the_rows_of_a_full_build(project):
    project.append("a", k=[1, 1, 2, 3, None], x=[10, 10, 20, 30, 40])
    project.append("b", k=[1, 2, 2, None], y=[1, 2, 2, 3])
    queries = {
        "paired": "select a.k, x, y from a full join b on a.k = b.k",
        "unmatched": "from a where not exists (from b where b.k = a.k)",
        "listed": "from a where k not in (select k from b)",
        "above": "from a where x >= (select avg(x) from a as other where other.k = a.k)",
        "running": "select k, x, sum(x) over (partition by k order by x) as so_far from a",
        "remaining": "select k from a except all select k from b",
        "subtotals": "select k, sum(x) as x, count(*) as n from a group by rollup (k)",
        "best": "select k, sum(y) as y from b group by k order by y desc, k limit 2",
    }
    for name, sql in queries.items():
        project.model(name, sql)
        project.model(f"{name}_in_full", sql, incremental="never")
    project.configure("compute_policy:\n  incremental: always\n")
    project.publish()

    for lost, gained in (("k = 2", [1, 4]), ("k is null", [2, 2])):
        for table, column in (("a", "x"), ("b", "y")):
            project.table(table).delete(lost)
            project.append(table, **{"k": gained, column: [10, 50]})

        done = modes(refresh(project, "--verify"))

        for name in queries:
            assert (done[name], done[f"{name}_in_full"]) == ("incremental", "full")
            assert project.rows(name) == project.rows(f"{name}_in_full"), name


def test_a_rebuilt_parent_hands_on_only_the_difference(project):
    project.append("raw", sales(range(1000)))
    project.model("priced", "select id, shop, amount from raw")
    project.model(
        "doubled", "select id, shop, amount * 2 as amount from priced", partition_by="shop"
    )
    project.model("shops", "select shop, sum(amount)::bigint as total from doubled group by shop")
    project.publish()
    files, totals = set(data_files(project, "doubled")), dict(project.rows("shops"))
    project.edit("priced", "amount from", "if(id = 5, 105, amount) as amount from")

    run = project.reble("run", *ALWAYS, "--verify")

    assert modes(run) == {"priced": "full", "doubled": "incremental", "shops": "incremental"}
    assert run.results["priced"]["why_full"] == "its SQL is edited"
    diff = project.reble("diff").diffs["doubled"]
    assert (diff["added"], diff["removed"]) == (1, 1)
    assert dict(project.rows("shops")) == totals
    project.reble("promote")
    assert len(files & set(data_files(project, "doubled"))) == 3
    assert dict(project.rows("shops")) == totals | {1: totals[1] + 200}


# Explaining


def test_explain_gives_each_rule_with_its_line_and_writes_nothing(shop):
    shop.model(
        "sizes",
        "select o.amount, count(*) as n\n"
        "from orders o\n"
        "left join raw_orders r on r.id = o.id + 1\n"
        "group by o.amount",
    )
    before = shop.fingerprint()

    data = shop.reble("explain", "sizes").data
    text = shop.cli("explain", "sizes").stdout

    assert (data["mode"], data["incremental"], data["is_small"]) == ("incremental", "auto", True)
    assert (data["obstacle"], data["whole"]) == (None, None)
    rules = {(rule["place"], rule["what"].split(":")[0]) for rule in data["rules"]}
    assert {("models/sizes.sql:3", "an outer join"), ("models/sizes.sql:4", "a grouping")} <= rules
    assert text.startswith("sizes can be maintained from its inputs' changes\n")
    assert "  models/sizes.sql:4: a grouping" in text and "while it is this small" in text
    assert shop.fingerprint() == before


@pytest.mark.parametrize(
    ("sql", "what", "advice"),
    [
        ("select id from raw_orders\nlimit 9", "a LIMIT without ORDER BY", "add one"),
        ("select id,\nrandom() as luck from raw_orders", "random()", "derive the value"),
        ("select 1 as id,\nlist(id) as ids from raw_orders", "order in which", "ORDER BY"),
    ],
)
def test_explain_and_the_run_name_the_obstacle(shop, sql, what, advice):
    shop.model("odd", sql, incremental="always")

    data = shop.reble("explain", "odd").data

    obstacle = data["obstacle"]
    assert (data["mode"], obstacle["place"]) == ("full", "models/odd.sql:3")
    assert what in obstacle["what"] and advice in obstacle["advice"]
    assert shop.cli("explain", "odd").stdout.splitlines() == [
        "odd is built in full",
        f"  models/odd.sql:3: {obstacle['what']}",
        f"    hint: {obstacle['advice']}",
    ]

    shop.publish()
    shop.append("raw_orders", id=[4], amount=[40])
    run = refresh(shop)

    assert what in run.results["odd"]["why_full"]
    assert "rebuilt in full" in run.warning


def test_explain_knows_other_kinds_and_refuses_what_has_no_table(shop):
    shop.model("ranks", "select id, rank() over (order by amount) as place from orders")
    shop.model("past", "from orders", kind="history", key="id")
    shop.model("staged", "from orders", kind="inline")
    shop.write("seeds/codes.csv", "code\na\n")

    assert shop.reble("explain", "ranks").data["whole"]["place"] == "models/ranks.sql:1"
    assert shop.reble("explain", "past").data["mode"] == "step"
    assert shop.reble("explain", "codes").data["obstacle"]["what"] == "it is a seed"
    assert "is inline" in shop.reble("explain", "staged", code=1).error
    assert "no model raw_orders" in shop.reble("explain", "raw_orders", code=1).error


def test_verify_refuses_to_publish_a_difference(project):
    project.append("raw", id=[1, 2])
    project.model("ids", "select id from raw")
    project.publish()
    # The same file but for one value, so that its manifest still fits.
    project.model("other", "select id * 2 - 1 as id from raw")
    project.publish()
    (file,), (wrong,) = data_files(project, "ids"), data_files(project, "other")
    local(file).write_bytes(local(wrong).read_bytes())
    assert pq.read_table(local(file))["id"].to_pylist() == [1, 3]
    project.append("raw", id=[7])
    files = set(local(file).parents[1].rglob("*.parquet"))

    reply = refresh(project, *ALWAYS, "--verify", code=4)

    assert "1 row that a full build lacks, and lack 1 row" in reply.error
    assert project.values("ids") == [1, 3]
    assert set(local(file).parents[1].rglob("*.parquet")) == files
    refresh(project, "--force")
    assert project.values("ids") == [1, 2, 7]


# Writing


def publish_lines(project: Project, version: int = 2, **properties: str) -> list[str]:
    """`lines` has one file, which is large enough for delete files. Returns its path."""
    project.append("raw", sales(range(20_000)))
    project.model(
        "lines", "select id, amount, md5(id::text) as code from raw", incremental="always"
    )
    project.publish()
    files = data_files(project, "lines")
    size = local(files[0]).stat().st_size
    set_properties(project, "lines", {"write.target-file-size-bytes": str(size * 4), **properties})
    if version == 3:
        upgrade = {"format-version": 3, "next-row-id": 0}
        edit_metadata(project, "lines", lambda metadata: metadata.update(upgrade))
    return files


def ids_of(project: Project, table: str) -> list[int]:
    return sorted(project.arrow(table)["id"].to_pylist())


@pytest.mark.parametrize(("version", "marks"), [(2, FileFormat.PARQUET), (3, FileFormat.PUFFIN)])
def test_a_few_lost_rows_are_marked_and_many_rewrite_the_file(project, version, marks):
    files = publish_lines(project, version)

    for least in (3, 10):
        project.table("raw").delete(f"id < {least}")

        assert modes(refresh(project, "--verify")) == {"lines": "incremental"}

        assert (data_files(project, "lines"), delete_formats(project, "lines")) == (files, [marks])
        assert ids_of(project, "lines") == list(range(least, 20_000))

    project.reble("revert")
    assert ids_of(project, "lines") == list(range(3, 20_000))

    project.table("raw").delete("id < 6000")
    assert modes(refresh(project)) == {"lines": "incremental"}
    assert delete_formats(project, "lines") == []
    assert ids_of(project, "lines") == list(range(6000, 20_000))


@pytest.mark.parametrize("version", [2, 3])
def test_health_advises_compaction_only_for_marks_that_an_increment_would_not_write(
    project, version
):
    publish_lines(project, version)
    project.table("raw").delete("id < 3")
    refresh(project)

    health = maintain(project, "health", "lines")
    assert (health["delete_file_count"], health["recommendations"]) == (1, [])

    # The file is now too small to be worth a delete file.
    edit_metadata(
        project,
        "lines",
        lambda metadata: metadata["properties"].pop("write.target-file-size-bytes"),
    )
    advice = maintain(project, "health", "lines")["recommendations"]
    assert [entry["problem"] for entry in advice] == ["1 delete file"]


@pytest.mark.parametrize("operation", ["delete", "update", "merge"])
def test_a_table_with_copy_on_write_gets_no_delete_file(project, operation):
    files = publish_lines(project, 2, **{f"write.{operation}.mode": "copy-on-write"})
    project.table("raw").delete("id = 0")

    assert modes(refresh(project)) == {"lines": "incremental"}

    assert delete_formats(project, "lines") == [] and data_files(project, "lines") != files
    assert ids_of(project, "lines") == list(range(1, 20_000))


@pytest.mark.parametrize("version", [2, 3])
def test_marks_reach_a_child_and_outlive_a_compaction_before_the_promote(project, version):
    publish_lines(project, version)
    project.model("few", "select id from lines where id < 5", incremental="always")
    project.publish()
    project.table("raw").delete("id = 0")
    assert modes(refresh(project)) == {"lines": "incremental", "few": "incremental"}
    project.table("raw").delete("id = 1")
    project.reble("run", "--refresh", "--change-set", "late")

    assert maintain(project, "compact", "lines")["delete_files_after"] == 0
    project.reble("promote", "--change-set", "late")
    expire_all(project, "lines", "--revert-window", "0")

    assert ids_of(project, "lines") == list(range(2, 20_000))
    assert project.values("few") == [2, 3, 4]


def test_nightly_increments_gather_their_small_files(project):
    project.append("raw", id=[0])
    project.model("ids", "select id from raw", incremental="always")
    project.publish()

    for night in range(1, 10):
        project.append("raw", id=[night])
        assert modes(refresh(project)) == {"ids": "incremental"}

    assert len(data_files(project, "ids")) <= 2
    assert project.values("ids") == list(range(10))


# Kept totals


@pytest.fixture
def totalled(project):
    """`total` has taken one increment, and so has kept totals. It is (3, 60)."""
    project.append("raw", amount=[10, 20])
    sql = "select count(*) as n, sum(amount)::bigint as amount from raw"
    project.model("total", sql, incremental="always")
    project.publish()
    assert ANEW in add_and_refresh(project, 30)
    return project


def add_and_refresh(project: Project, amount: int) -> str:
    project.append("raw", amount=[amount])
    return refresh(project).results["total"]["reason"]


def test_kept_totals_branch_promote_and_revert_with_their_table(totalled):
    on_main = kept_files(totalled, "total")
    totalled.append("raw", amount=[40])

    run = totalled.reble("run", "--refresh", "--change-set", "late")

    assert FROM_KEPT in run.results["total"]["reason"]
    assert (totalled.rows("total"), totalled.rows("total", "late")) == ([(3, 60)], [(4, 100)])
    assert kept_files(totalled, "total") == on_main

    totalled.reble("promote", "--change-set", "late")
    assert FROM_KEPT in add_and_refresh(totalled, 50)
    assert totalled.rows("total") == [(5, 150)]

    totalled.reble("revert")
    assert totalled.rows("total") == [(4, 100)]
    assert FROM_KEPT in add_and_refresh(totalled, 60)
    assert totalled.rows("total") == [(6, 210)]


def test_upkeep_removes_only_the_kept_totals_of_expired_snapshots(totalled):
    (old,) = kept_files(totalled, "total")
    add_and_refresh(totalled, 40)
    (new,) = kept_files(totalled, "total")
    sweep = ("orphans", "total", "--older-than", "0", "--delete")

    assert maintain(totalled, *sweep)["orphan_count"] == 0
    expire_all(totalled, "total", "--revert-window", "0")
    assert maintain(totalled, *sweep)["orphan_count"] == 0

    assert (old.exists(), new.exists()) == (False, True)
    assert FROM_KEPT in add_and_refresh(totalled, 50)
    assert totalled.rows("total") == [(5, 150)]


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"PAR1")])
def test_lost_totals_cost_one_reading_of_all_rows_and_stop_no_upkeep(totalled, damage):
    damage(*kept_files(totalled, "total"))

    assert ANEW in add_and_refresh(totalled, 40)
    assert FROM_KEPT in add_and_refresh(totalled, 50)

    assert totalled.rows("total") == [(5, 150)]
    assert maintain(totalled, "orphans", "total", "--older-than", "0")["orphan_count"] == 0
    assert expire_all(totalled, "total", "--revert-window", "0")["expired_count"] > 0


def test_an_instant_whose_offset_has_seconds_finds_its_group(project):
    project.configure("engines: {duckdb: {settings: {TimeZone: Europe/Paris}}}\n")
    instant = pa.array([-2_208_988_800_000_000], pa.timestamp("us", "UTC"))  # The start of 1900.
    project.append("events", pa.table({"instant": instant, "n": [1]}))
    project.model("sums", "select instant, median(n) as middle from events group by instant")
    project.publish()
    project.append("events", pa.table({"instant": instant, "n": [5]}))
    assert modes(refresh(project, *ALWAYS)) == {"sums": "incremental"}
    assert project.arrow("sums")["middle"].to_pylist() == [3]
