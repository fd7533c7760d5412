"""Unity Catalog's open-source server, by its own API. REBLE_UNITY=1 runs its tests."""

from __future__ import annotations

import os
from pathlib import Path
from uuid import uuid4

import pytest
import requests
from harness import TIMEOUT_SECONDS

thorough = pytest.mark.skipif("REBLE_UNITY" not in os.environ, reason="REBLE_UNITY is not set")


def new_unity_catalog(address: str, folder: Path) -> dict[str, str]:
    """The properties of an empty catalog, whose tables go in that project's warehouse."""
    name, api = f"lake_{uuid4().hex}", f"{address}/api/2.1/unity-catalog"
    catalog = {"name": name, "storage_root": (folder / "lake/warehouse").as_uri()}
    reply = requests.post(f"{api}/catalogs", json=catalog, timeout=TIMEOUT_SECONDS)
    assert reply.ok, reply.text
    return {"type": "rest", "uri": f"{api}/iceberg", "warehouse": name}
