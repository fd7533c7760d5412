"""The shell, SQL and YAML examples of the README and docs/ work as they are written."""

import gzip
import re
import shlex
import subprocess
import sys
from collections.abc import Callable

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dbt_project import write_dbt
from harness import REBLE, TIMEOUT_SECONDS, Project, Reply
from pages import Block, all_blocks, block_with, blocks

# Lines that install something, the one that needs Spark, which tests/services has, and servers.
NOT_RUN = re.compile(r"(\w+=\S+ )*(pip|make|python3|\.) |.*--engine spark|reble (serve|review)")
SERVER = re.compile(r"\b(https?|thrift|postgresql|spark|sc)://([^@/\s]*@)?[\w.-]+(:\d+)?")
CLOSED_PORT = "127.0.0.1:9"
ZERO_REFUNDS = "amount_cents * 0.01", "if(status = 'refunded', 0, amount_cents) * 0.01"

Hooks = dict[str, Callable[[], object]]


def run_lines(project: Project, block: Block, before: Hooks | None = None) -> str:
    """Runs each line in bash, and returns their output. `before` does what a reader would do by
    hand, ahead of the first line that starts with its key."""
    waiting = dict(before or {})
    env = project.env | {"PATH": f"{REBLE.parent}:{project.env['PATH']}", "EDITOR": "test -f"}
    output = ""
    for line in block.text.splitlines():
        for start in [start for start in waiting if line.startswith(start)]:
            waiting.pop(start)()
        if NOT_RUN.match(line):
            continue
        done = subprocess.run(
            ["bash", "-c", line],
            cwd=project.root,
            env=env,
            input="",
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
        )
        assert done.returncode == 0, f"{block}: {line}\n{done.stdout}{done.stderr}"
        output += done.stdout
    assert not waiting
    return output


def publish_example(project: Project) -> Reply:
    project.reble("init", "--example")
    return project.publish()


def refunded(project: Project) -> float:
    query = "select sum(amount) from orders where status = 'refunded'"
    return float(project.query(query, "--branch", "main")[0][0])


# Each of these runs the shell blocks of one page.


def readme(project: Project) -> None:
    edit = {"$EDITOR": lambda: project.edit("orders", *ZERO_REFUNDS)}
    output = run_lines(project, block_with("README.md", "init --example"), edit)
    assert blocks("README.md", "text")[0].text in output
    assert refunded(project) == 0

    output = run_lines(project, block_with("README.md", "schema revision"))
    assert "add notes: applied" in output and "add notes: rolled back" in output

    team = dbt_shop(Project(project.folder / "dbt"))
    run_lines(team, block_with("README.md", "dbt_project.yml"))
    assert team.query("from total") == [(30,)]


DBT = "docs/guides/dbt.md"


def dbt_shop(project: Project) -> Project:
    project.write("seeds/sales.csv", "id,amount\n1,10\n2,20\n")
    return write_dbt(
        project,
        orders="select id, amount from {{ ref('sales') }}",
        total="select sum(amount)::int as total from {{ ref('orders') }}",
    )


def dbt(project: Project) -> None:
    edit = {"$EDITOR": lambda: project.edit("orders", "amount", "amount * 2 as amount")}
    output = run_lines(dbt_shop(project), block_with(DBT, "$EDITOR"), edit)
    assert blocks(DBT, "text")[0].text in output
    assert project.query("from total", "--branch", "main") == [(60,)]

    config = (project.root / "reble.yml").read_text()
    project.write(
        "reble.yml", config.replace("dbt:\n  project_dir: .\n", blocks(DBT, "yaml")[0].text)
    )
    assert project.reble("lineage").data["inline"] == ["orders", "total"]


def branches(project: Project) -> None:
    publish_example(project)
    project.edit("orders", *ZERO_REFUNDS)
    run_lines(project, block_with("docs/guides/branches.md", "--change-set refunds"))
    assert refunded(project) == 0

    count = ("select count(*) from orders", "--branch", "main")
    before = project.query(*count)[0][0]
    project.reble("load", "raw_orders", "data/new_orders.csv")

    run_lines(project, block_with("docs/guides/branches.md", "--refresh"))

    assert project.query(*count)[0][0] > before


def checks(project: Project) -> None:
    publish_example(project)

    def edit(*change: str) -> None:
        project.edit("orders", *change)
        project.reble("run")

    hooks = {
        "reble promote --expect no": lambda: edit("<> 'cancelled'", "not in ('cancelled')"),
        "reble promote --expect columns": lambda: edit(*ZERO_REFUNDS),
    }
    output = run_lines(project, block_with("docs/guides/checks.md", "--expect"), hooks)

    assert output.count("default.orders: promoted") == 2


def unit_tests(project: Project) -> None:
    page = "docs/guides/unit-tests.md"
    publish_example(project)
    for block in blocks(page, "yaml"):
        project.write(f"tests/line_{block.line}.yml", block.text)

    output = run_lines(project, block_with(page, "reble test"))

    assert "tests: 2 passed" in output and "tests: 3 passed" in project.cli("test").stdout
    project.edit("orders", "where status <> 'cancelled'", "")
    assert blocks(page, "text")[0].text == project.cli("test", "--models", "orders", code=4).stdout


def history(project: Project) -> None:
    first = publish_example(project).data["published"]["promote"]
    project.edit("orders", *ZERO_REFUNDS)
    project.publish()
    block = block_with("docs/guides/history.md", "revert --yes")
    text = re.sub(r"\b[0-9a-f]{8}\b", first, block.text)

    run_lines(project, Block(block.page, block.line, "sh", text))

    assert refunded(project) > 0
    block = block_with("docs/guides/history.md", "--as-of")
    text = re.sub(r"\b[0-9a-f]{8}\b", first, block.text)
    count = project.query("select count(*) from orders", "--branch", "main")[0][0]
    assert str(count) in run_lines(project, Block(block.page, block.line, "sh", text))


def removing(project: Project) -> None:
    publish_example(project)
    config = project.root / "reble.yml"
    config.write_text(config.read_text().replace("git_sync: false", "git_sync: true"))
    project.git("init", "--initial-branch", "main")
    project.commit()

    output = run_lines(project, block_with("docs/guides/removing.md", "git mv"))

    assert "default.region_revenue: renamed to default.regions" in output
    assert "default.daily_revenue: retired" in output


def loading(project: Project) -> None:
    project.configure()
    project.write("march.csv", "id\n1\n")
    project.write("april.csv.gz", gzip.compress(b"id\n2\n"))
    project.write("clicks.jsonl", '{"ts": "2031-03-09 07:05:01"}\n')
    pq.write_table(pa.table({"id": [3]}), project.root / "events.parquet")

    run_lines(project, block_with("docs/guides/loading.md", "march.csv"))

    assert project.values("raw_orders") == [1, 2] and project.values("raw.events") == [3]
    assert [field.name for field in project.table("clicks").spec().fields] == ["ts_day"]

    project.write("corrections.csv", "id\n2\n3\n")
    run_lines(project, block_with("docs/guides/loading.md", "corrections.csv"))
    assert project.values("raw_orders") == [1, 2, 3]


def copy(project: Project) -> None:
    project.configure()
    project.append("events", day=["2030-12-31", "2031-01-01"])
    project.append("customers", id=[1, 2], tier=["old", "old"])
    project.append("changes", id=[2, 3], tier=["new", "new"])
    staging = f"{{uri: 'sqlite:///{project.lake}/staging.db', warehouse: '{project.lake}/staging'}}"
    (project.home / ".pyiceberg.yaml").write_text(f"catalog:\n  staging: {staging}\n")

    run_lines(project, block_with("docs/guides/copy.md", "reble copy"))

    assert project.values("archive.events") == ["2030-12-31"]
    assert project.rows("customers") == [(1, "old"), (2, "new"), (3, "new")]
    assert list((project.lake / "staging").rglob("*.parquet"))


def nightly(project: Project) -> None:
    publish_example(project)
    row = "select * replace (99999 as order_id) from raw_orders where status = 'paid' limit 1"
    project.cli("query", row, "--output", "more.csv")
    project.cli("load", "raw_orders", "more.csv")

    output = run_lines(project, block_with("docs/guides/nightly.md", "--keep-going"))

    assert "published" in output and "behind on main: none" in output


def increments(project: Project) -> None:
    page = "docs/guides/increments.md"
    project.reble("init", "--example")
    project.write("models/regions.sql", blocks(page, "sql")[0].text)

    output = run_lines(project, block_with(page, "--verify"))

    project.model("some_orders", "select order_id from orders\nlimit 10")
    maintained, in_full = blocks(page, "text")
    assert maintained.text in output
    assert in_full.text == project.cli("explain", "some_orders").stdout


def review(project: Project) -> None:
    page = "docs/guides/review.md"
    publish_example(project)
    project.edit("orders", *ZERO_REFUNDS)
    project.reble("run")

    assert run_lines(project, block_with(page, "--compare")) == blocks(page, "text")[0].text


def upkeep(project: Project) -> None:
    project.configure()
    for number in range(3):
        project.append("events", id=[number])

    run_lines(project, block_with("docs/guides/upkeep.md", "maintain health"))

    assert len(project.table("events").scan().plan_files()) == 1
    assert project.values("events") == [0, 1, 2]


def rights(project: Project) -> None:
    project.configure()
    assert "passed  refs" in run_lines(project, block_with("docs/reference/rights.md", "doctor"))


def migrations(project: Project) -> None:
    page = "docs/guides/migrations.md"
    project.configure()
    project.append("orders", id=[1], total=[5])

    def fill_in() -> None:
        (file,) = project.root.glob("migrations/*.sql")
        file.write_text(block_with(page, "-- description: order status").text)

    def confirm_applied() -> None:
        assert project.rows("orders") == [(1, "open", 5)]

    hooks = {"reble schema plan": fill_in, "reble schema rollback": confirm_applied}
    run_lines(project, block_with(page, "reble schema revision"), hooks)
    assert project.rows("orders") == [(1, 5)]

    team = Project(project.folder / "branch")
    publish_example(team)
    team.write(
        "migrations/0001_cents.sql", "ALTER TABLE raw_orders RENAME COLUMN amount_cents TO cents;"
    )
    edit = {"$EDITOR": lambda: team.edit("orders", "amount_cents", "cents")}
    run_lines(team, block_with(page, "$EDITOR"), edit)
    assert team.query("from raw_orders select cents limit 1", "--branch", "main")

    ops = Project(project.folder / "ops")
    ops.env["REBLE_PYTHON"] = sys.executable

    def write_bodies() -> None:
        (file,) = ops.root.glob("migrations/0001_*.py")
        body = 'ctx.sql("CREATE TABLE orders (id bigint)")'
        file.write_text(re.sub(r"raise NotImplementedError.*", body, file.read_text()))

    block = block_with(page, "iceberg-ops init")
    assert "0001 applied" in run_lines(ops, block, {"iceberg-ops --catalog": write_bodies})


def memory(project: Project) -> None:
    page = "docs/guides/memory.md"
    project.reble("init", "--example")
    project.write("models/customer_history.sql", block_with(page, "kind: history").text)
    project.write("models/daily_orders.sql", block_with(page, "kind: by_time").text)
    project.publish()

    project.edit("daily_orders", "count(*)", "count(*) + 1")
    assert "daily_orders: +0 -0 ~3" in run_lines(project, block_with(page, "--restate"))
    run_lines(project, block_with(page, "--full-refresh"))
    assert len(project.reble("log").data["promotes"]) == 3


SHARED_LOGIC = "docs/guides/shared-logic.md"


def shared_logic(project: Project) -> None:
    project.reble("init", "--example")
    config = (project.root / "reble.yml").read_text()
    project.write("reble.yml", config + block_with(SHARED_LOGIC, "variables:").text)
    for block in blocks(SHARED_LOGIC, "sql"):
        project.write(block.text.split()[1], block.text)

    run_lines(project, block_with(SHARED_LOGIC, "--var"))

    assert set(project.reble("diff", "--change-set", "lower-vat").diffs) == {"takings"}
    query = "select discounted(100)::int from orders_since('2025-03-10') limit 1"
    assert project.query(query, "--branch", "main") == [(90,)]


WALKS = {
    DBT: dbt,
    SHARED_LOGIC: shared_logic,
    "README.md": readme,
    "docs/guides/branches.md": branches,
    "docs/guides/checks.md": checks,
    "docs/guides/copy.md": copy,
    "docs/guides/history.md": history,
    "docs/guides/increments.md": increments,
    "docs/guides/loading.md": loading,
    "docs/guides/memory.md": memory,
    "docs/guides/migrations.md": migrations,
    "docs/guides/nightly.md": nightly,
    "docs/guides/removing.md": removing,
    "docs/guides/review.md": review,
    "docs/guides/unit-tests.md": unit_tests,
    "docs/guides/upkeep.md": upkeep,
    "docs/reference/rights.md": rights,
}


def outside_skills(language: str) -> list[Block]:
    """test_agent_files.py follows the skills."""
    return [block for block in all_blocks(language) if not block.page.startswith("skills/")]


@pytest.mark.parametrize("page", WALKS)
def test_the_shell_examples_of_a_page_work(bare, page):
    WALKS[page](bare)


def test_every_page_with_commands_to_run_is_walked():
    def runs_a_program(line: str) -> bool:
        words = shlex.split(line, comments=True)
        return not NOT_RUN.match(line) and bool({"reble", "iceberg-ops"} & set(words))

    runnable = [b for b in outside_skills("sh") if any(map(runs_a_program, b.text.splitlines()))]

    # test_tutorial.py and test_help.py run the examples of these.
    elsewhere = {"docs/start/tutorial.md", "docs/reference/commands.md"}

    assert {block.page for block in runnable} == set(WALKS) | elsewhere


@pytest.mark.parametrize(
    "block",
    [
        block
        for block in outside_skills("sql")
        if "-- upgrade" not in block.text and block.page != SHARED_LOGIC
    ],
    ids=str,
)
def test_a_model_or_check_works_on_the_example_project(bare, block):
    bare.reble("init", "--example")
    check_file = re.match(r"-- (checks/\S+)", block.text)
    file = check_file[1] if check_file else "models/from_the_docs.sql"
    bare.write(file, block.text)

    reply = bare.publish()

    assert [each for each in reply["warnings"] if "no earlier build" not in each] == []
    if check_file:
        assert [(c["file"], c["status"]) for c in reply.data["checks"]] == [(file, "passed")]
    else:
        named = re.search(r"-- model: (\S+)", block.text)
        assert reply.results[named[1] if named else "from_the_docs"]["rows_written"] > 0


def warnings_of(reply: Reply) -> list[str]:
    """Less the one for a SQLite catalog that had to be made."""
    return [warning for warning in reply["warnings"] if "catalog.db" not in warning]


def is_contract(block: Block) -> bool:
    return "\ncolumns:" in f"\n{block.text}"


@pytest.mark.parametrize("block", list(filter(is_contract, all_blocks("yaml"))), ids=str)
def test_a_contract_makes_a_table_that_meets_it(project, block):
    project.write("contracts/orders.yaml", block.text)

    assert warnings_of(project.reble("schema", "revision", "-m", "orders", "--autogenerate")) == []
    project.reble("schema", "migrate")

    assert project.has_table("orders")
    assert project.reble("schema", "check").data["contracts"] == 1


def is_config(block: Block) -> bool:
    return not is_contract(block) and not block.text.startswith(("unit_tests:", "dbt:"))


@pytest.mark.parametrize("block", list(filter(is_config, all_blocks("yaml"))), ids=str)
def test_a_config_is_understood(project, block):
    """Each server's address becomes a closed port, so all that may fail is reaching it."""
    text = SERVER.sub(lambda found: f"{found[1]}://{found[2] or ''}{CLOSED_PORT}", block.text)
    assert all(
        uri.startswith("sqlite:") or CLOSED_PORT in uri for uri in re.findall(r"uri: (.*)", text)
    )
    if not re.search(r"^warehouse:", text, re.MULTILINE):
        text = (project.root / "reble.yml").read_text().split("branching:")[0] + text
    project.write("reble.yml", text)
    variables = dict.fromkeys(re.findall(r"\$\{(\w+)\}", text), str(project.lake))
    variables |= {name: "secret" for name in variables if name != "LAKE"}

    reply = project.reble(
        "branch", "list", code=None, env=variables | {"GCE_METADATA_HOST": CLOSED_PORT}
    )

    assert warnings_of(reply) == []
    assert reply["ok"] if "sqlite:" in text else "127.0.0.1" in reply.error
