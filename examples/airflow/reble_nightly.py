"""Brings main up to date with its inputs every night, and discards expired data branches.

Workers need `reble` on PATH, and the Airflow variable `reble_project` must name a checkout of main.
"""

import subprocess
from datetime import datetime, timedelta, timezone

from airflow.sdk import DAG, Variable, task
from airflow.sdk.exceptions import AirflowFailException

# Bad config, a failed check or edited model, a model that cannot be parsed: a retry mends none.
LASTING_FAILURES = {2, 4, 6}


def reble(*arguments: str) -> None:
    done = subprocess.run(
        ["reble", *arguments],
        cwd=Variable.get("reble_project"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    print(done.stdout)
    if done.returncode in LASTING_FAILURES:
        raise AirflowFailException(f"reble exited {done.returncode}")
    done.check_returncode()


def refresh() -> None:
    reble("run", "--refresh", "--change-set", "local")


def clean_up() -> None:
    reble("gc")


with DAG(
    "reble_nightly",
    schedule="17 3 * * *",
    start_date=datetime(2025, 1, 1, tzinfo=timezone.utc),
    catchup=False,
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(minutes=5)},
):
    # As a teardown it runs after a failed refresh too, and does not turn that run green.
    task(refresh)() >> task(clean_up)().as_teardown()
