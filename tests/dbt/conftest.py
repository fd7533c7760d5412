import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
pytest.register_assert_rewrite("harness")

from harness import OFFLINE, REBLE, ROOT  # noqa: E402
from parity import Pair  # noqa: E402

PROJECTS = Path(__file__).with_name("projects")

os.environ.update(OFFLINE, DO_NOT_TRACK="1")


def pytest_sessionstart(session):
    if not REBLE.is_file():
        raise pytest.UsageError(f"{REBLE} does not exist: run make, or set REBLE_BIN")


@pytest.fixture(scope="session")
def oldest_python():
    """A Python with the oldest dbt-core that reble supports, and no adapter."""
    pins = Path(__file__).with_name("requirements-oldest.txt")
    folder = subprocess.check_output([sys.executable, ROOT / "tools/toolchain.py", pins], text=True)
    return Path(folder.strip()) / "bin/python"


@pytest.fixture
def open_pair(tmp_path):
    opened = []

    def open_pair(name, **options):
        opened.append(Pair(PROJECTS / name, tmp_path, **options))
        return opened[-1]

    yield open_pair
    for pair in opened:
        pair.close()
