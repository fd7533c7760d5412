"""The example DAG, run by Airflow itself. AIRFLOW_BIN names that program."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import OFFLINE, REBLE, ROOT, Project

os.environ.update(OFFLINE)


class Airflow:
    def __init__(self, project: Project):
        self.home = project.folder / "airflow"
        self.env = project.env | {
            "PATH": f"{REBLE.parent}:{project.env['PATH']}",
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "examples/airflow"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW_VAR_REBLE_PROJECT": str(project.root),
            "DO_NOT_TRACK": "1",
            "SCARF_ANALYTICS": "false",
        }

    def cli(self, *args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [os.environ["AIRFLOW_BIN"], *args],
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=280,
        )

    def last_run(self) -> dict[str, tuple[str, int]]:
        """Each task's state and number of tries."""
        with closing(sqlite3.connect(self.home / "airflow.db")) as database:
            rows = database.execute(
                "select task_id, state, try_number from task_instance"
                " where run_id = (select run_id from dag_run order by id desc limit 1)"
            )
            return {name: (state, tries) for name, state, tries in rows}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path).configure()
    yield project
    project.close()


def test_new_rows_are_published_and_a_failed_check_fails_the_run_without_a_retry(project):
    project.append("raw_orders", id=[1], amount=[10])
    project.model("orders", "from raw_orders", check="amount >= 0")
    project.publish()
    airflow = Airflow(project)
    setup = airflow.cli("db", "migrate")
    assert setup.returncode == 0, setup.stdout

    project.append("raw_orders", id=[2], amount=[20])
    good = airflow.cli("dags", "test", "reble_nightly")
    assert good.returncode == 0, good.stdout
    assert airflow.last_run() == {"refresh": ("success", 1), "clean_up": ("success", 1)}
    assert project.values("orders") == [1, 2]

    project.append("raw_orders", id=[3], amount=[-30])
    bad = airflow.cli("dags", "test", "reble_nightly")
    assert bad.returncode == 1, bad.stdout
    assert "amount >= 0" in bad.stdout
    assert airflow.last_run() == {"refresh": ("failed", 1), "clean_up": ("success", 1)}
    assert project.values("orders") == [1, 2]
