"""Descriptions reach Iceberg at promote, and tags select models."""

import pytest

NIGHTLY = ("run", "--refresh", "--change-set", "local")
DOCS = "-- description: All orders.\n-- description(amount): In cents: gross.\n"
DESCRIBED = {"": "All orders.", "amount": "In cents: gross."}


def docs(project, name="orders") -> dict[str, str]:
    """The columns' docs, and under "" the table's comment."""
    table = project.table(name)
    found = {field.name: field.doc for field in table.schema().fields}
    return {key: doc for key, doc in (found | {"": table.properties.get("comment")}).items() if doc}


def describe(project, lines=DOCS, name="orders") -> None:
    file = project.root / f"models/{name}.sql"
    kept = [line for line in file.read_text().splitlines(True) if "-- description" not in line]
    file.write_text(lines + "".join(kept))


def test_a_new_models_descriptions_wait_for_the_promote(project):
    project.write(
        "models/orders.sql",
        DOCS + "-- description: Even\n-- Description (Place.zip): 'Digits'\n"
        "select 1 as amount, {'zip': 'x'} as place",
    )
    project.reble("run")
    assert docs(project) == {}

    project.reble("promote")

    assert docs(project) == DESCRIBED | {"": "All orders. Even"}
    assert project.table("orders").schema().find_field("place.zip").doc == "Digits"


def test_a_description_alone_computes_nothing_though_the_input_has_moved_on(shop):
    shop.append("raw_orders", id=[4], amount=[40])
    describe(shop)
    files = {*shop.warehouse.glob("*/orders/data/*")}

    assert shop.reble("status").data["edited"] == ["orders"]
    results = shop.reble("run").results
    assert {name: result["status"] for name, result in results.items()} == {"orders": "skipped"}
    assert (docs(shop), shop.reble("run").results) == ({}, {})
    shop.append("raw_orders", id=[5], amount=[50])
    shop.reble("promote", "--ff-only", "--expect", "no-changes")

    assert (docs(shop), shop.values("orders")) == (DESCRIBED, [2, 3])
    assert {*shop.warehouse.glob("*/orders/data/*")} == files != set()
    assert shop.reble("status").data["edited"] == []

    shop.reble("revert", "--yes")
    assert docs(shop) == {}
    assert "were reverted" in shop.publish().warning
    assert shop.reble(*NIGHTLY).ran == {"orders", "totals"}
    assert (docs(shop), shop.values("orders")) == ({}, [2, 3, 4, 5])
    shop.publish("--models", "orders")
    assert docs(shop) == DESCRIBED


def test_a_table_with_memory_takes_no_step_for_a_description(project):
    project.append("raw", amount=[1])
    project.model("orders", "from raw", kind="append")
    project.publish()
    project.append("raw", amount=[2])
    describe(project)
    assert project.reble("run").ran == set()

    # The refresh takes the step, and the promote describes its rows.
    assert project.reble(*NIGHTLY).ran == {"orders"}
    assert docs(project) == {}
    project.append("raw", amount=[3])
    project.reble("promote")

    assert (docs(project), project.values("orders")) == (DESCRIBED, [1, 1, 2])
    project.reble(*NIGHTLY)
    assert (docs(project), project.values("orders")) == (DESCRIBED, [1, 1, 1, 2, 2, 3])


def test_descriptions_go_with_an_edit_through_drift(shop):
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run")
    describe(shop)
    assert shop.reble("run").ran == set()
    shop.append("raw_orders", id=[4], amount=[40])

    shop.reble("promote")

    assert (docs(shop), shop.values("totals")) == (DESCRIBED, [100])


def test_docs_that_others_set_stay_unless_the_model_gives_one(shop):
    with shop.table("orders").transaction() as change:
        change.set_properties(comment="Theirs")
        with change.update_schema() as schema:
            schema.update_column("id", doc="Their id").update_column("amount", doc="Their amount")
    describe(shop, "-- description(amount): Ours\n")

    assert shop.publish().ran == set()
    assert docs(shop) == {"": "Theirs", "id": "Their id", "amount": "Ours"}
    describe(shop)
    shop.publish()
    shop.reble("revert", "--yes")
    assert docs(shop) == {"": "Theirs", "id": "Their id", "amount": "Ours"}

    describe(shop, "")
    shop.edit("orders", "> 10", "> 0")
    shop.publish()
    assert docs(shop) == {"": "Theirs", "id": "Their id"}


def test_a_checkout_that_is_behind_keeps_a_colleagues_descriptions(shop):
    ben = shop.copy("ben")
    cy = shop.copy("cy", "cy")
    describe(cy, "-- description: Mine\n")
    cy.reble("run")
    describe(shop)
    shop.publish()
    ben.edit("orders", "> 10", "> 0")

    assert "keeps its descriptions of orders" in ben.publish().warning
    assert (docs(shop), shop.values("orders")) == (DESCRIBED, [1, 2, 3])
    cy.edit("orders", "> 10", "> 0")
    cy.reble("run")
    assert "other descriptions of orders" in cy.reble("promote", code=4).error

    describe(shop, "")
    shop.edit("orders", "> 10", "> 0")
    shop.publish()
    assert docs(shop) == {}


def test_a_run_on_main_takes_only_committed_descriptions(shop):
    shop.git_init()
    describe(shop)

    assert "not committed" in shop.reble("run", code=4).error
    shop.commit()
    shop.reble("run")
    assert docs(shop) == DESCRIBED


@pytest.mark.parametrize(
    ("header", "sql", "message"),
    [
        ("\n-- description(amuont): x\n", "> 10", "orders.sql:2: amuont has a description"),
        ("\n-- description(amuont): x\n", "> 0", "orders.sql:2: amuont has a description"),
        (f"-- description: {'x' * 2001}\n", "> 10", "orders.sql:1: a description may have 2,000"),
    ],
    ids=["alone", "with an edit", "too long"],
)
def test_a_bad_description_is_refused_before_any_write(shop, header, sql, message):
    describe(shop, header)
    shop.edit("orders", "> 10", sql)
    before = shop.fingerprint()

    assert message in shop.reble("run", code=6).error
    assert shop.fingerprint() == before


def test_tags_select_and_exclude(project):
    project.model("a", "select 1 as n", tags="Finance, daily")
    project.model("b", "select 2 as n", tags="[daily]")
    project.model("c", "select 3 as n")

    assert project.publish("--exclude", "tag:daily").ran == {"c"}
    assert project.publish("--models", "tag:finance").ran == {"a"}
    assert "the tags are Finance, daily" in project.reble("run", "--models", "tag:x", code=1).error
    project.edit("a", "daily", "weekly")
    assert project.reble("status").data["edited"] == ["b"]
