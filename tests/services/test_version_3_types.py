"""Variants and spatial types, between Spark and reble."""

import pyarrow.parquet as pq
import pytest

DOCUMENTS = [
    '{"id": 1, "tags": ["a", null, 2], "price": 1.5, "deep": {"x": true, "y": null}}',
    '{"id": 2, "tags": [], "price": "n/a"}',
    '{"id": "three"}',
    "[1, 2]",
    '"=text"',
    "7",
]
POINT = "0101000000000000000000f03f0000000000000040"
V3 = {"format-version": 3}


def documents(spark, table: str) -> list[dict]:
    return spark.rows(f"select id, to_json(payload) as payload from {table}")


@pytest.fixture
def raw(request, spark):
    spark.create("raw", "(id bigint, payload variant)", V3 | getattr(request, "param", {}))
    rows = [f"({id}, '{text}')" for id, text in enumerate(DOCUMENTS)] + ["(9, null)"]
    # Spark shreds a file's variants only if they are alike.
    for some in (rows[:3], rows[3:]):
        source = f"values {', '.join(some)} t(a, b)"
        spark.sql(f"insert into raw select /*+ coalesce(1) */ a, parse_json(b) from {source}")
    return documents(spark, "raw")


@pytest.mark.parametrize(
    "raw",
    [{}, {"write.parquet.shred-variants": "true"}],
    ids=["whole", "shredded"],
    indirect=True,
)
def test_variants_are_read_written_diffed_compacted_and_copied(project, spark, raw, request):
    stored = [pq.ParquetFile(file).schema for file in project.warehouse.glob("**/[!.]*.parquet")]
    is_shredded = any("typed_value" in str(schema) for schema in stored)
    assert is_shredded == ("shredded" in request.node.name)
    assert project.query("select payload.deep, payload.tags[1]::text from raw where id = 0") == [
        ({"x": True, "y": None}, "a")
    ]

    project.model("kept", "select id, payload from raw", key="id")
    project.publish()
    assert documents(spark, "kept") == raw

    project.edit("kept", "payload from", "if(id = 5, '7'::variant, payload) as payload from")
    project.reble("run")
    diff = project.reble("diff").diffs["kept"]
    assert (diff["changed"], diff["samples"]["changed"]) == (1, [{"id": 5, "payload": "7"}])
    assert diff["changed_from"][0]["before"]["payload"] == 7

    project.reble("maintain", "compact", "raw")
    assert len(spark.values("select file_path from default.raw.files")) == 1
    assert documents(spark, "raw") == raw

    project.reble("copy", "raw", "twin")
    assert documents(spark, "twin") == raw


def test_a_model_that_reads_a_variant_is_built_in_full(project, spark, raw):
    project.model("texts", "select id, payload::json::text as text from raw")
    project.model("ids", "select id from raw")
    project.publish()
    spark.sql("update raw set payload = parse_json('7.0') where id = 5")
    spark.sql("insert into raw select 10, parse_json('1')")

    run = project.publish("--refresh", "--incremental", "always", "--verify")

    assert [run.results[name]["mode"] for name in ("texts", "ids")] == ["full", "incremental"]
    assert (5, "7.0") in project.rows("texts")
    assert "variant" in project.cli("explain", "texts").stdout


def test_jsons_null_is_not_rewritten_as_sqls(project, spark, raw):
    spark.sql("insert into raw select 10, parse_json('null')")
    before = documents(spark, "raw")

    for command in (["maintain", "compact", "raw"], ["copy", "raw", "twin"]):
        error = project.reble(*command, code=1).error
        assert "payload" in error and "JSON's null" in error

    assert documents(spark, "raw") == before


def test_a_variant_within_a_column_is_read_and_not_written(project, spark):
    spark.create("raw", "(id bigint, wrapped struct<payload: variant>)", V3)
    spark.sql("insert into raw select 1, named_struct('payload', parse_json('[1]'))")
    assert project.query("from raw") == [(1, {"payload": [1]})]

    project.model("kept", "from raw")
    assert "wrapped has a variant within it" in str(project.reble("run", code=1)["errors"])


@pytest.mark.parametrize("kind", ["geometry(4326)", "geometry(3857)", "geography(4326)"])
def test_spatial_columns_keep_their_type_and_values(project, spark, kind):
    def places(table: str) -> list[dict]:
        return spark.rows(
            f"select id, hex(st_asbinary(place)) as place, typeof(place) from {table}"
        )

    spark.session.conf.set("spark.sql.geospatial.enabled", "true")
    spark.create("raw", f"(id bigint, place {kind})", V3)
    family, system = kind.rstrip(")").split("(")
    point = f"st_setsrid(st_{family[:4]}fromwkb(x'{POINT}'), {system})"
    spark.sql(f"insert into raw select 1, {point}")
    spark.sql("insert into raw select 2, null")
    before = places("raw")
    assert project.query("from raw order by id") == [(1, "POINT (1 2)"), (2, None)]

    project.model("kept", "from raw", key="id")
    project.publish()
    project.reble("maintain", "compact", "raw")
    project.reble("copy", "raw", "twin")
    assert places("kept") == places("raw") == places("twin") == before

    project.edit("kept", "from raw", "select id, first(place) over (order by id) as place from raw")
    project.reble("run")
    assert project.reble("diff").diffs["kept"]["samples"]["changed"] == [
        {"id": 2, "place": "POINT (1 2)"}
    ]
