"""branch create, list, show and discard, --branch, and gc."""

import pytest


@pytest.fixture
def fix(shop):
    """The change-set `fix` has built both models."""
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run", "--change-set", "fix")
    return shop


def names(project):
    return [branch["data_branch"] for branch in project.reble("branch", "list").data["branches"]]


def test_create_touches_no_user_table_and_binds_the_change_set(shop):
    def user_tables():
        return {key: value for key, value in shop.fingerprint().items() if "_reble" not in key}

    before = user_tables()

    created = shop.reble("branch", "create", "trial", "--change-set", "ticket-7").data

    assert (created["branch"], created["base_ref"]) == ("trial", "main")
    assert user_tables() == before
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run", "--change-set", "ticket-7")
    assert shop.values("totals", "trial") == [60]


def test_list_and_show_describe_a_branch(fix):
    (listed,) = fix.reble("branch", "list").data["branches"]
    assert listed.pop("age_days") < 1
    assert listed == {
        "changeset": "fix",
        "key_source": "explicit",
        "data_branch": "fix",
        "base_ref": "main",
        "scope": ["orders", "totals"],
        "author": "ana",
    }

    refs = (("orders", "fix"), ("raw_orders", "reble_pin__fix__raw_orders"), ("totals", "fix"))
    assert fix.reble("branch", "show", "fix").data["refs"] == [
        {"table": ["default", table], "ref": ref, "snapshot": fix.refs(table)[ref]}
        for table, ref in refs
    ]


def test_branch_resumes_with_the_same_pins_under_a_new_change_set(fix):
    pinned = fix.refs("raw_orders")["reble_pin__fix__raw_orders"]
    fix.append("raw_orders", id=[4], amount=[40])
    fix.edit("orders", "id, amount", "id, amount * 2 as amount")

    run = fix.reble("run", "--change-set", "later", "--branch", "fix")

    assert run["branch"] == {"git": None, "data": "fix", "changeset": "later"}
    assert fix.values("totals", "fix") == [120]
    assert fix.refs("raw_orders")["reble_pin__fix__raw_orders"] == pinned
    assert fix.reble("status", "--change-set", "later", code=3)["branch"]["data"] == "fix"
    fix.reble("promote", "--change-set", "later")
    assert fix.values("totals") == [200]
    assert names(fix) == []


def test_a_branch_made_from_another_reads_it_and_promotes_into_it(fix):
    fix.reble("branch", "create", "child", "--from", "fix", "--change-set", "child")
    fix.edit("totals", "sum", "min")

    assert fix.reble("run", "--change-set", "child").ran == {"totals"}
    samples = fix.reble("diff", "--change-set", "child").diffs["totals"]["samples"]
    assert (samples["removed"], samples["added"]) == ([{"total": 60}], [{"total": 10}])

    fix.reble("promote", "--change-set", "child")
    assert (fix.values("totals", "fix"), fix.values("totals")) == ([10], [50])

    fix.reble("promote", "--change-set", "fix")
    assert (fix.values("orders"), fix.values("totals")) == ([1, 2, 3], [10])


def test_a_branch_made_from_another_reads_main_for_what_its_parent_has_not_built(shop):
    shop.edit("totals", "sum", "max")
    shop.reble("run", "--change-set", "parent")
    shop.reble("branch", "create", "child", "--from", "parent", "--change-set", "child")
    shop.model("counted", "select count(*) as n from orders")

    assert shop.reble("run", "--change-set", "child").ran == {"counted"}
    shop.reble("promote", "--change-set", "child")
    assert shop.values("counted") == []

    shop.reble("promote", "--change-set", "parent")
    assert (shop.values("counted"), shop.values("totals")) == ([2], [30])


def test_a_branch_cannot_be_made_from_an_unknown_ref(shop):
    assert "nowhere" in shop.reble("branch", "create", "x", "--from", "nowhere", code=2).error


def test_discard_spares_a_branch_whose_name_begins_the_same(fix):
    fix.reble("run", "--change-set", "other", "--branch", "fix__x")

    assert fix.reble("branch", "discard", "fix").data == {"dropped_refs": 3}

    assert set(fix.refs("orders")) == {"main", "fix__x"}
    assert set(fix.refs("raw_orders")) == {"main", "reble_pin__fix__x__raw_orders"}
    assert names(fix) == ["fix__x"]


def test_discard_asks_first(fix):
    declined = fix.cli("branch", "discard", "fix", stdin="n\n", code=1)
    assert "Discard the branch fix" in declined.stderr
    assert names(fix) == ["fix"]

    fix.cli("branch", "discard", "fix", stdin="y\n")
    assert names(fix) == []


def test_main_is_never_discarded_or_collected(shop):
    before = shop.fingerprint()

    shop.reble("branch", "discard", "main", "--yes", code=2)
    assert shop.reble("gc", "--before", 0).data["expired_branches"] == []

    assert shop.fingerprint() == before
    assert shop.values("totals") == [50]


def test_gc_in_a_fresh_checkout_spares_the_live_branch_of_someone_else(fix):
    before = fix.fingerprint()

    collected = fix.copy("fresh").reble("gc").data

    assert (collected["expired_branches"], collected["orphan_tags"]) == ([], [])
    assert fix.fingerprint() == before


def test_gc_removes_expired_branches_and_the_tables_that_only_they_wanted(fix):
    fix.model("draft", "select id from orders")
    fix.reble("run", "--change-set", "fix")
    before = fix.fingerprint()

    planned = fix.reble("gc", "--before", 0, "--dry-run").data
    assert (planned["expired_branches"], planned["dropped_tables"]) == (["fix"], ["default.draft"])
    assert fix.fingerprint() == before

    assert fix.reble("gc", "--before", 0).data == planned | {"dry_run": False}
    assert not fix.has_table("draft")
    assert set(fix.refs("orders")) == set(fix.refs("raw_orders")) == {"main"}
    assert fix.values("totals") == [50]


def test_gc_takes_its_age_from_the_config(fix):
    fix.configure("  ttl_days: 0\n")

    assert fix.reble("gc").data["expired_branches"] == ["fix"]


def test_gc_only_reports_a_pin_that_it_did_not_create(shop):
    head = shop.refs("raw_orders")["main"]
    tag = "reble_pin__theirs__raw_orders"
    shop.table("raw_orders").manage_snapshots().create_tag(head, tag).commit()

    collected = shop.reble("gc", "--before", 0).data

    assert collected["orphan_tags"] == [f"('default', 'raw_orders'):{tag}"]
    assert shop.refs("raw_orders") == {"main": head, tag: head}


def test_a_branch_made_from_another_reads_the_inputs_that_its_parent_pinned(fix):
    fix.append("raw_orders", id=[4], amount=[40])
    fix.reble("branch", "create", "child", "--from", "fix", "--change-set", "child")
    fix.edit("orders", "> 0", "> 20")

    fix.reble("run", "--change-set", "child")

    assert fix.values("orders", "child") == [3]


def test_a_branch_whose_parent_is_discarded_is_rebuilt_on_main(fix):
    fix.reble("branch", "create", "child", "--from", "fix", "--change-set", "child")
    fix.edit("totals", "sum", "min")
    fix.reble("run", "--change-set", "child")
    fix.reble("branch", "discard", "fix")
    fix.edit("orders", "> 0", "> 10")

    assert fix.reble("branch", "list").data["branches"][0]["base_ref"] == "main"
    fix.reble("promote", "--change-set", "child", "--ff-only", code=4)
    fix.reble("promote", "--change-set", "child")

    assert fix.values("totals") == [20]
    assert set(fix.refs("totals")) == {"main"}


def test_a_change_set_starts_afresh_after_its_promote(fix):
    fix.reble("promote", "--change-set", "fix")
    fix.append("raw_orders", id=[4], amount=[40])
    fix.edit("orders", "> 0", "> 20")

    assert fix.reble("run", "--change-set", "fix")["branch"]["data"] == "fix"
    assert fix.values("orders", "fix") == [3, 4]


def test_a_ref_of_another_tool_with_the_same_name_is_left_alone(shop):
    head = shop.refs("orders")["main"]
    shop.table("orders").manage_snapshots().create_branch(head, "fix").commit()
    shop.edit("orders", "> 10", "> 0")

    assert shop.reble("run", "--change-set", "fix")["branch"]["data"].startswith("fix__ana")
    shop.reble("promote", "--change-set", "fix")

    assert shop.refs("orders")["fix"] == head
