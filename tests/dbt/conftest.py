import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
pytest.register_assert_rewrite("harness")

from dbt_project import dbt_python  # noqa: E402
from harness import OFFLINE, REBLE, Project  # noqa: E402
from parity import Pair  # noqa: E402

PROJECTS = Path(__file__).with_name("projects")

os.environ.update(OFFLINE, DO_NOT_TRACK="1")


def pytest_sessionstart(session):
    if not REBLE.is_file():
        raise pytest.UsageError(f"{REBLE} does not exist: run make, or set REBLE_BIN")


@pytest.fixture(scope="session")
def oldest_python():
    """A Python with the oldest dbt-core that reble supports, and no adapter."""
    return dbt_python("requirements-oldest.txt")


@pytest.fixture
def open_pair(tmp_path):
    opened = []

    def open_pair(name, **options):
        opened.append(Pair(PROJECTS / name, tmp_path, **options))
        return opened[-1]

    yield open_pair
    for pair in opened:
        pair.close()


@pytest.fixture
def project(tmp_path):
    """With three rows in raw.orders."""
    project = Project(tmp_path).configure()
    project.append("raw.orders", id=[1, 2, 3], amount=[10, 20, 30], kind=["a", "b", "a"])
    yield project
    project.close()
