"""A year of daily increments in the nightly job, and a scan of the tables that they leave."""

from functools import partial

from bench import star
from bench.process import Cost, expect, median, medians
from bench.refreshes import FULL, Refresh, Refreshes
from bench.report import Row, faster_than, no_slower_than
from bench.settings import Settings
from bench.workload import models_in

# The path from the inputs to one mart.
MODELS = ("stg_sales", "stg_customers", "stg_products", "stg_stores", "int_sales", "daily_segments")
SCANNED = ("stg_sales", "int_sales")  # One only gains rows; the other has old ones changed too.
EARLY_DAY = 10
TIMED_DAYS = 5  # Those up to the day that a row names.
SCANS = 5


def measure(settings: Settings) -> list[Row]:
    days = settings.scaled(star.YEAR, least=2 * EARLY_DAY)
    states = star.daily_states(settings, star.Sizes.of(settings, years=1), days)
    settings.stop_if_preparing()
    models = {name: sql for name, sql in models_in("star_models.sql").items() if name in MODELS}
    refreshes = Refreshes(settings, "increments-year", models, states)

    costs = []
    for day in range(1, days + 1):
        refreshes.change(state := f"day-{day}")
        if day in (EARLY_DAY, days):
            refreshes.save(f"before-{state}")
        refresh = Refresh.of([refreshes.refresh("always")])
        costs.append(refresh.cost)
        refreshes.project.reble("gc")
        in_full = [model for model in models if refresh.way(model) == "full"]
        if in_full or day in (1, EARLY_DAY, days) or day % 30 == 0:
            refreshes.log(state, refresh)
        expect(f"the models built in full on day {day}", in_full, [])
    refreshes.save("maintained")
    maintained = refreshes.hashes()

    refreshes.restore(f"before-day-{days}")
    full = refreshes.refresh("never").cost
    refreshes.save("fresh")
    refreshes.check(f"day {days}", maintained, refreshes.hashes())

    early, last = (median(costs[day - TIMED_DAYS : day]) for day in (EARLY_DAY, days))
    what = f"Daily increment {days} of {len(models)} models"
    rows = [
        no_slower_than(what, last, f"Increment {EARLY_DAY}", early, 1.5),
        faster_than(what, last, FULL, full),
        no_slower_than("The first of them", costs[0], f"Increment {EARLY_DAY}", early),
        no_slower_than(
            "The slowest of them",
            max(costs, key=lambda cost: cost.seconds),
            f"Increment {EARLY_DAY}",
            early,
        ),
    ]
    for table in SCANNED:
        scans = [partial(_scan, refreshes, saved, table) for saved in ("maintained", "fresh")]
        aged, fresh = medians(scans, settings.rounds(SCANS))
        what = f"Scan of `{table}` after {days} increments"
        rows.append(no_slower_than(what, aged, "A fresh build", fresh, 1.3))
    return rows


def _scan(refreshes: Refreshes, saved: str, table: str) -> Cost:
    """Decodes every column."""
    refreshes.restore(saved)
    return refreshes.project.reble("query", f"select sum(hash(*columns(*))) from {table}").cost
