"""`reble maintain policies` and `iceberg-ops run-policies`, against a mock of Polaris."""

import os
import time
from pathlib import Path

import pytest
from migrating import OpsProject
from polaris_mock import CATALOG, CLIENT_ID, SECRET, TOKEN, Refused, serve_polaris

EXPIRE_ALL = {"max_snapshot_age_days": 0, "min_snapshot_to_keep": 1}
CREDENTIALS = ["--polaris-client-id", CLIENT_ID, "--polaris-client-secret", SECRET]


@pytest.fixture
def polaris():
    with serve_polaris() as server:
        yield server


@pytest.fixture
def events(project):
    """The table `events`, with three snapshots, data files and manifests."""
    fill(project, "events")
    return project


@pytest.fixture
def ops(tmp_path):
    made = OpsProject(tmp_path)
    made.flags = []
    fill(made, "events")
    yield made
    made.close()


def fill(project, table, count=3):
    for n in range(count):
        project.append(table, id=[n])


def stray_file(project, path, age_days):
    file = Path(project.table("events").location().removeprefix("file://")) / path
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(b"debris")
    os.utime(file, (time.time() - age_days * 86400,) * 2)
    return file


def snapshots(project, table="events"):
    return len(project.table(table).snapshots())


def data_files(project):
    return [task.file.file_path for task in project.table("events").scan().plan_files()]


def address(polaris):
    return ["--polaris-url", polaris.url, "--polaris-catalog", CATALOG]


def maintain(project, polaris, *args, auth=CREDENTIALS, **options):
    return project.reble("maintain", "policies", *address(polaris), *auth, *args, **options)


def outcomes(reply):
    return {each["policy_name"]: each for each in reply.data["tables"][0]["policies"]}


def run_policies(ops, polaris, *args, auth=CREDENTIALS, **options):
    catalog = ["--catalog", "sqlite", "--db-path", ops.catalog_file, "--warehouse", ops.warehouse]
    target = ["--target-namespace", "default", "--target-table", "events"]
    return ops.ops("run-policies", *address(polaris), *auth, *catalog, *target, *args, **options)


def test_snapshot_expiry(events, polaris):
    first = events.table("events").snapshots()[0]
    events.table("events").manage_snapshots().create_tag(first.snapshot_id, "old").commit()
    polaris.attach(
        "default.events", "snapshot-expiry", max_snapshot_age_days="0", min_snapshot_to_keep="2"
    )
    maintain(events, polaris)
    assert snapshots(events) == 3
    polaris.attach(
        "default.events",
        "snapshot-expiry",
        max_snapshot_age_days=0,
        min_snapshot_to_keep=2,
        max_ref_age_days=0,
    )
    details = outcomes(maintain(events, polaris))["snapshot-expiry"]["details"]
    assert details["expired_ids"] == [first.snapshot_id]
    assert (snapshots(events), list(events.refs("events"))) == (2, ["main"])
    assert not Path(first.manifest_list.removeprefix("file://")).exists()
    assert events.values("events") == [0, 1, 2]


def test_data_compaction(events, polaris):
    polaris.attach(
        "default", "data-compaction", target_file_size_bytes=1 << 27, compaction_strategy="bin-pack"
    )
    maintain(events, polaris)
    assert len(data_files(events)) == 1
    assert events.values("events") == [0, 1, 2]


def test_metadata_compaction_leaves_the_data_files(project, polaris):
    fill(project, "events", 12)
    before = sorted(data_files(project))
    polaris.attach("", "metadata-compaction")
    maintain(project, polaris)
    table = project.table("events")
    assert len(table.current_snapshot().manifests(table.io)) == 1
    assert sorted(data_files(project)) == before


def test_orphan_removal_keeps_to_its_age_and_locations(events, polaris):
    old, young = stray_file(events, "data/a.parquet", 9), stray_file(events, "data/b.parquet", 5)
    elsewhere = stray_file(events, "metadata/c.avro", 9)
    foreign = stray_file(events, "../other/d.parquet", 9)
    places = [old.parent.as_uri(), foreign.parent.resolve().as_uri()]
    content = {"enable": True, "max_orphan_file_age_in_days": 7, "locations": places}
    polaris.attach("default.events", "orphan-file-removal", content)
    maintain(events, polaris)
    assert [file for file in (old, young, elsewhere, foreign) if not file.exists()] == [old]
    assert events.values("events") == [0, 1, 2]


def test_all_four_over_pages_and_a_dry_run_first(events, polaris):
    stray = stray_file(events, "data/a.parquet", 9)
    polaris.page_size = 1
    polaris.attach("", "orphan-file-removal")
    polaris.attach("", "snapshot-expiry", **EXPIRE_ALL)
    polaris.attach("", "metadata-compaction")
    polaris.attach("", "data-compaction")
    before = events.fingerprint()
    planned = outcomes(maintain(events, polaris, "--dry-run"))
    assert len(polaris.requests) == 4
    assert planned["orphan-file-removal"]["details"]["orphan_count"] == 1
    assert events.fingerprint() == before
    assert list(outcomes(maintain(events, polaris))) == [
        "data-compaction",
        "metadata-compaction",
        "snapshot-expiry",
        "orphan-file-removal",
    ]
    assert [file.as_uri() for file in stray.parent.rglob("*.parquet")] == data_files(events)
    assert (snapshots(events), events.values("events")) == (1, [0, 1, 2])


def test_disabled_and_unknown_policies_are_skipped(events, polaris):
    polaris.attach("", "snapshot-expiry", {"enable": False, "config": EXPIRE_ALL})
    polaris.attach("", "custom.masking")
    before = events.fingerprint()
    results = outcomes(maintain(events, polaris))
    assert [result["skipped"] for result in results.values()] == [True, True]
    assert events.fingerprint() == before


def test_a_malformed_policy_fails_and_changes_nothing(events, polaris):
    before = events.fingerprint()
    for content, said in [
        ("{not json", "JSON"),
        ("[]", "enable"),
        ({"enable": "true", "config": EXPIRE_ALL}, "enable"),
        ({"enable": True, "config": EXPIRE_ALL, "unless": "x"}, "unless"),
        ({"enable": True, "config": EXPIRE_ALL, "version": "2099-01-01"}, "2099-01-01"),
        ({"enable": True, "config": [0]}, "config"),
        ({"enable": True, "config": {"max_snapshot_age_days": -1}}, "max_snapshot_age_days"),
        ({"enable": True, "config": {"max_snapshot_age_days": "soon"}}, "soon"),
        ({"enable": True, "config": EXPIRE_ALL | {"min_snapshot_to_keep": 0}}, "min_snapshot"),
    ]:
        polaris.attach("", "snapshot-expiry", content)
        assert said in maintain(events, polaris, code=4).error
    assert events.fingerprint() == before


def test_a_failed_policy_does_not_stop_the_next(events, polaris):
    polaris.attach("", "data-compaction", compaction_strategy="z-order")
    polaris.attach("", "snapshot-expiry", **EXPIRE_ALL)
    results = outcomes(maintain(events, polaris, code=4))
    assert [result["success"] for result in results.values()] == [False, True]
    assert (len(data_files(events)), snapshots(events)) == (3, 1)


def test_nested_namespaces_and_the_nearest_policy(project, polaris):
    fill(project, "sales.eu.orders")
    fill(project, "sales.eu.audit")
    polaris.attach("sales", "snapshot-expiry", **EXPIRE_ALL)
    polaris.attach("sales.eu.audit", "snapshot-expiry", {"enable": False})
    maintain(project, polaris, "--namespace", "sales.eu")
    assert [query for _, query in polaris.requests] == [
        {"namespace": "sales\x1feu", "target-name": name} for name in ("audit", "orders")
    ]
    assert (snapshots(project, "sales.eu.orders"), snapshots(project, "sales.eu.audit")) == (1, 3)


def test_a_token_is_reused_until_it_is_refused(events, polaris):
    polaris.page_size, polaris.uses_per_token = 1, 2
    for name in "abc":
        polaris.attach("", f"custom.{name}")
    assert len(outcomes(maintain(events, polaris, "--polaris-scope", "PRINCIPAL_ROLE:ops"))) == 3
    assert [grant["scope"] for grant in polaris.grants] == ["PRINCIPAL_ROLE:ops"] * 2


def test_the_realm(events, polaris):
    polaris.realm = "emea"
    polaris.attach("", "snapshot-expiry", **EXPIRE_ALL)
    assert "404" in maintain(events, polaris, code=2).error
    maintain(events, polaris, "--polaris-realm", "emea")
    assert snapshots(events) == 1


def test_settings_from_the_project_file(events, polaris):
    polaris.realm = "emea"
    polaris.attach("", "snapshot-expiry", **EXPIRE_ALL)
    events.configure(
        "maintenance:\n  polaris:\n"
        f"    uri: {polaris.url}/api/catalog\n"
        f"    warehouse: {CATALOG}\n"
        f"    credential: {CLIENT_ID}:{SECRET}\n"
        "    header.Polaris-Realm: emea\n"
    )
    events.reble("maintain", "policies")
    assert snapshots(events) == 1
    with serve_polaris() as other:
        assert "no credentials" in maintain(events, other, auth=[], code=2).error
        assert other.grants == other.requests == []


def test_run_policies_marks_each_policy_and_exits_2_if_one_failed(ops, polaris):
    polaris.attach("", "snapshot-expiry", name="trim", **EXPIRE_ALL)
    polaris.attach("", "metadata-compaction", {"enable": False}, name="resting")
    run_policies(ops, polaris, "--dry-run")
    assert snapshots(ops) == 3
    polaris.attach("", "data-compaction", "{", name="broken")
    lines = run_policies(ops, polaris, code=2).stdout.splitlines()
    for mark, name in [("[ok]", "trim"), ("[skip]", "resting"), ("[x]", "broken")]:
        assert any(mark in line and name in line for line in lines), lines
    assert snapshots(ops) == 1


def test_run_policies_takes_secrets_from_the_environment(ops, polaris):
    polaris.attach("", "snapshot-expiry", **EXPIRE_ALL)
    run_policies(ops, polaris, auth=[], code=2)
    run_policies(ops, polaris, auth=[], env={"ICEBERG_OPS_POLARIS_CLIENT_ID": CLIENT_ID}, code=2)
    run_policies(ops, polaris, auth=[], env={"ICEBERG_OPS_POLARIS_TOKEN": TOKEN})
    assert (polaris.grants, snapshots(ops)) == ([], 1)
    pair = {"ICEBERG_OPS_POLARIS_CLIENT_ID": CLIENT_ID, "ICEBERG_OPS_POLARIS_CLIENT_SECRET": SECRET}
    run_policies(ops, polaris, auth=[], env=pair)
    assert [grant["scope"] for grant in polaris.grants] == ["PRINCIPAL_ROLE:ALL"]


def test_run_policies_exits_1_if_polaris_cannot_be_asked(ops, polaris):
    polaris.attach("", "snapshot-expiry", **EXPIRE_ALL)
    polaris.failure = Refused(403, "ForbiddenException", "needs TABLE_READ_PROPERTIES")
    (line, *_) = run_policies(ops, polaris, code=1).stderr.splitlines()
    assert line.startswith("Error:") and "TABLE_READ_PROPERTIES" in line
    polaris.failure = Refused(200, "", "an answer of another shape")
    assert "applicable-policies" in run_policies(ops, polaris, code=1).stderr
    with serve_polaris() as stopped:
        pass
    assert stopped.url in run_policies(ops, stopped, code=1).stderr
    assert snapshots(ops) == 3


def test_no_secret_is_shown_or_stored(ops, polaris):
    ops.configure()
    ops.write(
        "reble.yml", (ops.root / "reble.yml").read_text().replace("sql\n", "sql\n    name: local\n")
    )
    polaris.attach("", "snapshot-expiry", **EXPIRE_ALL)
    wrong = "wrong-secret-41b7"
    shown = []
    for auth, uses, succeeds in [
        (CREDENTIALS, 9, True),
        (["--polaris-token", TOKEN], 9, True),
        (CREDENTIALS, 0, False),
        ([*CREDENTIALS[:3], wrong], 9, False),
        (["--polaris-token", wrong], 9, False),
    ]:
        polaris.uses_per_token = uses
        runs = [run_policies(ops, polaris, auth=auth, code=0 if succeeds else 1)]
        for mode in ([], ["--json"], ["--events"]):
            command = ["maintain", "policies", "events", *address(polaris), *auth, *mode]
            runs.append(ops.cli(*command, code=0 if succeeds else 2))
        shown += [run.stdout + run.stderr for run in runs]
        assert succeeds or all("401" in text for text in shown[-len(runs) :])
    stored = [file.read_text("latin-1") for file in ops.folder.rglob("*") if file.is_file()]
    assert [s for s in [*polaris.secrets(), wrong] if s in "".join(shown + stored)] == []
