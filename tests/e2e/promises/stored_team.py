"""The steps to a warehouse with memory, increments, shared logic, loads and departed models."""

from __future__ import annotations

import copy
import sqlite3
from contextlib import closing
from pathlib import Path

from stored_warehouse import CONFIG, SQLITE, WAREHOUSE, Checkout
from upkeep import edit_metadata, expire_all
from views import put_view

SETTINGS = """\
variables: {vat: 0.2}
freshness: {raw_parts: 100000d}
seeds: {tables: {regions: {key: city, description: Where each city lies.}}}
"""
UNIT_TEST = """\
unit_tests:
  - name: counts
    model: shop_count
    given: [{input: raw_shops, rows: [{shop: 1}]}]
    expect: {rows: [{n: 1}]}
"""
SALES = "id,shop,amount\n"
SHOPS = "shop,city,since\n"
IN_INTERVAL = "since >= getvariable('start') and since < getvariable('end')"
BY_YEAR = {"kind": "by_time", "time": "year(since)", "start": "2020-01-01"}
TIDY = ("--change-set", "tidy")


def load(checkout: Checkout, table: str, file: str, text: str, *options: str) -> dict:
    return checkout.reble("load", table, checkout.write(f"data/{file}", text), *options).data


def load_inputs(main: Checkout) -> None:
    main.write("reble.yml", CONFIG + SETTINGS)
    main.use_catalog(SQLITE)
    main.write("seeds/regions.csv", "city,region\nOslo,north\nRome,south\n")
    load(main, "raw_sales", "sales.csv", SALES + "".join(f"{n},{n % 2},10\n" for n in range(100)))
    load(main, "raw_shops", "shops.csv", SHOPS + "0,Oslo,2020-05-01\n1,Rome,2022-05-01\n")
    load(main, "raw_codes", "codes.csv", "code\n007\n")
    load(main, "raw_notes", "notes.csv", "id\n1\n")
    load(main, "raw_notes", "wrong_notes.csv", "id\n2\n")
    main.reble("revert", main.reble("log").data["loads"][0]["id"])
    portable = copy.copy(main)
    portable.warehouse = Path(WAREHOUSE.removeprefix("file://"))
    put_view(portable, "north", "shop long", "select shop from raw_shops where city = 'Oslo'")


def publish_models(main: Checkout) -> None:
    main.write("macros/tax.sql", "create macro gross(net) as net * (1 + getvariable('vat'));\n")
    main.write("tests/shop_count.yml", UNIT_TEST)
    main.write("rates.csv", "rate\n3\n")
    main.model("first_sales", "select id, amount from raw_sales where id < 2", kind="inline")
    main.model(
        "takings",
        "-- description(total): With tax.\n"
        "select sum(gross(amount))::int as total from first_sales",
        model="marts.takings",
        description="What we took.",
        check="total > 0",
    )
    always = {"incremental": "always"}
    main.model("lines", "select id, amount from raw_sales", **always)
    # Its type asks for format version 3, where rows are deleted by vectors.
    main.model(
        "timed", "select id, amount, timestamp_ns '2020-01-01' as t from raw_sales", **always
    )
    main.model("totals", "select count(*) as n, sum(amount) as total from raw_sales", **always)
    main.model("shop_history", "select shop, city from raw_shops", kind="history", key="shop")
    main.model("shop_log", "select city from raw_shops", kind="append")
    main.model("city_shops", "select city, shop from raw_shops", kind="merge", key="city")
    main.model("openings", f"select since, city from raw_shops where {IN_INTERVAL}", **BY_YEAR)
    main.model("shop_count", "select count(*) as n from raw_shops")
    main.model("rated", "select rate from read_csv('rates.csv')")
    main.model("dated", "select current_date as day")
    main.model("northern", "select shop from north")
    main.model("codes", "select code::int as code from raw_codes")
    for number, name in enumerate(("obsolete", "old_name", "spare", "moving")):
        main.model(name, f"select {number} as n")
    main.publish()


def refresh_by_increments(main: Checkout) -> None:
    for table in ("lines", "timed"):
        # Only a file that is large for its table has rows marked as deleted.
        small = {"write.target-file-size-bytes": "2048"}
        edit_metadata(main, table, lambda stored, new=small: stored["properties"].update(new))
    load(main, "raw_sales", "fix.csv", SALES + "1,1,20\n", "--mode", "upsert", "--key", "id")
    moved = SHOPS + "1,Riga,2022-05-01\n"
    load(main, "raw_shops", "moved.csv", moved, "--mode", "upsert", "--key", "shop")
    main.publish("--refresh")
    load(main, "raw_parts", "1.csv", "id\n1\n")
    load(main, "raw_parts", "2.csv", "id\n2\n")
    main.reble("maintain", "compact", "raw_parts")
    expire_all(main, "raw_parts")


def remove_and_rename(checkout: Checkout, removed: str, old: str, new: str) -> None:
    models = checkout.root / "models"
    checkout.model(new, (models / f"{old}.sql").read_text().strip(), renamed_from=old)
    for name in (removed, old):
        (models / f"{name}.sql").unlink()


def publish_edits(main: Checkout) -> None:
    main.fork("behind")
    reverted = main.fork("reverted")
    reverted.edit("northern", "select shop", "select shop + 5 as shop")
    reverted.publish()
    reverted.reble("revert")
    main.edit("takings", "What we took.", "What the shops took.")
    main.publish()
    remove_and_rename(main, "obsolete", "old_name", "new_name")
    main.publish("--models", "obsolete,new_name")


def fail_a_refresh(main: Checkout) -> None:
    load(main, "raw_codes", "bad_codes.csv", "code\nseven\n")
    main.publish("--refresh", code=1)


def open_branches(main: Checkout) -> None:
    main.reble("run", "--change-set", "vat", "--var", "vat=0.5")
    main.reble("run", "--change-set", "afresh", "--full-refresh", "shop_history")

    backfill = main.fork("backfill")
    backfill.write("last_year.csv", "last\n2021\n")
    backfill.model(
        "years",
        "select since, if(year(since) > (select last from read_csv('last_year.csv')),"
        f" error('too late'), city) as city from raw_shops where {IN_INTERVAL}",
        **BY_YEAR,
    )
    backfill.reble("run", "--change-set", "backfill", code=1)


def cut_off_a_departure(main: Checkout) -> None:
    tidy = main.fork("tidy")
    remove_and_rename(tidy, "spare", "moving", "moved")
    tidy.edit("moved", "3 as n", "4 as n")
    tidy.reble("run", "--models", "spare,moved", *TIDY)
    with closing(sqlite3.connect(main.catalog_file)) as database:
        database.execute(
            "create trigger no_rename before update of table_name on iceberg_tables"
            " begin select raise(abort, 'not now'); end"
        )
        assert "not now" in tidy.reble("promote", *TIDY, code=2).error
        database.execute("drop trigger no_rename")
    assert (main.values("moving"), main.values("spare")) == ([4], [])


STEPS = (
    load_inputs,
    publish_models,
    refresh_by_increments,
    publish_edits,
    fail_a_refresh,
    open_branches,
    cut_off_a_departure,
)
