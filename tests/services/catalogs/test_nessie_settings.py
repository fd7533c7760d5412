"""Nessie's two addresses, its base branch and its credentials."""

import sys

import pytest
import test_conformance as conformance
from nessie import thorough

pytestmark = pytest.mark.parametrize("backend", ["nessie"])


@thorough
def test_a_python_revision_reaches_pyiceberg_from_nessies_own_uri(project, nessie_proxy):
    def without_s3fs(request, forward):
        response = forward(request)
        response.body = response.body.replace(b"py-io-impl", b"unused")
        return response

    def uncompressed(request, forward):
        request.headers.pop("accept-encoding", None)
        return forward(request)

    nessie_proxy.layers = [without_s3fs, uncompressed]
    project.set({"uri": f"{nessie_proxy.url}/api/v2", "warehouse": "s3://lake/nessie"})
    project.append("kilns", id=[1])
    project.write("migrations/0001_status.py", conformance.PYTHON_REVISION)

    project.reble("schema", "migrate", env={"REBLE_PYTHON": sys.executable})

    assert project.rows("kilns") == [(1, "cold"), (2, "new")]


@thorough
def test_the_servers_storage_credentials_are_enough(project):
    project.set({key: None for key in project.properties if key.startswith("s3.")})

    assert project.reble("init", "--check").data["capabilities"]["storage_write"]
    project.walk_the_loop()


@thorough
def test_nessies_own_uri_and_another_base_branch(project):
    project.nessie.fork("staging")
    own = {"uri": f"{project.nessie.url}/api/v2", "ref": "staging"}
    project.set(own)
    file = project.write("raw.csv", "id\n1\n")
    assert "warehouse" in project.reble("load", "raw", file, code=2).error
    project.set({"warehouse": "s3://lake/nessie"})
    main = project.nessie.main()
    project._catalog = project.on("staging")

    project.walk_the_loop()
    project.write("migrations/0001_drop.sql", "-- upgrade\ndrop table raw;\n")
    (project.root / "models/kept.sql").unlink()
    project.reble("schema", "migrate")
    assert not project.has_table("raw")
    project.reble("schema", "rollback", "--target", 0)

    assert project.values("raw") == [1, 2, 3]
    assert project.nessie.main() == main


@thorough
def test_what_cannot_work_is_refused_before_any_write(project):
    project.append("raw", id=[1])
    project.nessie.fork("frozen", "TAG")
    project.write("migrations/0001_v3.sql", "-- upgrade\ncreate table t (at timestamp_ns);\n")
    assert "format version 3" in project.reble("schema", "migrate", code=1).error
    assert not project.has_table("t")

    before = project.nessie.heads()
    for change, words in [
        ({"ref": "frozen"}, "its uri leads to the Nessie branch main"),
        ({"uri": f"{project.nessie.url}/api/v2"}, "frozen is a tag"),
        ({"ref": "missing"}, "cannot find the Nessie branch missing"),
        ({"ref": "main", "reff": "frozen"}, "reff is no catalog property; did you mean ref?"),
    ]:
        project.set(change)
        assert words in project.reble("query", "from raw", code=2).error
    assert project.nessie.heads() == before
