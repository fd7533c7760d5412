"""Each translation gives the values of the dialect's own engine, or is refused."""

import sys

import duckdb
import pytest
from engines import comparable
from harness import ROOT

sys.path.append(str(ROOT / "python"))

from reble._engines import dialects, to_duckdb, to_spark
from reble._engines.failure import Failure

ROWS = """
select id, i, g, s, cast(x as double) as x, cast(m as decimal(9, 2)) as m, cast(d as date) as d,
       cast(ts as {timestamp}) as ts, {array}3, 1, id{end} as l
from (values
  (1, 7, 'a', 'Hello World a.b', 1.005, 10.25, '2024-01-31', '2024-01-31 23:59:59.123456'),
  (2, -7, 'a', ' a_b é', 2.5, -2.5, '1969-12-28', '1969-12-31 10:30:00'),
  (3, 2, 'b', '', 3.5, 0.5, '2024-02-29', '2024-03-10 02:30:00'),
  (4, null, 'b', null, null, null, null, null)) as v(id, i, g, s, x, m, d, ts)"""

# One expression on each line, or several with "; " between them.
IN_BOTH = r"""
abs(i); ceil(m); floor(x); sqrt(id); i % 3; greatest(i, id); least(i, id); nullif(i, 2)
coalesce(i, 0); cast(m as int); cast(x as int); cast(cast(i as string) as int); cast(i > 0 as int)
case when i > 0 and id < 3 or g = 'b' then 1 end; if(i > 0, 'p', 'n')
exists (select 1 from t where id = 9); upper(s); lower(s); trim(s); length(s); replace(s, 'o', '0')
concat(s, g); s || g; substring(s, 2, 3); year(d); month(d); day(d); extract(hour from ts); l[1]
l[id % 2 + 1]; row_number() over (order by i, id); rank() over (order by g)
dense_rank() over (order by i desc); lag(i) over (order by id); lead(i, 1, 0) over (order by id)
avg(i) over (partition by g); count(i) over (); sum(m) over (order by id); min(s) over ()
max(d) over ()
"""
DUCKDB_VALUES = r"""
i / 2; m / 3; i // 2; log(id * 100); log(2, 8); ln(1); exp(0); power(id, 2); avg(m) over ()
round(x, 2); round(m, 1); round(x); round(i, 1); m::decimal(38, 10) * 0.123456789::decimal(18, 9)
[10, 20, 30][id]; l[-1]; l[9]; i::varchar; m::varchar; ts::varchar; row(1, 2) is null; left(s, -2)
right(s, -2); left(s, 3); substr(s, 0, 3); substr(s, -3); lpad(g, 3, '0'); split_part(s, ' ', 2)
starts_with(s, 'He'); s ~ 'Hello'; s ~ 'Hello.*'; s similar to 'H.*'
regexp_matches(s, 'world', 'i'); regexp_matches(s, 'W'); s like '%a\_b%'; s like '%a!_b%' escape '!'
s not ilike 'hello%'; s like g || '%'; regexp_replace(s, '[a-z]', '$')
regexp_replace(s, '[a-z]', '_', 'g'); regexp_replace(s, '(\w+) (\w+)', '\2 \1')
regexp_replace(s, 'z*', '-'); regexp_replace(s, '$', '!'); date_diff('month', d, date '2024-04-01')
date_diff('year', d, ts); date_diff('quarter', d, date '2024-04-01')
date_diff('day', ts, timestamp '2024-02-01 00:00:01')
date_diff('hour', ts, timestamp '2024-02-01 00:00:01')
date_diff('second', ts, timestamp '2024-02-01 00:00:01'); date_part('dow', d); date_part('year', d)
dayofweek(d); extract(second from ts); extract(week from d); extract(doy from d)
extract(epoch from ts); epoch(ts); quarter(d); dayname(d); monthname(d)
date_trunc('month', d)::date; date_trunc('week', ts)::date; (d + interval 1 month)::date
first_value(i) over (order by id desc); count_if(i > 0) over (partition by id)
"""
SPARK_VALUES = r"""
i / 2; m div 2; i div 2; cast(m as decimal); l[0]; array(10, 20, 30, 40)[id - 1]; element_at(l, 1)
map(0, 'zero')[0]; s rlike 'W'; s like '%a\\_b%'; regexp_replace(s, '(\\w+) (\\w+)', '$2 $1')
datediff(ts, d); datediff(date '2024-04-01', ts); datediff(month, d, date '2024-04-02')
datediff(day, ts, date '2024-04-01'); date_add(d, 1); add_months(d, 1)
max_by(i, id) over (partition by g)
"""
DUCKDB_QUERIES = """
select g, list(i order by id desc) as a, list(id order by i) as b from t group by g
select g, arg_max(i, id) as a, arg_min(id, i) as b from t group by g
select g, string_agg(s, '+' order by id desc) as a from t group by g
select list(i order by i nulls first) as a from t where id > 9
select id from t qualify row_number() over (partition by g order by i desc) = 1 order by id limit 1
select distinct g from t qualify row_number() over (order by id) <= 3
select id, i * -1 as i from t qualify row_number() over (order by i) = 1
select *, row_number() over (order by id desc) as n from t qualify n < 3 order by t.id limit 1
select distinct on (g) g, id from t order by 1, 2 desc
select distinct on (g) g, id as n from t order by n desc limit 1
select distinct on (g) * from t order by g, i
"""


def expressions(*texts):
    return [
        part for text in texts for line in text.strip().splitlines() for part in line.split("; ")
    ]


@pytest.fixture(scope="module")
def run(spark_process):
    """Runs a query on an engine that has the table `t`."""
    session = spark_process.newSession()
    session.conf.set("spark.sql.variable.substitute", "false")
    session.sql(ROWS.format(timestamp="timestamp_ntz", array="array(", end=")")).createTempView("t")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("set TimeZone = 'UTC'")
        connection.execute(
            "create table t as " + ROWS.format(timestamp="timestamp", array="[", end="]")
        )

        def on(engine, sql, dialect):
            if engine == "duckdb":
                return comparable(connection.execute(sql).to_arrow_table())
            session.conf.set("spark.sql.decimalOperations.allowPrecisionLoss", dialect != "duckdb")
            return comparable(session.sql(sql).toArrow())

        yield on


def translated(sql, dialect):
    """For the other engine, with the functions that count as untested."""
    if dialect == "duckdb":
        return dialects.for_spark(sql, dialect, [])
    reply = dialects.read_query(sql, dialect)
    if reply["obstacle"]:
        raise Failure(reply["obstacle"])
    return reply["sql"], reply["untested"]


def values_query(listed):
    return f"select id, {', '.join(f'{value} as c{n}' for n, value in enumerate(listed))} from t"


@pytest.mark.parametrize(
    ("dialect", "other", "own"),
    [("duckdb", "spark", DUCKDB_VALUES), ("spark", "duckdb", SPARK_VALUES)],
    ids=["duckdb", "spark"],
)
def test_expressions_keep_their_values(run, dialect, other, own):
    listed = expressions(IN_BOTH, own)
    sql, untested = translated(values_query(listed), dialect)
    assert untested == []
    pairs = zip(run(dialect, values_query(listed), dialect), run(other, sql, dialect), strict=True)
    differences = [
        (value, wanted[f"c{n}"], got[f"c{n}"])
        for wanted, got in pairs
        for n, value in enumerate(listed)
        if wanted[f"c{n}"] != got[f"c{n}"]
    ]
    assert differences == []


@pytest.mark.parametrize("sql", DUCKDB_QUERIES.strip().splitlines())
def test_duckdbs_clauses_keep_their_rows(run, sql):
    translation, untested = translated(sql, "duckdb")
    assert (run("spark", translation, "duckdb"), untested) == (run("duckdb", sql, "duckdb"), [])


@pytest.mark.parametrize(
    ("dialect", "rules", "own"),
    [("duckdb", to_spark, DUCKDB_VALUES), ("spark", to_duckdb, SPARK_VALUES)],
    ids=["duckdb", "spark"],
)
def test_every_function_that_counts_as_tested_is(monkeypatch, dialect, rules, own):
    claimed = rules.TESTED
    monkeypatch.setattr(rules, "TESTED", set())
    queries = [values_query(expressions(IN_BOTH, own))]
    queries += DUCKDB_QUERIES.strip().splitlines() if dialect == "duckdb" else []
    assert {name for sql in queries for name in translated(sql, dialect)[1]} == claimed


@pytest.mark.parametrize(
    ("dialect", "sql", "construct"),
    [
        ("duckdb", "select ts at time zone 'Europe/Oslo' from t", "AT TIME ZONE"),
        ("duckdb", "select unnest(l), unnest(l) from t", "unnest"),
        ("duckdb", "select * replace (1 as i) from t", "REPLACE"),
        ("duckdb", "select id from t union by name select i from t", "BY NAME"),
        ("duckdb", "select * from t join t u using (i) union all from t", "USING"),
        ("duckdb", "select regexp_matches(s, '[[:digit:]]') from t", "class"),
        ("duckdb", "select list(distinct i) from t", "DISTINCT"),
        ("duckdb", "select l[1:2] from t", "slice"),
        *(
            ("duckdb", f"select {call} from t", "same values")
            for call in [
                "hash(i)",
                "skewness(i)",
                "list_concat(l, l)",
                "list_contains(l, i)",
                "printf('%d', i)",
                "json_extract(s, '$.a')",
            ]
        ),
        *(
            ("spark", f"select {call} from t", "same values")
            for call in [
                "percentile(i, 0.3)",
                "weekday(d)",
                "from_utc_timestamp(ts, 'CET')",
                "array_position(l, 9)",
                "array_distinct(l)",
                "extract(second from ts)",
            ]
        ),
    ],
)
def test_a_known_difference_is_refused_by_name(dialect, sql, construct):
    with pytest.raises(Failure, match=construct):
        translated(sql, dialect)


@pytest.mark.parametrize(
    ("dialect", "value", "said"),
    [
        ("duckdb", "m // 2", "fractions"),
        ("duckdb", "x::varchar", "other text"),
        ("spark", "i / (id - 1)", "division by zero"),
        ("spark", "cast('1.5' as int)", "convert"),
    ],
)
def test_a_difference_that_depends_on_types_or_rows_is_an_error(run, dialect, value, said):
    sql, _ = translated(f"select {value} as v from t", dialect)
    with pytest.raises(Exception, match=said):
        run("spark" if dialect == "duckdb" else "duckdb", sql, dialect)


def test_sparks_own_text_changes_only_in_its_qualified_names():
    views = [{"name": ["Raw", "o"], "view": "v"}]
    sql = "select datediff(a, b), raw.o.id -- é\nfrom RAW.`o` join raw.o p"
    assert dialects.for_spark(sql, "spark", views) == (
        "select datediff(a, b), o.id -- é\nfrom v AS `o` join v p",
        [],
    )
    check = f"SELECT * FROM t WHERE NOT ({dialects.read_condition('datediff(a, b) <= 1', 'spark')})"
    assert "datediff(a, b) <= 1" in dialects.for_spark(check, "duckdb", [])[0]
