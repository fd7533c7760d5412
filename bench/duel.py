"""Our program and the Python tool do the same work in turn, from projects prepared alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from bench import peer
from bench.checkpoint import Checkpoint
from bench.process import Cost
from bench.project import Project
from bench.report import SAME, Row, ahead_of, faster_than, no_slower_than
from bench.settings import Settings, installed
from bench.turns import Opponent, costs_in_turn, one_step, saved
from bench.workload import Workload

ROUNDS = 3

Act = Callable[[Project], Cost]


@dataclass(frozen=True)
class Limit:
    what: str
    action: Callable[[], Cost]
    factor: float


@dataclass(frozen=True)
class Outcome:
    ours: Cost
    theirs: Cost
    rows: list[Row]


@dataclass(frozen=True)
class Duel:
    settings: Settings
    ours: Checkpoint
    theirs: Checkpoint
    read_modes: Sequence[str]

    @staticmethod
    def prepared(
        settings: Settings,
        name: str,
        prepare: Callable[[Project], object],
        workloads: Sequence[Workload],
        read_modes: Sequence[str] = (),
    ) -> "Duel":
        """Each side's project is kept between runs, until its program or `workloads` change."""
        recipe = "\n".join([str(installed("peer")), *(each.recipe for each in workloads)])
        theirs = Checkpoint(
            settings, f"{name}-peer", lambda folder: prepare(peer.project(settings, folder)), recipe
        )
        ours = our_checkpoint(settings, name, prepare, workloads)
        return Duel(settings, ours, theirs, read_modes or peer.read_modes(settings))

    def then(self, name: str, step: Callable[[Project], object]) -> "Duel":
        """The same projects, one step later."""
        settings = self.settings
        return replace(
            self,
            ours=self.ours.then(name, lambda folder: step(Project(settings.binary, folder))),
            theirs=self.theirs.then(name, lambda folder: step(peer.project(settings, folder))),
        )

    def our_project(self) -> Project:
        return Project(self.settings.binary, self.ours.restore())

    def measure(
        self,
        work: str,
        act: Act,
        factor: float,
        limit: Limit | None = None,
        *,
        rounds: int = ROUNDS,
        warm: bool = False,
    ) -> Outcome:
        """Each run starts from the prepared project or, if `warm`, follows an untimed one."""

        def action(project: Callable[[], Project]) -> Callable[[], Cost]:
            @cache
            def warmed() -> Project:
                act(used := project())
                return used

            return lambda: act(warmed() if warm else project())

        def opponent(mode: str) -> Opponent:
            timed = one_step(action(partial(self._their_project, mode)))
            return Opponent(f"{work} {mode}", self.theirs.recipe, timed)

        opponents = self._contenders({mode: opponent(mode) for mode in self.read_modes})
        actions = [action(self.our_project), *([limit.action] if limit else [])]
        costs = costs_in_turn(self.settings, rounds, actions, list(opponents.values()))

        ours = costs[0]
        by_mode = dict(zip(opponents, costs[len(actions) :], strict=True))
        faster = min(by_mode, key=lambda mode: by_mode[mode].seconds)
        rows = [ahead_of(work, ours, peer.NAME, by_mode[faster], factor)]
        if limit:
            rows.append(no_slower_than(work, ours, limit.what, costs[1], limit.factor))
        if len(self.read_modes) > 1:
            for mode, cost in by_mode.items():
                rows.append(faster_than(work, ours, f"{peer.NAME}, `read_mode: {mode}`", cost))
        return Outcome(ours, by_mode[faster], rows)

    def _their_project(self, mode: str) -> Project:
        return peer.project(self.settings, self.theirs.restore(), mode)

    def _contenders(self, by_mode: dict[str, Opponent]) -> dict[str, Opponent]:
        """Leaves out a read mode that an earlier run showed to be clearly the slower."""
        known = {
            mode: steps["all"].seconds
            for mode, opponent in by_mode.items()
            if (steps := saved(self.settings, opponent))
        }
        return {
            mode: opponent
            for mode, opponent in by_mode.items()
            if mode not in known or known[mode] <= SAME * min(known.values())
        }


def our_checkpoint(
    settings: Settings,
    name: str,
    prepare: Callable[[Project], object],
    workloads: Sequence[Workload],
) -> Checkpoint:
    def fill(folder: Path) -> None:
        prepare(Project(settings.binary, folder))

    recipe = "\n".join([settings.build, *(each.recipe for each in workloads)])
    return Checkpoint(settings, name, fill, recipe)
