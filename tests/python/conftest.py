import os
import sys
from pathlib import Path

import pytest

# The end-to-end harness has the offline settings, and a project that PyIceberg can inspect.
sys.path.append(str(Path(__file__).parents[1] / "e2e"))

from harness import OFFLINE
from pyiceberg.catalog.sql import SqlCatalog
from rest_server import serve_catalog
from revisions import Revisions


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No real credentials, settings or working folder."""
    for name in list(os.environ):
        if name.startswith(("REBLE_", "PYICEBERG_", "AWS_")) and name != "REBLE_BIN":
            monkeypatch.delenv(name)
    for name, value in {**OFFLINE, "HOME": str(tmp_path / "home"), "USER": "ana"}.items():
        monkeypatch.setenv(name, value)
    # Child processes must find the packages from any folder.
    search_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, search_path)))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def catalog(tmp_path):
    """A SQLite catalog with the empty namespace `sales`."""
    opened = SqlCatalog(
        "local", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{tmp_path}/warehouse"
    )
    opened.create_namespace("sales")
    yield opened
    opened.engine.dispose()


@pytest.fixture
def rest_catalog(catalog):
    """The same catalog, through PyIceberg's REST client."""
    with serve_catalog(catalog) as client:
        yield client


@pytest.fixture
def revisions(tmp_path, catalog):
    return Revisions(tmp_path / "migrations", catalog)
