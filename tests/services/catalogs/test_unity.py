"""Where Unity Catalog's open-source server differs. Conformance is tested apart."""

import pytest
from remote import RemoteProject
from unity import new_unity_catalog, thorough
from unity_catalog import running_unity
from upkeep import data_files, expire_all, snapshots

pytestmark = thorough


@pytest.fixture
def backend():
    return "unity"


def test_a_drop_that_no_rollback_could_undo_needs_consent(project):
    project.append("scrap", id=[7])
    project.write("migrations/0001_drop.sql", "-- upgrade\ndrop table scrap;\n")

    assert "rest.final-drops" in project.reble("schema", "migrate", code=1).error
    assert project.values("scrap") == [7]

    project.set({"rest.final-drops": "true"})
    project.reble("schema", "migrate")
    assert not project.has_table("scrap")


def test_a_nested_namespace_is_refused_by_name(project):
    rows = project.write("a.csv", "id\n1\n")

    assert "sales.eu" in project.reble("load", "sales.eu.orders", rows, code=1).error


def test_upkeep_keeps_the_rows(project):
    for n in range(3):
        project.append("events", id=[n])

    project.reble("maintain", "compact", "events")
    expire_all(project, "events")

    assert (len(data_files(project, "events")), len(snapshots(project, "events"))) == (1, 1)
    assert project.values("events") == [0, 1, 2]


def test_a_server_that_takes_no_commits_says_so(tmp_path, cleanup):
    address = cleanup.enter_context(running_unity(tmp_path, writable=False))
    project = RemoteProject(tmp_path, new_unity_catalog(address, tmp_path)).configure()
    cleanup.callback(project.close)
    project.model("one", "select 1 as id")

    assert project.query("select 1") == [(1,)]
    for command in (
        ["run"],
        ["load", "raw", project.write("a.csv", "id\n1\n")],
        ["init", "--check"],
    ):
        assert "server.iceberg-table.enabled" in project.reble(*command, code=1).error
    assert not list(project.warehouse.rglob("*.*"))
