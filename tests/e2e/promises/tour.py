"""One walk through every command, in each of the forms that give it other fields or events."""

from __future__ import annotations

import json
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

from dbt_project import ORDERS as DBT_ORDERS
from dbt_project import write_dbt
from harness import REBLE, ROOT, Project
from interfaces import printed_json
from migrating import python_revision, sql_revision
from stored_warehouse import archives, unpacked
from upkeep import backdate, data_files, edit_metadata, tag

ORDERS = "select id, amount, note, tag from raw_orders where amount > 10"


class Tour:
    def __init__(self, folder: Path):
        self.folder = folder
        self.project = Project(folder / "tour")
        # By name, each with `exit` and `reply`.
        self.steps: dict[str, dict] = {}

    def __call__(self, line: str, *more: str, code: int | None = 0, when: str = "") -> None:
        name = f"{line}, {when}" if when else line
        assert name not in self.steps
        done = self.project.cli(*line.split(), *more, "--json", code=code)
        printed = done.stdout
        printed = printed.replace(str(self.folder), "/home/ana")
        for installed in (REBLE.parents[1], ROOT, sys.prefix, sys.base_prefix):
            printed = printed.replace(str(installed), "/opt/reble")
        self.steps[name] = {"exit": done.returncode, "reply": printed_json(printed)}


def start(step: Tour, project: Project) -> None:
    project.model("orders", ORDERS, key="id", not_null="id")
    project.model("totals", "select sum(amount)::bigint as total from orders")
    project.model("ids", "select id from orders")
    step("init --catalog sql")
    step("init --check")
    step("doctor")
    project.env["REBLE_WAREHOUSE__CATALOG__WAREHOUSE"] = f"file://{project.root}/reble.yml"
    step("doctor", code=2, when="the warehouse cannot be written")
    del project.env["REBLE_WAREHOUSE__CATALOG__WAREHOUSE"]
    project.git_init()
    project.write("orders.csv", "id,amount,note,tag\n1,10,a,x\n2,20,b,y\n3,30,c,z\n")
    step("load raw_orders orders.csv", when="a new table")
    step("load raw_orders orders.csv --mode replace")
    step("load raw_orders orders.csv", when="a repeat")
    step("estimate", when="nothing built")
    step("run --events", when="on main")
    step("run", when="nothing edited")
    check = project.write("checks/positive.sql", "from orders where amount < 0")
    step("run", when="only a check is new")
    check.unlink()
    step("estimate", when="nothing edited")
    step("status", when="no branch")
    step("diff", code=5, when="on main")
    step("run --profile unknown", code=2)
    step("test --record totals")
    draft = project.root / "tests/totals.yml"
    step("test --junit junit.xml")
    draft.write_text(draft.read_text().replace("{total: ", "{total: 1"))
    step("test", code=4, when="a test fails")
    draft.unlink()
    step("lineage")
    step("lineage orders")
    step("lineage orders.amount")
    step("query", "from orders")
    step("query --limit 1", "from orders")
    step("query --output rows.csv", "from orders")
    project.commit()


def branch_loop(step: Tour, project: Project) -> None:
    project.git("switch", "--create", "fix")
    project.edit("orders", "id, amount,", "id, amount + 1 as amount,")
    step("run --dry-run")
    step("run --depth 0")
    step("run --events", when="a descendant is skipped")
    project.model(
        "orders",
        "select amount::int + 1 as amount, id, 1 as extra, tag as label from raw_orders"
        " where id < 3",
        key="id",
        check="id < 2",
    )
    step("diff orders", when="out of date")
    step("run", when="a check fails")
    step("check", code=4)
    step("promote", code=4, when="a check fails")
    step("diff --events")
    step("diff --format markdown")
    step("diff --output report.html --export rows")
    step("diff --exit-code --schema-only", code=3)
    step("status")
    step("branch list")
    step("branch show fix")
    project.edit("orders", "check: id < 2", "check: id < 9")
    step("promote --dry-run")
    project.append("raw_orders", id=[0], amount=[5], note=["d"], tag=["w"])
    step("status", code=3, when="drift")
    step("promote", when="drift")
    step("promote", when="again")
    project.commit()
    step("log orders")
    step("revert --dry-run")
    step("revert")
    step("log")


def leftovers(step: Tour, project: Project) -> None:
    project.git("switch", "--create", "partial", "main")
    project.model("labels", "select id, tag, 0.3e0 as x from raw_orders", key="id")
    project.model("label_count", "select count(*) as n from labels")
    project.reble("run", "--models", "labels", "--change-set", "main")
    project.reble("run", "--models", "labels")
    project.model("labels", "select id, tag as TAG, 0.1e0 + 0.2e0 as x from raw_orders", key="id")
    project.reble("run", "--depth", "0")
    step("diff labels", when="a column is recased")
    step("status", when="a model is left stale")
    for file in data_files(project, "labels"):
        Path(file.removeprefix("file://")).unlink()
    project.append("raw_orders", id=[9], amount=[5], note=["e"], tag=["v"])
    step("promote", when="a model is left stale, and a diff fails")
    project.commit()


def failures_and_cleaning(step: Tour, project: Project) -> None:
    project.git("switch", "main")
    project.git("switch", "--create", "trial")
    project.model("trial", "select from where")
    step("run", code=6, when="a model cannot be parsed")
    project.model("trial", "select note::int as n from raw_orders")
    step("run --events", code=1, when="a model fails")
    project.model("trial", "select 1 as id", key="unknown")
    project.reble("run")
    step("diff", code=7, when="a wrong key")
    (project.root / "models/trial.sql").unlink()
    step("branch create side --change-set side")
    step("branch discard side")
    head = project.refs("raw_orders")["main"]
    tag(project, "raw_orders", head, "reble_pin__lost__raw_orders")
    project.table("raw_orders").manage_snapshots().create_branch(head, "lost").commit()
    step("gc --before 0")


def migrations(step: Tour, project: Project) -> None:
    project.git("switch", "--create", "cents")
    step("schema revision -m cents")
    sql_revision(project, "0001_cents", "ALTER TABLE raw_orders RENAME COLUMN amount TO cents;")
    step("status", when="a pending revision")
    step("schema plan")
    step("schema check", code=3)
    step("schema migrate", code=1, when="a model would break")
    project.model("orders", ORDERS.replace("amount", "cents").replace("cents,", "cents amount,"))
    for line in ("run --dry-run", "run", "run --refresh", "status", "diff", "promote --dry-run"):
        step(line, when="with a revision")
    step("promote", when="with a revision")
    step("revert", when="with a revision")
    step("log --limit 1")
    step("schema migrate --events")

    project.write("contracts/notes.yaml", "columns:\n  - {name: id, type: long}\n")
    step("schema revision -m notes --autogenerate")
    step("schema status")
    step("schema stamp")
    sql_revision(project, "0003_more", "CREATE TABLE more (id int);")
    project.reble("schema", "migrate")
    step("schema rollback --dry-run")
    step("schema rollback --events")
    python_revision(project, "0004_fails", "raise ValueError('no')")
    step("schema migrate --events", code=1, when="a revision raises")
    step("schema history")


def upkeep(step: Tour, project: Project) -> None:
    for number in range(3):
        project.append("events", id=[number])
    tag(project, "events", project.refs("events")["main"], "old")
    backdate(project, "events", 400)
    (project.warehouse / "default/events/data/stray.parquet").write_text("debris")
    step("maintain health events missing _reble_state", code=1)
    step("maintain compact events --dry-run")
    step("maintain compact events --events")
    step("maintain expire events --older-than 0 --max-ref-age 1d")
    step("maintain orphans events --older-than 0")
    policies = [
        {"name": "expiry", "policy-type": "system.snapshot-expiry", "content": {"enable": True}},
        {"name": "broken", "policy-type": "system.data-compaction", "content": {}},
        {"name": "other", "policy-type": "custom.other", "content": {}},
    ]
    step("maintain policies events --policies", json.dumps(policies), code=4)
    step("copy events archive --dry-run")
    step("copy events archive --verify exact --events")
    step("copy events archive --verify-only")
    project.append("events", id=[3])
    step("copy events archive --verify-only --verify partition_hash", code=4)
    step("copy raw_orders archive --on-missing-in-dest auto_add --verify sample")


def waiting_and_limits(step: Tour, project: Project) -> None:
    (project.root / "migrations/0004_fails.py").unlink()
    project.reble("run", "--models", "orders", "--change-set", "main")  # Its SQL was reverted.
    lease = {"names": ["runs of main"], "holder": "ben", "process": "", "ttl_ms": 100}
    held = {"reble.lease.ben": json.dumps(lease | {"expires_ms": 2**50})}
    project.table("_reble_state").transaction().set_properties(held).commit_transaction()
    step("run --force --change-set main --events", when="behind a lease")

    def claim_a_petabyte(metadata: dict) -> None:
        metadata["snapshots"][-1]["summary"]["total-files-size"] = str(10**15)

    edit_metadata(project, "raw_orders", claim_a_petabyte)
    step("estimate --models orders", when="too large")


def corrections(step: Tour, project: Project) -> None:
    project.model("old", "from days")
    project.model("unwanted", "select 1 as n")
    project.git_init()
    project.write("days.csv", "id,n\n1,1\n")
    project.reble("load", "days", "days.csv")
    project.publish()
    project.write("days.csv", "id,n\n1,2\n")
    step("load days days.csv --mode upsert --key id")
    step("query --as-of now", "from days")
    step("revert", project.reble("log").data["loads"][0]["id"], when="a load")
    project.git("switch", "--create", "tidy")
    project.git("mv", "models/old.sql", "models/new.sql")
    project.git("rm", "models/unwanted.sql")
    for line in ("run --dry-run", "run", "status", "diff", "promote --dry-run", "promote", "log"):
        step(line, when="tables leave their names")
    project.git("switch", "main")
    project.git("mv", "models/new.sql", "models/newer.sql")
    project.model("newer", "from days", renamed_from="new")
    project.model("brief", "select 2 as n")
    project.publish("--models", "brief")
    (project.root / "models/brief.sql").unlink()
    step("run --models newer,brief", when="tables leave their names on main")


def memory(step: Tour, project: Project) -> None:
    project.append("events", day=[date(2025, 1, 1)])
    project.model("yearly", "from events", kind="by_time", time="year(day)", start="2025")
    step("run --events --change-set main", when="a backfill")
    project.reble("run", "--full-refresh", "yearly")
    step("promote --discard yearly")


def nights(step: Tour, project: Project) -> None:
    project.append("raw", id=[1], amount=[10])
    project.model("staged", "from raw", kind="inline")
    project.model("total", "select 1 as id, sum(amount) as amount from staged", key="id")
    project.model("copied", "from raw")
    project.publish()
    step("lineage", when="with an inline model")
    step("check", when="an input has a largest age")
    project.append("raw", id=[2], amount=[20])
    nightly = "run --refresh --change-set local --keep-going --expect"
    step(nightly, "total:no-changes", code=4, when="a model is held back")
    step("status", when="a refresh has failed")
    project.edit("total", "sum(amount)", "sum(amount) + 1")
    step("run --expect no-changes", when="on a branch")
    step("run --expect no-changes", when="nothing to build")
    step("diff", when="main is behind the pins")
    project.append("raw", id=[3], amount=[30])
    step(nightly, "no-changes", code=4, when="nothing is published")


def increments(step: Tour, project: Project) -> None:
    project.append("raw", id=[1, 2], shop=[1, 1])
    project.model("shops", "select shop, count(*) as n from raw group by shop")
    project.model("ranks", "select id, rank() over (order by id) as place from raw")
    project.model("some", "from raw limit 1")
    project.publish()
    for model in ("shops", "ranks", "some"):
        step(f"explain {model}")
    project.append("raw", id=[3], shop=[2])
    step("run --refresh --change-set local --incremental always --verify")


def review(step: Tour, project: Project) -> None:
    days = [date(2026, 1, 1 + n // 10) for n in range(100)]
    project.append("raw", id=list(range(100)), day=days, late=[n >= 90 for n in range(100)])
    project.model("kept", "select *, 1 as n from raw", key="id")
    project.publish()
    project.model("kept", "select *, 1 + late::int as n, 0 as extra from raw", key="id")
    project.reble("run")
    project.append("raw", id=[100], day=days[:1], late=[False])
    step("diff --format html", when="the changes concentrate")
    step("query --compare", "select late, sum(n) from kept group by all")
    step("query --compare --limit 1", "select id from kept", when="it is cut")
    step("query --compare", "select sum(extra) from kept", when="main lacks a column")


def with_dbt(step: Tour, project: Project) -> None:
    write_dbt(
        project,
        log="{{ config(materialized='incremental', post_hook='analyze') }} select 1 as n",
        unread=f"{{{{ config(post_hook='drop table x') }}}} from {DBT_ORDERS}",
    )
    exposure = {"type": "dashboard", "depends_on": ["ref('log')"]}
    sales = {"name": "sales", "label": "Sales", "url": "/sales", "owner": {"name": "Finance"}}
    audit = {"name": "audit", "owner": {"email": "audit@example.com"}}
    project.write(
        "models/uses.yml", json.dumps({"exposures": [exposure | sales, exposure | audit]})
    )
    step("init", when="in a dbt project")
    project.publish("--exclude", "unread")
    project.edit("log", "1 as n", "2 as n")
    project.reble("run", "--select", "log")
    step("diff", when="in a dbt project")
    project.configure()
    project.append("log", n=[1])
    step("init --check", when="dbt has built a table")


def take_tour(folder: Path) -> dict[str, dict]:
    step = Tour(folder)
    with closing(step.project) as project:
        for part in (start, branch_loop, leftovers, failures_and_cleaning, migrations, upkeep):
            part(step, project)
        waiting_and_limits(step, project)
    with closing(Project(folder / "corrections")) as step.project:
        corrections(step, step.project)
    with closing(Project(folder / "memory").configure()) as step.project:
        memory(step, step.project)
    with closing(Project(folder / "nights").configure("freshness:\n  raw: 26h\n")) as step.project:
        nights(step, step.project)
    with closing(Project(folder / "increments").configure()) as step.project:
        increments(step, step.project)
    with closing(Project(folder / "review").configure()) as step.project:
        review(step, step.project)
    with closing(Project(folder / "dbt")) as step.project:
        with_dbt(step, step.project)
    with unpacked(archives()[0], folder / "stored") as step.project:
        for line in ("status", "promote --dry-run", "promote --abort"):
            step(f"{line} --change-set cut", code=None, when="a promote was cut off")
    return step.steps
