"""Several `migrate` and `rollback` processes on one catalog, some of them stopped or killed."""

import json
import os
import random
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from harness import TIMEOUT_SECONDS, Reply
from migrating import history, names, python_revision, schema, sql_revision, versions, wait_until

# Once in a process that has GATE set, this makes that file and waits until it is deleted.
GATE = """
import os, time
if gate := os.environ.pop("GATE", None):
    open(gate, "w").close()
    while os.path.exists(gate):
        time.sleep(0.02)
"""


class Background:
    """Schema commands that run while the test goes on."""

    def __init__(self, project):
        self.project = project
        self.gate = project.folder / "gate"
        self.processes = []

    def start(self, *args, **env):
        options = {"env": self.project.env | env, "start_new_session": True}
        self.processes.append(self.project.start("schema", *args, "--events", **options))
        return self.processes[-1]

    def start_held(self, *args, **env):
        """Returns once the command is inside its revision, and so has the lease."""
        process = self.start(*args, GATE=str(self.gate), **env)
        wait_until(lambda: self.gate.exists() or process.poll() is not None)
        assert process.poll() is None, process.communicate()
        return process

    def start_waiting(self, *args):
        process = self.start(*args)
        assert json.loads(process.stdout.readline())["event"] == "lease.wait"
        return process

    def release(self):
        self.gate.unlink(missing_ok=True)


@pytest.fixture
def background(project):
    project.append("t", id=[1])
    commands = Background(project)
    yield commands
    commands.release()
    for process in commands.processes:
        process.kill()
        with suppress(ValueError):  # Its pipes are closed already.
            process.communicate()


def finish(process, code=0):
    output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == code, errors
    return Reply(json.loads(output.splitlines()[-1]))


def gated_insert(project):
    python_revision(project, "0001_insert", GATE + "ctx.sql('INSERT INTO t VALUES (2)')")


def lease_expiries(project):
    properties = project.table("_iceberg_ops._reble_state").properties
    leases = (text for key, text in properties.items() if key.startswith("reble.lease."))
    return [json.loads(text)["expires_ms"] for text in leases]


@pytest.mark.parametrize("seed", [1, 2])
def test_eight_migrators_some_killed_apply_each_revision_once(project, background, seed):
    project.append("counter_0", n=[0])
    numbers = range(1, 25)
    for number in numbers:
        # A rename cannot share a transaction, so every other revision is several commits.
        old, new = f"counter_{(number - 1) // 2}", f"counter_{number // 2}"
        sql_revision(
            project,
            f"{number:04}_step",
            f"""
            ALTER TABLE t ADD COLUMN c{number} int;
            INSERT INTO t (id) VALUES ({number + 1});
            UPDATE {old} SET n = n + 1;
            {f"ALTER TABLE {old} RENAME TO {new};" if old != new else ""}
            """,
        )
    chance = random.Random(seed)
    doomed = {f"{number:04}": chance.uniform(0, 0.06) for number in chance.sample(numbers[:18], 6)}

    def follow(process):
        """The versions that it reports as applied. The first to begin a doomed one is killed."""
        applied = []
        for record in map(json.loads, process.stdout):
            if record.get("event") == "revision.end":
                applied.append(record["version"])
            if record.get("event") == "revision.begin" and record["version"] in doomed:
                time.sleep(doomed.pop(record["version"], 0))
                process.kill()
                break
        process.wait(TIMEOUT_SECONDS)
        return applied

    processes = [background.start("migrate") for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        reported = [version for applied in pool.map(follow, processes) for version in applied]

    outcomes = {process.returncode: process.stderr.read() for process in processes}
    assert outcomes.keys() == {0, -signal.SIGKILL}, outcomes
    assert len(reported) == len(set(reported))
    assert history(project) == {f"{number:04}": "applied" for number in numbers}
    assert names(project, "t") == ["id", *(f"c{number}" for number in numbers)]
    assert project.values("t") == list(range(1, 26))
    assert project.values("counter_12") == [24]
    assert schema(project, "check").data["problems"] == []

    schema(project, "rollback", "--target", 0)
    assert (project.rows("t"), project.rows("counter_0")) == ([(1,)], [(0,)])


def test_a_rival_waits_for_the_lease_or_gives_up(project, background):
    gated_insert(project)
    holder = background.start_held("migrate")

    error = schema(project, "migrate", "--lease-wait", 0, code=1).error
    assert "ana" in error and str(holder.pid) in error
    schema(project, "stamp", env={"REBLE_LEASES__WAIT_SECONDS": "0"}, code=1)
    assert schema(project, "status").data["current"] is None

    patient = background.start_waiting("migrate")
    background.release()

    assert versions(finish(holder).data["applied"]) == ["0001"]
    assert finish(patient).data["applied"] == []
    assert project.values("t") == [1, 2]
    assert lease_expiries(project) == []


def test_a_lease_is_renewed_until_its_holder_stalls_and_then_it_cannot_commit(project, background):
    gated_insert(project)
    holder = background.start_held("migrate", REBLE_LEASES__TTL_SECONDS="1")
    first = lease_expiries(project)
    wait_until(lambda: lease_expiries(project) > first)
    # Under this lock, so that it is not stopped while it has one.
    with closing(sqlite3.connect(project.catalog_file, TIMEOUT_SECONDS)) as database:
        database.execute("begin exclusive")
        holder.send_signal(signal.SIGSTOP)
        os.waitpid(holder.pid, os.WUNTRACED)

    assert versions(schema(project, "migrate").data["applied"]) == ["0001"]

    holder.send_signal(signal.SIGCONT)
    background.release()
    assert "expired" in finish(holder, code=1).error
    assert (project.values("t"), history(project)) == ([1, 2], {"0001": "applied"})


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_revision_is_not_applied_and_leaves_the_lease_free(
    project, background, stop, code
):
    python_revision(project, "0001_insert", "ctx.sql('INSERT INTO t VALUES (2)')" + GATE)
    holder = background.start_held("migrate")

    os.killpg(holder.pid, stop)

    assert holder.wait(TIMEOUT_SECONDS) == code
    assert (project.values("t"), history(project)) == ([1], {})
    schema(project, "migrate", "--lease-wait", 0)
    assert project.values("t") == [1, 2]


def test_a_killed_revision_that_used_pyiceberg_waits_for_a_decision(project, background):
    append = "ctx.load_table('t').append(pa.table({'id': [2]}))"
    python_revision(project, "0001_append", append + GATE)
    holder = background.start_held("migrate")
    os.killpg(holder.pid, signal.SIGKILL)
    holder.wait(TIMEOUT_SECONDS)

    assert "--allow partial" in schema(project, "migrate", code=1).error
    schema(project, "stamp")

    assert schema(project, "migrate").data["applied"] == []
    assert project.values("t") == [1, 2]


def test_a_row_written_during_a_backfill_is_kept_and_filled(project, background):
    backfill = "ctx.sql('ALTER TABLE t ADD COLUMN n int; UPDATE t SET n = id * 10')"
    python_revision(project, "0001_fill", backfill + GATE)
    holder = background.start_held("migrate")

    project.append("t", id=[2])
    background.release()

    finish(holder)
    assert project.rows("t") == [(1, 10), (2, 20)]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (
            "MERGE INTO t USING (SELECT 2 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *",
            [1, 2],
        ),
        ("INSERT OVERWRITE t SELECT id * 10 FROM t", [10, 20]),
    ],
)
def test_a_row_written_during_a_merge_or_overwrite_is_seen(
    project, background, statement, expected
):
    python_revision(project, "0001_fill", f"ctx.sql('{statement}')" + GATE)
    holder = background.start_held("migrate")

    project.append("t", id=[2])
    background.release()

    finish(holder)
    assert project.values("t") == expected


def test_a_migrate_that_races_a_rollback_never_builds_on_the_undone_revision(project, background):
    python_revision(
        project,
        "0001_a",
        "ctx.add_column('t', 'a', LongType())",
        GATE + "ctx.delete_column('t', 'a')",
    )
    schema(project, "migrate")
    sql_revision(project, "0002_b", "ALTER TABLE t ADD COLUMN b int;")
    rollback = background.start_held("rollback")
    migrate = background.start_waiting("migrate")

    background.release()

    assert versions(finish(rollback).data["rolled_back"]) == ["0001"]
    assert versions(finish(migrate).data["applied"]) == ["0001", "0002"]
    assert names(project, "t") == ["id", "a", "b"]
