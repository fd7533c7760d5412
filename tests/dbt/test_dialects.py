"""A project for another warehouse: dbt's macros write its SQL, which is then translated."""

import hashlib
from datetime import datetime

import pyarrow as pa
import pytest
from dbt_project import ORDERS as SOURCE
from dbt_project import write_dbt
from harness import Project

MACROS = f"""
select {{{{ dbt.dateadd('month', 1, 'opened') }}}} as later,
  {{{{ dbt.dateadd('hour', 2, 'opened') }}}} as soon,
  {{% for part in ('day', 'week', 'month', 'year') %}}
    {{{{ dbt.datediff('opened', 'closed', part) }}}} as {{{{ part }}}}s,
  {{% endfor %}}
  {{{{ dbt.split_part('route', "'/'", 2) }}}} as second_part,
  {{{{ dbt.split_part('route', "'/'", -1) }}}} as last_part,
  {{{{ dbt.safe_cast('route', dbt.type_int()) }}}} as no_number,
  {{{{ dbt.hash('route') }}}} as digest
from {SOURCE}
"""
RECAST = f"""
select {{% for column in adapter.get_columns_in_relation({SOURCE[2:-2]}) %}}
  cast({{{{ column.quoted }}}} as {{{{ column.data_type }}}}) as {{{{ column.name }}}},
{{% endfor %}} cast(null as SHORT_TEXT) as blank
from {SOURCE}
"""
UNIT_TEST = """
unit_tests:
  - name: keeps_values
    model: crossed
    given: [{input: "source('raw', 'orders')", rows: [{route: x/y, opened: "2024-01-01 10:00:00"}]}]
    expect: {rows: [{last_part: y, soon: "2024-01-01 12:00:00", no_number: null}]}
"""
OPENED, CLOSED = datetime(2023, 12, 31, 23, 30), datetime(2024, 1, 7, 0, 10)


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery", "spark"])
def test_macros_seeds_and_unit_tests_give_the_values_of_the_dialect(tmp_path, dialect):
    project = Project(tmp_path).configure(f"lineage: {{dialect: {dialect}}}")
    text = "string(5)" if dialect == "bigquery" else "varchar(5)"
    write_dbt(
        project,
        f"seeds: {{shop: {{codes: {{+column_types: {{code: {text}}}}}}}}}",
        crossed=MACROS,
        recast=RECAST.replace("SHORT_TEXT", text.replace("string(5)", "string")),
        unproven=f"select initcap(route) as sound from {SOURCE}",
    )
    project.write("seeds/codes.csv", "code,n\n0410,1\n")
    project.write("models/tests.yml", UNIT_TEST)
    route = "a/b/" + "c" * 300
    project.append(
        "raw.orders", opened=pa.array([OPENED]), closed=pa.array([CLOSED]), route=[route]
    )

    (refused,) = project.reble("init", "--check").data["dbt"]["not_run"]
    assert refused["name"] == "unproven" and "initcap" in refused["reason"]
    project.publish("--exclude", "unproven")

    ((later, soon, *values, digest),) = project.rows("crossed")
    assert later.replace(tzinfo=None) == datetime(2024, 1, 31, 23, 30)
    assert soon.replace(tzinfo=None) == datetime(2024, 1, 1, 1, 30)
    # Only Snowflake's weeks start on Monday, and each dialect passes one start here.
    assert values == [7, 1, 1, 1, "b", "c" * 300, None]
    assert digest == hashlib.md5(route.encode()).hexdigest()
    assert project.rows("codes") == [("0410", 1)]
    assert project.rows("recast") == [(OPENED, CLOSED, route, None)]
    assert project.columns("recast") == [*project.columns("raw.orders"), ("blank", "string")]
    assert [test["status"] for test in project.reble("test").data["tests"]] == ["passed"]
    project.close()
