"""The nightly job from Python, on a catalog without transactions, where a promote is journalled."""

import pytest
from harness import Project
from rest_server import serve_catalog

from reble import errors
from reble.core import Reble


def test_a_refresh_holds_back_stores_its_failure_and_can_be_reverted(tmp_path):
    project = Project(tmp_path)
    project.append("raw", id=[1, 2])
    project.model("ids", "from raw")
    project.model("small", "from ids", check="id < 9")
    project.model("evens", "from raw where id % 2 = 0")
    with serve_catalog(project.catalog) as rest:
        project.write("reble.yml", f"warehouse:\n  catalog: {{type: rest, uri: '{rest.uri}'}}\n")
        reble = Reble(project.root)
        reble.run(change_set="main")
        project.append("raw", id=[10, 12])

        with pytest.raises(errors.PromoteBlocked) as raised:
            reble.run(
                change_set="local", refresh=True, keep_going=True, expect="max-row-growth=100%"
            )

        run = raised.value.payload["data"]
        assert "journal" in run["published"]["atomicity"]
        held = {entry["model"]: entry["cause"] for entry in run["held_back"]}
        assert held == {"evens": "expectation", "small": "check"}
        assert [project.values(name) for name in ("ids", *held)] == [[1, 2, 10, 12], [2], [1, 2]]
        assert all(set(project.refs(name)) == {"main"} for name in ("raw", "ids", *held))

        reble.run(change_set="main", models="evens")
        failure = reble.status(change_set="main")["data"]["health"]["failed_refresh"]
        assert [entry["model"] for entry in failure["models"]] == ["small"]

        reble.revert(run["published"]["promote"])
        assert project.values("ids") == [1, 2]
    project.close()
