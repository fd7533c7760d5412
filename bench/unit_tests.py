"""200 unit tests of 40 models that each join two tables, with a catalog and without one."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from bench.process import Cost, expect
from bench.project import Project
from bench.report import Row
from bench.settings import Settings
from bench.turns import costs_in_turn

ROUNDS = 5
TARGET_SECONDS = 5
TESTS_OF_A_MODEL = 5
MODEL = """-- key: region
select region, count(*) as orders, sum(amount) + {number} as revenue, max(note) as note
from raw_orders
join raw_customers using (customer_id)
where status <> 'cancelled' and ordered_on <= current_date
group by region
"""


def measure(settings: Settings) -> list[Row]:
    models = settings.scaled(40, least=2)
    count = models * TESTS_OF_A_MODEL
    known, unknown = (_project(settings, name, models) for name in ("known", "unknown"))
    _load_inputs(known)

    def run_tests(project: Project) -> Cost:
        done = project.reble("test")
        expect("results", [test["status"] for test in done.data["tests"]], ["passed"] * count)
        return done.cost

    costs = costs_in_turn(settings, ROUNDS, [lambda: run_tests(known), lambda: run_tests(unknown)])
    return [
        Row(
            f"{count} unit tests{how}",
            cost,
            f"{cost.seconds:.1f} s",
            f"under {TARGET_SECONDS} s",
            cost.seconds < TARGET_SECONDS,
        )
        for how, cost in zip(("", ", with an empty catalog"), costs, strict=True)
    ]


def _project(settings: Settings, name: str, models: int) -> Project:
    project = Project(settings.binary, settings.scratch(f"unit-tests-{name}")).create()
    (project.folder / "tests").mkdir()
    for number in range(models):
        project.write_model(f"model_{number}", MODEL.format(number=number))
        tests = [_test(number, case) for case in range(TESTS_OF_A_MODEL)]
        lines = ["unit_tests:", *(f"  - {json.dumps(test)}" for test in tests)]  # JSON is YAML.
        (project.folder / f"tests/model_{number}.yml").write_text("\n".join(lines))
    return project


def _test(number: int, case: int) -> dict[str, object]:
    statuses = ["paid", "paid", "paid", "cancelled"]
    orders = [
        {"customer_id": n % 2, "status": status, "amount": case + n, "ordered_on": "2024-12-01"}
        for n, status in enumerate(statuses)
    ]
    customers = [{"customer_id": 0, "region": "north"}, {"customer_id": 1, "region": "south"}]
    expected = [
        {"region": "north", "orders": 2, "revenue": 2 * case + 2 + number},
        {"region": "south", "orders": 1, "revenue": case + 1 + number},
    ]
    return {
        "name": f"case_{case}",
        "model": f"model_{number}",
        "given": [
            {"input": "raw_orders", "rows": orders},
            {"input": "raw_customers", "rows": customers},
        ],
        "expect": {"rows": expected},
    }


def _load_inputs(project: Project) -> None:
    day = pa.array([0], pa.date32())
    tables = {
        "raw_orders": pa.table(
            {"customer_id": [1], "status": ["a"], "amount": [1], "ordered_on": day, "note": ["a"]}
        ),
        "raw_customers": pa.table({"customer_id": [1], "region": ["north"]}),
    }
    for name, rows in tables.items():
        pq.write_table(rows, file := project.folder / f"{name}.parquet")
        project.append(name, [file])
