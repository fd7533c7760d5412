"""Sound inputs from which the fuzzers start, where no demo project supplies them."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from typing import Any

import fastavro

_TEXT = [
    "-- key: a\nselect\u00a01",
    "truncate(3, name) desc nulls first",
    "pivot t on k using sum(x) /* a */ $q$;$q$ e'\\''",
    "2025-03-10T12:00:00.5+02:00",
    "-12.50",
]
_DDL = [
    "-- upgrade\ncreate table if not exists a.t (id bigint not null comment 'k', d decimal(9,2),"
    " s struct<a: array<int>, m map<string, fixed(4)>>, v varchar(3), w timestamp with time zone)"
    " using iceberg partitioned by (days(w), bucket(4, id) as b) location r'x'"
    " tblproperties ('k' = 'v', a.b true);\n-- downgrade\ndrop table if exists `t`;",
    "alter table t add columns (s.x int first, y timestamp_ntz after id); /* c */"
    ' alter table t drop column if exists a, b; alter table t rename column a to "b";',
    "alter table t alter column a type double comment '\\n' set not null, b drop not null first;"
    " alter table t set identifier fields a, s.b; alter table t drop identifier fields a;",
    "alter table t replace partition field hour(w) with truncate(v, 2);"
    " alter table t write distributed by partition locally ordered by a desc nulls last;"
    " alter table t write unordered; alter table t unset tblproperties if exists ('k');",
    "insert into t (a, b) values (x'ff', [1, {k: e'\\''}]); update t as r set s.a = (select 1),"
    " b = 2 where `a` > 1; delete from t where a; alter table t rename to u;"
    " comment on table t is 'c';\n-- downgrade: never",
    "create table c partitioned by (a) as select a, (b) from t; insert overwrite c select * from t;"
    " insert overwrite table c partition (a = 1) (b) values (2);",
    "merge into t as x using (select 1 as a) s (a) on x.a = s.a"
    " when matched and case when s.a then 1 end then delete"
    " when matched then update set b = 1, s.c = 2"
    " when not matched and s.a > 0 then insert (a) values (s.a) when not matched then insert *"
    " when not matched by source then delete;",
]
_HEADERS = [
    "-- kind: incremental\n-- key: a; b\n-- partition_by: day(ts), bucket(4, id)\nselect 1",
    "-- model: s.t\n-- kind: by_time\n-- time: day(d)\n-- start: 2025-03\n-- lookback: 3 days\n"
    "-- batch: 2\n-- sort_by: d desc\n-- renamed_from: u\nselect 1",
    "/* c */\n-- kind: history\n-- key: [a]\n-- track: b, c -- why\n-- tolerance: 1e-9\n"
    "-- description(s.a): 'Text'\n-- tags: x, y\n-- incremental: never\nselect 1",
    "-- not_null: a\n-- warn unique: (a, b)\n-- references: a -> t.b\n-- check: a > 0\n"
    "--\u00a0clock: ignore\nselect 1 -- unique: a",
]
_DEFINITIONS = [
    "create macro gross(net, rate := 0.2) as net * (1 + rate + getvariable('vat'));\n"
    "create or replace temp function main.f(a) as gross(a), (a, b) as (select a + b);",
    'create macro if not exists "Rows"(t, n := 1) as table\n'
    "with c as (from query_table(t)) select [x + n for x in l] from c;",
    "select f(1)\n-- reble: built with these definitions\n"
    '-- {"kind":"variable","name":"vat","from":"file","value":"0.2"}\n'
    '-- {"kind":"macro","name":"f","file":"m.sql","line":2}\n-- | create macro f(a) as\n-- | a\n'
    '-- {"kind":"inline model","name":"i","namespace":"s","file":"i.sql"}\n-- | select 1\n',
]
_CSV = [
    'id,name,day\n1,"a, ""b""\nc",2025-03-10\n2,,\n',
    "\ufeffsep=;\r\nTitle;;\r\n;;\r\nid;rate;\r\n1;1,5;\r\n",
    'id, name\n1 ,  "x"\n',
    'id\tname\n1\t"a\n2\tb"\n',
]
_TEST_FILE = """\
unit_tests:
  - name: t
    model: ref('m')
    config: {enabled: true}
    overrides: {vars: {vat: 0.1, l: [1, '2']}, clock: 2025-03-10 14:30:00}
    given:
      - input: source('raw', 'orders')
        types: {a: DOUBLE}
        rows: &rows [{a: 1, b: "x", c: {d: [null]}}]
      - {input: this, format: sql, rows: select 1}
      - {input: s.t, format: csv, fixture: f}
      - {input: u, rows: *rows}
    expect:
      format: csv
      rows: |
        a,b
        1,""
"""
_VIEW = {
    "format-version": 1,
    "current-version-id": 1,
    "properties": {"spark.query-column-names": "a"},
    "versions": [
        {
            "version-id": 1,
            "schema-id": 0,
            "default-catalog": "lake",
            "default-namespace": ["s"],
            "representations": [{"type": "sql", "dialect": "spark", "sql": "select a from t"}],
        }
    ],
    "schemas": [
        {
            "schema-id": 0,
            "type": "struct",
            "fields": [{"id": 1, "name": "a", "required": False, "type": "decimal(9, 2)"}],
        }
    ],
}
_SELECTORS = [
    "2+orders.v2+1 @tag:daily,config.materialized:table",
    "source:raw.*+ path:models/marts file:orders.sql package:shop exposure:board",
]
_DBT_ENTRIES: list[dict[str, Any]] = [
    {"kind": "table", "contract": [{"name": "a", "type": "int"}], "partition_by": "day(a)"},
    {"kind": "table", "late": "d", "reads": [["raw", "t"]], "environment": ["REGION"]},
    {"kind": "by_time", "time": {"column": "a", "unit": "day", "start": "2025", "lookback": 1}},
    {"kind": "seed", "seed": {"columns": [], "delimiter": ",", "nulls": [""], "quote": ""}},
    {
        "kind": "merge",
        "first_sql": "select 1 as a",
        "step": {
            "action": "update",
            "on_schema_change": "fail",
            "duckdb_match": "a",
            "predicates": ["a > 1"],
        },
    },
]


def _dbt_record(entry: dict[str, Any]) -> str:
    whole = json.dumps({"table": ["s", "m"], "file": "m.sql"} | entry)
    return f"select '${{env:REGION}}' as a from raw.t\n-- reble: compiled by dbt as {whole}\n"


TEXTS = {
    "dbt": [*_SELECTORS, *map(_dbt_record, _DBT_ENTRIES)],
    "ddl": _DDL,
    "definitions": _DEFINITIONS,
    "header": _HEADERS,
    "seed": _CSV,
    "test_files": [_TEST_FILE, *_CSV],
    "text": _TEXT,
    "view": [json.dumps(_VIEW)],
}


def _record(name: str, *types: Any) -> dict[str, Any]:
    fields = [{"name": f"c{at}", "field-id": at, "type": one} for at, one in enumerate(types)]
    return {"type": "record", "name": name, "fields": fields}


def avro_data_files() -> Iterator[bytes]:
    """One for each type, so that a mutation of a schema seldom spoils another column."""
    decimal = {"type": "fixed", "name": "d", "size": 2, "logicalType": "decimal", "precision": 4}
    pairs = {"type": "array", "logicalType": "map", "items": _record("pair", "int", "string")}
    columns: list[tuple[Any, Any]] = [
        ("boolean", True),
        ("float", 1.5),
        ("double", -0.0),
        ("string", "longer than twelve bytes"),
        ({"type": "int", "logicalType": "date"}, 20_000),
        ({"type": "long", "logicalType": "timestamp-micros"}, 1 << 50),
        (decimal | {"scale": 1}, b"\x01\x02"),
        ({"type": "array", "items": {"type": "array", "items": ["null", "long"]}}, [[1, None], []]),
        ({"type": "map", "values": "bytes"}, {"k": b"v"}),
        (pairs, [{"c0": 1, "c1": "a"}]),
        (_record("inner", ["null", "int"], ["int", "string"]), {"c0": None, "c1": "a"}),
    ]
    for kind, value in columns:
        output = io.BytesIO()
        rows = [{"c0": value, "c1": 1}, {"c0": None, "c1": 2}]
        fastavro.writer(output, _record("row", ["null", kind], "long"), rows)
        yield output.getvalue()
