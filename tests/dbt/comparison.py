"""What a build left behind, in a form that both sides share, and how two of them differ."""

import math
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from uuid import UUID

SAMPLES = 5


@dataclass
class Contents:
    """A table's columns, as names and Iceberg types, and its rows."""

    columns: list
    rows: list

    @classmethod
    def of(cls, columns, arrow):
        values = ([comparable(value) for value in column.to_pylist()] for column in arrow.columns)
        return cls(columns, list(zip(*values, strict=True)))


@dataclass
class Outcome:
    # By "schema.table". One that cannot be read has the error's text for contents.
    tables: dict = field(default_factory=dict)
    # By (kind, name). The value is a list, as two packages may use one name.
    verdicts: dict = field(default_factory=dict)
    errors: list = field(default_factory=list)

    def judge(self, kind, name, status, failures=None):
        # dbt gives no useful count for a pass, a unit test or a source's age.
        counted = kind == "test" and status in ("warn", "fail")
        verdict = f"{status} {failures}" if counted else status
        self.verdicts[kind, name] = sorted([*self.verdicts.get((kind, name), []), verdict])

    @property
    def blocks_publishing(self):
        verdicts = (verdict for named in self.verdicts.values() for verdict in named)
        return bool(self.errors) or any(one.startswith(("fail", "error")) for one in verdicts)


@dataclass
class Report:
    dbt: Outcome
    reble: Outcome
    # Each name's differences: none where the sides agree.
    tables: dict
    tests: dict

    @property
    def differences(self):
        named = {**self.tables, **self.tests}
        return [f"{name}: {text}" for name, texts in named.items() for text in texts]

    @property
    def problems(self):
        return [
            *(f"dbt failed: {error}" for error in self.dbt.errors),
            *(f"reble failed: {error}" for error in self.reble.errors),
            *self.differences,
        ]

    def __str__(self):
        counts = []
        for label, named in (("tables", self.tables), ("tests", self.tests)):
            different = sum(map(bool, named.values()))
            counts.append(f"{label}: {len(named) - different} equal, {different} different")
        return "\n".join([*self.problems, *counts])


def comparable(value):
    if isinstance(value, float):
        # The order of a sum decides its last digits.
        return "NaN" if math.isnan(value) else float(f"{value:.13g}")
    if isinstance(value, dict):
        return tuple(map(comparable, value.items()))
    if isinstance(value, list | tuple):
        return tuple(map(comparable, value))
    return str(value) if isinstance(value, UUID) else value


def is_recent(value):
    if not isinstance(value, datetime):
        return False
    moment = value if value.tzinfo else value.replace(tzinfo=timezone.utc)
    return abs(moment - datetime.now(timezone.utc)) < timedelta(hours=1)


def without_clock(rows, places):
    """In the columns at `places`, recent times become their rank, and texts only "not NULL".

    Other times stay, since a snapshot mixes the clock with its source's times and with an end date.
    """
    recent = {row[place] for row in rows for place in places if is_recent(row[place])}
    order = sorted(recent, key=lambda moment: moment.replace(tzinfo=None))
    ranks = {moment: f"clock {rank}" for rank, moment in enumerate(order, 1)}

    def masked(value):
        return "not NULL" if isinstance(value, str) else ranks.get(value, value)

    return [
        tuple(masked(value) if place in places else value for place, value in enumerate(row))
        for row in rows
    ]


def table_differences(dbt, reble, clock_columns=()):
    if dbt is None or reble is None:
        return [f"only {'reble' if dbt is None else 'dbt'} has it"]
    if unreadable := [side for side in (dbt, reble) if isinstance(side, str)]:
        return unreadable
    names, reble_names = ([name for name, _ in side.columns] for side in (dbt, reble))
    found = []
    if names != reble_names:
        found.append(f"columns are {names} in dbt, {reble_names} in reble")
    reble_types = dict(reble.columns)
    for name, kind in dbt.columns:
        if reble_types.get(name, kind) != kind:
            found.append(f"{name} is {kind} in dbt, {reble_types[name]} in reble")

    shared = [name for name in names if name in reble_names]
    clock_places = {place for place, name in enumerate(shared) if name in clock_columns}

    def multiset(rows, own_names):
        places = [own_names.index(name) for name in shared]
        rows = [tuple(row[place] for place in places) for row in rows]
        return Counter(without_clock(rows, clock_places))

    expected, actual = multiset(dbt.rows, names), multiset(reble.rows, reble_names)
    for side, extra in (("dbt", expected - actual), ("reble", actual - expected)):
        if extra:
            samples = "".join(f"\n    {row}" for row in sorted(extra, key=repr)[:SAMPLES])
            found.append(f"{extra.total()} rows only in {side}, of {shared}:{samples}")
    return found


def compare(dbt, reble, clock=None):
    """`clock` lists, by table, the columns whose values depend on when the build ran."""
    tables = {
        name: table_differences(
            dbt.tables.get(name), reble.tables.get(name), (clock or {}).get(name, ())
        )
        for name in sorted({*dbt.tables, *reble.tables})
    }
    tests = {}
    for key in sorted({*dbt.verdicts, *reble.verdicts}):
        expected, actual = (", ".join(side.verdicts.get(key, ["absent"])) for side in (dbt, reble))
        same = expected == actual
        tests[" ".join(key)] = [] if same else [f"{expected} in dbt, {actual} in reble"]
    return Report(dbt, reble, tables, tests)
