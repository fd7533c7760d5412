"""Choosing an engine, as far as that needs no Spark."""

import sys

import pyarrow as pa


def test_spark_without_its_extra_says_what_to_install(shop):
    shop.edit("orders", "> 10", "> 20")
    done = shop.cli("run", "--engine", "spark", code=2, env={"REBLE_PYTHON": sys.executable})
    assert "pip install 'reble-cpp[spark]'" in done.stderr
    assert shop.reble("run").ran == {"orders", "totals"}


def test_a_header_beats_the_flag_and_is_no_edit(shop):
    shop.model("totals", "select sum(amount)::bigint as total from orders", engine="DuckDB")
    assert shop.reble("run").ran == set()
    run = shop.reble("run", "--force", "--models", "totals", "--engine", "spark")
    assert (run.data["engine"], run.results["totals"]["engine"]) == ("duckdb (local)", "duckdb")
    shop.edit("totals", "DuckDB", "flink")
    assert "models/totals.sql:1: unknown engine 'flink'" in shop.reble("run", code=6).error


def test_init_can_prefer_spark(bare):
    bare.reble("init", "--engine", "spark")
    bare.model("one", "select 1 as id")
    assert (
        "the Spark engine needs"
        in bare.reble("run", code=2, env={"REBLE_PYTHON": sys.executable}).error
    )
    assert bare.reble("run", "--engine", "duckdb").ran == {"one"}


def test_estimate_says_what_looks_too_large_for_duckdb(project):
    project.append("raw", pa.table({"id": [n * 2654435761 % 2**61 for n in range(600_000)]}))
    project.model("first", "select distinct id from raw")
    project.model("second", "select id from first order by id")
    project.model("other", "select 1 as id")
    assert project.reble("estimate").data["too_large_for_duckdb"] == []
    project.configure(
        "engines:\n  duckdb: {memory_limit: 4MB, settings: {max_temp_directory_size: 1MB}}\n"
    )
    reply = project.reble("estimate")
    assert [entry["model"] for entry in reply.data["too_large_for_duckdb"]] == ["first", "second"]
    assert "--engine spark" in reply.warning
    assert project.reble("estimate", "--engine", "spark").data["too_large_for_duckdb"] == []
