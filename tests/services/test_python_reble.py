"""Taking over from the real Python reble, and the differences in docs/start/switching.md."""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from harness import OFFLINE, REBLE, ROOT, Project
from interfaces import mcp_tools, printed_json, types_by_path

HERE = Path(__file__).parent
# With these the Python tool downloads no DuckDB extension, and looks for no credentials.
NO_DOWNLOADS = """\
engines:
  duckdb:
    read_mode: arrow
    settings: {autoinstall_known_extensions: 'false'}
"""
# Runs a command line in a project, and gives its exit code and its JSON.
Tool = Callable[[Project, str], tuple[int, dict]]


def ours(project: Project, line: str) -> tuple[int, dict]:
    done = project.cli(*line.split(), "--json", code=None)
    return done.returncode, printed_json(done.stdout)


@pytest.fixture(scope="module")
def their_programs() -> Path:
    install = [sys.executable, ROOT / "tools/toolchain.py", HERE / "requirements-python-reble.txt"]
    return Path(subprocess.check_output(install, text=True).strip()) / "bin"


@pytest.fixture(scope="module")
def theirs(their_programs, tmp_path_factory) -> Iterator[Tool]:
    command = [their_programs / "python", HERE / "python_reble_launcher.py"]
    env = OFFLINE | {"HOME": str(tmp_path_factory.mktemp("home"))}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env=env, **pipes) as launcher:

        def run(project: Project, line: str) -> tuple[int, dict]:
            args = [*line.split(), "--json"]
            request = {"args": args, "cwd": str(project.root), "env": project.env}
            print(json.dumps(request), file=launcher.stdin, flush=True)
            done = json.loads(launcher.stdout.readline())
            return done["code"], printed_json(done["stdout"])

        yield run


def new_shop(folder: Path) -> Project:
    """raw_orders -> orders -> totals, in git and not yet built."""
    shop = Project(folder)
    shop.append("raw_orders", id=[1, 2, 3], amount=[10, 20, 30])
    shop.model("orders", "select id, amount from raw_orders where amount > 10", key="id")
    shop.model("totals", "select sum(amount)::bigint as total from orders")
    shop.git_init()
    shop.configure(NO_DOWNLOADS, git_sync=True)
    shop.commit()
    return shop


# Taking over


@pytest.fixture
def inherited(theirs, tmp_path):
    """The Python tool has built main and promoted an edit, and has the branch `wip` open."""
    shop = new_shop(tmp_path)

    def do(line: str) -> None:
        code, reply = theirs(shop, line)
        assert (code, reply["ok"]) == (0, True), line

    do("run --force")
    shop.git("switch", "--create", "all-orders")
    shop.edit("orders", "> 10", "> 0")
    do("run")
    do("promote")
    shop.commit()
    shop.git("switch", "main")
    shop.git("merge", "all-orders")
    shop.git("switch", "--create", "wip")
    shop.edit("orders", "id, amount", "id, amount * 2 as amount")
    shop.commit()
    do("run")
    assert (shop.values("totals"), shop.values("totals", "wip")) == ([60], [120])
    yield shop
    shop.close()


def test_their_open_branch_is_built_again_beside_their_refs_and_promoted(inherited):
    shop = inherited
    their_refs = {table: shop.refs(table) for table in ("raw_orders", "orders", "totals")}
    their_state = (shop.root / ".reble/state.db").read_bytes()

    assert shop.reble("status").data["edited"] == ["orders"]
    assert shop.reble("branch", "list").data["branches"] == []
    shop.reble("promote", code=2)
    run = shop.reble("run")
    assert (run.ran, run["warnings"]) == ({"orders", "totals"}, [])
    assert run["branch"]["data"].startswith("wip__ana")
    assert shop.reble("diff").diffs["orders"]["changed"] == 3
    shop.reble("promote")
    assert shop.values("totals") == [120]
    shop.reble("revert", "--yes")

    left = shop.reble("gc", "--before", 0).data
    assert "reble_pin__wip__raw_orders" in " ".join(left["orphan_tags"])
    assert {table: shop.refs(table) for table in their_refs} == their_refs
    assert (shop.root / ".reble/state.db").read_bytes() == their_state
    assert shop.values("totals") == [60]


def test_a_branch_that_they_discard_first_keeps_its_name(inherited, theirs):
    shop = inherited
    assert theirs(shop, "branch discard wip --yes")[0] == 0

    assert shop.reble("run")["branch"]["data"] == "wip"
    shop.reble("promote")
    assert shop.values("totals") == [120]


def test_main_is_rebuilt_by_the_first_refresh_and_not_by_a_run(inherited, theirs):
    shop = inherited
    shop.git("switch", "main")
    before = shop.fingerprint()

    assert shop.reble("run").data["status"].startswith("empty scope")
    assert shop.query("from totals") == [(60,)]
    assert shop.fingerprint() == before

    shop.append("raw_orders", id=[4], amount=[40])
    nightly = ("run", "--refresh", "--change-set", "local")
    assert shop.reble(*nightly).ran == {"orders", "totals"}
    assert shop.values("totals") == [100]
    assert shop.reble(*nightly).data["status"].startswith("empty scope")

    # The way back stays open.
    shop.git("switch", "--create", "back")
    shop.edit("orders", "> 0", "> 20")
    assert [theirs(shop, verb)[0] for verb in ("run", "diff", "promote")] == [0, 0, 0]
    assert shop.values("totals") == [70]


def test_their_gc_removes_our_pins_and_our_promote_still_publishes_the_right_rows(
    inherited, theirs
):
    shop = inherited
    pin = f"reble_pin__{shop.reble('run')['branch']['data']}__raw_orders"

    assert theirs(shop, "gc")[0] == 0

    assert pin not in shop.refs("raw_orders")
    shop.append("raw_orders", id=[4], amount=[40])
    shop.reble("promote")
    assert shop.values("totals") == [200]


# One script through both


def script(shop: Project) -> Iterator[tuple[str, str]]:
    """Each situation and its command line. Between them the project changes."""
    yield "`init` over an existing file", "init"
    yield "`status` before any run", "status"
    yield "A first `run --force` on main", "run --force"
    yield "`run` with nothing edited", "run"
    yield "`run --refresh` with nothing stale", "run --refresh"
    shop.git("switch", "--create", "feat/all")
    yield "`estimate` with nothing edited", "estimate"
    yield "`diff` of an unknown change-set", "diff --change-set unknown"
    yield "`promote` of an unknown change-set", "promote --change-set unknown"
    yield "`run` with nothing edited, on a new branch", "run"
    yield "`diff` after only a `run` that built nothing", "diff"
    yield "`promote --dry-run` after only a `run` that built nothing", "promote --dry-run"
    shop.edit("orders", "amount from raw_orders where amount > 10", "amount from raw_orders")
    yield "`estimate`", "estimate"
    yield "`run --dry-run`", "run --dry-run"
    yield "`run --force --dry-run`", "run --force --dry-run"
    yield "`run --refresh --models`", "run --refresh --models orders"
    yield "`run --models` with an unknown name", "run --models unknown"
    yield "An unknown flag", "run --unknown"
    yield "An unknown profile", "run --profile unknown"
    yield "`run`", "run --events"
    yield "`diff`", "diff --events"
    yield "`diff --schema-only`", "diff --schema-only"
    yield "`diff` of one table against main", "diff orders --against main --rows 1"
    yield "`diff` of an unknown table", "diff unknown"
    yield "`status`", "status"
    yield "`branch list`", "branch list"
    yield "`branch show`", "branch show feat_all"
    yield "`promote --dry-run`", "promote --dry-run"
    shop.append("raw_orders", id=[4], amount=[40])
    yield "`status` on drift", "status"
    yield "`promote --ff-only` on drift", "promote --ff-only"
    yield "`promote` on drift", "promote"
    assert shop.values("totals") == [100]
    yield "`promote` again", "promote"
    yield "`status` after a promote", "status"
    shop.commit()
    shop.git("switch", "main")
    shop.git("merge", "feat/all")
    shop.git("switch", "--create", "double")
    shop.edit("orders", "id, amount", "id, amount * 2 as amount")
    yield "`run --depth 0`", "run --depth 0"
    yield "`diff` of changed rows", "diff --full"
    yield "A second `run` with no new edit", "run --depth 0"
    shop.edit("orders", "* 2", "* 3")
    yield "`status` with an edit that was not run", "status"
    yield "`promote --dry-run` with an edit that was not run", "promote --dry-run"
    yield "`branch discard`", "branch discard double --yes"
    yield "`branch discard` of an unknown name", "branch discard unknown --yes"
    yield "`branch create`", "branch create side --change-set side"
    yield "`gc --dry-run`", "gc --dry-run --before 0"
    yield "`gc`", "gc --before 0"
    for situation, sql in {
        "fails": "select nothing from raw_orders",
        "reads a missing input": "select id from missing",
        "cannot be parsed": "select from where",
        "has an unknown kind": "-- kind: snapshot\nselect 1 as id",
        "is `incremental` with a key": "-- kind: incremental\n-- key: id\nselect 1 as id",
    }.items():
        shop.model("extra", sql)
        yield f"`run` of a model that {situation}", "run --models extra"
    shop.model("extra", "select 1 as id", key="unknown")
    yield "`run` of a new model", "run --models extra"
    yield "`diff` by a key that names no column", "diff extra"
    shop.model("extra", "select id from other")
    shop.model("other", "select id from extra")
    yield "`run` of models in a cycle", "run --models extra"
    shop.git("stash", "--include-untracked")
    shop.git("switch", "--detach")
    yield "`status` on a detached HEAD", "status"
    yield "`init`", "init --catalog sql --namespace default --yes"


def listed(heading: str, cells: int) -> set[tuple[str, ...]]:
    """The first cells of each row of a table in docs/start/switching.md."""
    section = (
        (ROOT / "docs/start/switching.md").read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    )
    rows = re.findall(r"^\| (.*) \|$", section, re.MULTILINE)[1:]
    return {tuple(row.split(" | ")[:cells]) for row in rows}


def lost_fields(their_reply: dict, our_reply: dict) -> list[str]:
    """Their fields that ours lacks or types otherwise, without those inside such a field."""
    our_types = types_by_path(our_reply)
    lost: list[str] = []
    for path, types in types_by_path(their_reply).items():
        is_inside_lost = path.startswith(tuple(each + mark for each in lost for mark in ".["))
        # An array that is empty here says nothing about its items.
        is_item = path.endswith("[]") and path not in our_types
        if types != our_types.get(path) and not is_inside_lost and not is_item:
            lost.append(path)
    return lost


def test_exit_codes_and_json_differ_only_as_the_docs_say(theirs, tmp_path):
    def play(tool: Tool, name: str) -> dict[str, tuple[int, dict]]:
        shop = new_shop(tmp_path / name)
        played = {situation: tool(shop, line) for situation, line in script(shop)}
        shop.close()
        return played

    their_steps, our_steps = play(theirs, "theirs"), play(ours, "ours")

    codes, fields = set(), set()
    for situation, (their_code, their_reply) in their_steps.items():
        our_code, our_reply = our_steps[situation]
        if their_code != our_code:
            codes.add((situation, str(their_code), str(our_code)))
        elif lost := lost_fields(their_reply, our_reply):
            fields.add((situation, ", ".join(f"`{path}`" for path in sorted(lost))))
    assert codes == listed("Exit codes", 3)
    assert fields == listed("JSON fields", 2)


def test_every_mcp_tool_of_theirs_is_here_with_its_parameters(their_programs, project):
    their_tools = mcp_tools(their_programs / "reble-mcp", project)

    assert "reble_run depth: integer" in their_tools
    assert their_tools - mcp_tools(REBLE.with_name("reble-mcp"), project) == set()
