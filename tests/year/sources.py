"""The input tables: the rows that they must have, and their deliveries by Spark and PyIceberg."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from random import Random
from typing import Any

import pyarrow as pa

from year.lake import Lake

Row = tuple[Any, ...]
ROWS = 30
REGIONS = 5
CHANGES = 3  # Of each of insert, update and delete, so that a table keeps its size.
MERGE_ON_READ = {f"write.{verb}.mode": "merge-on-read" for verb in ("merge", "update", "delete")}


@dataclass
class Source:
    name: str
    columns: dict[str, pa.DataType]
    rows: dict[int, Row] = field(default_factory=dict)

    def create(self, lake: Lake, dice: Random, properties: dict[str, str]) -> None:
        lake.catalog.create_table(self.name, pa.schema(self.columns), properties=properties)
        self._write_with_pyiceberg(lake, self._first_rows(dice, lake.clock.today), [])

    def deliver(self, lake: Lake, dice: Random, by_spark: bool) -> None:
        written, deleted = self._changes(dice, lake.clock.today)
        (self._write_with_spark if by_spark else self._write_with_pyiceberg)(lake, written, deleted)

    def _first_rows(self, dice: Random, today: date) -> list[Row]:
        raise NotImplementedError

    def _changes(self, dice: Random, today: date) -> tuple[list[Row], list[int]]:
        """The new and changed rows, and the keys of those to delete."""
        raise NotImplementedError

    def _write_with_pyiceberg(self, lake: Lake, written: list[Row], deleted: list[int]) -> None:
        records = [dict(zip(self.columns, row, strict=True)) for row in written]
        with lake.catalog.load_table(self.name).transaction() as transaction:
            if old := [*deleted, *(row[0] for row in written if row[0] in self.rows)]:
                transaction.delete(f"id in ({', '.join(map(str, old))})")
            transaction.append(pa.Table.from_pylist(records, pa.schema(self.columns)))
        self._note(written, deleted)

    def _write_with_spark(self, lake: Lake, written: list[Row], deleted: list[int]) -> None:
        marked = [(*row, False) for row in written] + [(*self.rows[key], True) for key in deleted]
        values = ", ".join(f"({', '.join(map(_literal, row))})" for row in marked)
        lake.spark.sql(
            f"merge into lake.{self.name} t"
            f" using (select * from values {values} as v({', '.join(self.columns)}, gone)) s"
            " on t.id = s.id when matched and s.gone then delete"
            " when matched then update set * when not matched then insert *"
        )
        self._note(written, deleted)

    def _note(self, written: list[Row], deleted: list[int]) -> None:
        self.rows = {key: row for key, row in self.rows.items() if key not in deleted}
        self.rows |= {row[0]: row for row in written}


class Regions(Source):
    def __init__(self) -> None:
        super().__init__("raw.regions", {"id": pa.int64(), "name": pa.string()})

    def _first_rows(self, dice: Random, today: date) -> list[Row]:
        return [(key, f"region {key}") for key in range(REGIONS)]

    def _changes(self, dice: Random, today: date) -> tuple[list[Row], list[int]]:
        return [(dice.randrange(REGIONS), f"region of {today}")], []


class Orders(Source):
    """Revisions rename its fourth column, and add and drop a sixth."""

    def __init__(self, number: int):
        numbers = dict.fromkeys(("id", "region", "amount"), pa.int64())
        columns = numbers | {"status": pa.string(), "day": pa.date32()}
        super().__init__(f"raw.orders_{number}", columns)

    @property
    def status_column(self) -> str:
        return list(self.columns)[3]

    def rename_status(self, name: str) -> str:
        """Like the two below, it returns the revision that does the same to the table."""
        old = self.status_column
        self.columns = {name if key == old else key: kind for key, kind in self.columns.items()}
        return f"ALTER TABLE {self.name} RENAME COLUMN {old} TO {name};"

    def add_or_drop_note(self) -> str:
        if self.columns.pop("note", None) is not None:
            self.rows = {key: row[:-1] for key, row in self.rows.items()}
            return f"ALTER TABLE {self.name} DROP COLUMN note;"
        self.columns["note"] = pa.string()
        self.rows = {key: (*row, None) for key, row in self.rows.items()}
        return f"ALTER TABLE {self.name} ADD COLUMN note string;"

    def raise_amounts(self) -> str:
        self.rows = {key: (*row[:2], row[2] + 1, *row[3:]) for key, row in self.rows.items()}
        return f"UPDATE {self.name} SET amount = amount + 1;"

    def _row(self, dice: Random, key: int, day: date) -> Row:
        region = dice.choice([*range(REGIONS + 1), None])
        status = dice.choice(["open", "paid", "paid", "void"])
        return (key, region, dice.randrange(1000), status, day, "noted")[: len(self.columns)]

    def _first_rows(self, dice: Random, today: date) -> list[Row]:
        return [self._row(dice, key, today - timedelta(key % 5)) for key in range(ROWS)]

    def _changes(self, dice: Random, today: date) -> tuple[list[Row], list[int]]:
        touched = dice.sample(sorted(self.rows), 2 * CHANGES)
        changed = [self._row(dice, key, self.rows[key][4]) for key in touched[:CHANGES]]
        # Some arrive later than any model looks back.
        first = max(self.rows) + 1
        new = [self._row(dice, first + n, today - timedelta(n * n)) for n in range(CHANGES)]
        return changed + new, touched[CHANGES:]


def _literal(value: object) -> str:
    if isinstance(value, date):
        return f"date '{value}'"
    return "null" if value is None else repr(value)
