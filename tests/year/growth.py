"""The year's figures, and the judgement of whether one of them grows with the days."""

import statistics
from collections import defaultdict
from dataclasses import dataclass

# By then the promote log is full, as are the histories of the tables that change most.
WARM_UP_DAYS = 120
LEAST_WINDOW_DAYS = 28
LEAST_SAMPLES = 3
# A quartile of fewer says little, so their heaviest stands in for it.
LEAST_SAMPLES_FOR_QUARTILE = 8
# How much a figure may rise. Times vary with whatever else the machine does.
MOST_RATIO = 1.25
MOST_RATIO_OF_TIMES = 1.5
CPU = "CPU ms"


@dataclass(frozen=True)
class Trend:
    name: str
    early: list[float]
    late: list[float]

    @property
    def is_judged(self) -> bool:
        return min(len(self.early), len(self.late)) >= LEAST_SAMPLES

    @property
    def grows(self) -> bool:
        """Days differ in their work, so a usual late day is held against a heavy early one."""
        if not self.is_judged:
            return False
        heavy = max(self.early)
        if len(self.early) >= LEAST_SAMPLES_FOR_QUARTILE:
            heavy = statistics.quantiles(self.early, n=4, method="inclusive")[2]
        ratio = MOST_RATIO_OF_TIMES if self.name.endswith(CPU) else MOST_RATIO
        return statistics.median(self.late) > ratio * heavy

    def line(self) -> str:
        medians = [f"{statistics.median(v):,.0f}" if v else "-" for v in (self.early, self.late)]
        verdict = "GROWS" if self.grows else "" if self.is_judged else "not judged"
        return f"{self.name:60}{medians[0]:>12}{medians[1]:>12}  {verdict}".rstrip()


class Figures:
    def __init__(self) -> None:
        self.series: dict[str, list[tuple[int, float]]] = defaultdict(list)

    def add(self, day: int, subject: str, values: dict[str, float]) -> None:
        for measure, value in values.items():
            self.series[f"{subject}: {measure}"].append((day, value))

    def trends(self, days: int) -> list[Trend]:
        early, late = windows(days)
        return [
            Trend(name, *([value for day, value in points if day in w] for w in (early, late)))
            for name, points in sorted(self.series.items())
        ]


def windows(days: int) -> tuple[range, range]:
    """The first and the last third of the days after the warm-up. A short run has no first."""
    length = (days - WARM_UP_DAYS) // 3
    if length < LEAST_WINDOW_DAYS:
        return range(0), range(days + 1)
    return range(WARM_UP_DAYS + 1, WARM_UP_DAYS + length + 1), range(days - length + 1, days + 1)
