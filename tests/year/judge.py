"""Compares the tables on main, as PyIceberg reads them, with what they must hold."""

from collections.abc import Iterable

from year import Fault
from year.lake import Lake
from year.oracle import Expected, differences, rows_of
from year.sources import Source
from year.world import World


class Judge:
    def __init__(self, world: World, lake: Lake):
        self.world, self.lake = world, lake

    def take_in(self, source: Source) -> None:
        """Reads an input for the oracle. Upkeep and revisions write to it, so it is judged too."""
        found = self.lake.read(source.name)
        delivered = Expected(found.schema, list(source.rows.values()))
        if found.column_names != list(source.columns):
            raise Fault(f"{source.name} has the columns {found.column_names}")
        if wrong := differences(found, delivered, "table"):
            raise Fault(f"{source.name}: {wrong[:5]}")
        self.world.counts["tables compared"] += 1
        self.world.tables[source.name] = Expected(found.schema, rows_of(found))

    def wrong(self, names: Iterable[str], tables: dict[str, Expected]) -> dict[str, list[str]]:
        found = {}
        for name in names:
            kind = self.world.models[name].kind
            found[name] = differences(self.lake.read(name), tables[name], kind)[:5]
            self.world.counts["tables compared"] += 1
        return {name: lines for name, lines in found.items() if lines}

    def check(self, names: Iterable[str]) -> None:
        if wrong := self.wrong(names, self.world.tables):
            raise Fault(f"wrong rows: {wrong}")

    def check_all_or_none(self, names: list[str], after: dict[str, Expected]) -> None:
        if self.wrong(names, self.world.tables) and (wrong := self.wrong(names, after)):
            raise Fault(f"a kill left main neither as it was nor as it will be: {wrong}")

    def check_everything(self) -> None:
        for source in self.world.sources:
            self.take_in(source)
        self.check(self.world.models)
        self.world.counts["checks of every table"] += 1

    def prove_alert(self) -> None:
        """Doubles a row in a table of each kind, which the check must then find."""
        filled = [m for m in self.world.models.values() if self.world.tables[m.name].rows]
        names = {model.kind: model.name for model in filled}.values()
        for name in names:
            self.lake.catalog.load_table(name).append(self.lake.read(name).slice(0, 1))
        if unseen := set(names) - set(self.wrong(names, self.world.tables)):
            raise Fault(f"the check did not see a doubled row in {unseen}")
