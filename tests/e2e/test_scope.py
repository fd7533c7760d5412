"""The flags that choose what a run builds, and estimate, which sizes it."""

import pytest


@pytest.fixture
def chain(project):
    """raw -> a -> b -> c, and raw -> other."""
    project.append("raw", id=[1, 2])
    project.model("a", "select id * 10 as id from raw")
    project.model("b", "select id from a")
    project.model("c", "select id from b")
    project.model("other", "select id from raw")
    project.publish()
    return project


def test_depth_leaves_descendants_stale_until_the_next_refresh(chain):
    chain.edit("a", "10", "100")

    run = chain.reble("run", "--depth", 1)
    assert run.ran == {"a", "b"}
    assert run.data["scope"]["stale_by_depth"] == ["c"]

    assert chain.reble("promote").data["left_stale"] == ["c"]
    assert (chain.values("b"), chain.values("c")) == ([100, 200], [10, 20])

    assert chain.publish("--refresh").ran == {"c"}
    assert chain.values("c") == [100, 200]


def test_a_run_without_depth_finishes_what_depth_left(chain):
    chain.edit("a", "10", "100")

    assert chain.reble("run", "--depth", 0).ran == {"a"}
    assert chain.reble("run").ran == {"b", "c"}


def test_models_starts_from_the_named_ones_and_pins_their_parents(chain):
    chain.edit("other", "select id", "select -id as id")

    run = chain.reble("run", "--models", "b")

    assert set(run.results) == {"b", "c"}
    assert run.data["scope"]["pinned_inputs"] == ["a"]
    assert "other" in chain.reble("promote").warning
    assert chain.values("other") == [1, 2]


def test_force_rebuilds_models_that_are_up_to_date(chain):
    assert chain.reble("run", "--force").ran == {"a", "b", "c", "other"}
    first = chain.refs("c")["local"]

    assert chain.reble("run", "--force", "--models", "c,other").ran == {"c", "other"}
    assert chain.refs("c")["local"] != first


def test_a_dry_run_shows_the_scope_and_writes_nothing(chain):
    chain.edit("a", "10", "100")
    before = chain.fingerprint()

    data = chain.reble("run", "--dry-run").data

    assert data["dry_run"] is True
    assert data["preflight"] == {
        "scope (edited)": [1, ["a"]],
        "scope (downstream)": [2, ["b", "c"]],
        "pinned inputs": [1, ["reble_pin__local__raw"]],
        "engine": "duckdb (local)",
    }
    assert chain.fingerprint() == before


def test_a_dry_run_finds_a_misspelt_column(chain):
    chain.model("b", "select\n  id,\n  idd\nfrom a")
    before = chain.fingerprint()

    error = chain.reble("run", "--dry-run", code=1).error

    assert "models/b.sql:3" in error
    assert "idd" in error
    assert chain.fingerprint() == before


def test_a_dry_run_checks_a_child_against_the_edited_columns_of_its_parent(chain):
    chain.edit("a", "as id", "as renamed")

    assert "models/b.sql:1" in chain.reble("run", "--dry-run", code=1).error


def test_dry_run_estimate_and_status_read_no_rows(chain):
    chain.edit("a", "10", "100")
    for file in chain.warehouse.glob("default/raw/data/*.parquet"):
        file.write_bytes(b"not parquet")

    chain.reble("run", "--dry-run")
    chain.reble("estimate")
    chain.reble("status")
    assert ".parquet" in chain.reble("run", code=1).error


def test_estimate_sizes_the_scope_and_its_inputs(chain):
    assert chain.reble("estimate").data == {"models": 0, "status": "empty scope"}
    chain.edit("a", "10", "100")
    before = chain.fingerprint()

    data = chain.reble("estimate", "--depth", 1).data

    def size(table):
        return sum(task.file.file_size_in_bytes for task in chain.table(table).scan().plan_files())

    assert data["models"] == 2
    assert data["tables"] == [
        {"table": f"default.{name}", "role": role, "records": 2, "bytes": size(name)}
        for name, role in (("a", "scope"), ("b", "scope"), ("raw", "input"))
    ]
    assert data["est_input_rows"] == 2
    assert data["est_bytes_read"] == size("a") + size("b") + size("raw")
    assert chain.fingerprint() == before


def test_depth_leaves_out_a_model_that_would_mix_new_and_stale_parents(chain):
    chain.model("mixed", "select a.id from a join c using (id)")
    chain.publish()
    chain.edit("a", "* 10", "* 20")

    reply = chain.reble("run", "--depth", 1)

    assert reply.ran == {"a", "b"}
    assert reply.data["scope"]["stale_by_depth"] == ["c", "mixed"]


def test_an_empty_list_of_models_is_a_mistake_and_not_the_default(chain):
    assert "models" in chain.reble("run", "--models", "", code=2).error
