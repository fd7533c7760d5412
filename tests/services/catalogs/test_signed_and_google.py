"""A catalog that signs requests to MinIO for its clients, and one behind Google's login."""

import json
from urllib.parse import urlsplit

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from mocks import requiring, rest_changes, rest_error
from proxy import Fault, json_response
from servers import ACCESS_KEY, SECRET_KEY

NO_KEYS = dict.fromkeys(["s3.access-key-id", "s3.secret-access-key"])


class Signer:
    """Signs for the bearer of a table's token, within that table's folder."""

    def __init__(self, settings: dict[str, str]):
        self.settings = settings
        self.methods = []

    def __call__(self, request, forward):
        if request.path == "/v1/sign":
            return self.sign(request.json, request.headers.get("authorization", ""))
        response = forward(request)
        if response.status != 200 or rest_changes(request) or "metadata" not in response.json:
            return response
        token = "hush-" + response.json["metadata"]["location"].removeprefix("s3:/")
        return json_response(response.json | {"config": self.settings | {"token": token}})

    def sign(self, wanted: dict, bearer: str):
        if not urlsplit(wanted["uri"]).path.startswith(bearer.removeprefix("Bearer hush-") + "/"):
            return rest_error(403, "ForbiddenException", "Not this table's")
        self.methods.append(wanted["method"])
        headers = {name: ",".join(values) for name, values in wanted["headers"].items()}
        signed = AWSRequest(wanted["method"], wanted["uri"], headers)
        signed.context["client_config"] = Config(s3={"payload_signing_enabled": False})
        auth = S3SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY), "s3", wanted["region"])
        auth._should_sha256_sign_payload = lambda _: False
        auth.add_auth(signed)
        headers = {name: [value] for name, value in signed.headers.items()}
        return json_response({"uri": wanted["uri"], "headers": headers})


@pytest.fixture
def signer(catalog_proxy):
    signer = Signer({"s3.remote-signing-enabled": "true", "s3.signer.endpoint": "v1/sign"})
    catalog_proxy.layers = [signer]
    return signer


@pytest.mark.parametrize("names", ["java", "pyiceberg", "spec"])
def test_a_catalog_signs_for_a_client_without_keys(project, catalog_proxy, signer, names):
    if names == "pyiceberg":
        signer.settings = {"s3.signer": "S3V4RestSigner", "s3.signer.endpoint": "sign"}
        signer.settings["s3.signer.uri"] = f"{catalog_proxy.url}/v1/"
    elif names == "spec":
        signer.settings = {"s3.remote-signing-enabled": "true", "signer.endpoint": "v1/sign"}
    project.set(NO_KEYS)

    project.walk_the_loop()

    assert {"GET", "PUT"} <= set(signer.methods)


def test_an_upload_in_parts_is_signed(project, signer):
    project.set(NO_KEYS)
    project.model("noise", "select id, sha256(id::text) as text from range(600000) t(id)")

    project.publish()

    assert signer.methods.count("POST") == 2
    assert project.table("noise").scan(selected_fields=["id"]).to_arrow().num_rows == 600000


def test_ones_own_keys_win_unless_signing_is_asked_for(project, catalog_proxy, signer):
    project.append("raw", id=[1])
    assert (project.query("from raw"), signer.methods) == ([(1,)], [])

    project.set({"s3.remote-signing-enabled": "true"})
    assert project.query("from raw") == [(1,)]
    assert signer.methods
    assert catalog_proxy.requests[-1].headers["x-iceberg-access-delegation"] == "remote-signing"


def test_a_signer_that_refuses_is_quoted_and_nothing_is_written(project, catalog_proxy, signer):
    project.append("raw", id=[1])
    project.set(NO_KEYS)
    refusal = rest_error(403, "ForbiddenException", "May only read")
    writes = Fault(lambda r: r.path == "/v1/sign" and r.json["method"] == "PUT", refusal, 99)
    catalog_proxy.layers = [writes, signer]

    error = project.reble("load", "raw", project.write("7.csv", "id\n7\n"), code=2).error

    assert "cannot sign PUT" in error and "May only read" in error
    assert project.values("raw") == [1]


@pytest.mark.parametrize("names", ["pyiceberg", "java", "default"])
def test_a_catalog_behind_googles_login(project, catalog_proxy, names):
    tokens = []

    def google(request, forward):
        if request.path != "/token":
            return forward(request)
        assert request.form["refresh_token"] == "hush-refresh"
        tokens.append(f"hush-{len(tokens)}")
        return json_response({"access_token": tokens[-1], "expires_in": 3600})

    def has_token(request) -> bool:
        return bool(tokens) and request.headers.get("authorization") == f"Bearer {tokens[-1]}"

    login = dict.fromkeys(["client_id", "client_secret", "refresh_token"], "hush-refresh")
    file = project.home / "google.json"
    user = login | {"type": "authorized_user", "token_uri": f"{catalog_proxy.url}/token"}
    file.write_text(json.dumps(user))
    unknown = rest_error(401, "NotAuthorizedException")
    expired = Fault(lambda request: "/tables/" in request.path, unknown)
    catalog_proxy.layers = [google, requiring(has_token, unknown), expired]
    if names == "default":
        project.env["GOOGLE_APPLICATION_CREDENTIALS"] = str(file)
    settings = {
        "pyiceberg": {"auth": {"type": "google", "google": {"credentials_path": str(file)}}},
        "java": {"rest.auth.type": "google", "gcp.auth.credentials-path": str(file)},
        "default": {"auth.type": "google"},
    }
    project.set(settings[names])

    project.walk_the_loop()

    assert expired.count == 1
    file.unlink()
    assert "GOOGLE_APPLICATION_CREDENTIALS" in project.reble("query", "from raw", code=2).error
