"""Files as people save, paste and lay them out give the rows of clean ones, or name the cause."""

import pytest

NO_BREAK = "\u00a0"
HISTORY = "-- kind: history\n-- key: id\nselect 1 as id"


@pytest.mark.parametrize(
    "text",
    [
        HISTORY.replace(" ", NO_BREAK),
        HISTORY.replace(" ", "\u3000"),
        HISTORY.replace("\n", f"{NO_BREAK}\n"),
        HISTORY.replace("history", f"history{NO_BREAK}-- for audits"),
        f"{NO_BREAK}\n{HISTORY}",
        f"\ufeff\ufeff{HISTORY}",
        f"--\u200b model:{NO_BREAK}shops\n{HISTORY}",
    ],
    ids=range(7),
)
def test_any_kind_of_space_may_stand_in_a_header(project, text):
    project.write("models/shops.sql", text)

    project.publish()

    assert [name for name, _ in project.columns("shops")] == ["id", "valid_from", "valid_to"]


def test_a_pasted_check_counts_and_the_spaces_within_its_text_stay(project):
    check = f"--{NO_BREAK}check:{NO_BREAK}name <> 'a{NO_BREAK}b'"
    project.model("names", f"{check}\nselect 'a b' as name")
    project.publish()

    project.model("names", f"{check}\nselect 'a{NO_BREAK}b' as name")

    assert "fails for 1 row" in project.publish(code=4).error


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("-- kind\uff1ahistory", "kind lacks its colon"),
        ("-- kind history", "kind lacks its colon"),
        (f"--{NO_BREAK}not_nul: id", "did you mean not_null?"),
    ],
)
def test_a_line_that_is_nearly_an_entry_is_refused(project, line, says):
    project.model("shops", f"{line}\nselect 1 as id")

    assert says in project.reble("run", code=6).error


def test_a_pasted_macro_and_its_pasted_call_are_read(project):
    macro = "create macro gross(net, rate := 0.50) as net * (1 + rate);"
    project.write("macros/tax.sql", macro.replace(" ", NO_BREAK))
    query = "select gross(10)::int as a, (1.25 * gross(8, rate := 1))::int as b"
    project.model("taxed", query.replace(" ", NO_BREAK) + f", 'x{NO_BREAK}y' as c")

    project.publish()

    assert project.rows("taxed") == [(15, 20, f"x{NO_BREAK}y")]


PADDED = 'code, name,      rate\nde,   Germany  , 19\nfr,   " a, b " , 20\nit,            , 22\n'


def test_the_spaces_that_lay_a_seed_out_are_no_part_of_its_values(project):
    project.write("seeds/padded.csv", PADDED)
    project.write("seeds/plain.csv", 'code,"a, b"\nde, Germany\n')

    project.publish()

    assert project.rows("padded") == [("de", "Germany", 19), ("fr", " a, b ", 20), ("it", None, 22)]
    assert project.rows("plain") == [("de", " Germany")]


def test_load_keeps_such_spaces_and_says_so(project):
    reply = project.reble("load", "raw", project.write("a.csv", "code, name\nde, Germany\n"))

    assert "text keeps such spaces" in reply.warning
    assert project.rows("raw") == [("de", " Germany")]


FIXTURE_TEST = """\
unit_tests:
  - name: same
    model: copied
    given: [{input: raw, format: csv, fixture: rows}]
    expect: {rows: [{id: 1, name: "a,b;c"}, {id: null, name: null}]}
"""


def with_fixture(project, text):
    project.append("raw", id=[9], name=["z"])
    project.model("copied", "select id, name from raw")
    project.write("tests/copied.yml", FIXTURE_TEST)
    project.write("tests/fixtures/rows.csv", text)
    return project


@pytest.mark.parametrize(
    "text",
    [
        '"id";"name"\r\n1;"a,b;c"\r\n;\r\n',
        "id\tname\n1\ta,b;c\n\t\n",
        "id | name\n1  | a,b;c\n   |\n",
        'id,name,,\n1,"a,b;c",,\n,,,\n',
    ],
    ids=["semicolons", "tabs", "bars", "spare columns"],
)
def test_a_fixture_may_be_saved_by_any_spreadsheet(project, text):
    (test,) = with_fixture(project, text).reble("test").data["tests"]

    assert test["status"] == "passed"


def test_a_title_above_a_fixture_is_named(project):
    error = with_fixture(project, "Rows,\nid,name\n1,a\n").reble("test", code=4).error

    assert "rows.csv:1: a column has no name" in error and "title" in error
