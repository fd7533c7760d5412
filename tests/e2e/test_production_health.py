"""What status and check say of main: models that are behind, failed refreshes and late inputs."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from faults import faulty

NIGHTLY = ("run", "--refresh", "--change-set", "local")
FAILURE = "reble.state.failed-refresh.main"
HOUR = 3600


def health(project, **options):
    return project.reble("status", "--change-set", "main", **options).data["health"]


def later(project, hours):
    return faulty(project, fault_clock=hours * HOUR)


def stored_failure(project):
    return project.table("_reble_state").properties.get(FAILURE)


def millis(time):
    return round(datetime.fromisoformat(time).timestamp() * 1000)


def test_models_are_behind_since_the_first_change_that_they_lack(shop):
    assert health(shop)["behind"] == []
    shop.append("raw_orders", id=[4], amount=[40])
    first = shop.table("raw_orders").current_snapshot().timestamp_ms
    shop.append("raw_orders", id=[5], amount=[50])
    shop.edit("orders", "> 10", "> 20")
    before = shop.fingerprint()

    behind = health(shop)["behind"]

    assert [(lag["model"], lag["reason"], millis(lag["since"])) for lag in behind] == [
        ("orders", "raw_orders has changed", first),
        ("totals", "orders is behind", first),
    ]
    assert "behind on main: 2 models" in shop.cli("status").stdout
    assert shop.fingerprint() == before
    shop.publish()
    assert health(shop)["behind"] == []


def test_a_failure_is_counted_keeps_no_value_and_ends_when_the_model_is_published(shop):
    shop.append("raw_cards", number=["1"])
    shop.model("cards", "select number::int as number from raw_cards")
    shop.model("loud", "select if(number = '1', 1, error(number)) as n from raw_cards")
    shop.model("short", "from raw_cards", check="length(number) < 5")
    shop.publish()
    shop.append("raw_cards", number=["private"])
    for _ in range(3):
        assert "private" in shop.reble(*NIGHTLY, "--keep-going", code=1).error
    shop.forget()

    failure = health(shop)["failed_refresh"]

    assert (failure["attempts"], failure["author"], failure["cut_off"]) == (3, "ana", False)
    reasons = {entry["model"]: entry["reason"] for entry in failure["models"]}
    assert reasons["cards"] == "models/cards.sql: a value could not be converted"
    assert reasons["short"].endswith("check(length(number) < 5) fails for 1 row")
    assert "loud" in reasons and "private" not in stored_failure(shop)
    assert "3 in a row since" in shop.cli("status").stdout

    shop.edit("cards", "number::int", "try_cast(number as int)")
    shop.reble("run")
    shop.reble("promote")
    assert {entry["model"] for entry in health(shop)["failed_refresh"]["models"]} == {
        "loud",
        "short",
    }

    shop.table("raw_cards").delete("number = 'private'")
    shop.reble(*NIGHTLY)
    assert health(shop)["failed_refresh"] is None and stored_failure(shop) is None
    quiet = shop.fingerprint()
    shop.reble(*NIGHTLY)
    assert shop.fingerprint() == quiet


def test_a_failure_before_any_build_is_stored_too(shop):
    draft = shop.model("draft", "select 1 'hunter2' 'x' frm")
    shop.reble(*NIGHTLY, "--dry-run", code=6)
    shop.reble("run", "--refresh", code=6)
    assert stored_failure(shop) is None

    shop.reble(*NIGHTLY, code=6)

    draft.unlink()
    assert (
        health(shop)["failed_refresh"]["reason"] == "models/draft.sql:1: syntax error at or near …"
    )
    shop.reble(*NIGHTLY)
    assert stored_failure(shop) is None

    with shop.table("raw_orders").update_schema() as schema:
        schema.delete_column("amount")
    shop.reble(*NIGHTLY, code=1)
    [entry] = health(shop)["failed_refresh"]["models"]
    assert entry["model"] == "orders" and '"amount" not found' in entry["reason"]


def test_an_edit_that_is_left_out_is_a_failure_only_once_it_falls_behind(shop):
    shop.edit("totals", "sum", "max")
    before = shop.fingerprint()
    shop.reble(*NIGHTLY, code=4)
    assert shop.fingerprint() == before

    shop.append("raw_orders", id=[4], amount=[40])
    shop.reble(*NIGHTLY, code=4)

    [entry] = health(shop)["failed_refresh"]["models"]
    assert entry["model"] == "totals" and "left out" in entry["reason"]


def test_the_stored_failure_is_bounded(shop):
    shop.model("orders", f"select {'x' * 400} from raw_orders")
    for number in range(52):
        shop.model(f"copy_{number}", "from orders")

    shop.publish("--refresh", "--keep-going", code=1)

    stored = json.loads(stored_failure(shop))
    assert (len(stored["models"]), stored["more_models"]) == (50, 4)
    assert len(stored["models"][0]["reason"]) == 300


def test_a_killed_refresh_shows_until_its_models_are_published(shop):
    shop.append("raw_orders", id=[4], amount=[40])
    shop.model("slow", "select count(*) as n from range(1000000000000) where random() < 0.5")
    refresh = shop.start("--json", "run", "--refresh", "--change-set", "main", "--events")
    try:
        assert any("model.start" in line for line in refresh.stdout)
        running = health(shop)
    finally:
        refresh.kill()
        refresh.communicate()
    assert (running["running"], running["failed_refresh"]) == (True, None)

    after = health(shop)

    assert not after["running"] and after["failed_refresh"]["cut_off"]
    assert {"model": "totals", "reason": "it was not published"} in after["failed_refresh"][
        "models"
    ]
    (shop.root / "models/slow.sql").unlink()
    shop.reble(*NIGHTLY)
    assert health(shop)["failed_refresh"] is None


def test_an_age_ignores_compaction_expiry_and_commits_without_rows(shop):
    shop.append("raw_orders", id=[4], amount=[40])
    loaded = shop.table("raw_orders").current_snapshot().timestamp_ms
    shop.reble(*NIGHTLY)
    shop.reble("maintain", "compact", "raw_orders")
    shop.reble("maintain", "expire", "raw_orders", "--older-than", "0")
    assert len(shop.table("raw_orders").snapshots()) == 1
    assert health(shop)["behind"] == []
    shop.append("raw_orders", shop.arrow("raw_orders").slice(0, 0))

    [age] = health(shop, env=later(shop, 100))["inputs"]

    assert (age["table"], age["status"], age["exact"]) == ("default.raw_orders", "unlimited", True)
    assert (millis(age["newest"]), age["age_seconds"] // HOUR) == (loaded, 100)


def test_an_age_whose_commit_has_expired_is_not_called_fresh(shop):
    shop.configure("freshness: {raw_orders: 26h}\n")
    shop.append("raw_orders", shop.arrow("raw_orders").slice(0, 0))
    shop.reble("maintain", "expire", "raw_orders", "--older-than", "0")

    assert "is not known" in shop.reble("status").warning
    assert "at least 30h" in shop.reble("status", code=4, env=later(shop, 30)).error


def test_a_late_input_fails_status_and_check_on_main_and_stops_no_edit(shop):
    shop.configure("freshness:\n  RAW_ORDERS: {warn: 12 hours, error: 1d 2h}\n")
    for command in ("status", "check"):
        assert shop.reble(command, env=later(shop, 11))["warnings"] == []
        assert "reble.yml:11 allows 12h" in shop.reble(command, env=later(shop, 13)).warning
        late = shop.cli(command, code=4, env=later(shop, 27))
        assert "raw_orders is late: its last rows came 27h ago" in late.stderr
        assert "default.raw_orders" in late.stdout

    shop.configure("freshness: {raw_orders: 1ms}\n")
    assert "is late" in shop.reble("status", "--change-set", "other").warning
    shop.edit("totals", "sum", "max")
    shop.reble("run")
    assert "is late" in shop.reble("check").warning
    shop.reble("promote")
    assert shop.values("totals") == [30]


def test_check_takes_the_time_from_a_column(shop):
    now = datetime.now(UTC)
    times = [now - timedelta(hours=30), now + timedelta(days=4000), None]
    shop.append("raw.events", at=times, day=[None, None, now.date()], note=["a", "b", "c"])

    def check(column, *args, code):
        shop.configure(f"freshness:\n  raw.events: {{error: 26h, column: {column}}}\n")
        return shop.reble("check", *args, code=code)

    assert "its newest at was 30h ago" in check("at", code=4).error
    assert [age["status"] for age in health(shop)["inputs"]] == ["unlimited", "fresh"]
    assert check("at", "--models", "totals", code=0).data["freshness"] == []
    assert check("DAY", code=0).data["freshness"][0]["status"] == "fresh"
    assert "not a date or a timestamp" in check("note", code=4).error
    assert "no column nope" in check("nope", code=4).error
    shop.configure("freshness: {raw_order: 26h}\n")
    assert "no such table" in shop.reble("status", code=4).error


def test_ages_are_read_as_people_write_them(project):
    spellings = [
        "26h",
        "26 Hours",
        "26hrs",
        "1d2h",
        "'1 day, 2 hours'",
        "1 day and 2 hours",
        "P1DT2H",
    ]
    spellings += [
        "1560 min",
        "{count: 26, period: hour}",
        "{error_after: {count: 26, period: hour}}",
    ]
    project.configure("freshness:\n" + "".join(f"  t{i}: {s}\n" for i, s in enumerate(spellings)))

    ages = health(project, code=4)["inputs"]

    assert [age["error_seconds"] for age in ages] == [26 * HOUR] * len(spellings)


@pytest.mark.parametrize(
    "value",
    [
        "26",
        "0h",
        "-1h",
        "1,5h",
        "1 month",
        "P1M",
        "[1h]",
        "{eror: 1h}",
        "{column: at}",
        "{warn: 2d, error: 1d}",
    ],
)
def test_a_bad_age_names_its_line(project, value):
    project.configure(f"freshness:\n  raw_orders: {value}\n")

    assert "reble.yml:11: freshness.raw_orders" in project.reble("status", code=2).error
