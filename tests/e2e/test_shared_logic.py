"""Macros, variables and inline models, through the whole loop."""

from datetime import UTC, datetime, timedelta

import pytest

MACROS = """\
create macro gross(x) as x * (100 + getvariable('vat')) // 100;
create macro twice(x) as x * 2;
"""


def set_variables(project, text: str, git: bool = False) -> None:
    project.configure(f"variables: {{{text}}}\n", git_sync=git)


def replace(project, path: str, old: str, new: str) -> None:
    text = (project.root / path).read_text()
    assert old in text
    project.write(path, text.replace(old, new))


@pytest.fixture
def team(project):
    """raw -> stg (inline) -> priced -> total, beside `doubled` and `plain`. All are published."""
    project.append("raw", id=[1, 2, 3], cents=[100, 200, -300])
    project.git_init()
    set_variables(project, "vat: 20", git=True)
    project.write("macros/money.sql", MACROS)
    project.model(
        "stg", "select id, cents from raw where cents > 0", kind="inline", key="id", unique="id"
    )
    project.model("priced", "select id, gross(cents) as price from stg", key="id")
    project.model("total", "select sum(price)::bigint as total from priced")
    project.model("doubled", "select twice(id) as n from raw")
    project.model("plain", "select id as stg, cents as vat from raw")
    project.commit()
    project.reble("run")
    return project


EDITS = {
    "macro": ("macros/money.sql", "(100 + ", "(110 + ", [(1, 130), (2, 260)]),
    "variable": ("reble.yml", "vat: 20", "vat: 10", [(1, 110), (2, 220)]),
    "inline": ("models/stg.sql", "cents > 0", "cents > 100", [(2, 240)]),
}


def test_an_inline_model_is_never_stored_and_can_be_named(team):
    assert team.rows("priced") == [(1, 120), (2, 240)]
    assert not team.has_table("stg")
    assert team.query("select twice(id), getvariable('vat') from stg order by 1") == [
        (2, 20),
        (4, 20),
    ]
    assert team.query("select gross(100)", "--var", "vat=7") == [(107,)]
    assert team.reble("run", "--models", "stg", "--force").ran == {"priced", "total"}

    def edges(*target):
        found = team.reble("lineage", *target).data["edges"]
        return {(edge["from"], edge["from_column"], edge["to"]) for edge in found}

    assert edges("stg") == {
        ("raw", None, "stg"),
        ("stg", None, "priced"),
        ("priced", None, "total"),
    }
    assert ("raw", "cents", "priced") in edges("priced.price")
    assert ("stg", "cents", "priced") in edges("stg.cents")


@pytest.mark.parametrize("what", EDITS)
def test_an_edit_reaches_its_users_and_is_guarded_like_one_to_the_model(team, what):
    path, old, new, rows = EDITS[what]
    behind = team.clone("behind")
    replace(team, path, old, new)
    assert team.reble("status").data["edited"] == ["priced"]
    assert "the edit to priced is not committed" in team.reble("run", code=4).error

    team.git("switch", "-c", "change")
    assert team.reble("run").ran == {"priced", "total"}
    team.reble("promote")
    assert team.rows("priced") == rows

    assert "main has since replaced" in behind.reble("run", code=4).error
    behind.git("switch", "-c", "other")
    behind.edit("priced", "select id,", "select id + 0 as id,")
    behind.reble("run")
    assert "lacks the edit" in behind.reble("promote", code=4).error
    assert team.rows("priced") == rows

    # One's own follow-up passes, and so does a colleague's who has pulled.
    team.commit()
    replace(team, path, new, new.replace("0", "5"))
    team.reble("run")
    team.reble("promote")
    team.commit()
    team.git("switch", "main")
    team.git("merge", "change")
    replace(team, path, new.replace("0", "5"), new.replace("0", "7"))
    team.commit()
    assert "priced" in team.clone("pulled", user="cy").reble("run").ran


def test_diff_compares_an_inline_models_rows_with_mains(team):
    team.git("switch", "-c", "change")
    team.edit("stg", "cents from raw where cents > 0", "cents + id % 2 as cents, 1 as new from raw")
    team.reble("run")
    team.append("raw", id=[4], cents=[400])
    before = team.fingerprint()

    diff = team.reble("diff", "stg").diffs["stg"]

    assert (diff["added"], diff["removed"], diff["changed"]) == (1, 0, 1)
    assert team.fingerprint() == before


def test_inline_models_in_several_namespaces(project):
    project.configure("namespaces: {staging: stg, marts: marts}\n")
    project.append("raw.orders", id=[1, 2])
    project.model("staging/orders", "from raw.orders where id > 1", kind="inline", unique="id")
    project.model("marts/orders", "select id * 10 as id from stg.orders")
    assert [check["status"] for check in project.publish().data["checks"]] == ["passed"]
    assert project.values("marts.orders") == [20]

    project.model("vague", "select 1\nfrom orders")
    assert "vague.sql:2: orders could mean the model" in project.publish(code=6).error


def test_cosmetic_edits_and_those_to_what_is_unused_edit_nothing(team):
    replace(team, "macros/money.sql", "gross(x) as x *", "GROSS(net) AS -- with tax\n net *")
    replace(team, "models/stg.sql", "select id", "SELECT\n  id")
    set_variables(team, "vat: 20, other: 1", git=True)
    assert team.reble("status").data["edited"] == []

    team.edit("doubled", "as n", "as m")
    team.git("commit", "-m", "Rename", "models/doubled.sql")
    assert team.reble("run").ran == {"doubled"}


def test_a_branch_keeps_what_var_gave_it(team):
    assert "not committed" in team.reble("run", "--var", "vat=50", code=4).error
    assert "no model uses" in team.reble("run", "--var", "vta=50", code=2).error
    team.git("switch", "-c", "trial")
    team.reble("run", "--var", "vat=50")
    team.forget()
    assert team.reble("status").data["data"]["un_run_changes"] == []
    assert team.reble("diff").diffs["priced"]["changed"] == 2
    assert team.query("select getvariable('vat')") == [(50,)]
    assert not team.reble("run").ran

    team.reble("run", "--reset-vars")
    assert team.query("select max(price) from priced") == [(240,)]

    team.reble("run", "--var", "vat=50")
    assert "set vat to that" in team.reble("promote").warning
    assert team.values("total") == [450]
    team.git("switch", "-c", "again")
    team.reble("run", "--var", "vat=60")
    team.reble("promote")
    assert team.values("total") == [480]

    team.git("switch", "main")
    assert "main has since replaced" in team.reble("run", code=4).error
    set_variables(team, "vat: 60", git=True)
    assert team.reble("status").data["edited"] == []


def test_values_stay_values(project):
    hostile = "'); drop table t; -- ${x}\n\"é"
    project.configure(
        "variables: {code: '007', ids: [1, 3]}\nprofiles: {ci: {variables: {ids: [2]}}}\n"
    )
    project.model(
        "m",
        "select i, getvariable('code') as code, getvariable('note') as note"
        " from range(4) r(i) where i in getvariable('ids')",
    )
    project.reble("load", "raw", project.write("raw.csv", "a\n1\n"))
    project.publish("--var", f"note={hostile}", env={"REBLE_PROFILE": "ci"})
    assert project.rows("m") == [(2, "007", hostile)]


def test_a_value_from_the_environment_is_stored_nowhere(project):
    project.configure("variables: {salt: '${SALT}'}\n")
    project.model("m", "select md5('a' || getvariable('salt'))")
    project.env["SALT"] = "hunter2-first"
    output = str(project.publish())
    before = project.values("m")
    project.env["SALT"] = "hunter2-second"
    output += str(project.publish())
    assert project.values("m") != before

    project.model("bad", "select getvariable('salt')::int as n")
    error = project.publish(code=1).error
    assert "<salt>" in error and "hunter2" not in output + error + str(project.reble("log", "m"))
    files = [file for file in project.folder.rglob("*") if file.is_file()]
    assert not [file for file in files if b"hunter2" in file.read_bytes()]


def test_checks_use_them_and_gate_promote(team):
    team.write("checks/cheap.sql", "from stg where gross(cents) > 1000")
    team.commit()
    assert [check["status"] for check in team.reble("check").data["checks"]] == ["passed"] * 2
    team.git("switch", "-c", "change")
    team.edit("stg", "select id,", "select 1 as id,")
    team.reble("run")
    assert "models/stg.sql:3: unique(id) fails for 2 rows" in team.reble("promote", code=4).error

    team.git("checkout", ".")
    team.git("switch", "main")
    team.append("raw", id=[4], cents=[900])
    assert "cheap fails for 1 row" in team.reble("run", "--refresh", code=4).error
    assert team.rows("priced") == [(1, 120), (2, 240)]


def test_a_table_turned_inline_and_back_is_never_read_frozen(team):
    def turn(old, new):
        team.edit("stg", f"kind: {old}", f"kind: {new}")
        team.git("switch", "-c", f"to-{new}-{team.git('rev-list', '--count', 'HEAD')}")
        team.commit()
        team.reble("run")
        team.reble("promote")
        team.git("branch", "--force", "main")
        team.git("switch", "main")

    turn("inline", "table")
    assert team.values("stg") == [1, 2]
    turn("table", "inline")
    team.append("raw", id=[4], cents=[400])
    team.reble("run", "--refresh")
    assert team.values("priced") == [1, 2, 4]
    turn("inline", "table")
    assert team.values("stg") == team.values("priced") == [1, 2, 4]


def test_increments_and_intervals_see_through(team):
    today = datetime.now(UTC).date()
    days = [today - timedelta(days=back) for back in (2, 1)]
    team.append("events", day=days, n=[1, 2])
    team.write(
        "macros/time.sql",
        "create macro due(d) as d >= getvariable('start') and d < getvariable('end')",
    )
    team.model("window", "select day, twice(n) as n from events where due(day)", kind="inline")
    team.model(
        "daily", 'from "window"', kind="by_time", time="day(day)", start=str(days[0]), batch="1"
    )
    team.model("fast", "select id, gross(cents) as price from stg", kind="incremental", key="id")
    team.commit()
    team.reble("run")
    assert team.rows("daily") == [(days[0], 2), (days[1], 4)]

    team.append("raw", id=[4], cents=[400])
    assert team.reble("run", "--refresh").results["fast"]["mode"] == "incremental"
    assert team.rows("fast") == [(1, 120), (2, 240), (4, 480)]


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        (
            "models/m.sql",
            "select\ngetvariable('vta')",
            "models/m.sql:2: the variable vta has no value",
        ),
        (
            "macros/loop.sql",
            "\ncreate macro f(x) as f(x)",
            "macros/loop.sql:2: the macros form a cycle",
        ),
        (
            "macros/more.sql",
            "create or replace macro twice(y) as y",
            "also defined at macros/money.sql:2",
        ),
        (
            "models/stg.sql",
            "-- kind: inline\nfrom stg",
            "models/stg.sql:2: the inline models form a cycle",
        ),
        (
            "models/stg.sql",
            "-- kind: inline\nfrom total",
            "models/stg.sql:2: the models form a cycle",
        ),
        (
            "models/stg.sql",
            "-- kind: inline\n-- sort_by: id\nfrom raw",
            "models/stg.sql:2: an inline model",
        ),
    ],
)
def test_bad_input_is_refused_before_any_write(team, path, text, message):
    before = team.fingerprint()
    team.write(path, text)
    assert message in team.reble("run", "--change-set", "x", code=6).error
    assert team.fingerprint() == before
