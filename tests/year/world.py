"""All that the simulation knows at the end of a day, and its saving."""

import pickle
import shutil
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from random import Random

from year.growth import Figures
from year.models import GROUP, Model, project_models
from year.oracle import Expected
from year.sources import Orders, Regions, Source


@dataclass(frozen=True)
class Branch:
    name: str
    model: Model  # As edited.
    opened: datetime
    last_day: int


@dataclass(frozen=True)
class Regret:
    """A promote that will be reverted."""

    promote: str
    model: Model  # As it was.
    day: int


@dataclass
class World:
    is_dbt: bool
    dice: Random
    models: dict[str, Model]  # As published.
    orders: list[Orders]
    regions: Regions = field(default_factory=Regions)
    day: int = 0
    tables: dict[str, Expected] = field(default_factory=dict)
    # For each recent promote, oldest first, what its tables held before it.
    replaced: dict[str, dict[str, Expected]] = field(default_factory=dict)
    branches: dict[str, Branch] = field(default_factory=dict)  # By person.
    regret: Regret | None = None
    revisions: int = 0
    writes: dict[str, int] = field(default_factory=dict)  # Of each command, when it last ran.
    figures: Figures = field(default_factory=Figures)
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def sources(self) -> list[Source]:
        return [self.regions, *self.orders]


def new_world(is_dbt: bool, models: int, seed: int) -> World:
    orders = [Orders(number) for number in range(models // GROUP)]
    return World(is_dbt, Random(seed), project_models(models, is_dbt), orders)


def save(world: World, live: Path, saved: Path) -> None:
    """The servers are idle between days, so a copy of their files is whole."""
    (live / "world.pickle").write_bytes(pickle.dumps(world))
    partial = saved.with_name("saving")
    _copy(live, partial)
    shutil.rmtree(saved, ignore_errors=True)
    partial.rename(saved)


def restore(saved: Path, live: Path) -> World:
    _copy(saved, live)
    world: World = pickle.loads((live / "world.pickle").read_bytes())
    return world


def _copy(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    # MinIO writes its own folder at any time, and makes it anew when it is missing.
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".minio.sys", "*.so"))
