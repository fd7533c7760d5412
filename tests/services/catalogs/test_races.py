"""Real processes at once, on real servers."""

import json

import pytest
from harness import TIMEOUT_SECONDS
from mocks import GlueVersions
from pyiceberg.exceptions import CommitFailedException
from remote import SLOW_REST

PROCESSES = 8


def finish(process) -> dict:
    output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 0, output + errors
    return json.loads(output)["data"]


def append_until_it_lands(project, table: str, number: int) -> None:
    while True:
        try:
            return project.append(table, id=[number])
        except CommitFailedException:
            continue


@pytest.mark.parametrize(
    "backend", ["sqlite", "postgres", "rest", "rest-no-transactions", *SLOW_REST]
)
def test_eight_promotes_beside_an_ingest_lose_nothing(project):
    project.append("raw", id=[0])
    names = [f"model_{number}" for number in range(PROCESSES)]
    for name in names:
        project.model(name, "select id, 'old' as version from raw")
    project.publish()
    checkouts = [project.copy(name) for name in names]
    for name, checkout in zip(names, checkouts, strict=True):
        checkout.edit(name, "'old'", "'new'")
        project.edit(name, "'old'", "'new'")

    ingested = [0]
    for command in ("run", "promote"):
        started = [c.start("--json", command, "--change-set", c.root.name) for c in checkouts]
        # Bounded, because each append makes the table slower to read.
        for _ in range(25):
            ingested.append(len(ingested))
            append_until_it_lands(project, "raw", ingested[-1])
            if all(process.poll() is not None for process in started):
                break
        for process in started:
            finish(process)

    assert project.values("raw") == ingested
    assert set(project.refs("raw")) == {"main"}
    assert project.branches() == []
    for name in names:
        rows = project.rows(name)
        assert rows and rows == [(number, "new") for number in ingested[: len(rows)]]
        assert set(project.refs(name)) == {"main"}

    project.publish("--refresh")
    assert [project.values(name) for name in names] == [ingested] * PROCESSES


@pytest.mark.parametrize(
    "backend", ["sqlite", "postgres", "rest", "rest-no-transactions", "glue", *SLOW_REST]
)
def test_a_change_set_triggered_twice_is_built_once_and_published_once(shop, backend, request):
    if backend == "glue":
        request.getfixturevalue("catalog_proxy").layers = [GlueVersions()]
    base = shop.refs("orders")["main"]
    shop.edit("orders", "> 10", "> 0")
    runners = [shop.copy(name, user="ci") for name in ("first", "second")]

    def twice(command: str) -> list:
        started = [runner.start("--json", command, "--change-set", "fix") for runner in runners]
        return [finish(process).get("results", []) for process in started]

    ran = [each["model"] for results in twice("run") for each in results if each["status"] == "ran"]
    assert sorted(ran) == ["orders", "totals"]
    assert sorted(map(len, twice("promote"))) == [0, 2]
    assert shop.table("orders").current_snapshot().parent_snapshot_id == base
    assert shop.values("totals") == [60]
    assert set(shop.refs("orders")) == set(shop.refs("raw_orders")) == {"main"}
    assert shop.branches() == []
