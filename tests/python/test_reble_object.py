import inspect
from pathlib import Path

import pyarrow as pa
import pytest
from harness import Project

from reble import errors
from reble._bridge import call_core
from reble.core import Reble


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path).configure()
    made.append("raw", id=[1, 2], amount=[10, 20])
    made.model("big", "select * from raw where amount > 10", key="id")
    yield made
    made.close()


@pytest.fixture
def reble(project):
    return Reble(project.root)


def test_every_method_has_the_parameters_of_its_command():
    commands = {each["name"].replace(" ", "_"): each for each in call_core({"call": "commands"})}
    methods = dict(inspect.getmembers(Reble, inspect.isfunction))
    for name in methods.keys() - {"__init__", "command"}:
        taken = set(inspect.signature(methods[name]).parameters) - {"self", "on_event"}
        printing = {"lineage": {"format"}, "log": {"sql"}}.get(name, set())
        assert taken == set(commands[name]["parameters"]) - {"yes"} - printing, name


def test_a_command_can_be_run_by_its_name(reble):
    assert reble.command("branch create", name="work")["data"]["branch"] == "work"
    with pytest.raises(errors.ConfigError, match="there is no command frobnicate"):
        reble.command("frobnicate")


def test_the_loop(project, reble, capfd):
    assert reble.estimate("big")["data"]["est_input_rows"] == 2
    assert reble.run(["big"], None, True)["data"]["dry_run"]
    assert reble.run(change_set="fix")["data"]["results"][0]["rows_written"] == 1
    assert project.rows("big", "fix") == [(2, 20)]
    assert reble.diff("big", change_set="fix")["data"]["tables"][0]["added"] == 1
    assert reble.status("fix")["data"]["data"]["scope"] == ["big"]
    assert project.rows("big") == []
    assert reble.promote(True, change_set="fix")["ok"]
    assert project.rows("big") == [(2, 20)]
    assert capfd.readouterr() == ("", "")


def test_an_increment_is_explained_taken_and_verified(project, reble):
    reble.run(change_set="main")
    project.append("raw", id=[3], amount=[30])

    run = reble.run(refresh=True, change_set="main", incremental="always", verify=True)

    assert (
        reble.explain("big")["data"]["mode"] == run["data"]["results"][0]["mode"] == "incremental"
    )
    assert project.rows("big") == [(2, 20), (3, 30)]
    with pytest.raises(errors.ConfigError, match="always"):
        reble.run(incremental="often")


def test_a_method_returns_what_the_program_prints(project, reble):
    assert reble.query("from raw", branch="main") == project.reble(
        "query", "from raw", "--branch", "main"
    )


def test_variables_keep_their_types(reble):
    values = {"text": "7", "number": 0.5, "list": ["a, b", '"'], "nothing": None, "flag": True}
    query = "select " + ", ".join(f"getvariable('{name}')" for name in values)

    rows = reble.query(query, variables=values).get("data")["rows"]

    assert rows == [["7", "0.5", ["a, b", '"'], None, True]]


def test_branches(reble):
    assert reble.branch_create("work", change_set="w")["data"]["branch"] == "work"
    reble.run(change_set="w")
    assert [b["data_branch"] for b in reble.branch_list()["data"]["branches"]] == ["work"]
    assert "work" in [ref["ref"] for ref in reble.branch_show("work")["data"]["refs"]]
    assert reble.gc(0, dry_run=True)["data"]["expired_branches"] == ["w"]
    assert reble.branch_discard("work")["data"]["dropped_refs"] > 0
    assert reble.branch_list()["data"]["branches"] == []


def test_a_file_is_loaded_again_only_on_request(project, reble):
    Path("a.csv").write_text("id\n3\n")

    loads = [reble.load("t", "a.csv", allow_repeat=again) for again in (False, False, True)]

    assert [load["data"]["rows_written"] for load in loads] == [1, 0, 1]
    assert project.values("t") == [3, 3]


def test_files_are_relative_to_the_current_folder(project, reble):
    Path("a,b.csv").write_text("id,amount\n3,30\n")
    assert reble.load("raw", Path("a,b.csv"), mode="replace")["data"]["rows_written"] == 1
    assert project.rows("raw") == [(3, 30)]
    reble.query("from raw", output="out.csv")
    assert Path("out.csv").read_text() == "id,amount\n3,30\n"


def test_events(reble):
    seen = []
    reble.run(on_event=lambda name, **fields: seen.append((name, fields.get("model"))))
    reble.diff(on_event=lambda name, **fields: seen.append((name, fields.get("added"))))
    assert seen == [
        ("run.begin", None),
        ("model.start", "big"),
        ("model.end", "big"),
        ("run.end", None),
        ("diff.table.begin", None),
        ("diff.table.end", 1),
    ]


def test_a_callbacks_exception_is_raised_once_the_command_ends(reble):
    with pytest.raises(ZeroDivisionError):
        reble.run(on_event=lambda name, **fields: 1 / 0)
    assert reble.query("from big")["data"]["rows"] == [[2, 20]]


def test_exit_codes_become_exceptions(project, reble):
    def failure(kind, method, *arguments, **options):
        with pytest.raises(kind) as raised:
            method(*arguments, **options)
        assert type(raised.value) is kind
        assert raised.value.payload["errors"] == [str(raised.value)]
        return raised.value.exit_code

    assert failure(errors.RebleError, reble.run, "absent") == 1
    assert failure(errors.ConfigError, reble.run, depth=-1) == 2
    reble.branch_create("empty", change_set="e")
    assert failure(errors.EmptyScope, reble.diff, change_set="e") == 5
    reble.run()
    project.append("raw", id=[3], amount=[30])
    assert failure(errors.DriftError, reble.status) == 3
    assert failure(errors.PromoteBlocked, reble.promote, ff_only=True) == 4
    project.model("big", "select * from raw", key="absent")
    reble.run()
    assert failure(errors.MissingDiffKey, reble.diff) == 7
    project.model("big", "select from from")
    assert failure(errors.LineageError, reble.run) == 6


def test_a_project_needs_a_config():
    with pytest.raises(errors.ConfigError, match=r"reble\.yml") as raised:
        Reble()
    assert raised.value.payload is None


def test_settings_are_typed_and_follow_profile_and_environment(project, monkeypatch):
    project.configure(
        "  name_sanitization: {replace: {'-': _}}\n"
        "diff: {keys: {big: [id]}}\n"
        "profiles: {ci: {branching: {ttl_days: 2}, warehouse: {namespace: ci}}}\n"
    )
    monkeypatch.setenv("REBLE_DIFF__MAX_ROWS_DUMPED", "5")
    monkeypatch.chdir(project.root / "models")
    reble = Reble(profile="ci")
    cfg = reble.cfg
    assert reble.project_root == project.root
    assert (cfg.branching.git_sync, cfg.branching.pin_inputs) == (False, True)
    assert (cfg.branching.ttl_days, cfg.branching.name_sanitization) == (2, {"-": "_"})
    assert (cfg.diff.keys, cfg.diff.max_rows_dumped) == ({"big": ["id"]}, 5)
    assert cfg.warehouse.catalog.uri.endswith("catalog.db")
    assert "catalog.db" not in repr(cfg)
    Path("rows.csv").write_text("n\n1\n")
    assert reble.load("t", "rows.csv")["data"]["table"] == "ci.t"


def test_the_catalog_is_the_projects_even_with_relative_paths(project):
    settings = (project.root / "reble.yml").read_text().replace(str(project.lake), "../lake")
    project.write("reble.yml", settings.replace("file://", ""))
    reble = Reble(project.root)
    assert reble.catalog is reble.catalog
    assert reble.catalog.load_table("default.raw").scan().count() == 2


@pytest.fixture
def in_memory(project):
    """The project, on a type of catalog that only PyIceberg has."""
    project.write(
        "reble.yml",
        f"warehouse:\n  catalog: {{type: in-memory, warehouse: 'file://{project.folder}/memory'}}\n"
        "branching: {git_sync: false}\n",
    )
    project.model("total", "select sum(amount)::bigint as total from big")
    reble = Reble(project.root)
    raw = pa.table({"id": [1, 2], "amount": [5, 50]})
    reble.catalog.create_namespace("default")
    reble.catalog.create_table("default.raw", raw.schema).append(raw)
    return reble


def test_migrations_on_a_hosted_catalog(project, in_memory):
    project.write("migrations/0001_x.sql", "-- upgrade\nUPDATE raw SET amount = 0 WHERE id = 1;")
    in_memory.schema_migrate()
    raw = in_memory.catalog.load_table("default.raw").scan().to_arrow()
    assert sorted(raw["amount"].to_pylist()) == [0, 50]


def test_the_loop_on_a_hosted_catalog(in_memory):
    reble = in_memory
    reble.run()
    assert reble.catalog.load_table("default.total").scan().count() == 0
    reble.promote()
    total = reble.catalog.load_table("default.total")
    assert total.scan().to_arrow().to_pylist() == [{"total": 50}]


def test_schema_commands(project, reble):
    Path("raw.yaml").write_text("columns: [{name: net, type: long}, {name: day, type: date}]")
    reble.schema_revision(
        "net and day",
        autogenerate=True,
        target_table="raw",
        target_schema_yaml="raw.yaml",
        rename_hint={"amount": "net"},
    )
    assert len(reble.schema_plan(1)["data"]["revisions"]) == 1
    events = []
    reble.schema_migrate(allow="breaking", on_event=lambda name, **fields: events.append(name))
    assert events != []
    assert project.columns("raw") == [("id", "long"), ("net", "long"), ("day", "date")]
    assert reble.schema_status()["data"]["current"] == "0001"
    assert reble.schema_check()["ok"]
    reble.schema_rollback(target=0)
    assert project.columns("raw") == [("id", "long"), ("amount", "long")]
    reble.schema_stamp()
    assert [row["status"] for row in reble.schema_history()["data"]["history"]] == ["applied"]
    next((project.root / "migrations").glob("0001_*")).unlink()
    with pytest.raises(errors.DriftError):
        reble.schema_check()


def test_python_revisions_run_in_this_process(project, reble):
    project.write(
        "shapes.py", "import pyarrow as pa\nraw = pa.schema({'id': pa.int64(), 'n': pa.int8()})"
    )
    reble.schema_revision(
        "shape",
        format="py",
        autogenerate=True,
        target_table="raw",
        target_schema_arrow="shapes:raw",
    )
    project.write(
        "migrations/0002_fail.py",
        "class Migration:\n"
        "    version = '0002'\n"
        "    def upgrade(self, ctx): raise LookupError(ctx.catalog)\n",
    )
    with pytest.raises(errors.RebleError) as raised:
        reble.schema_migrate(allow="breaking")
    assert raised.value.__cause__.args[0] is reble.catalog
    assert project.columns("raw") == [("id", "long"), ("n", "int")]


def test_upkeep(project, reble):
    project.append("raw", id=[3], amount=[30])
    seen = []
    health = reble.maintain_health(small_file_size=1, on_event=lambda name, **_: seen.append(name))
    assert health["data"]["tables"][0]["small_file_count"] == 0
    assert seen == ["table.begin", "table.end"]
    assert reble.maintain_compact("raw", target_size="1MB")["data"]["tables"][0]["files_after"] == 1
    assert reble.maintain_expire(["raw"], older_than="0", retain_last=2)["ok"]
    assert len(project.table("raw").snapshots()) == 2
    assert reble.maintain_orphans(older_than="0")["data"]["tables"][0]["orphan_count"] == 0
    with pytest.raises(errors.PromoteBlocked, match="enable"):
        reble.maintain_policies(policies=[{"name": "x", "policy-type": "system.snapshot-expiry"}])


def test_copy(project, reble):
    reble.copy("raw", "kept", column_mapping={"id": "n"}, column_type={"amount": "decimal(9, 2)"})
    assert project.columns("kept") == [("n", "long"), ("amount", "decimal(9, 2)")]
    away = {"dst_catalog": "sqlite", "dst_db_path": Path("away.db"), "dst_warehouse": "away"}
    assert reble.copy("raw", checkpoint="copy.json", **away)["data"]["rows_moved"] == 2
    assert all(Path(name).exists() for name in ("away.db", "away/default/raw", "copy.json"))
    project.append("raw", id=[3], amount=[30])
    with pytest.raises(errors.PromoteBlocked, match="does not match"):
        reble.copy("raw", verify_only=True, **away)


def test_unit_tests(project, reble):
    file = project.root / reble.test(record="big")["data"]["recorded"]
    assert reble.test("big", junit=project.root / "out.xml")["data"]["tests"][0]["name"]
    assert (project.root / "out.xml").is_file()
    project.edit("big", "> 10", "> 5")
    with pytest.raises(errors.PromoteBlocked, match=f"{file.name}:3: big_recorded has 1 unexp"):
        reble.test()
