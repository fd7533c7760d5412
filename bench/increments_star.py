"""Thirty models on a star schema, refreshed after a day's change, on a year's history and ten."""

from bench import star
from bench.refreshes import Refreshes, scattered_rows
from bench.report import Row, no_slower_than
from bench.settings import Settings
from bench.workload import models_in


def measure(settings: Settings) -> list[Row]:
    sizes = star.Sizes.of(settings, years=1)
    one_year = star.states(settings, sizes, scattered=True)
    ten_years = star.states(settings, star.Sizes.of(settings, years=10), scattered=False)
    settings.stop_if_preparing()
    models = models_in("star_models.sql")
    work = f"{len(models)} models on {sizes.daily * sizes.history:,} sales"

    short = Refreshes(settings, "increments-star", models, one_year)
    first, sales_only, steady = map(short.compare, ["first", "sales-only", "steady"])
    first_day = f"{work}, first day after a full build"
    later_day = f"{work}, a later day with 0.1% of customers and products changed"
    rows = [
        first.overhead(first_day),
        sales_only.speed(f"{work}, a later day of sales alone"),
        steady.speed(later_day, 15),
        steady.overhead(later_day),
        *scattered_rows(short, work, star.SCATTERED_PERCENTS),
    ]

    long = Refreshes(settings, "increments-star-10", models, ten_years)
    long_first, long_sales_only = map(long.take, ["first", "sales-only"])
    long_steady = long.compare("steady")
    longer, year = "on ten years of sales", "On one year"
    return [
        *rows,
        no_slower_than(f"The first day {longer}", long_first.cost, year, first.ours.cost),
        no_slower_than(f"Sales alone {longer}", long_sales_only.cost, year, sales_only.ours.cost),
        no_slower_than(f"The later day {longer}", long_steady.ours.cost, year, steady.ours.cost, 2),
        long_steady.overhead(f"The later day {longer}"),
    ]
