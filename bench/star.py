"""A retailer's star schema as Iceberg inputs: sales, three dimensions, and their daily change."""

import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.bare_duckdb import connect
from bench.settings import Settings
from bench.source_table import Inputs, SourceTable, Tables, recorded_states, write_rows

YEAR = 365
DAYS_IN_A_FILE = 30  # The history has been compacted; each new day is a file of its own.
SCATTERED_PERCENTS = (1, 10, 50)
STORES = 200

# Some products sell far more often than others, and one sale in ten has no known customer.
SALES = """
    select id as sale_id, id // 3 as order_id,
           timestamp '2025-01-01' + to_days((id // {daily})::int - {history})
               + to_seconds(id % {daily} * 86400 // {daily}) as sold_at,
           case when hash(id // 3, 1) % 10 > 0 then (hash(id // 3, 2) % {customers})::int end
               as customer_id,
           least(hash(id, 3) % {products}, hash(id * 7, 4) % {products})::int as product_id,
           (hash(id // 3, 5) % {stores})::int as store_id,
           ['store', 'WEB', 'web', 'app'][1 + (hash(id // 3 * 11) % 4)::int] as channel,
           case when hash(id * 13) % 50 = 0 then 'cancelled'
                when hash(id * 13) % 50 < 3 then 'returned' else 'paid' end as status,
           (1 + hash(id * 17) % 5)::int as quantity,
           ((100 + hash(id * 19) % 20000)::int * 0.01)::decimal(10, 2) as unit_price,
           ((hash(id * 23) % 4)::int * 0.05)::decimal(4, 2) as discount
    from range({first_day} * {daily}, {end_day} * {daily}) ids(id)
"""
DIMENSIONS = {
    "customers": """
        select id::int as customer_id, 'Customer ' || id as name,
               'Customer' || id || '@example.com' as email,
               (hash(id * 3) % 5)::int as segment_code, 'c' || hash(id * 5) % 30 as country,
               date '2015-01-01' + (hash(id * 7) % 3000)::int as signed_up_on
        from range({customers}) ids(id)
    """,
    "products": """
        select id::int as product_id, 'Product ' || id as name,
               'category ' || hash(id * 3) % 25 as category,
               'brand ' || hash(id * 5) % 300 as brand,
               ((50 + hash(id * 7) % 9000)::int * 0.01)::decimal(10, 2) as unit_cost
        from range({products}) ids(id)
    """,
    "stores": """
        select id::int as store_id, 'Store ' || id as name, 'region ' || id % 8 as region,
               (200 + hash(id) % 3000)::int as square_metres
        from range({stores}) ids(id)
    """,
}


@dataclass(frozen=True)
class Sizes:
    daily: int
    customers: int
    products: int
    history: int  # In days.
    stores: int = STORES

    @staticmethod
    def of(settings: Settings, years: int) -> "Sizes":
        scaled = settings.scaled
        return Sizes(scaled(10_000, 100), scaled(200_000, 1000), scaled(20_000, 1000), years * YEAR)

    def sales(self, first_day: int, end_day: int) -> str:
        return SALES.format(**vars(self), first_day=first_day, end_day=end_day)


def states(settings: Settings, sizes: Sizes, scattered: bool) -> dict[str, Inputs]:
    """`start`, then the days `first`, `sales-only` and `steady`. A `scattered-N` follows that."""

    def play(folder: Path) -> Iterator[tuple[str, Tables]]:
        tables = _create(folder, sizes)
        yield "start", tables
        for day, state in enumerate(["first", "sales-only", "steady"]):
            _add_sales(tables, sizes, day)
            if state != "sales-only":
                _change_dimensions(tables, day)
            yield state, tables
        for percent in SCATTERED_PERCENTS if scattered else ():
            sales = tables["sales"].fork()
            sales.update(f"hash(sale_id) % 100 < {percent}", "quantity + 1 as quantity")
            yield f"scattered-{percent}", {**tables, "sales": sales}

    name = f"star-{sizes.daily}-{sizes.history}"
    return recorded_states(settings, name, f"{_recipe(sizes)} {scattered}", play)


def daily_states(settings: Settings, sizes: Sizes, days: int) -> dict[str, Inputs]:
    """`start`, and then `day-1` and so on."""

    def play(folder: Path) -> Iterator[tuple[str, Tables]]:
        tables = _create(folder, sizes)
        yield "start", tables
        for day in range(days):
            _add_sales(tables, sizes, day)
            _change_dimensions(tables, day)
            yield f"day-{day + 1}", tables

    return recorded_states(settings, f"star-{sizes.daily}-days-{days}", _recipe(sizes), play)


def _recipe(sizes: Sizes) -> str:
    return f"{sizes}\n{inspect.getsource(sys.modules[__name__])}"


def _create(folder: Path, sizes: Sizes) -> Tables:
    queries = {table: [sql.format(**vars(sizes))] for table, sql in DIMENSIONS.items()}
    queries["sales"] = [
        sizes.sales(day, min(day + DAYS_IN_A_FILE, sizes.history))
        for day in range(0, sizes.history, DAYS_IN_A_FILE)
    ]
    tables = {}
    with connect() as connection:
        for table, parts in queries.items():
            files = [
                write_rows(connection, sql, folder / f"{table}-{number}.parquet")
                for number, sql in enumerate(parts)
            ]
            tables[table] = SourceTable(folder / table, files)
    return tables


def _add_sales(tables: Tables, sizes: Sizes, day: int) -> None:
    tables["sales"].append(sizes.sales(sizes.history + day, sizes.history + day + 1))


def _change_dimensions(tables: Tables, day: int) -> None:
    """One customer in a thousand moves to another segment, and one such product's cost rises."""
    chosen = f"% 1000 = {(day * 37 + 500) % 1000}"
    tables["customers"].rewrite(
        f"if(customer_id {chosen}, (segment_code + 1) % 5, segment_code) as segment_code"
    )
    tables["products"].rewrite(
        f"if(product_id {chosen}, unit_cost + 0.25, unit_cost)::decimal(10, 2) as unit_cost"
    )
