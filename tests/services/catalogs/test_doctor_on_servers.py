"""`reble doctor` says what a server refuses, and leaves no table and no file."""

import time
from email.utils import formatdate

import pytest
from mocks import OAuth2, glue_action, glue_error, requiring, rest_error, s3_error, without_refs
from pyarrow.fs import FileSelector
from servers import CLOSED

FORBIDDEN = rest_error(403, "ForbiddenException")


def doctor(project, code: int) -> dict[str, dict]:
    """The checks that neither passed nor were skipped."""
    reply = project.reble("doctor", code=code)
    return {c["name"]: c for c in reply.data["checks"] if c["status"] in ("warning", "failed")}


def tables(project) -> list:
    return project.catalog.list_tables("default")


@pytest.mark.parametrize("backend", ["postgres", "rest", "rest-no-transactions", "glue"])
def test_a_sound_catalog_passes_and_keeps_nothing(project, backend):
    project.append("raw", id=[1])

    reply = project.reble("doctor")

    others = {c["name"]: c["status"] for c in reply.data["checks"] if c["status"] != "passed"}
    assert others == ({} if backend in ("postgres", "rest") else {"transactions": "warning"})
    assert tables(project) == [("default", "raw")]
    (written,) = [c for c in reply.data["checks"] if c["name"] == "write files"]
    folder = project.table("raw").io.new_input(written["message"].split()[-1])
    left = folder._filesystem.get_file_info(FileSelector(folder._path, True, True))
    assert [each.path for each in left if each.is_file] == []


def test_a_catalog_out_of_reach(project):
    project.set({"uri": f"http://{CLOSED}"})

    assert list(doctor(project, 2)) == ["reach"]


def test_a_wrong_secret_is_refused_and_not_shown(project, catalog_proxy):
    catalog_proxy.layers.append(OAuth2("/v1/oauth/tokens", "catalog"))
    project.set({"credential": "reble:hush-wrong"})

    assert list(doctor(project, 2)) == ["credentials"]


def test_it_goes_on_past_refs_and_renames_and_still_drops_its_table(project, catalog_proxy):
    no_renames = requiring(lambda request: not request.path.endswith("/rename"), FORBIDDEN)
    catalog_proxy.layers += [without_refs, no_renames]

    found = doctor(project, 2)

    assert list(found) == ["refs", "rename tables"]
    assert "TABLE_DROP" in found["rename tables"]["hint"]
    assert tables(project) == []


def test_a_table_that_it_may_not_drop_is_named(project, catalog_proxy):
    catalog_proxy.layers.append(requiring(lambda request: request.method != "DELETE", FORBIDDEN))

    found = doctor(project, 2)

    ((_, left),) = tables(project)
    assert list(found) == ["drop tables"]
    assert f"drop default.{left} by hand" in found["drop tables"]["hint"]


@pytest.mark.parametrize("backend", ["glue"])
def test_a_missing_glue_action_is_named(project, catalog_proxy):
    refusal = glue_error(400, "AccessDeniedException")
    catalog_proxy.layers.append(requiring(lambda r: glue_action(r) != "CreateTable", refusal))

    found = doctor(project, 2)

    assert list(found) == ["create tables"]
    assert "glue:CreateTable" in found["create tables"]["hint"]


@pytest.mark.parametrize("backend", ["sqlite-s3"])
@pytest.mark.parametrize(
    ("refused", "check", "action", "code"),
    [
        (lambda request: request.method == "PUT", "write files", "s3:PutObject", 2),
        (lambda request: "list-type" in request.query, "list files", "s3:ListBucket", 0),
        (lambda request: request.method == "DELETE", "delete files", "s3:DeleteObject", 0),
    ],
)
def test_a_missing_storage_action_is_named(project, storage_proxy, refused, check, action, code):
    storage_proxy.layers.append(requiring(lambda r: not refused(r), s3_error(403, "AccessDenied")))

    assert action in doctor(project, code)[check]["hint"]
    assert tables(project) == []


@pytest.mark.parametrize("backend", ["sqlite-s3"])
def test_a_wrong_clock(project, storage_proxy):
    def an_hour_later(request, forward):
        response = forward(request)
        response.headers["date"] = formatdate(time.time() + 3600, usegmt=True)
        return response

    storage_proxy.layers.append(an_hour_later)

    assert "60 minutes behind" in doctor(project, 2)["clock"]["message"]
