"""Our program and the Python tool do the same work in turn, from projects prepared alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from bench import peer
from bench.checkpoint import Checkpoint
from bench.process import Cost, medians
from bench.project import Project
from bench.report import Row, ahead_of, no_slower_than
from bench.settings import Settings, installed
from bench.workload import Workload

ROUNDS = 3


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


class Duel:
    """The Python tool's prepared project is kept between runs, until `workloads` change."""

    def __init__(
        self,
        settings: Settings,
        name: str,
        prepare: Callable[[Project], object],
        workloads: Sequence[Workload],
    ) -> None:
        self._settings = settings
        self._name = name
        self._recipe = "\n".join([str(installed("peer")), *(each.recipe for each in workloads)])
        self._ours = Checkpoint(
            settings, name, lambda folder: prepare(Project(settings.binary, folder))
        )
        self._theirs = Checkpoint(
            settings,
            f"{name}-peer",
            lambda folder: prepare(peer.project(settings, folder)),
            self._recipe,
        )

    def our_project(self) -> Project:
        return Project(self._settings.binary, self._ours.restore())

    def measure(
        self, work: str, act: Callable[[Project], Cost], factor: float, limit: Limit | None = None
    ) -> Outcome:
        """The first run times both of the Python tool's read modes, and later runs the faster."""
        settings = self._settings
        notes = settings.cached(
            f"{self._name}-read-modes-{settings.scale:g}", self._recipe, lambda _: None
        )
        note = notes / "".join(filter(str.isalnum, work))
        known = note.read_text() if note.exists() else None
        modes = [known] if known in peer.read_modes(settings) else peer.read_modes(settings)

        def theirs(mode: str) -> Cost:
            return act(peer.project(settings, self._theirs.restore(), mode))

        actions: list[Callable[[], Cost]] = [partial(theirs, mode) for mode in modes]
        actions.append(lambda: act(self.our_project()))
        actions += [limit.action] if limit else []
        costs = medians(actions, settings.rounds(ROUNDS))

        by_mode = dict(zip(modes, costs, strict=False))
        faster = min(modes, key=lambda mode: by_mode[mode].seconds)
        note.write_text(faster)
        ours = costs[len(modes)]
        rows = [Row(f"{work}: {peer.NAME}, `read_mode: {mode}`", by_mode[mode]) for mode in modes]
        rows.append(ahead_of(peer.NAME, work, ours, by_mode[faster], factor))
        if limit:
            rows.append(Row(f"{work}: {limit.what}", costs[-1]))
            rows.append(no_slower_than(f"{work}: against that", ours, costs[-1], limit.factor))
        return Outcome(ours, by_mode[faster], rows)
