"""What does not run is refused by name, at the user's file, before anything is written."""

import os
import sys

import pytest
from dbt_project import NO_PYTHON, ORDERS, replace, write_dbt
from harness import Project

PLAIN = "select 1 as n"
CONTRACT = """
models:
  - name: promised
    config: {contract: {enforced: true}, materialized: table}
    columns:
      - {name: id, data_type: bigint, constraints: [{type: check, expression: id < 3}]}
      - {name: kind, data_type: integer}
"""
REFUSED = {
    "deleting": ("{{ config(post_hook='delete from {{ this }}') }}", "its post-hook runs `delete"),
    "collated": (
        "{{ config(pre_hook=\"set default_collation = 'nocase'\") }}",
        "default_collation",
    ),
    "stamped": (
        "{{ config(pre_hook=\"set variable d = '{{ run_started_at }}'\") }}",
        "from the clock",
    ),
    "writing": ("{% do run_query('drop table x') %}", "a macro runs `drop table x`"),
    "custom": ("{{ config(materialized='mine') }}", "the materialisation mine"),
    "odd": (
        "{{ config(materialized='incremental', incremental_strategy='odd') }}",
        "the incremental strategy odd",
    ),
    "undefined": ("\n\n{{ nothing() }}", "models/undefined.sql:3: 'nothing' is undefined"),
    "unparsed": (
        "{{ config(tags='x') }}\n\nselect select\n",
        "models/unparsed.sql:3: syntax error",
    ),
}


def test_each_is_named_by_init_and_by_run_and_exclude_gets_past_them(project):
    write_dbt(
        project,
        "on-run-start: ['create table audit (n int)', 'set threads = 2']",
        granted="{{ config(post_hook=['grant select on {{ this }} to x', 'analyze']) }}" + PLAIN,
        below="select * from {{ ref('snake') }}",
        **{name: text + PLAIN for name, (text, _) in REFUSED.items()},
    )
    project.write("models/snake.py", "def model(dbt, session):\n    return None\n")
    project.write("macros/mine.sql", "{% materialization mine, default %}{% endmaterialization %}")
    account = project.cli("init", "--check").stdout
    before = project.fingerprint()

    refusal = project.reble("run", code=6, env=NO_PYTHON).error

    for reason in [*(reason for _, reason in REFUSED.values()), "it is a Python model"]:
        assert reason in refusal and reason in account
    excluded = ["--exclude", *REFUSED, "snake"]
    assert "runs `create table audit" in project.reble("run", *excluded, code=6).error
    assert project.fingerprint() == before

    run = project.publish(*excluded, "shop-on-run-start-0")
    assert run.ran == {"granted"}
    for words in ("GRANT in a post-hook, of granted", "ANALYZE in a", "SET threads in a"):
        assert words in run.warning and words in account

    project.configure(
        f"dbt: {{exclude: [{', '.join(excluded[1:])}, below, resource_type:operation]}}"
    )
    project.reble("run", "--refresh", "--change-set", "local")


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("models/a.sql", "select 1\n\nfrom {{ ref('nope') }}", "models/a.sql:3: "),
        ("models/a.sql", "select 1\n{% if %}", "models/a.sql:2: "),
        ("models/a.yml", "models:\n  - name: a\n   columns: [", "models/a.yml:3: "),
        ("models/a.yml", "\nsources: [{name: s, schema: \"{{ env_var('NO') }}\"}]", "a.yml:2: "),
        ("packages.yml", "packages: [{local: elsewhere}]", "dbt deps"),
    ],
)
def test_what_dbt_cannot_parse_is_shown_at_its_file(project, path, text, words):
    write_dbt(project, a=PLAIN).write(path, text)

    assert words in project.reble("run", code=6).error


def test_a_failing_query_and_a_broken_contract_are_shown_at_the_users_line(project):
    write_dbt(
        project,
        wrong="{{ config(tags='x') }}\n{% set n = 1 %}\nselect id,\n  missing\nfrom " + ORDERS,
        promised=f"select kind, id, amount from {ORDERS}",
    )
    project.write("models/promised.yml", CONTRACT)

    errors = project.reble("run", "--keep-going", code=None).error
    assert "models/wrong.sql:4: " in errors
    assert "kind is VARCHAR, and not integer; amount is not in it" in errors

    (project.root / "models/wrong.sql").unlink()
    project.edit("promised", "kind, id, amount", "1 as kind, id")
    project.reble("run")
    assert "check(id < 3) fails for 1 row" in project.reble("promote", code=4).error


def test_a_table_that_no_model_built_is_taken_over_only_on_purpose(project):
    overwriting = (
        "{{ config(materialized='incremental', incremental_strategy='insert_overwrite') }}"
    )
    write_dbt(project, events=overwriting + "select 99 as id", copied=PLAIN)
    project.append("events", id=[1, 2])
    project.append("copied", n=[5])

    assert "lineage.take_over" in project.publish(code=4).error
    assert project.values("events") == [1, 2]

    project.configure("lineage: {take_over: ['*']}")
    project.publish()
    assert (project.values("events"), project.values("copied")) == ([99], [1])


def test_what_is_not_there_yet_is_named_with_the_way_to_make_it(project):
    write_dbt(project, staged=f"select id from {ORDERS}", top="select * from {{ ref('staged') }}")
    given = "[{input: ref('staged'), rows: [{id: 1}]}]"
    test = f"{{name: t, model: top, given: {given}, expect: {{rows: [{{id: 1}}]}}}}"
    project.write("models/tests.yml", f"unit_tests: [{test}]")
    assert "staged, which is not built yet" in project.cli("test", code=4).stdout

    replace(project, "models/sources.yml", "{name: orders}", "{name: orders, identifier: order}")
    assert "reble load raw.order FILE" in project.reble("run", code=1).error

    chatty = "{% do run_query('from range(100001)') %}"
    write_dbt(project, staged=chatty + "select 1 as id")
    assert "more than 100,000 rows" in project.reble("run", code=6).error


def test_two_databases_cannot_share_a_table(project):
    write_dbt(project, orders=f"{{{{ config(schema='raw') }}}} select * from {ORDERS}")
    project.write("macros/s.sql", "{% macro generate_schema_name(s, n) %}{{ s }}{% endmacro %}")
    replace(project, "models/sources.yml", "name: raw,", "name: raw, database: landing,")

    assert "would both be the table raw.orders" in project.reble("run", code=6).error


def test_a_seed_as_a_spreadsheet_saves_it_is_read_or_its_cause_is_named(project):
    write_dbt(project, "seeds: {shop: {stated: {+delimiter: ';'}}}")
    project.write("seeds/marked.csv", b"\xef\xbb\xbfid,name\r\n1,\xc3\xa9\r\n\r\n")
    project.write("seeds/mixed.csv", b'id,name\r\n1,a\n2,"b,c"\r\n')
    project.write("seeds/stated.csv", "id;name\n1;é\n")
    project.write("seeds/unstated.csv", "id;name\n1,5;é\n")
    project.write("seeds/titled.csv", "Rates\nid,name\n1,é\n")
    project.write("seeds/padded.csv", "Rates,,\nid,name,rate\n1,é,2\n")
    project.write("seeds/short.csv", "id,name\n1,a\n  \n")
    project.write("seeds/grouped.csv", 'id,rate\n1,"1,250.50"\n')
    wide = project.write("seeds/wide.csv", "id,name\n1,é\n".encode("latin-1"))
    refusal = project.reble("run", code=6).error
    assert "seeds/wide.csv:2: line 2 is not UTF-8" in refusal and "save it as UTF-8" in refusal
    wide.unlink()

    refusal = project.reble("run", code=6).error
    for words in ("semicolons separate", "fit its first line", "like a title", "line 3 has only 1"):
        assert words in refusal
    refusal = project.reble("run", "--select", "grouped", code=6).error
    assert "seeds/grouped.csv: line 2" in refusal and '"1,250.50"' in refusal
    assert "column_types" in refusal and len(refusal.splitlines()) == 2

    project.publish("--select", "marked", "stated", "mixed")
    assert project.rows("mixed") == [(1, "a"), (2, "b,c")]
    assert project.rows("marked") == project.rows("stated") == [(1, "é")]
    assert project.columns("marked") == [("id", "int"), ("name", "string")]


def aliases_of_aliases() -> str:
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 12)]
    return "\n".join(["l0: &l0 ha", *levels])


@pytest.mark.parametrize(
    ("file", "text", "says"),
    [
        ("models/large.sql", None, "larger than 8 MiB"),
        ("seeds/large.csv", None, "larger than 32 MiB"),
        ("models/deep.yml", "a: " + "[" * 100_000, "more than 50 levels"),
        ("dbt_project.yml", aliases_of_aliases(), "more than 1,000,000 values"),
        ("models/tabbed.yml", "models:\n\t- name: a\n", "no tab or no-break space"),
    ],
    ids=range(5),
)
def test_a_file_that_dbt_could_not_take_is_refused_by_name(project, file, text, says):
    path = write_dbt(project, a=PLAIN).write(file, text or "")
    if text is None:
        os.truncate(path, 64 << 30)

    error = project.reble("run", code=6).error

    assert file in error and says in error


def test_without_dbt_init_says_what_to_install_and_writes_nothing(tmp_path):
    project = write_dbt(Project(tmp_path), a=PLAIN)

    reply = project.reble("init", code=2, env={"REBLE_PYTHON": os.path.realpath(sys.executable)})

    assert "reble-cpp[dbt]" in reply.error and not (project.root / "reble.yml").exists()
