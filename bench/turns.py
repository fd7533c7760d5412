"""Times our program and other tools in turn, and saves the others' figures for later runs."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from bench.process import Cost, median
from bench.settings import Settings, machine

Steps = dict[str, Cost]
PEER_RUNS = 3


@dataclass(frozen=True)
class Opponent:
    """Another tool's way to do some work. Its saved figures hold while `recipe` is the same."""

    name: str
    recipe: str
    action: Callable[[], Steps]


def one_step(action: Callable[[], Cost]) -> Callable[[], Steps]:
    return lambda: {"all": action()}


def take_turns(
    settings: Settings,
    rounds: int,
    actions: Sequence[Callable[[], Steps]],
    opponents: Sequence[Opponent] = (),
) -> list[Steps]:
    """The medians of each action, and then of each opponent."""
    settings.stop_if_preparing()
    rounds = settings.rounds(rounds)
    figures = [saved(settings, each) if settings.reuse_peers else None for each in opponents]
    our_runs: list[list[Steps]] = [[] for _ in actions]
    their_runs: list[list[Steps]] = [[] for _ in opponents]
    their_rounds = settings.peer_repeats or PEER_RUNS
    for turn in range(max(rounds, their_rounds)):
        if turn < rounds:
            for action, runs in zip(actions, our_runs, strict=True):
                runs.append(action())
        for opponent, known, runs in zip(opponents, figures, their_runs, strict=True):
            if known is None and turn < their_rounds:
                runs.append(opponent.action())
                _save(settings, opponent, _medians(runs))
    theirs = [known or _medians(runs) for known, runs in zip(figures, their_runs, strict=True)]
    return [*map(_medians, our_runs), *theirs]


def costs_in_turn(
    settings: Settings,
    rounds: int,
    actions: Sequence[Callable[[], Cost]],
    opponents: Sequence[Opponent] = (),
) -> list[Cost]:
    """The same for work of `one_step`."""
    steps = take_turns(settings, rounds, list(map(one_step, actions)), opponents)
    return [each["all"] for each in steps]


def saved(settings: Settings, opponent: Opponent) -> Steps | None:
    file = _file(settings, opponent)
    if not file.exists():
        return None
    kept = json.loads(file.read_text())
    if (kept["recipe"], kept["machine"]) != (opponent.recipe, machine()):
        return None
    return {step: replace(Cost(**cost), reused=True) for step, cost in kept["steps"].items()}


def _save(settings: Settings, opponent: Opponent, steps: Steps) -> None:
    file = _file(settings, opponent)
    file.parent.mkdir(parents=True, exist_ok=True)
    costs = {step: asdict(cost) for step, cost in steps.items()}
    file.write_text(json.dumps({"recipe": opponent.recipe, "machine": machine(), "steps": costs}))


def _file(settings: Settings, opponent: Opponent) -> Path:
    name = "-".join(re.findall(r"\w+", opponent.name.lower()))
    return settings.figures / "peers" / f"{name}.json"


def _medians(runs: list[Steps]) -> Steps:
    return {step: median([steps[step] for steps in runs]) for step in runs[0]}
