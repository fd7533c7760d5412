"""Broken input is refused by its place, and the warehouse stays as it was."""

import json
import re
from pathlib import Path

import pytest


@pytest.fixture
def lake(project):
    project.append("raw", id=[1, 2], name=["a", "b"])
    project.model("good", "select id from raw")
    return project


def refused(project, *args, code):
    before = project.fingerprint()
    error = project.reble(*args, code=code).error
    assert project.fingerprint() == before
    return error


@pytest.mark.parametrize(
    ("extra", "says"),
    [
        ("  ttl_days: [1, 2\n", r"(:|line )1[01]\b"),
        ("\tttl_days: 3\n", r"(:|line )10\b"),
        ("  ttl_days: soon\n", "branching.ttl_days"),
        ("  pin_inputs: perhaps\n", "branching.pin_inputs"),
        ("diff:\n  on_missing_key: guess\n", "diff.on_missing_key"),
        ("diff:\n  keys: [id]\n", "diff.keys"),
    ],
    ids=["open bracket", "tab", "not a number", "not a flag", "not a choice", "not a map"],
)
def test_a_broken_config_is_refused_by_line_or_key(lake, extra, says):
    error = refused(lake.configure(extra), "run", code=2)

    assert "reble.yml" in error
    assert re.search(says, error)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("select id\nfrom raw\nwhere where\n", "models/bad.sql:3"),
        ("select 1;\nselect 2;\n", "models/bad.sql:2"),
        ("select id,\n  'never closed\nfrom raw\n", "models/bad.sql:2"),
        ("-- a remark\ndelete from raw\n", "models/bad.sql:2"),
        ("-- only a remark\n", "models/bad.sql"),
        ("-- key: id\n-- kind: snapshot\nselect 1 as id\n", "models/bad.sql:2"),
        ("-- kind: incremental\nselect 1 as id\n", "models/bad.sql:1"),
        ("-- model: good\nselect 1 as id\n", "models/bad.sql"),
        ("select id from bad\n", "bad -> bad"),
    ],
    ids=[
        "syntax",
        "two statements",
        "unterminated string",
        "not a query",
        "no query",
        "unknown kind",
        "incremental without key",
        "name taken",
        "reads itself",
    ],
)
def test_a_broken_model_is_refused_by_file_and_line(lake, text, place):
    lake.write("models/bad.sql", text)

    assert place in refused(lake, "run", code=6)


def test_a_cycle_is_printed_as_a_path(lake):
    lake.model("a", "select id\nfrom b")
    lake.model("b", "select id\nfrom c")
    lake.model("c", "select id\nfrom a")

    error = refused(lake, "run", code=6)

    assert "a -> b -> c -> a" in error
    assert ".sql:2" in error


def test_a_missing_input_is_named_with_its_line(lake):
    lake.model("bad", "select id\nfrom rwa")

    assert "models/bad.sql:2: default.rwa" in refused(lake, "run", code=1)


@pytest.mark.parametrize(
    ("column", "says"),
    [
        ("nmae", r"models/good.sql:3\b.*nmae"),
        ("interval 3 day as delay", "good.*delay"),
        ("[{'gap': interval 3 day}] as delay", "good.*delay"),
    ],
    ids=["misspelt column", "interval", "nested interval"],
)
def test_a_model_that_cannot_be_built_is_refused_before_any_write(lake, column, says):
    lake.model("good", f"select id,\n  {column}\nfrom raw", key="id")

    assert re.search(says, refused(lake, "run", code=1))


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("new.csv", "id,name\n3,c\n4,d,extra\n", r"(:|line )3\b"),
        ("new.csv", 'id,name\n3,"never closed\n4,d\n', r"(:|line )2\b"),
        ("new.csv", "id,name\n3,c\nfour,d\n", "column id.*four"),
        ("new.csv", "id,name\n3.5,c\n", r"column id.*3\.5"),
        ("new.csv", "id,nmae\n3,c\n", "nmae"),
        ("new.csv", "", "empty"),
        ("new.jsonl", '{"id": 3}\n{"id": \n', "JSON"),
        ("new.parquet", "not parquet at all", "(?i)parquet"),
    ],
    ids=[
        "extra field",
        "open quote",
        "not a number",
        "not whole",
        "unknown column",
        "empty",
        "cut JSON",
        "not parquet",
    ],
)
def test_a_broken_file_stops_the_whole_load(lake, name, content, says):
    lake.write("fine.csv", "id,name\n9,z\n")
    lake.write(name, content)

    error = refused(lake, "load", "raw", "fine.csv", name, code=1)

    assert error.startswith(name)
    assert re.search(says, error)


def without(key):
    return lambda text: json.dumps({k: v for k, v in json.loads(text).items() if k != key})


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "[]",
        without("schemas"),
        lambda text: json.dumps(json.loads(text) | {"format-version": 99}),
    ],
    ids=["cut short", "not an object", "no schemas", "unknown version"],
)
def test_broken_metadata_is_refused_by_table_and_file(lake, damage):
    file = Path(lake.table("raw").metadata_location.removeprefix("file://"))
    file.write_text(damage(file.read_text()))

    error = refused(lake, "run", code=1)

    assert "default.raw" in error
    assert file.name in error


@pytest.mark.parametrize("pattern", ["snap-*.avro", "*-m0.avro"], ids=["list", "manifest"])
def test_a_manifest_that_is_cut_short_is_never_read_as_fewer_rows(lake, pattern):
    (file,) = lake.warehouse.glob(f"default/raw/metadata/{pattern}")
    file.write_bytes(file.read_bytes()[:-20])

    assert file.name in refused(lake, "query", "from raw", code=1)
    assert file.name in lake.reble("run", code=1).error
    assert not lake.has_table("good")


def test_a_catalog_file_that_is_not_a_database_is_named(project):
    project.catalog_file.write_text("These are not the pages of a database. " * 50)

    assert "catalog.db" in project.reble("status", code=2).error
