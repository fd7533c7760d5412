"""The steps to a warehouse that a dbt project has built."""

from __future__ import annotations

from dbt_project import ORDERS, write_dbt
from stored_team import load
from stored_warehouse import SQLITE, Checkout

ENVIRONMENT = {"SHOP_REGION": "northern"}
HEAD = "id,amount,changed\n"
MODELS = {
    "merged": "{{ config(materialized='incremental', unique_key='id') }}"
    f" select id, amount from {ORDERS}",
    "taxed": "select sum(amount * {{ var('factor', 1) }})::int as total,"
    " '{{ env_var('SHOP_REGION') }}' as region from {{ ref('merged') }}",
    # Its SQL is known only when it is built.
    "asking": "{% set codes = run_query('select max(code) from ' ~ ref('codes')) %}"
    " select {{ codes.rows[0][0] if execute else 0 }} + extra as code from read_csv('extra.csv')",
}
SNAPSHOT = f"""\
{{% snapshot versions %}}
{{{{ config(unique_key='id', strategy='timestamp', updated_at='changed') }}}}
select * from {ORDERS}
{{% endsnapshot %}}
"""


def build_twice(main: Checkout) -> None:
    main.use_catalog(SQLITE)
    write_dbt(main, **MODELS).env |= ENVIRONMENT
    main.write("seeds/codes.csv", "code\n7\n")
    main.write("extra.csv", "extra\n1\n")
    main.write("snapshots/versions.sql", SNAPSHOT)
    load(main, "raw.orders", "1.csv", HEAD + "1,10,2020-01-01 00:00:00\n2,20,2020-01-01 00:00:00\n")
    main.publish()
    load(main, "raw.orders", "2.csv", HEAD + "2,30,2020-02-01 00:00:00\n", "--mode", "replace")
    main.publish("--refresh")


def open_a_branch(main: Checkout) -> None:
    main.reble("run", "--change-set", "double", "--vars", "{factor: 2}")


STEPS = (build_twice, open_a_branch)
