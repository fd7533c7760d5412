"""`reble test`, and unit tests as a gate."""

import json
import xml.etree.ElementTree as ElementTree
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from harness import Project
from strictyaml.ruamel import YAML

ORDERS = """\
unit_tests:
  - name: small_orders_go
    model: orders
    given:
      - input: raw_orders
        rows:
          - {id: 1, amount: 10}
          - {id: 2, amount: 11}
    expect:
      rows:
        - {id: 2}
"""


def case(model: str, given: dict[str, list | dict], expect: list | dict, **more) -> dict:
    def fixture(rows: list | dict) -> dict:
        return rows if isinstance(rows, dict) else {"rows": rows}

    inputs = [{"input": name, **fixture(rows)} for name, rows in given.items()]
    return {"model": model, "given": inputs, "expect": fixture(expect), **more}


def as_yaml(**document: object) -> str:
    return json.dumps(document, default=str, indent=1)


def write(project: Project, **cases: dict) -> None:
    tests = [{"name": name, **test} for name, test in cases.items()]
    project.write("tests/cases.yml", as_yaml(unit_tests=tests))


def results(project: Project, *args: str, code: int = 0) -> dict[str, dict]:
    return {test["name"]: test for test in project.reble("test", *args, code=code).data["tests"]}


def passes(project: Project, **cases: dict) -> None:
    write(project, **cases)
    assert {name: test["status"] for name, test in results(project).items()} == dict.fromkeys(
        cases, "passed"
    )


def test_a_failure_is_a_diff_of_multisets_and_nothing_is_written(shop):
    shop.model("notes", "select id, note from raw_notes")
    given = [{"id": 1, "note": ""}, {"id": 2, "note": "NULL"}, {"id": 3}, {"id": 3}]
    write(
        shop,
        wrong=case("notes", {"raw_notes": given}, [{"id": 1, "note": None}, {"id": 2}, {"id": 3}]),
        right=case("notes", {"raw_notes": given}, given[::-1]),
        none=case("orders", {"raw_orders": [{"id": 1, "amount": 50}]}, []),
        off=case("orders", {}, [], config={"enabled": False}),
    )
    before = shop.fingerprint()

    found = results(shop, code=4)

    assert [test["status"] for test in found.values()] == ["failed", "passed", "failed", "skipped"]
    assert found["wrong"]["missing"] == [{"id": 1, "note": None}, {"id": 2, "note": None}]
    assert found["wrong"]["unexpected"] == [*given[:2], {"id": 3, "note": None}]
    assert found["none"]["unexpected"] == [{"id": 1, "amount": 50}]
    lines = [line.split() for line in shop.cli("test", code=4).stdout.splitlines()]
    assert ["-", "expected", "2", "NULL"] in lines and ["+", "actual", "2", '"NULL"'] in lines
    assert list(results(shop, "--models", "orders", code=4)) == ["none", "off"]
    assert shop.fingerprint() == before


def test_each_mistake_names_its_line_and_the_other_tests_still_run(shop):
    mistakes = {
        "key": ("    expect:", "    expcet:", ":9: a test has no key expcet; did you mean expect?"),
        "model": ("model: orders", "model: ordres", ":3: there is no model called ordres"),
        "input": ("raw_orders", "raw_order", ":5: orders does not read raw_order"),
        "column": ("amount: 11", "amuont: 11", ":8: raw_orders has no column amuont"),
        "colon": ("amount: 11", "amount:11", ":8: raw_orders has no column amount:11; put a"),
        "output": ("{id: 2}", "{idd: 2}", ":11: orders has no column idd"),
        "value": ("amount: 11", "amount: 11.5", ':8: "11.5" is not exactly a value of raw_orders'),
        "expected": ("{id: 2}", "{id: two}", ':11: "two" is not exactly a value of orders.id'),
        "missing": (
            ORDERS[ORDERS.index("    given") : ORDERS.index("    expect")],
            "",
            ":2: orders",
        ),
        "variable": (
            "    given:",
            "    overrides: {vars: {x: 1}}\n    given:",
            ":4: there is no var",
        ),
        "clock": (
            "    given:",
            "    overrides: {clock: noon}\n    given:",
            ":4: noon is not a time",
        ),
        "top": ("unit_tests", "unit-tests", ":1: there is no key unit-tests"),
        "yaml": ("{id: 2}", "{id: 2", ":12:1: invalid YAML"),
        "csv": (
            "rows:\n        - {id: 2}",
            "format: csv\n      rows: |\n        id\n        x",
            ':13: "x" is not',
        ),
        "sql": (
            "rows:\n        - {id: 2}",
            "format: sql\n      rows: |\n        select\n        nothing",
            ":13: ",
        ),
        "table": ("rows:\n        - {id: 2}", "format: sql\n      rows: from orders", ":9: these"),
    }
    for name, (old, new, _) in mistakes.items():
        shop.write(f"tests/{name}.yml", ORDERS.replace(old, new).replace("small_orders_go", name))
    shop.write("tests/deep/er/good.YAML", ORDERS.replace("\n", "\r\n").encode("utf-16"))
    shop.write("tests/compose.yml", "a: {{ template }}\n---\n\tb")
    shop.write("tests/pipeline.yml", "unit_tests:\n  script: [make model, expect it]\n")
    shop.write("tests/empty.yml", "")

    found = {t["file"].split(":")[0]: t for t in shop.reble("test", code=4).data["tests"]}

    assert found.pop("tests/deep/er/good.YAML")["status"] == "passed"
    assert len(found) == len(mistakes)
    for name, (_, _, message) in mistakes.items():
        assert found[f"tests/{name}.yml"]["error"].startswith(f"tests/{name}.yml{message}")


def test_formats_fixtures_and_dbts_names(project):
    project.configure("tests: {path: spec}\n")
    assert "tests.path names" in project.reble("test", code=2).error
    project.append("raw.people", id=[1], name=["a"], born=[date(2000, 1, 1)])
    project.model("names", "select id, name, born from raw.people")
    project.model("named", "select count(name) as n from names")
    project.write("spec/fixtures/shop/people.csv", '\ufeffid,name\r\n1,""\r\n2,\r\n')
    project.write("spec/fixtures/people.sql", "select 1 as id, '' as name union select 2, null;")
    rows = [{"id": 1, "name": ""}, {"id": 2}]
    csv, sql = ({"format": kind, "fixture": "people"} for kind in ("csv", "sql"))
    tests = [
        {"name": "a", **case("names", {"source('shop', 'people')": csv}, sql)},
        {"name": "b", **case("names", {"raw.people": sql}, rows)},
        {"name": "c", **case("named", {"ref('names')": csv}, [{"n": 1}])},
    ]
    project.write("spec/all.yml", as_yaml(version=2, unit_tests=tests))

    assert [test["status"] for test in results(project).values()] == ["passed"] * 3


@pytest.mark.parametrize("catalog", ["missing", "unreachable"])
def test_without_a_catalog_the_tests_and_the_sql_tell_the_columns(project, catalog):
    if catalog == "unreachable":
        project.write("reble.yml", "warehouse: {catalog: {type: rest, uri: 'http://127.0.0.1:9'}}")
    project.model(
        "staged",
        "with r as (select * from raw_orders) select o.id, upper(status) as status, c.region,"
        " cents * 0.01 as amount, code::varchar as code, date_trunc('month', o.day) as month"
        " from r as o left join raw_customers c using (customer_id)",
    )
    project.model("totals", "select sum(amount) as total, max(code || region) as c from staged")
    inputs = {"raw_orders": [{"id": 1, "cents": 1999}], "raw_customers": []}
    staged = [{"amount": 0.1, "code": 7, "region": "x"}, {"amount": 0.2}]
    passes(
        project,
        sparse=case("staged", inputs, [{"id": 1, "amount": 19.99, "status": None}]),
        exact=case("totals", {"staged": staged}, [{"total": 0.3, "c": "7x"}]),
        typed=case(
            "totals",
            {"staged": {"rows": staged, "types": {"amount": "double"}}},
            [{"total": 0.1 + 0.2}],
        ),
    )
    write(
        project,
        slip=case("staged", inputs | {"raw_orders": [{"cnets": 1}]}, []),
        parent=case("totals", {"staged": [{"price": 1}]}, []),
    )

    reply = project.reble("test", code=4)

    assert "did you mean cents?" in reply.error and "staged has no column price" in reply.error
    assert ("the catalog cannot be read" in reply.warning) == (catalog == "unreachable")
    assert not project.catalog_file.exists()


def test_an_edited_parent_has_the_columns_of_its_sql(shop):
    shop.edit("orders", "id, amount", "id, amount, amount * 0.5 as half")
    shop.edit("totals", "sum(amount)::bigint", "sum(half)")

    passes(shop, new=case("totals", {"orders": [{"half": 1.5}]}, [{"total": 1.5}]))


def test_values_stay_values_in_sql_and_in_xml(project):
    project.append("raw", pa.table({'a"b': ["x"]}))
    project.model("copied", "from raw")
    text = '\'); drop table raw; -- ]]><a b="&">\x00\x1b\uffff'
    given = {"raw": [{'a"b': text}]}
    cases = {"</testcase>": case("copied", given, []), "same": case("copied", given, given["raw"])}
    write(project, **cases, broken=case("copied", {}, []))

    found = results(project, "--junit", "out/report.xml", code=4)

    assert found["</testcase>"]["unexpected"] == given["raw"]
    root = ElementTree.parse(project.root / "out/report.xml").getroot()
    assert [root.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    failed, passed, broken = root.iter("testcase")
    assert failed.get("name") == "</testcase>" and len(passed) == 0
    assert json.loads(failed.find("failure").text.split("\n+ ")[1]) == given["raw"][0]
    assert "does not give" in broken.find("error").get("message")


def test_the_clock_is_fixed(project):
    project.model("ages", "select current_date - born as days, now() from people")
    born = {"people": {"format": "sql", "rows": "select today() - 3 as born"}}
    passes(
        project,
        usual=case("ages", born, [{"days": 3, "now()": "2025-01-01"}]),
        set=case(
            "ages",
            {"people": [{"born": "2030-03-01"}]},
            [{"days": 8}],
            overrides={"clock": "2030-03-10T01:00:00+02:00"},
        ),
    )


def test_models_with_memory_are_tested_by_their_query(project):
    project.model(
        "log", "select id from raw where id > (select coalesce(max(id), 0) from log)", kind="append"
    )
    project.model(
        "days",
        "select day from raw where day >= getvariable('start') and day < getvariable('end')",
        kind="by_time",
        time="day(day)",
        start="2025-03-02",
    )
    ids = [{"id": 1}, {"id": 2}]
    days = [{"day": date(2025, 3, day)} for day in (1, 2, 3, 4)]
    cases = {
        "first": case("log", {"raw": ids}, ids),
        "next": case("log", {"raw": ids, "this": ids[:1]}, ids[1:]),
        "named": case("log", {"raw": ids, "log": ids}, []),
        "whole": case("days", {"raw": days}, days[1:]),
        "one": case("days", {"raw": days}, days[2:3], overrides={"vars": {"start": "2025-03-03"}}),
    }
    passes(project, **cases)
    project.append("raw", id=[1], day=[date(2025, 3, 2)])
    passes(project, **cases)


def test_variables_macros_and_inline_models(project):
    project.configure("variables: {vat: 0.2}\n")
    project.write("macros/tax.sql", "create macro gross(x) as x * (1 + getvariable('vat'));")
    project.model("paid", "select id, net from raw where status = 'paid'", kind="inline")
    project.model("bills", "select id, gross(net) as total from paid")
    raw = {"raw": [{"id": 1, "net": 10, "status": "paid"}, {"id": 2}]}
    passes(
        project,
        inline=case("paid", raw, [{"id": 1}]),
        through=case("bills", raw, [{"total": 12}]),
        instead=case(
            "bills", {"paid": [{"net": 10}]}, [{"total": 15}], overrides={"vars": {"vat": 0.5}}
        ),
    )
    write(project, both=case("bills", raw | {"paid": []}, []))
    assert "raw is read only by an inline model" in project.reble("test", code=4).error


def test_a_seed_tells_its_columns_and_a_model_may_be_in_any_namespace(project):
    project.write("seeds/rates.csv", "code,rate\nDE,19\n")
    project.write(
        "models/taxed.sql", "-- model: marts.taxed\nselect code, rate + 1 as n from rates"
    )
    passes(project, bare=case("taxed", {"rates": [{"rate": 1}]}, [{"n": 2, "code": None}]))
    write(project, full=case("marts.taxed", {"rates": [{"rate": "high"}]}, []))
    assert "rates.rate, which is BIGINT" in project.reble("test", code=4).error


def test_a_failing_test_stops_a_promote_and_a_run_on_main(shop):
    shop.write("tests/orders.yml", ORDERS)
    shop.edit("orders", "> 10", ">= 10")

    assert "unit test small_orders_go fails for 1 row" in shop.publish(code=4).error
    assert "promote will be refused: tests/orders.yml:2" in shop.reble("run").warning
    assert "unit test small_orders_go" in shop.reble("diff", "--format", "markdown").data["report"]
    (check,) = shop.reble("promote", code=4).data["checks"]
    assert check["samples"] == [{"(row)": "unexpected", "id": 1}]
    assert shop.values("orders") == [2, 3]

    shop.write("tests/orders.yml", ORDERS + "        - {id: 1}\n")
    shop.reble("promote")
    assert shop.values("orders") == [1, 2, 3]


def test_only_the_tests_of_a_change_gate_it(shop):
    def gating(*args: str, code: int = 0) -> list[str]:
        return [check["check"] for check in shop.reble(*args, code=code).data.get("checks", [])]

    shop.write("tests/orders.yml", ORDERS)
    shop.edit("totals", "as total", "as total, 1 as one")
    assert gating("run", "--change-set", "main") == ["unit test small_orders_go"]
    shop.edit("totals", "1 as one", "2 as one")
    assert gating("run", "--change-set", "main") == []
    shop.edit("orders", "> 10", ">= 11")
    assert gating("run", "--change-set", "main") == ["unit test small_orders_go"]

    shop.write("tests/orders.yml", ORDERS.replace("{id: 2}", "{id: 3}"))
    assert gating("promote", code=4) == ["unit test small_orders_go"]
    shop.append("raw_orders", id=[4], amount=[40])
    assert gating("run", "--refresh", "--change-set", "local") == []
    assert shop.values("orders") == [2, 3, 4]


def test_a_run_on_main_does_not_pass_a_test_by_an_edit_that_is_not_committed(shop):
    file = shop.write("tests/orders.yml", ORDERS)
    shop.git_init()
    shop.edit("orders", "> 10", ">= 10")
    shop.commit()
    file.unlink()

    assert "changes or removes the checks of tests/orders.yml" in shop.reble("run", code=4).error
    assert shop.values("orders") == [2, 3]


def recorded(project: Project, model: str) -> dict:
    file = project.reble("test", "--record", model).data["recorded"]
    (test,) = YAML(typ="safe", pure=True).load((project.root / file).read_text())["unit_tests"]
    return {given["input"]: given["rows"] for given in test["given"]} | test["expect"]


def test_a_recording_is_small_and_coherent_and_overwrites_nothing(project):
    ids = range(3000)
    project.append(
        "sales",
        id=list(ids),
        buyer=[(7 * n) % 500 for n in ids],
        amount=[n / 10 for n in ids],
        unread=[str(n) for n in ids],
    )
    project.append("people", person=list(range(500))[::-1], name=[f"p{n}" for n in range(500)])
    project.model(
        "big",
        "with s as (select id, buyer as who, amount from sales where id > 2500)"
        " select name, sum(amount) as total, uuid() as token, current_date as day"
        " from s join people on who = person group by name",
    )
    mine = project.write("tests/big.yml", "# Mine\n")
    before = project.fingerprint()

    draft = recorded(project, "big")

    assert 1 <= len(draft["sales"]) <= 5 and list(draft["sales"][0]) == ["id", "buyer", "amount"]
    assert {row["buyer"] for row in draft["sales"]} == {row["person"] for row in draft["people"]}
    assert len(draft["rows"]) == sum(row["id"] > 2500 for row in draft["sales"]) > 0
    assert list(draft["rows"][0]) == ["name", "total", "day"]
    assert mine.read_text() == "# Mine\n" and project.fingerprint() == before
    assert recorded(project, "big") == draft
    assert len(results(project)) == 2


def test_a_recording_keeps_every_type_and_passes_without_the_catalog(project):
    columns = {
        "text": ["007", "null", "", 'a: "b"\n#\u2028\x7f\U0001f600', None],
        "real": [0.1, float("nan"), float("-inf"), 1e300, -0.0],
        "price": pa.array([Decimal("1.50")] * 5, pa.decimal128(9, 2)),
        "at": [datetime(2025, 3, 1, 1, 2, 3, 4)] * 5,
        "bytes": [b"\x00\xff"] * 5,
        "list": [[1, None], [], None, [2], [3]],
        "yes": [{"on": True, "a b": "1"}] * 5,
        "map": pa.array([[("b", 1), ("a", 2)]] * 5, pa.map_(pa.string(), pa.int64())),
    }
    project.append("raw", pa.table(columns))
    project.model("copied", "from raw")
    project.model("counted", "select count(*) as n from raw")

    assert [row["text"] for row in recorded(project, "copied")["raw"]] == columns["text"]
    assert recorded(project, "counted") == {"raw": [{}] * 5, "rows": [{"n": 5}]}

    project.close()
    project.catalog_file.unlink()
    assert [test["status"] for test in results(project).values()] == ["passed"] * 2


def test_fixtures_and_results_have_size_limits(project):
    project.model("ids", "select id from raw, range(20000)")
    project.write("tests/fixtures/long.csv", "id\n" + "1\n" * 10_001)
    project.write("tests/fixtures/wide.csv", "n" * 256 + "\n1\n")
    project.write("tests/fixtures/large.csv", "id\n" + "1" * (2 << 20))
    write(
        project,
        result=case("ids", {"raw": [{"id": 1}]}, []),
        **{
            n: case("ids", {"raw": {"format": "csv", "fixture": n}}, [])
            for n in ("long", "wide", "large")
        },
    )

    found = results(project, code=4)

    assert "ids gives more than 10,000 rows" in found["result"]["error"]
    assert "more than 10,000 rows" in found["long"]["error"]
    assert "wide.csv:1: a column's name has over 255 bytes" in found["wide"]["error"]
    assert "large.csv: it is larger than 2 MiB" in found["large"]["error"]
