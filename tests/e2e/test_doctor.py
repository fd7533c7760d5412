"""`reble doctor` on a local catalog. tests/services/catalogs has its trials of servers."""

import sys
import venv

import pytest
from faults import faulty
from migrating import python_revision


def checks(reply) -> dict[str, dict]:
    return {check["name"]: check for check in reply.data["checks"]}


def test_a_sound_project_passes_and_is_left_as_it_was(shop):
    before = shop.fingerprint(), set(shop.warehouse.rglob("*"))

    found = checks(shop.reble("doctor"))

    assert {check["status"] for check in found.values()} == {"passed"}
    assert {"reach", "refs", "transactions", "engine read", "clock", "python"} <= found.keys()
    assert (shop.fingerprint(), set(shop.warehouse.rglob("*"))) == before
    assert "passed  drop tables      dropped default.reble_doctor_" in shop.cli("doctor").stdout


def test_a_warehouse_that_cannot_be_written_is_named(project):
    blocked = project.write("a-file", "")
    project.env["REBLE_WAREHOUSE__CATALOG__WAREHOUSE"] = f"file://{blocked}"

    reply = project.reble("doctor", code=2)

    found = checks(reply)
    assert "create tables, write files" in reply.error
    assert str(blocked) in found["write files"]["message"]
    assert "warehouse.catalog" in found["write files"]["hint"]
    assert (found["refs"]["status"], found["python"]["status"]) == ("skipped", "passed")


def test_a_clock_that_disagrees_with_the_disk_is_named(project):
    reply = project.reble("doctor", code=2, env=faulty(project, fault_clock=3600))

    assert "60 minutes ahead of" in checks(reply)["clock"]["message"]


NEEDS = {
    "python revisions": ("sqlite", lambda p: python_revision(p, "0001_a", "pass")),
    "dialect": ("dialects", lambda p: p.configure("lineage: {dialect: snowflake}\n")),
    "spark": ("spark", lambda p: p.model("big", "select 1 as n", engine="spark")),
    "dbt": ("dbt", lambda p: p.write("dbt_project.yml", "name: shop\n")),
    "pyiceberg": ("sqlite", lambda p: p.env.update(REBLE_WAREHOUSE__CATALOG__TYPE="in-memory")),
}


@pytest.mark.parametrize("name", NEEDS)
def test_a_missing_extra_is_named(project, name):
    extra, prepare = NEEDS[name]
    prepare(project)
    venv.create(project.folder / "empty", symlinks=True)
    project.env["REBLE_PYTHON"] = str(project.folder / "empty/bin/python")

    check = checks(project.reble("doctor", code=2))[name]

    assert check["status"] == "failed"
    assert f"pip install 'reble-cpp[{extra}]'" in check["hint"]


def test_an_extra_that_is_there_passes(project):
    python_revision(project, "0001_a", "pass")

    check = checks(project.reble("doctor"))["python revisions"]

    assert check["status"] == "passed" and sys.executable in check["message"]
