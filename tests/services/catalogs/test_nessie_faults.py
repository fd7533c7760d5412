"""Nessie commits that are overtaken, lost or refused, on a real server."""

import json

import pytest
from harness import TIMEOUT_SECONDS
from nessie import thorough
from proxy import HANG_UP, Before, Fault, json_response
from pyiceberg.exceptions import CommitFailedException

pytestmark = pytest.mark.parametrize("backend", ["nessie"])

DENIED = json_response({"message": "not allowed"}, 403)


def puts(table: str):
    def matches(request) -> bool:
        return (
            request.path.startswith("/api/v2/trees/main@")
            and request.path.endswith("/commit")
            and any(
                operation["type"] == "PUT" and operation["key"]["elements"][-1] == table
                for operation in request.json["operations"]
            )
        )

    return matches


def changes_a_branch(request) -> bool:
    return request.method in ("PUT", "DELETE") or request.path == "/api/v2/trees"


def test_a_write_that_overtakes_the_promotes_commit_is_not_lost(shop, nessie_proxy):
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run")
    overtake = Before(puts("totals"), lambda: shop.append("orders", id=[9], amount=[90]))
    nessie_proxy.layers = [overtake]

    assert "drift" in shop.reble("promote", code=4).error

    assert (shop.values("orders"), shop.values("totals")) == ([2, 3, 9], [50])
    assert shop.values("orders", "local") == [1, 2, 3]
    shop.reble("branch", "discard", "local", "--yes")
    assert set(shop.nessie.heads()) == {"main"}


def test_a_commit_whose_answer_is_lost_is_found_under_another_engines(project, nessie_proxy):
    project.append("raw", id=[1])
    lost = Fault(puts("raw"), HANG_UP, applied=True)
    overtake = Before(lambda _: lost.count > 0, lambda: project.append("raw", id=[3]))
    nessie_proxy.layers = [overtake, lost]

    project.reble("load", "raw", project.write("raw.csv", "id\n2\n"))

    assert overtake.happened
    assert project.values("raw") == [1, 2, 3]


@thorough
def test_a_refusal_of_a_repeated_commit_does_not_cost_the_first_its_files(project, nessie_proxy):
    project.append("raw", id=[1])
    lost = Fault(puts("raw"), HANG_UP, applied=True)
    refused = Fault(lambda request: lost.count > 0 and puts("raw")(request), DENIED)
    nessie_proxy.layers = [refused, lost]

    project.reble("load", "raw", project.write("raw.csv", "id\n2\n"))
    assert refused.count == 1

    nessie_proxy.layers = [Fault(puts("raw"), DENIED)]
    project.reble("load", "raw", project.write("raw.csv", "id\n3\n"), code=2)
    assert project.values("raw") == [1, 2]


def test_a_busy_servers_conflict_does_not_cost_a_commit_on_its_way_its_files(project, nessie_proxy):
    project.append("raw", id=[1])
    held_up = []

    def delay(request, forward):
        if not puts("raw")(request) or len(held_up) > 2:
            return forward(request)
        held_up.append(request)
        if len(held_up) < 3:
            return json_response({"message": "busy"}, 504 if len(held_up) == 1 else 409)
        assert forward(held_up[0]).status == 200
        return forward(request)

    nessie_proxy.layers = [delay]
    project.reble("load", "raw", project.write("raw.csv", "id\n2\n"))

    assert len(held_up) == 3
    assert project.values("raw") == [1, 2]


@thorough
def test_a_nessie_branch_that_was_left_behind_is_mended_by_the_next_write(shop, nessie_proxy):
    def write_something(row: int) -> None:
        nessie_proxy.layers = []
        shop.reble("load", "other", shop.write(f"other-{row}.csv", f"id\n{row}\n"))

    shop.nessie.fork("reble-mine")
    shop.edit("orders", "> 10", "> 0")
    nessie_proxy.layers = [Fault(changes_a_branch, DENIED, times=float("inf"))]
    assert "reble-local out of date" in shop.reble("run").warning
    assert shop.query("from totals") == [(60,)]
    write_something(1)
    assert shop.values("totals", "local") == [60]

    nessie_proxy.layers = [Fault(changes_a_branch, DENIED, times=float("inf"))]
    shop.reble("promote")
    assert "reble-local" in shop.nessie.heads()
    write_something(2)
    assert set(shop.nessie.heads()) == {"main", "reble-mine"}


@thorough
def test_a_repeated_copy_or_cut_off_load_adds_nothing_after_another_engines_commit(
    project, nessie_proxy
):
    project.append("raw", id=[1, 2])
    project.reble("copy", "raw", "twin", "--batch-rows", 1)
    project.append("twin", id=[3])
    assert "nothing more was written" in project.reble("copy", "raw", "twin").warning
    assert project.values("twin") == [1, 2, 3]
    assert set(project.nessie.heads()) == {"main"}

    file = project.write("more.csv", "id\n4\n")
    lost = Fault(puts("twin"), HANG_UP, applied=True)
    nessie_proxy.layers = [Fault(lambda _: lost.count > 0, DENIED, times=float("inf")), lost]
    assert "unknown" in project.reble("load", "twin", file, code=1).error
    project.append("twin", id=[5])
    nessie_proxy.layers = []
    assert project.reble("load", "twin", file).data["skipped"] == [str(file)]
    assert project.values("twin") == [1, 2, 3, 4, 5]


@thorough
def test_a_copy_that_could_not_publish_resumes(project, nessie_proxy):
    project.append("raw", id=[1, 2])
    project.append("twin", id=[0])
    nessie_proxy.layers = [Fault(puts("twin"), DENIED)]
    project.reble("copy", "raw", "twin", code=2)
    project.append("twin", id=[3])
    assert project.values("twin") == [0, 3]

    assert project.reble("copy", "raw", "twin").data["resumed"]
    assert project.values("twin") == [0, 1, 2, 3]


@thorough
def test_promotes_at_once_beside_an_ingest_lose_nothing(project):
    project.append("raw", id=[0])
    names = [f"model_{number}" for number in range(4)]
    for name in names:
        project.model(name, "select id, 'old' as version from raw")
    project.publish()
    checkouts = [project.copy(name) for name in names]
    for name, checkout in zip(names, checkouts, strict=True):
        checkout.edit(name, "'old'", "'new'")

    ingested = [0]
    for command in ("run", "promote"):
        started = [c.start("--json", command, "--change-set", c.root.name) for c in checkouts]
        while len(ingested) < 40 and any(process.poll() is None for process in started):
            try:
                project.append("raw", id=[len(ingested)])
                ingested.append(len(ingested))
            except CommitFailedException:
                continue
        for process in started:
            output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
            assert process.returncode == 0, output + errors
            assert "Nessie" not in str(json.loads(output)["warnings"])

    assert project.values("raw") == ingested
    for name in names:
        rows = project.rows(name)
        assert rows and rows == [(number, "new") for number in ingested[: len(rows)]]
    assert set(project.nessie.heads()) == {"main"}
