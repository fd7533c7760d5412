"""Models and checks on Spark give what they give on DuckDB, and fail as safely."""

import json
import os
import signal
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest
from harness import TIMEOUT_SECONDS
from on_spark import RUNNING, descendants, meeting, slow_rows, use_spark, wait_for
from pyiceberg.types import StringType

KILLED = "interrupted and killed task"
EVERY_TYPE = """
select id, id::integer as small, (id / 4)::float as single, id / 3 as third,
       (id * 1.25)::decimal(9, 2) as price,
       id > 1 as flag, 'it''s ${env:HOME} \\ ' || id as "odd name",
       date '2024-02-29' as day,
       timestamp '2024-03-10 02:30:00.000001' as wall,
       timestamptz '2024-03-10 02:30:00+02' as instant,
       '0c4b1a7e-8f4e-4a53-9d55-0f6f6f3a2b11'::uuid as token, 'ab'::blob as bytes,
       [id, null] as items, {'a': id, 'b': ['x']} as nest, map(['k'], [id]) as pairs,
       (id + 0.5)::integer as rounded, (id + 0.5e0)::integer as to_even,
       sum(id) over (), avg(id * 0.01) over () as mean
from raw"""


@pytest.fixture
def project(project, spark_connect):
    project.append("raw", id=[1, 2, 4])
    return use_spark(project, spark_connect[0])


def leftovers(project):
    return [*project.warehouse.rglob("spark-*"), *project.warehouse.rglob("*.crc")]


def test_another_engine_changes_no_row_and_no_column(project):
    project.append("sales.regions", region=["north"], id=[2])
    project.model(
        "typed", EVERY_TYPE, key="id", sort_by="id desc", partition_by="day(instant), flag"
    )
    project.model(
        "joined", "select * from sales.regions join raw using (id) where sales.regions.region <> ''"
    )
    project.model(
        "newest",
        "with t as (from raw) select *, row_number() over (order by id desc) as n from t qualify "
        "n < 3 order by t.id limit 1",
    )
    project.model("nothing", "select id from raw where id < 0")
    project.publish()
    run = project.reble("run", "--force", "--engine", "spark")
    assert {result["engine"] for result in run.results.values()} == {"spark"}
    assert project.reble("diff", "--engine", "duckdb").data["has_changes"] is False
    assert project.rows("typed", run["branch"]["data"]) == project.rows("typed")
    assert project.rows("joined", run["branch"]["data"]) == [("north", 2)]
    assert project.rows("newest", run["branch"]["data"]) == [(2, 2)]
    assert leftovers(project) == []

    project.edit("typed", "from raw", "from raw where id > 1")
    project.reble("run")
    on_spark, on_duckdb = (
        project.reble("diff", "typed", "--engine", engine).diffs["typed"]
        for engine in ("spark", "duckdb")
    )
    assert on_spark == on_duckdb | {"engine": "spark"}


def test_a_run_mixes_engines_and_spark_reads_pins_through_a_rehearsed_revision(project):
    project.model("big", "select id from raw", engine="spark")
    project.model("small", "select count(*) as n from big")
    run = project.reble("run")
    assert run.data["engine"] == "duckdb (local), spark (connect)"
    assert [result["engine"] for result in run.data["results"]] == ["spark", "duckdb"]

    project.append("raw", id=[8])
    project.write(
        "migrations/0001_key.sql",
        "-- upgrade\nALTER TABLE raw RENAME COLUMN id TO key;\nALTER TABLE raw ADD COLUMN note "
        "string;",
    )
    project.model("big", "select key, note from raw", engine="spark")
    branch = project.reble("run")["branch"]["data"]
    assert project.rows("big", branch) == [(1, None), (2, None), (4, None)]
    assert project.columns("raw") == [("id", "long")]


def test_spark_reads_main_with_the_columns_that_came_after_its_rows(project):
    with project.table("raw").update_schema() as update:
        update.add_column("note", StringType())
    project.model("copy", "select * from raw", engine="spark")
    project.publish()
    assert project.rows("copy") == [(1, None), (2, None), (4, None)]


def test_checks_find_the_same_rows_on_both_engines(project):
    project.append("facts", id=[1, 1, 3, None], tag=["a", "a", "b", "b"])
    checks = {
        "not_null": "id",
        "unique": "id, tag",
        "references": "id -> raw(id)",
        "check": "id // 2 = 0",
    }
    project.model("kept", "select * from facts", **checks)
    project.write(
        "checks/few.sql", "select tag, count(*) as n from kept group by all having tag = 'b'"
    )
    on_spark = project.reble("run", "--engine", "spark").data["checks"]
    assert [check["failing_rows"] for check in on_spark] == [1, 2, 1, 1, 1]
    assert project.reble("check", "--engine", "duckdb", code=4).data["checks"] == on_spark
    project.reble("promote", code=4)


def test_a_model_in_sparks_dialect_runs_there_as_written(project, spark_connect):
    use_spark(project, spark_connect[0], "spark")
    project.model(
        "own",
        "select sum(id) as total, avg(cast(id as decimal(4, 1))) as mean, soundex('Robert') as "
        "`s` from raw",
        check="`s` rlike '^R'",
    )
    assert "models/own.sql" in project.reble("run", code=6).error
    project.publish("--engine", "spark")
    assert project.rows("own") == [(7, Decimal("2.33333"), "R163")]
    assert project.columns("own")[0] == ("total", "long")
    project.model("own", "select id,\n  nope from raw")
    assert (
        "models/own.sql:2: " in project.reble("run", "--dry-run", "--engine", "spark", code=1).error
    )


@pytest.mark.parametrize(
    ("sql", "header", "code", "said"),
    [
        ("select id % 2 as id from raw", {"kind": "incremental", "key": "id"}, 1, "id = 0"),
        ("select nullif(id, 2) as id from raw", {}, 1, "NOT_NULL"),
        ("select ('x' || id)::bigint as id from raw", {}, 1, "CAST_INVALID_INPUT"),
        ("select list_cosine_distance([id], [id]) as id from raw", {}, 6, "cannot be translated"),
        ("select levenshtein('a', 'b') as id from raw", {}, 6, "as duckdb for levenshtein"),
        ("select id, '10:00'::time as at from raw", {}, 6, "cast(time)"),
    ],
)
def test_a_failed_build_leaves_no_file(project, sql, header, code, said):
    project.create("out", pa.schema([pa.field("id", pa.int64(), nullable=False)]))
    project.model("out", sql, engine="spark", **header)
    error = project.reble("run", code=code).error
    assert "models/out.sql" in error and said.lower() in error.lower()
    assert [*project.warehouse.rglob("out/**/*.parquet"), *leftovers(project)] == []


@pytest.mark.parametrize("master", ["local[2]", "{url}/;session_id={id}"])
def test_independent_models_run_side_by_side_each_on_its_own_inputs(project, spark_connect, master):
    token = uuid.uuid4()
    use_spark(project, master.format(url=spark_connect[0], id=token), "spark")
    for own, other in ("ab", "ba"):
        project.append(f"{own}.names", name=[own])
        met = meeting(f"{token}{own}", f"{token}{other}")
        project.model(own, f"select name from {own}.names cross join ({met})")
    project.model("both", "select name from a union all select name from b")

    project.publish("--engine", "spark")

    assert [project.values(model) for model in ("a", "b", "both")] == [["a"], ["b"], ["a", "b"]]
    assert leftovers(project) == []


def start_slow_rebuild(project, master, log):
    use_spark(project, master, "spark")
    project.model("slow", "select id from raw")
    branch = project.reble("run")["branch"]["data"]
    project.model("slow", slow_rows(2, seconds=TIMEOUT_SECONDS * 2), engine="spark")
    start = len(log.read_text()) if log.exists() else 0
    run = project.start("run", "--json")
    wait_for(
        lambda: run.poll() is not None or (log.exists() and RUNNING in log.read_text()[start:])
    )
    return run, branch


def test_ctrl_c_cancels_the_job(project, spark_connect):
    url, log = spark_connect
    run, branch = start_slow_rebuild(project, url, log)
    killed = log.read_text().count(KILLED)
    run.send_signal(signal.SIGINT)
    run.communicate(timeout=TIMEOUT_SECONDS)
    assert run.returncode == 130
    wait_for(lambda: log.read_text().count(KILLED) > killed)
    assert project.values("slow", branch) == [1, 2, 4]
    assert leftovers(project) == []


def test_ctrl_c_cancels_the_jobs_of_all_running_models(project, spark_connect):
    url, log = spark_connect
    use_spark(project, url, "spark")
    for model in ("first", "second"):
        project.model(model, slow_rows(1, seconds=TIMEOUT_SECONDS * 2), engine="spark")
    running, killed = (log.read_text().count(sign) for sign in (RUNNING, KILLED))
    run = project.start("run", "--json")
    wait_for(lambda: run.poll() is not None or log.read_text().count(RUNNING) == running + 2)
    run.send_signal(signal.SIGINT)
    run.communicate(timeout=TIMEOUT_SECONDS)
    assert run.returncode == 130
    wait_for(lambda: log.read_text().count(KILLED) == killed + 2)
    assert leftovers(project) == []


def test_a_lost_driver_leaves_the_branch_as_it_was(project):
    run, branch = start_slow_rebuild(project, "local[1]", project.root / ".reble/spark.log")
    (driver,) = (process for process, line in descendants(run.pid).items() if "SparkSubmit" in line)
    os.kill(driver, signal.SIGKILL)
    output, _ = run.communicate(timeout=TIMEOUT_SECONDS)
    assert run.returncode == 1 and "driver was lost" in json.loads(output)["errors"][0]
    assert project.values("slow", branch) == [1, 2, 4]
    assert leftovers(project) == []
    project.reble("promote", code=4)


@pytest.mark.parametrize(
    ("master", "variables", "said"),
    [
        ("local[1]", {"JAVA_HOME": "/nowhere"}, "install Java 17"),
        ("sc://127.0.0.1:9/;user_id=ana;x-password=hush-hush", {}, "does not answer"),
    ],
)
def test_a_spark_that_cannot_be_had_says_why(project, master, variables, said):
    use_spark(project, master).model("copy", "select * from raw", engine="spark")
    done = project.cli("run", code=2, env=variables)
    assert said in done.stderr and "hush" not in done.stdout + done.stderr


def test_a_seeds_diff_and_readers_in_other_namespaces_run_on_spark(project):
    project.write("seeds/rates.csv", "id,rate\n1,19\n")
    project.model("a", "select rate from rates join raw using (id)", model="stg.orders")
    project.model("b", "from stg.orders", model="marts.orders", not_null="rate", description="All")
    project.publish()
    project.write("seeds/rates.csv", "id,rate\n1,19\n2,20\n")

    results = project.reble("run", "--engine", "spark").results
    diff = project.reble("diff", "rates", "--engine", "spark").diffs["rates"]
    project.reble("promote")

    assert [result["engine"] for result in results.values()] == ["duckdb", "spark", "spark"]
    assert (diff["engine"], diff["added"]) == ("spark", 1)
    assert project.values("marts.orders") == [19, 20]


def test_macros_variables_and_inline_models_run_there(project):
    project.write("macros/money.sql", "create macro gross(x) as x * (1 + getvariable('vat'));")
    project.model("large", "from raw where id > 1", kind="inline")
    project.model("total", "select count(*) as n, sum(gross(id)) as gross from large")

    reply = project.reble("run", "--engine", "spark", "--var", "vat=0.5")

    assert reply.results["total"]["engine"] == "spark"
    assert project.rows("total", "local") == [(2, Decimal("9.0"))]
