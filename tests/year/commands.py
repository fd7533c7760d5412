"""Runs reble's commands: records their cost, kills some, and judges what they publish."""

from collections.abc import Callable
from datetime import datetime

from year import Fault
from year.checkout import KILLED, Checkout, Outcome
from year.judge import Judge
from year.memory import Span
from year.oracle import Expected, rebuilt
from year.world import World

KILL_CHANCE = 0.1
KEPT_PROMOTES = 20
# What a command says when the killed one before it had done all the work.
ALREADY_DONE = {"promote": 2, "revert": 5}


class Commands:
    def __init__(self, world: World, judge: Judge):
        self.world, self.judge = world, judge
        self._warned: set[str] = set()

    def run(
        self,
        checkout: Checkout,
        label: str,
        *arguments: str,
        after_kill: Callable[[], None] = lambda: None,
        for_files: int | None = None,
    ) -> Outcome:
        """A killed command is repeated, as docs/reference/failures.md tells its user to."""
        world = self.world
        # Both are always drawn, so that the number of requests does not steer the dice.
        is_doomed, point = world.dice.random() < KILL_CHANCE, world.dice.random()
        writes = world.writes.get(label, 0)
        # The last writes are the commits, where a kill can do the most harm.
        kill_at = 1 + int(point**0.5 * writes) if is_doomed and writes else None
        outcome = checkout.reble(list(arguments), kill_at)
        allowed = {0}
        if outcome.code == KILLED:
            world.counts[f"kills of {label}"] += 1
            after_kill()
            outcome = checkout.reble(list(arguments))
            allowed.add(ALREADY_DONE.get(arguments[0], 0))
        else:
            world.writes[label] = outcome.writes
            cost = dict(outcome.cost)
            if for_files:
                requests = cost.pop("storage requests")
                cost["storage requests for 1,000 files"] = 1000 * requests / for_files
            world.figures.add(world.day, label, cost)
        if outcome.code not in allowed:
            raise Fault(f"reble {' '.join(arguments)} exited {outcome.code}\n{outcome.output}")
        world.counts[label] += 1
        for warning in outcome.warnings:
            if warning not in self._warned:
                print(f"day {world.day}, {label}: warning: {warning}")
            self._warned.add(warning)
        return outcome

    def publish(
        self, checkout: Checkout, label: str, *arguments: str, since: datetime | None = None
    ) -> str:
        """Runs a command after which all of main must be up to date. Returns its promote's id."""
        world, hour = self.world, checkout.lake.clock.hour
        before = world.tables
        after = rebuilt(world.models, before, Span(since or hour, hour))
        changed = [name for name in world.models if after[name] is not before.get(name)]
        outcome = self.run(
            checkout,
            label,
            *arguments,
            after_kill=lambda: self.judge.check_all_or_none(changed, after),
        )
        world.tables = after
        self.judge.check(changed)
        if arguments[0] == "run":
            for result in outcome.data.get("results", []):
                world.counts[f"builds by refresh: {result['mode'] or 'skipped'}"] += 1
        reply = outcome.data.get("published", outcome.data)
        promote = str(reply.get("promote") or self.log(checkout)[0]["id"])
        world.replaced.setdefault(promote, {n: before[n] for n in changed if n in before})
        world.replaced = dict(list(world.replaced.items())[-KEPT_PROMOTES:])
        return promote

    def revert(self, checkout: Checkout, promote: str) -> None:
        world = self.world
        remembering = ",".join(n for n, model in world.models.items() if model.kind != "table")
        flags = ["--with-refreshes", "--discard", remembering, "--yes"]
        self.run(checkout, "revert", "revert", promote, *flags)
        restored: dict[str, Expected] = {}
        for entry in self.log(checkout):
            if entry["status"] == "reverted":
                restored |= world.replaced.pop(entry["id"], {})
        if promote in world.replaced:
            raise Fault(f"the promote {promote} stands after its revert")
        world.tables = world.tables | restored
        self.judge.check(restored)

    def log(self, checkout: Checkout) -> list[dict[str, str]]:
        return list(self.run(checkout, "log", "log").data["promotes"])
