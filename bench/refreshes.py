"""Takes one change to a project's inputs twice, from the same state: in full and by increments."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bench.checkpoint import copy_project
from bench.process import Cost, Finished, expect, median
from bench.project import Project
from bench.report import Row, faster_than, no_slower_than
from bench.settings import Settings
from bench.source_table import Inputs
from bench.table_hash import table_hash

FULL = "`--incremental never`"
MOST_OVERHEAD = 1.15
REPEAT = """#!/bin/sh
# repeat.sh STATE [OPTION...] takes the change in before-STATE again. REBLE_BIN names the program.
set -eu
cd "$(dirname "$0")"
saved=before-$1
shift
test -d "$saved"
rm -rf project
mkdir project
cp -al "$saved/warehouse" project/
find "$saved" -mindepth 1 -maxdepth 1 ! -name warehouse -exec cp -a {} project/ ';'
cd project
exec "$REBLE_BIN" run --refresh --change-set local "$@"
"""


@dataclass(frozen=True)
class Refresh:
    cost: Cost
    results: Mapping[str, Mapping[str, Any]]  # By model.

    @staticmethod
    def of(runs: list[Finished]) -> "Refresh":
        """The results are those of the run whose time is in the middle."""
        middle = sorted(runs, key=lambda run: run.cost.seconds)[len(runs) // 2]
        results = {result["model"]: result for result in middle.data.get("results", [])}
        return Refresh(median([run.cost for run in runs]), results)

    def milliseconds(self, model: str) -> float:
        return float(self.results.get(model, {}).get("duration_ms") or 0)

    def way(self, model: str) -> str:
        result = self.results.get(model, {"status": "skipped"})
        return str(result["mode"] if result["status"] == "ran" else result["status"])

    def ways(self) -> str:
        """Such as `2 full, 14 incremental`."""
        counts = Counter(map(self.way, self.results))
        return ", ".join(f"{count} {way}" for way, count in sorted(counts.items()))


@dataclass(frozen=True)
class Pair:
    ours: Refresh
    full: Refresh

    def speed(self, what: str, factor: float | None = None) -> Row:
        return faster_than(what, self.ours.cost, FULL, self.full.cost, factor)

    def overhead(self, what: str) -> Row:
        return no_slower_than(what, self.ours.cost, FULL, self.full.cost, MOST_OVERHEAD)


class Refreshes:
    """A published project. Its folder keeps the state before each change, `repeat.sh` to take that
    change again by hand, and `models.txt` with what each model did."""

    def __init__(
        self,
        settings: Settings,
        name: str,
        models: Mapping[str, str],
        states: Mapping[str, Inputs],
        **duckdb_options: int,
    ) -> None:
        self._rounds = settings.rounds(1)
        self._folder = settings.scratch(name)
        self._models = models
        self._states = states
        self._inputs: Inputs = {}
        (self._folder / "repeat.sh").write_text(REPEAT)
        (self._folder / "repeat.sh").chmod(0o755)
        (self._folder / "project").mkdir()
        self.project = Project(settings.binary, self._folder / "project")
        self.project.create(False, memory_limit="4GB", **duckdb_options)
        for model, sql in models.items():
            self.project.write_model(model, sql)
        self.change("start")
        self.project.reble("run", "--change-set", "main")

    def change(self, state: str) -> None:
        for table, metadata in self._states[state].items():
            if self._inputs.get(table) != metadata:
                self.project.point(table, metadata)
        self._inputs = self._states[state]

    def refresh(self, use: str) -> Finished:
        return self.project.reble("run", "--refresh", "--change-set", "local", "--incremental", use)

    def save(self, name: str) -> None:
        copy_project(self.project.folder, self._folder / name)

    def restore(self, name: str) -> None:
        shutil.rmtree(self.project.folder)
        copy_project(self._folder / name, self.project.folder)
        self._inputs = {}
        os.sync()

    def take(self, state: str, use: str = "auto") -> Refresh:
        """By increments alone. A later `compare` checks what it wrote."""
        before = self._reach(state)
        ours = Refresh.of([self._refresh_from(before, use) for _ in range(self._rounds)])
        self.log(state, ours)
        return ours

    def compare(self, state: str, use: str = "auto") -> Pair:
        """Leaves the project as the increments left it."""
        before = self._reach(state)
        runs: dict[str, list[Finished]] = {"never": [], use: []}
        hashes = {}
        for _ in range(self._rounds):
            for way in runs:
                runs[way].append(self._refresh_from(before, way))
                if way not in hashes:
                    hashes[way] = self.hashes()
        pair = Pair(Refresh.of(runs[use]), Refresh.of(runs["never"]))
        self.log(state, pair.ours, pair.full)
        self.check(state, hashes[use], hashes["never"])
        return pair

    def hashes(self) -> dict[str, str]:
        return {model: table_hash(self.project.table(model)) for model in self._models}

    def check(self, state: str, got: Mapping[str, str], wanted: Mapping[str, str]) -> None:
        wrong = [model for model in self._models if got[model] != wanted[model]]
        expect(
            f"the rows after {state} in {self._folder}",
            {model: got[model] for model in wrong},
            {model: wanted[model] for model in wrong},
        )

    def log(self, state: str, ours: Refresh, full: Refresh | None = None) -> None:
        title = f"{self._folder.name}, {state}: {ours.cost.seconds:.2f} s ({ours.ways()})"
        lines = [title + (f"; in full {full.cost.seconds:.2f} s" if full else "")]
        for model, result in ours.results.items():
            times = "".join(f"{each.milliseconds(model):8.0f} ms" for each in (ours, full) if each)
            why = "; ".join(filter(None, [result.get("reason"), result.get("why_full")]))
            lines.append(f"  {model:26}{ours.way(model):12}{times}  {why}")
        with (self._folder / "models.txt").open("a") as file:
            for stream in (file, sys.stderr):
                print(*lines, sep="\n", file=stream)

    def _reach(self, state: str) -> str:
        self.change(state)
        self.save(saved := f"before-{state}")
        return saved

    def _refresh_from(self, saved: str, use: str) -> Finished:
        self.restore(saved)
        return self.refresh(use)


def scattered_rows(refreshes: Refreshes, work: str, percents: tuple[int, ...]) -> list[Row]:
    """Each of these changes comes to the project as it is now."""
    refreshes.save("settled")
    rows = []
    for percent in percents:
        refreshes.restore("settled")
        pair = refreshes.compare(f"scattered-{percent}")
        rows.append(pair.overhead(f"{work}, {percent}% changed, scattered"))
    return rows
