"""Files and names that could be misread in silence, and the limits on what is read."""

import csv
import gzip
import io
import json
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from migrating import names, schema, shape, sql_revision

ODD_COLUMNS = ["it's", 'say "hi"', "two words", "a.b", "名前", "a\tb\nc", "`", "\\", "\x1b[1m"]


def csv_text(*rows, **options) -> str:
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def test_every_member_of_a_gzip_file_is_loaded(project):
    members = gzip.compress(b"id\n1\n") + gzip.compress(b"") + gzip.compress(b"2\n")
    project.write("padded.csv.gz", members + bytes(8))
    project.write("cut.csv.gz", members[:-9])

    project.reble("load", "t", "padded.csv.gz")

    assert "cut short" in project.reble("load", "t", "cut.csv.gz", code=1).error
    assert project.values("t") == [1, 2]


@pytest.mark.parametrize(("ending", "separator"), [("\n", ","), ("\r\n", ";"), ("\r", "\t")])
def test_line_breaks_within_quotes_stay_as_they_are(project, ending, separator):
    rows = [(1, 'a "b"\r\nc'), (2, "d\re\nf")]
    text = csv_text(("id", "note"), *rows, lineterminator=ending, delimiter=separator)
    project.write("notes.csv", f'{text}3{separator}5" disk{ending}4{separator}last{ending}')

    project.reble("load", "notes", "notes.csv")

    assert project.rows("notes") == [*rows, (3, '5" disk'), (4, "last")]


def test_nested_json_values_are_not_reworded_or_rounded(project):
    texts = {"at": "2025-01-01T10:00:00", "id": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"}
    project.create("known", pa.schema({"s": pa.struct(dict.fromkeys(texts, pa.string()))}))
    project.write("known.jsonl", json.dumps({"s": texts}))
    numbers = {"größe": [2**53 + 1, 0.5], "near": 0.12345678901234567}
    project.write("new.jsonl", json.dumps({"s": numbers}))

    project.reble("load", "known", "known.jsonl")
    project.reble("load", "new", "new.jsonl")

    assert project.values("known") == [texts]
    assert project.values("new") == [numbers | {"größe": [str(2**53 + 1), "0.5"]}]


@pytest.mark.parametrize("number", ["1234567890.123456789", "-1234567890.12345", "0.00000001"])
def test_a_json_number_keeps_its_digits_in_a_decimal(project, number):
    exact = pa.decimal128(38, 9)
    columns = {"m": exact, "s": pa.struct({"m": exact, "d": pa.float64()}), "l": pa.list_(exact)}
    project.create("t", pa.schema(columns | {"p": pa.map_(pa.string(), exact), "x": pa.string()}))
    row = '{"M": #, "s": {"m": #, "d": #}, "l": [#, 1.5], "p": {"k": #}, "x": #}'
    project.write("a.jsonl", row.replace("#", number))

    project.reble("load", "t", "a.jsonl")

    m = Decimal(number)
    nested = {"m": m, "d": float(number)}
    assert project.rows("t") == [(m, nested, [m, Decimal("1.5")], [("k", m)], number)]


def test_a_json_integer_of_over_64_bits_is_not_rounded(project):
    project.write("a.json", json.dumps([{"n": 10**24 + 1, "s": {"n": 10**24 + 1}}]))

    project.reble("load", "t", "a.json")

    assert project.rows("t") == [(str(10**24 + 1), {"n": str(10**24 + 1)})]


@pytest.mark.parametrize(
    "value", ["1.10", "1e3", "1e999", '{"a": 1.50, "b": [2e0]}', "[0.10]", "[NaN, 1.0e999, 1.10]"]
)
def test_json_reaches_a_text_column_as_it_is_written(project, value):
    text = pa.string()
    project.create("t", pa.schema({"x": text, "s": pa.struct({"x": text}), "l": pa.list_(text)}))
    row = '{"x": #, "s": {"x": #}, "l": [#, "b"]}'.replace("#", value)
    project.write("a.json", f"[{row}, {row}]")

    project.reble("load", "t", "a.json")

    assert project.rows("t") == [(value, {"x": value}, [value, "b"])] * 2


@pytest.mark.parametrize("form", ["csv", "jsonl", "nested"])
@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        (pa.float64(), ["9007199254740992", "1e300", "0.1", "0.0"], ["9007199254740993", "1e-999"]),
        (pa.float32(), ["16777216", "123456790.0", "0.1"], ["16777217", "1e39"]),
        (pa.int64(), ["1e3", "1.2e18"], ["1.5e0", "1.00000000000000000001"]),
        (pa.decimal128(20, 9), ["1e-7", "0E-8", "1.25e2"], ["1e-10"]),
    ],
    ids=["double", "float", "long", "decimal"],
)
def test_a_number_is_stored_as_itself_or_refused(project, form, kind, good, bad):
    project.create("t", pa.schema({"v": pa.list_(kind) if form == "nested" else kind}))
    name, head, row = {
        "csv": ("a.csv", "v\n", "#\n"),
        "jsonl": ("a.jsonl", "", '{"v": #}\n'),
        "nested": ("a.jsonl", "", '{"v": [#]}\n'),
    }[form]

    for number in bad:
        project.write(name, head + row.replace("#", number))
        assert "column v, row 1" in project.reble("load", "t", name, code=1).error, number
    project.write(name, head + "".join(row.replace("#", number) for number in good))
    project.reble("load", "t", name)

    stored = [value[0] if form == "nested" else value for value in project.values("t")]
    parse = float if pa.types.is_floating(kind) else Decimal
    assert sorted(stored) == sorted(pa.array([parse(n) for n in good]).cast(kind).to_pylist())


def test_a_spreadsheets_rounded_number_is_no_whole_number(project):
    project.create("t", pa.schema({"id": pa.int64()}))
    project.write("a.csv", "id\n1.23457E+11\n")

    assert "1.23457E+11 is not exactly" in project.reble("load", "t", "a.csv", code=1).error


@pytest.mark.parametrize("number", ["12345678901234567.891", "0.1234567890123456789", "1e-999"])
def test_a_new_table_keeps_as_text_what_a_double_cannot_hold(project, number):
    project.write("a.csv", f"v\n{number}\n")
    project.write("a.jsonl", f'{{"v": {number}, "s": [{number}]}}')

    project.reble("load", "c", "a.csv")
    project.reble("load", "j", "a.jsonl")

    assert project.rows("c") == [(number,)]
    assert project.rows("j") == [(number, [number])]


def test_several_files_get_a_type_that_holds_them_all(project):
    project.write("a.csv", f"big,huge,small\n{2**53 + 1},{10**20},1\n")
    project.write("b.csv", "big,huge,small\n0.5,0.5,0.5\n")

    project.reble("load", "t", "a.csv", "b.csv")

    assert project.rows("t") == [("0.5", "0.5", 0.5), (str(2**53 + 1), str(10**20), 1.0)]


def test_a_telephone_number_keeps_its_plus(project):
    project.write("a.csv", "phone,change,rate\n+4930123456,+15,+1234567.5\n")

    project.reble("load", "t", "a.csv")

    assert project.rows("t") == [("+4930123456", 15, 1234567.5)]


@pytest.mark.parametrize(("price", "stored"), [("2,5", 2.5), ("1.002,5", "1.002,5")])
def test_beside_decimal_commas_a_dot_is_no_decimal_point(project, price, stored):
    project.create("known", pa.schema({"price": pa.string(), "count": pa.float64()}))
    project.write("a.csv", f"price;count\n{price};1.234\n")

    project.reble("load", "new", "a.csv")

    assert project.rows("new") == [(stored, "1.234")]
    assert "count, row 1: 1.234" in project.reble("load", "known", "a.csv", code=1).error


def test_a_quote_that_may_take_in_rows_is_refused_until_the_user_says_what_it_is(project):
    project.write("a.tsv", 'id\tnote\n0\tx\n1\t"so he said\r\n2\tthe end"\n')

    assert "a.tsv: column note, row 2" in project.reble("load", "t", "a.tsv", code=1).error
    project.reble("load", "text", "a.tsv", "--quotes", "none")
    project.reble("load", "enclosed", "a.tsv", "--quotes", "csv")

    assert not project.has_table("t")
    assert project.rows("text") == [(0, "x"), (1, '"so he said'), (2, 'the end"')]
    assert project.rows("enclosed") == [(0, "x"), (1, "so he said\r\n2\tthe end")]


def test_a_row_of_bare_separators_is_loaded_only_on_request(project):
    project.write("a.csv", "id,name\n1,a\n,\n\n")

    assert "--keep-empty-rows" in project.reble("load", "some", "a.csv").warning
    project.reble("load", "all", "a.csv", "--keep-empty-rows")

    assert project.rows("some") == [(1, "a")]
    assert project.rows("all") == [(1, "a"), (None, None)]


def test_a_type_gives_way_to_each_late_value(project):
    columns = {
        "decimal(38, 0)": ["1", str(10**30)],
        "double": ["1", "2", "2.5"],
        "string": ["1", "2.5", str(10**30)],
        "timestamptz": ["2025-01-01", "2025-01-01 10:00", "2025-01-01T10:00:00+01:00"],
        "date": ["", "2025-01-01"],
        "boolean": ["", "true"],
        "long": ["1"],
    }
    rows = [[values[0] for values in columns.values()]] * 6000
    rows += [[values[min(n, len(values) - 1)] for values in columns.values()] for n in (1, 2)]
    project.write("a.csv", csv_text(columns, *rows))

    project.reble("load", "t", "a.csv")

    assert project.columns("t") == [(name, name) for name in columns]


@pytest.mark.parametrize("value", ["1.10", "-0", '{"a": 1.50, "b": [NaN, 1e999]}', "[0.10,]"])
def test_json_of_mixed_kinds_reaches_a_new_text_column_as_it_is_written(project, value):
    row = '{"x": #, "s": {"x": #}}\n'
    project.write("a.jsonl", row.replace("#", value) + row.replace("#", '"text"'))

    project.reble("load", "t", "a.jsonl")

    assert project.rows("t") == sorted([(value, {"x": value}), ("text", {"x": "text"})])


def test_a_nested_time_stays_text_where_its_type_would_change_it(project):
    fine = {"at": "2025-01-01T10:00:00.123456789"}
    project.write("a.jsonl", json.dumps({"fine": fine, "day": {"on": "2025-01-02"}}))

    project.reble("load", "t", "a.jsonl")

    assert project.rows("t") == [(fine, {"on": date(2025, 1, 2)})]


def test_bad_json_is_refused_within_a_text_column_too(project):
    project.create("t", pa.schema({"x": pa.string()}))
    project.write("a.jsonl", '{"x": [NaN]}\n{"x": [1 2]}\n')

    assert "line 2" in project.reble("load", "t", "a.jsonl", code=1).error


@pytest.mark.parametrize(
    "text", ["a,b\n1, \n  \n2, \n", "a,b\n1, \n2, \n \t", "a,b\r\n \r\n1, \r\n2, "]
)
def test_a_line_of_spaces_is_no_row(project, text):
    project.write("a.csv", text)

    project.reble("load", "t", "a.csv")

    assert project.rows("t") == [(1, " "), (2, " ")]


def test_nested_json_keys_that_differ_only_in_case_are_named(project):
    project.write("a.jsonl", '{"s": {"id": 1}}\n{"s": {"ID": 2}}\n')

    assert "ID and id differ only in case" in project.reble("load", "t", "a.jsonl", code=1).error


def test_a_repeated_json_key_is_refused(project):
    project.write("a.jsonl", '{"a": {"a": 1}, "b": [{"a": 1}, {"a": 2}]}\n{"b": [], "b": []}')

    assert (
        'a.jsonl: line 2 has the key "b" twice'
        in project.reble("load", "t", "a.jsonl", code=1).error
    )


@pytest.mark.parametrize(
    ("kind", "good", "value", "bad"),
    [
        (pa.list_(pa.int64()), "[1, NULL]", [1, None], "[1.5]"),
        (pa.list_(pa.int64()), "[]", [], "[x]"),
        (pa.struct({"a": pa.int64()}), "{'a': 1}", {"a": 1}, "{'a': 1.5}"),
        (pa.struct({"a": pa.int64()}), "{'a': NULL}", {"a": None}, "{'a': 1, 'b': 2}"),
        (pa.map_(pa.int64(), pa.int64()), "{1=2}", [(1, 2)], "{1=2.5}"),
    ],
)
def test_text_fills_a_nested_column_only_if_each_part_fits(project, kind, good, value, bad):
    project.create("t", pa.schema({"id": pa.int64(), "v": kind}))
    project.write("good.csv", csv_text(("id", "v"), (1, good)))
    project.write("bad.csv", csv_text(("id", "v"), (2, bad)))

    project.reble("load", "t", "good.csv")

    assert "column v, row 1" in project.reble("load", "t", "bad.csv", code=1).error
    assert project.rows("t") == [(1, value)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", '{"a":1}\n{"a":' + "[" * 200_000, "line 2 is nested more than 50 levels"),
        ("a.jsonl", "".join(f'{{"m":{{"k{i}":1}}}}\n' for i in range(5000)), "5000 different keys"),
        ("a.jsonl", json.dumps({"a": "x" * (33 << 20)}), "more than 16 MiB"),
        ("a.jsonl", '{"a":' + "1" * (2**20 + 1) + "}", "line 1 has a number of over a million"),
        ("a.csv", "a,b\n1," + "x" * 3_000_000 + "\n", "in under 2 MB"),
    ],
    ids=["depth", "keys", "object", "number", "row"],
)
def test_a_file_past_a_limit_is_refused_briefly(project, name, text, message):
    project.write(name, text)

    error = project.reble("load", "t", name, code=1).error

    assert message in error
    assert len(error) < 1000
    assert not project.has_table("t")


def test_brackets_within_json_strings_are_not_nesting(project):
    text = '\\"' + "[{" * 100
    project.write("a.jsonl", json.dumps({"a": text}))

    project.reble("load", "t", "a.jsonl")

    assert project.values("t") == [text]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("DROP TABLE t;" + " " * (4 << 20) + "DROP TABLE u;", "larger than 4 MiB"),
        ("DROP TABLE t;\n" * 5001, ":5002:1: a revision can make 5000 changes"),
        ("ALTER TABLE t DROP COLUMN " + "a,\n" * 5001 + "a;", "5000 changes"),
        ("CREATE TABLE u (a " + "array<" * 100_000, "nested too deeply"),
        ("UPDATE t SET a = 1" + "+1" * 2000, "nested too deeply"),
    ],
    ids=["size", "statements", "columns", "type", "expression"],
)
def test_a_revision_past_a_limit_is_refused(project, text, message):
    project.append("t", a=[1])
    sql_revision(project, "0001_large", text)

    assert message in schema(project, "migrate", code=1).error
    assert project.values("t") == [1]


def test_odd_names_survive_load_copy_migrations_and_upkeep(project):
    def quoted(name):
        return "`" + name.replace("`", "``") + "`"

    row = tuple(range(len(ODD_COLUMNS)))
    project.write("a.csv", csv_text(ODD_COLUMNS, row))
    project.write("a.jsonl", json.dumps(dict(zip(ODD_COLUMNS, row, strict=True))))
    tables = ["注文", "顧客", 'it\'s "a"\t`b`']
    project.reble("load", tables[0], "a.csv")
    project.reble("load", tables[0], "a.jsonl")
    for table in tables[1:]:
        project.reble("copy", tables[0], table, "--verify", "exact")
    before = shape(project, tables[2])

    target = quoted(tables[2])
    renames = [
        f"ALTER TABLE {target} RENAME COLUMN {quoted(c)} TO {quoted(c + '2')};" for c in ODD_COLUMNS
    ]
    sql_revision(project, "0001_odd", "".join(renames) + f"UPDATE {target} SET `it's2` = 7;")
    schema(project, "migrate")
    assert names(project, tables[2]) == [column + "2" for column in ODD_COLUMNS]
    assert project.values(tables[2]) == [7, 7]
    schema(project, "rollback")
    assert shape(project, tables[2]) == before

    # Orphans would be refused if two of the tables had one folder.
    for words in ("compact", "expire --older-than 0", "orphans --delete --older-than 0"):
        project.reble("maintain", *words.split())
    for table in tables:
        assert (names(project, table), project.rows(table)) == (ODD_COLUMNS, [row, row])


def test_load_finds_a_table_with_a_dot_in_its_name(project):
    sql_revision(project, "0001_dotted", "CREATE TABLE `v1.2` (id bigint);")
    schema(project, "migrate")
    project.write("a.csv", "id\n1\n")

    project.reble("load", "v1.2", "a.csv")

    assert project.catalog.load_table(("default", "v1.2")).scan().count() == 1


def test_an_upsert_tells_keys_apart_whatever_the_collation(project):
    project.configure("engines:\n  duckdb:\n    settings: {default_collation: nocase}\n")
    project.append("kept", key=["a", "A"], n=[1, 2])
    project.append("changes", key=["a"], n=[3])

    project.reble("copy", "changes", "kept", "--write-mode", "upsert", "--upsert-keys", "key")

    assert project.rows("kept") == [("A", 2), ("a", 3)]
