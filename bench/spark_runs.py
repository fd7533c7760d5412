"""A run on the Spark engine, against the same statements given to Spark directly.

Also independent models side by side, against one at a time.
"""

import json
import os
import re
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench import events
from bench.answers import Answers
from bench.process import Cost, medians, run
from bench.project import NAMESPACE, Project
from bench.report import Row, faster_than, no_slower_than, under_memory
from bench.settings import Settings
from bench.upkeep import spark_installation
from bench.workload import Workload

ROUNDS = 3
# Both DuckDB and Spark take these as they stand.
MODELS = {
    "stg_events": """select id as event_id, customer_id, upper(page) as page,
cast(amount * 2 as decimal(12, 2)) as gross, cast(happened_at as date) as happened_on
from events where amount >= 0""",
    "customers": """select customer_id, count(*) as visits,
cast(sum(gross) as decimal(18, 2)) as spent from stg_events group by customer_id""",
    "daily": """select happened_on, page, count(*) as visits, max(gross) as largest
from stg_events group by happened_on, page""",
    "regulars": """select event_id, gross, visits
from stg_events join customers on stg_events.customer_id = customers.customer_id
where visits > 5""",
}
INDEPENDENT = {
    f"share_{number}": f"""select page, count(*) as visits, max(amount) as largest
from events where id % 8 = {number} group by page"""
    for number in range(8)
}
ONE_AT_A_TIME = {"REBLE_ENGINES__DUCKDB__PARALLEL_MODELS": "1"}


class OwnPeak(threading.Thread):
    """The peak RSS of our program alone. What `wait4` reports would be Java's."""

    def __init__(self, program: Path) -> None:
        super().__init__()
        self.program, self.bytes, self.done = program.resolve(), 0, threading.Event()

    def run(self) -> None:
        while not self.done.wait(0.5):
            for process in Path("/proc").glob("[0-9]*"):
                try:
                    if (process / "exe").readlink() == self.program and (
                        found := re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())
                    ):
                        self.bytes = max(self.bytes, int(found[1]) * 1024)
                except OSError:
                    continue  # It has ended, or is someone else's.


def measure(settings: Settings) -> list[Row]:
    rows = settings.scaled(10_000_000, least=100)
    inputs = {"events": events.data_files(settings, rows)}
    chain, apart = Workload(inputs, MODELS), Workload(inputs, INDEPENDENT)
    chain_answers, apart_answers = Answers(settings, chain), Answers(settings, apart)
    python, jars, java = spark_installation()
    settings.stop_if_preparing()
    variables = java | {"SPARK_LOCAL_IP": "127.0.0.1", "REBLE_PYTHON": str(python)}
    shared = {
        "spark.driver.extraClassPath": os.pathsep.join(jars),
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
    }

    def fresh(name: str, workload: Workload, more: dict[str, str]) -> Project:
        project = Project(settings.binary, settings.scratch(name), variables | more).create()
        workload.install(project)
        return project

    def ours(workload: Workload, answers: Answers, more: dict[str, str]) -> Cost:
        project = fresh("spark-ours", workload, more)
        config = json.loads((file := project.folder / "reble.yml").read_text())
        config["engines"]["spark"] = {"settings": shared | {"packages": ""}}
        file.write_text(json.dumps(config | {"lineage": {"dialect": "spark"}}))
        (peak := OwnPeak(settings.binary)).start()
        try:
            cost = project.reble("run", "--engine", "spark").cost
        finally:
            peak.done.set()
        answers.check_iceberg(project, "local")
        return replace(cost, peak_bytes=peak.bytes)

    def direct() -> Cost:
        project = fresh("spark-direct", chain, {})
        catalog = {
            "": "org.apache.iceberg.spark.SparkCatalog",
            ".type": "jdbc",
            ".uri": f"jdbc:sqlite:{project.folder}/catalog.db",
            ".warehouse": f"file://{project.warehouse}",
            ".table-default.write.parquet.compression-level": "1",
        }
        own = {f"spark.sql.catalog.reble{key}": value for key, value in catalog.items()}
        statements = [
            f"use reble.{NAMESPACE}",
            *(f"create table {name} as {sql}" for name, sql in MODELS.items()),
        ]
        job = project.folder / "job.json"
        job.write_text(
            json.dumps(
                {
                    "settings": shared | own | {"spark.sql.session.timeZone": "UTC"},
                    "statements": statements,
                }
            )
        )
        cost = run(
            [python, Path(__file__).with_name("spark_direct.py"), job], project.folder, variables
        ).cost
        chain_answers.check_iceberg(project)
        return replace(cost, peak_bytes=None)

    with_us, without, side_by_side, in_turn = medians(
        [
            partial(ours, chain, chain_answers, {}),
            direct,
            partial(ours, apart, apart_answers, {}),
            partial(ours, apart, apart_answers, ONE_AT_A_TIME),
        ],
        settings.rounds(ROUNDS),
    )
    work = f"Run of {len(MODELS)} models over {rows:,} rows on Spark"
    return [
        no_slower_than(work, with_us, "The same statements in Spark", without, 1.15),
        under_memory(work, with_us, 300_000_000),
        faster_than(
            f"Run of {len(INDEPENDENT)} independent models over {rows:,} rows on Spark",
            side_by_side,
            "One at a time",
            in_turn,
            1,
        ),
    ]
