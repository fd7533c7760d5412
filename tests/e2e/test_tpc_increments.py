"""TPC-H's and TPC-DS's queries as models, maintained through inserts and deletes.

The queries and the data come from the PyPI packages of DuckDB's extensions.
"""

from importlib.resources import files

import duckdb
import pytest

ROUNDS = 2
# Each round deletes one of a table's slices, and inserts one that was held back.
SLICES = 25
# Calendars do not change, and to lose one of a few stores or regions would empty most results.
CALENDARS = ("date_dim", "time_dim")
FEWEST_ROWS_TO_CHANGE = 100


class Suite:
    def __init__(self, project, name, generator):
        self.project = project
        self.duck = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        self.duck.execute(f"load '{folder}/{name}.duckdb_extension'")
        self.duck.execute(f"call {generator}(sf = 0.01)")
        queries = self.duck.sql(f"select query_nr, query from {name}_queries()").fetchall()
        self.models = {f"q{number:02}": sql for number, sql in queries}
        sizes = dict(
            self.duck.sql("select table_name, estimated_size from duckdb_tables").fetchall()
        )
        self.tables = list(sizes)
        self.changing = [
            table
            for table, rows in sizes.items()
            if rows >= FEWEST_ROWS_TO_CHANGE and table not in CALENDARS
        ]

    def rows(self, table, slices):
        sql = f"from {table} where hash(rowid) % {SLICES} in {list(slices)}"
        return self.duck.sql(sql).to_arrow_table()

    def publish(self):
        for table in self.tables:
            held_back = ROUNDS if table in self.changing else 0
            self.project.append(table, self.rows(table, range(held_back, SLICES)))
        for model, sql in self.models.items():
            self.project.model(model, sql)
        self.project.publish()

    def change(self, turn):
        for name in self.changing:
            table = self.project.table(name)
            table.overwrite(self.rows(name, [*range(turn), *range(ROUNDS, SLICES - turn - 1)]))
            table.append(self.rows(name, [turn]))


def outcome(result):
    reason = result.get("reason") or ""
    if result["status"] == "skipped":
        return "skipped"
    if result["mode"] != "incremental":
        return "full"
    if "computed over all rows" in reason or "all rows were read once" in reason:
        return "all rows"
    return "maintained"


# TPC-H's q22 compares each customer with the mean of all, so a change to one concerns them all.
@pytest.mark.parametrize(
    ("name", "generator", "queries", "least"),
    [("tpch", "dbgen", 22, 21), ("tpcds", "dsdgen", 99, 95)],
)
def test_the_queries_are_maintained(project, name, generator, queries, least):
    suite = Suite(project, name, generator)
    assert len(suite.models) == queries
    suite.publish()
    for turn in range(ROUNDS):
        suite.change(turn)
        results = project.publish("--refresh", "--incremental", "always", "--verify").results

    # The first round may read all rows, to store totals. So the last one is judged.
    assert set(results) == set(suite.models)
    outcomes = {model: outcome(result) for model, result in results.items()}
    report = "\n".join(
        f"{model}: {outcomes[model]}: {result.get('why_full') or result['reason']}"
        for model, result in sorted(results.items())
        if outcomes[model] != "maintained"
    )
    maintained, skipped = map(list(outcomes.values()).count, ["maintained", "skipped"])
    print(f"{name}: {maintained} maintained and {skipped} skipped of {queries}\n{report}")
    assert "full" not in outcomes.values(), report
    assert maintained + skipped >= least, report
    assert skipped <= queries // 10, report
