"""We and the Python iceberg-ops continue and undo each other's work.

The peer is the stand-in in tools/, and also the real program if ICEBERG_OPS_PEER names it.
"""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import ROOT
from migrating import OPS, OpsProject, history, names, python_revision, sql_revision

CREATE = "ctx.create_table_if_not_exists('t', Schema(NestedField(1, 'total', LongType())))"


@pytest.fixture(params=["stand-in", "real"])
def peer(request):
    if request.param == "stand-in":
        return [sys.executable, ROOT / "tools/ops_stand_in.py"]
    if not os.environ.get("ICEBERG_OPS_PEER"):
        pytest.skip("ICEBERG_OPS_PEER does not name the Python iceberg-ops program")
    return [Path(os.environ["ICEBERG_OPS_PEER"]).absolute()]


@pytest.fixture
def project(tmp_path):
    project = OpsProject(tmp_path)
    python_revision(project, "0001_create", CREATE, "ctx.drop_table_if_exists('t')")
    python_revision(
        project,
        "0002_rename",
        "ctx.enforce_rename('t', 'total', 'amount')",
        "ctx.enforce_rename('t', 'amount', 'total')",
    )
    python_revision(
        project,
        "0003_add",
        "ctx.add_column('t', 'memo', StringType())",
        "ctx.delete_column('t', 'memo')",
    )
    yield project
    project.close()


def status(project, program=(OPS,)):
    return re.findall(r"\[.{11}\] \d{4} .*", project.ops("status", program=program).stdout)


@pytest.mark.parametrize("beginner", ["peer", "we"])
def test_what_one_tool_began_the_other_continues_and_undoes(project, peer, beginner):
    first, second = (peer, [OPS]) if beginner == "peer" else ([OPS], peer)
    project.ops("migrate", "--target", 2, program=first)
    project.append("t", amount=[5])

    assert project.ops("migrate", program=second).stdout.count("[ok]") == 1
    assert project.arrow("t").to_pylist() == [{"amount": 5, "memo": None}]

    project.ops("rollback", "--target", 1, program=second)
    assert project.arrow("t").to_pylist() == [{"total": 5}]
    assert history(project) == {"0001": "applied", "0002": "rolled_back", "0003": "rolled_back"}
    shown = status(project)
    assert len(shown) == 3 and shown == status(project, peer)

    project.ops("migrate", program=first)
    assert project.arrow("t").to_pylist() == [{"amount": 5, "memo": None}]
    assert set(history(project).values()) == {"applied"}
    project.ops("check")


def test_we_retry_the_peer_s_failure_and_keep_its_other_namespace(project, peer):
    project.flags = project.sqlite_flags("other")
    project.ops("stamp", program=peer)
    project.flags = project.sqlite_flags("default")
    python_revision(project, "0004_late", "raise ValueError('not yet')")
    project.ops("migrate", program=peer, code=1)
    assert "ERROR: ValueError: not yet" in project.ops("history").stdout

    python_revision(project, "0004_late", "ctx.add_column('t', 'late', LongType())")
    project.ops("migrate")

    assert names(project, "t") == ["amount", "memo", "late"]
    assert list(history(project).values()) == ["applied"] * 4
    assert list(history(project, "other").values()) == ["applied"] * 3


def test_the_peer_sees_a_sql_revision_as_a_missing_file_and_undoes_nothing(project, peer):
    sql_revision(project, "0004_sql", "ALTER TABLE t ADD COLUMN ours int;")
    project.ops("migrate")

    assert status(project, peer)[-1].endswith("(migration file missing)")
    project.ops("rollback", "--target", 1, program=peer, code=1)

    assert names(project, "t") == ["amount", "memo", "ours"]
