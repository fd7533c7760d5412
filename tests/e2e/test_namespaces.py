"""One project in several namespaces, and two projects in one catalog."""

import pytest
from harness import Project

NIGHTLY = ("run", "--refresh", "--change-set", "local")
FOLDERS = "namespaces: {staging: stg}\n"


@pytest.fixture
def layered(project):
    """raw -> stg.orders -> marts.orders -> total, published."""
    project.configure(FOLDERS)
    project.append("raw", id=[1, 2, 3], amount=[10, 20, 30])
    project.model("staging/orders", "select * from raw where id > 1", key="id", not_null="id")
    project.model(
        "mart",
        "select id, amount * 2 as amount from stg.orders",
        model="marts.orders",
        check="orders.amount > 0",
    )
    project.model("total", "select sum(amount)::bigint as total from marts.orders")
    assert project.publish().ran == {"stg.orders", "marts.orders", "total"}
    return project


def second_project(project: Project) -> Project:
    other = Project(project.folder, "finance", "ben").configure()
    other.env["REBLE_WAREHOUSE__NAMESPACE"] = "finance"
    return other


def test_one_branch_promote_and_revert_span_the_namespaces(layered):
    layered.configure(FOLDERS + "diff: {keys: {marts.orders: [id], orders: [amount]}}\n")
    layered.edit("staging/orders", "id > 1", "id > 0")

    assert layered.reble("run").ran == {"stg.orders", "marts.orders", "total"}
    diff = layered.reble("diff", "--export", "rows").data["tables"]
    assert {table["table"]: (table["added"], table["key_columns"]) for table in diff} == {
        "stg.orders": (1, ["id"]),
        "marts.orders": (1, ["id"]),
        "default.total": (1, None),
    }
    exported = {file.stem for file in (layered.root / "rows").iterdir()}
    assert exported == {"stg.orders", "marts.orders", "total"}
    assert layered.values("marts.orders") == [2, 3]
    layered.reble("promote", "--expect", "tables=orders,total", code=4)

    promoted = layered.reble("promote").data
    assert {(c["model"], c["status"]) for c in promoted["checks"]} == {
        ("stg.orders", "passed"),
        ("marts.orders", "passed"),
    }
    assert (layered.values("stg.orders"), layered.values("total")) == ([1, 2, 3], [120])

    layered.reble("revert", "--yes")
    assert (layered.values("marts.orders"), layered.values("total")) == ([2, 3], [100])


def test_a_bare_name_is_the_one_model_and_else_an_input(layered):
    layered.model("staging/large", "select * from raw where id = 3")
    layered.model("reader", "select id from large")
    layered.publish()

    assert layered.values("reader") == [3]
    assert layered.query("select id from large") == [(3,)]
    assert layered.reble("log", "large").data["table"] == "stg.large"
    assert {"stg.orders", "marts.orders", "raw"} <= {row[0] for row in layered.query("show tables")}
    assert "marts.orders or stg.orders" in layered.reble("query", "from orders", code=1).error
    edges = layered.reble("lineage", "marts.orders.amount").data["edges"]
    assert {edge["from"] for edge in edges} == {"raw", "stg.orders", "marts.orders"}
    assert "stg.large" in layered.cli("--complete", "run", "--models", "").stdout.split()
    selected = layered.reble("run", "--dry-run", "--models", "stg.*").data["preflight"]
    assert selected["scope (edited)"][1] == ["stg.large", "stg.orders"]

    layered.reble("load", "large", layered.write("large.csv", "id\n9\n"))
    assert (layered.values("default.large"), layered.values("stg.large")) == ([9], [3])
    layered.reble("load", "stg.large", "large.csv", code=2)

    # The reader's text is the same, and would now read the input.
    (layered.root / "models/staging/large.sql").unlink()
    assert "reader" in layered.reble(*NIGHTLY, code=4).error
    assert layered.values("reader") == [3]


@pytest.mark.parametrize(
    ("file", "sql", "message"),
    [
        ("x", "from stg.orders a,\norders b", "x.sql:2: orders could mean the model marts.orders"),
        ("x", "-- key: id\n-- model: STG.Orders\nselect 1", "x.sql:2"),
        ("x", "\n-- model: stg.ORDERS\nselect 1", "orders.sql:1 and models/x.sql:2 both define"),
        ("x", "-- model: marts.\nselect 1", "x.sql:1: 'marts.' cannot be"),
        ("x", "-- model: a..b\nselect 1", "x.sql:1: 'a..b' cannot be"),
        ("x.old", "select 1", "'x.old' cannot be"),
        ("staging/raw", "from raw", 'write "default".raw'),
    ],
)
def test_bad_names_are_refused_before_any_write(layered, file, sql, message):
    layered.model(file, sql)
    before = layered.fingerprint()

    assert message in layered.reble("run", code=6).error
    assert layered.fingerprint() == before


def test_a_slip_in_a_folders_name_is_refused(layered):
    layered.configure("namespaces: {stagign: stg}\n")

    assert "did you mean staging?" in layered.reble("run", code=2).error


def test_a_colleagues_model_in_a_new_namespace_is_known_and_protected(layered):
    ben = layered.copy("ben")
    ben.model("staging/sizes", "select amount as size from raw")
    ben.model("big", "select size from sizes", model="bi.orders")
    ben.model("tall", "select total + 1 as more from total", model="bi.sizes2")
    ben.publish()
    layered.edit("total", "as total", "as other")

    assert set(layered.reble("status").data["tables_without_model"]) == {
        "stg.sizes",
        "bi.orders",
        "bi.sizes2",
    }
    assert "would break the published model bi.sizes2" in layered.publish(code=4).error
    layered.model("reader", "from bi.orders")
    assert "reads bi.orders, whose model is not in" in layered.reble("run", code=6).error


def test_giving_a_folder_a_namespace_does_not_stop_the_nightly_job(project):
    project.append("raw", id=[1])
    project.model("staging/orders", "from raw")
    project.model("total", "select count(*) as n from orders")
    project.git_init()
    project.reble("run")
    project.configure(FOLDERS, git_sync=True)
    assert "not committed" in project.reble("run", code=4).error
    project.commit()

    assert project.reble("run").data["renamed"] == [{"from": "default.orders", "to": "stg.orders"}]
    project.append("raw", id=[2])
    project.reble(*NIGHTLY)

    assert (project.values("total"), project.has_table("default.orders")) == ([2], False)
    assert project.reble("status").data["tables_without_model"] == []


def test_a_table_with_memory_does_not_start_empty_in_another_namespace_by_accident(project):
    project.append("raw", id=[1])
    project.model("staging/seen", "from raw", kind="append")
    project.publish()
    project.configure(FOLDERS)

    assert "without the rows that default.seen remembers" in project.reble("run", code=6).error
    project.configure(FOLDERS + "lineage: {inputs: [default.seen]}\n")
    assert project.publish().ran == {"stg.seen"}


def test_two_projects_share_a_namespace_an_input_and_a_branch_name(layered):
    finance = second_project(layered)
    finance.model("costs", 'select id from "default".raw, (from marts.orders limit 1) o(x)',
                  model="marts.costs")  # fmt: skip
    finance.model("guest", "select 1 as one", model="default.guest")
    finance.publish()
    scheduler = layered.copy("scheduler")
    layered.edit("staging/orders", "id > 1", "id > 0")
    finance.edit("costs", "select id", "select id * 10 as id")
    finance.model("draft", "select 1 as one", model="default.draft")
    assert layered.reble("run", "--change-set", "fix")["branch"]["data"] == "fix"
    layered.append("raw", id=[4], amount=[40])
    assert finance.reble("run", "--change-set", "fix")["branch"]["data"] == "fix"
    pins = layered.refs("raw")
    assert pins["reble_pin__fix__raw"] != pins["reble_pin__fix__finance__raw"] == pins["main"]

    assert layered.reble("status").data["tables_without_model"] == []
    shown = layered.reble("branch", "show", "fix").data["refs"]
    assert {ref["table"][-1] for ref in shown} == {"raw", "orders", "total"}
    assert scheduler.reble(*NIGHTLY)["warnings"] == []
    collected = layered.reble("gc", "--before", 0)
    assert (collected["warnings"], collected.data["dropped_tables"]) == ([], [])

    assert set(layered.refs("raw")) == {"main", "reble_pin__fix__finance__raw"}
    finance.reble("promote", "--change-set", "fix")
    assert (finance.values("marts.costs"), finance.values("draft")) == ([10, 20, 30, 40], [1])


def test_a_project_replaces_anothers_table_only_when_its_settings_say_so(layered):
    finance = second_project(layered)
    finance.model("orders", "select 7 as id, 1 as amount", model="marts.orders")
    before = layered.fingerprint()

    for flags in ([], ["--models", "marts.orders"], ["--force"]):
        error = finance.reble("run", *flags, code=4).error
        assert "orders.sql:1: the table marts.orders belongs to the project" in error
    (finance.root / "models/orders.sql").rename(finance.root / "aside")
    finance.reble("load", "marts.orders", finance.write("a.csv", "id\n1\n"), code=2)
    (finance.root / "aside").rename(finance.root / "models/orders.sql")
    assert layered.fingerprint() == before

    finance.configure("lineage: {take_over: [marts.*]}\n")
    finance.publish("--models", "marts.orders")
    assert finance.values("marts.orders") == [7]
    assert "warehouse.namespace is finance" in layered.reble(*NIGHTLY, code=4).error
    assert finance.values("marts.orders") == [7]


def test_gc_drops_an_abandoned_table_in_any_of_the_projects_namespaces(layered):
    layered.model("staging/draft", "select 1 as one")
    layered.reble("run")

    assert layered.reble("gc", "--before", 0).data["dropped_tables"] == ["stg.draft"]


def publish_an_edit(layered: Project) -> str:
    layered.edit("staging/orders", "id > 1", "id > 0")
    return layered.publish().data["published"]["promote"]


@pytest.mark.parametrize("by_another_project", [False, True])
def test_expiry_keeps_what_revert_needs_in_any_namespace(layered, by_another_project):
    edit = publish_an_edit(layered)

    keeper = second_project(layered) if by_another_project else layered
    keeper.reble("maintain", "expire", "stg.orders", "marts.orders", "--older-than", "0s")

    layered.reble("revert", edit, "--yes")
    assert layered.rows("marts.orders") == [(2, 40), (3, 60)]


def test_gc_keeps_an_edit_revertable_in_any_namespace(layered):
    edit = publish_an_edit(layered)
    for key in range(4, 20):
        layered.append("raw", id=[key], amount=[1])
        layered.reble(*NIGHTLY)

    layered.reble("gc")

    layered.reble("revert", edit, "--yes", "--with-refreshes")
    assert layered.rows("marts.orders") == [(2, 40), (3, 60)]
