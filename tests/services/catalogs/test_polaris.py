"""Apache Polaris's credentials, access control and policies. Conformance is tested apart."""

import subprocess

import pytest
from harness import REBLE, TIMEOUT_SECONDS
from migrating import sql_revision
from polaris import thorough
from remote import RemoteProject

pytestmark = thorough

READS = ("NAMESPACE_LIST", "NAMESPACE_READ_PROPERTIES", "TABLE_LIST", "TABLE_READ_DATA")
EXPIRE_ALL = {"enable": True, "config": {"max_snapshot_age_days": 0, "min_snapshot_to_keep": 1}}


@pytest.fixture
def backend():
    return "polaris"


def act_with(project, polaris, *privileges: str) -> None:
    credential = polaris.new_principal(project.properties["warehouse"], *privileges)
    project.set({"credential": credential})


def test_a_catalog_without_sts_works_with_ones_own_keys(polaris, tmp_path, cleanup):
    project = RemoteProject(tmp_path, polaris.new_catalog(vends=False)).configure()
    project.reader_properties["header.X-Iceberg-Access-Delegation"] = ""
    cleanup.callback(project.close)

    project.walk_the_loop()


def test_a_wrong_secret_is_named(project):
    client = project.properties["credential"].split(":")[0]
    project.set({"credential": f"{client}:hush-wrong"})

    assert "credential" in project.cli("status", code=2).stderr


def test_a_reader_sees_a_branch_and_is_refused_every_write(shop, polaris):
    shop.append("scrap", id=[7])
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run")
    owner, before = shop.properties["credential"], shop.fingerprint()
    act_with(shop, polaris, *READS)
    shop.forget()

    assert shop.query("from totals") == [(60,)]
    assert shop.reble("diff").diffs["orders"]["added"] == 1
    assert shop.reble("status").data["data"]["un_run_changes"] == []
    shop.write("migrations/0001_drop.sql", "-- upgrade\ndrop table scrap;\n")
    shop.write("more.csv", "id,amount\n4,40\n")
    refused = [shop.cli("schema", "migrate", code=None)]
    (shop.root / "migrations/0001_drop.sql").unlink()
    for command in (
        "promote",
        "run --change-set other",
        "load raw_orders more.csv",
        "load fresh more.csv",
        "branch discard local --yes",
        "gc --before 0",
        "revert --yes",
    ):
        refused.append(shop.cli(*command.split(), code=None))

    for done in refused:
        assert done.returncode == 2 and "403" in done.stderr, (done.args, done.stderr)
    assert shop.fingerprint() == before
    shop.set({"credential": owner})
    shop.reble("promote")
    assert shop.values("totals") == [60]


def test_a_dropped_table_comes_back_though_another_has_its_name(project):
    project.append("t", id=[1])
    project.append("next", id=[2])
    sql_revision(project, "0001_swap", "drop table t; alter table next rename to t;")
    project.reble("schema", "migrate")

    project.reble("schema", "rollback", "--target", 0)

    assert (project.values("t"), project.values("next")) == ([1], [2])


def test_the_loop_needs_no_more_than_these_privileges(project, polaris):
    writes = ("NAMESPACE_CREATE", "TABLE_CREATE", "TABLE_WRITE_DATA")
    act_with(project, polaris, *READS, *writes)

    project.walk_the_loop()


def test_policies_of_each_kind_and_level_are_carried_out(project, polaris):
    for table in ("events", "audit"):
        for n in range(3):
            project.append(table, id=[n])
    catalog = project.properties["warehouse"]
    polaris.attach(catalog, "", "data-compaction", {"enable": True})
    polaris.attach(catalog, "", "metadata-compaction", {"enable": True})
    polaris.attach(catalog, "", "orphan-file-removal", {"enable": True})
    polaris.attach(catalog, "default", "snapshot-expiry", EXPIRE_ALL)
    polaris.attach(catalog, "default.audit", "snapshot-expiry", {"enable": False})
    before = project.fingerprint()
    project.reble("maintain", "policies", "--dry-run")
    assert project.fingerprint() == before

    tables = project.reble("maintain", "policies").data["tables"]

    assert [[policy["success"] for policy in t["policies"]] for t in tables] == [[True] * 4] * 2
    for name in ("events", "audit"):
        assert len(list(project.table(name).scan().plan_files())) == 1
        assert project.values(name) == [0, 1, 2]
    assert len(project.table("events").snapshots()) == 1
    assert len(project.table("audit").snapshots()) > 3


def test_iceberg_ops_runs_the_policies_of_a_nested_namespace(project, polaris):
    project.catalog.create_namespace("default")
    project.catalog.create_namespace("sales")
    for n in range(3):
        project.append("sales.eu.orders", id=[n])
    catalog = project.properties["warehouse"]
    polaris.attach(catalog, "sales", "snapshot-expiry", EXPIRE_ALL)
    client, secret = project.properties["credential"].split(":")
    command = [REBLE.with_name("iceberg-ops"), "run-policies"]
    command += ["--polaris-url", polaris.url, "--polaris-catalog", catalog]
    command += ["--polaris-client-id", client, "--polaris-client-secret", secret]
    command += ["--target-namespace", "sales.eu", "--target-table", "orders"]
    command += ["--catalog-name", "reble"]
    project.write_pyiceberg_config()

    done = subprocess.run(
        command, cwd=project.root, env=project.env, capture_output=True, timeout=TIMEOUT_SECONDS
    )

    assert done.returncode == 0, done.stderr
    assert len(project.table("sales.eu.orders").snapshots()) == 1


def test_the_python_client_finds_and_carries_out_a_policy(project, polaris):
    from iceberg_ops.polaris import PolarisClient, dispatch_policies, fetch_table_policies

    for n in range(3):
        project.append("events", id=[n])
    catalog, credential = project.properties["warehouse"], project.properties["credential"]
    polaris.attach(catalog, "default", "snapshot-expiry", EXPIRE_ALL)
    client = PolarisClient(polaris.url, catalog, oauth2_credentials=tuple(credential.split(":")))

    policies = fetch_table_policies(client, "default", "events")
    (result,) = dispatch_policies(project.table("events"), policies)

    assert result.success, result.error
    assert len(project.table("events").snapshots()) == 1
    assert [policy["name"] for policy in client.list_policies("default")] == [policies[0].name]


def test_a_reader_cannot_carry_out_a_policy(project, polaris):
    for n in range(3):
        project.append("events", id=[n])
    polaris.attach(project.properties["warehouse"], "", "snapshot-expiry", EXPIRE_ALL)
    before = project.fingerprint()
    act_with(project, polaris, *READS)

    assert "403" in project.reble("maintain", "policies", code=4).error

    assert project.fingerprint() == before
    assert project.values("events") == [0, 1, 2]
