"""Layers for the proxy, written from the specifications of REST, OAuth2, Glue, S3 and GCS."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from urllib.parse import unquote

from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from proxy import Forward, Request, Response, json_response
from requests.structures import CaseInsensitiveDict
from servers import ACCESS_KEY, REGION, SECRET_KEY, url

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>[^/]+)/\d{8}/(?P<region>[^/]*)/(?P<service>[^/]+)"
    r"/aws4_request, ?SignedHeaders=(?P<headers>[^,]+), ?Signature=(?P<signature>\w+)"
)


def rest_error(status: int, kind: str, message: str = "Refused by the mock") -> Response:
    return json_response({"error": {"code": status, "type": kind, "message": message}}, status)


def glue_error(status: int, kind: str) -> Response:
    return json_response({"__type": kind, "Message": "Refused by the mock"}, status)


def s3_error(status: int, code: str) -> Response:
    xml = f"<Error><Code>{code}</Code><Message>Refused by the mock</Message></Error>"
    return Response(status, xml.encode(), {"content-type": "application/xml"})


def glue_action(request: Request) -> str:
    return request.headers.get("x-amz-target", "").removeprefix("AWSGlue.")


def rest_changes(request: Request) -> dict[str, list[dict]]:
    """The updates that a request commits, by unqualified table."""
    if request.method == "POST" and request.path.endswith("/transactions/commit"):
        return {c["identifier"]["name"]: c["updates"] for c in request.json["table-changes"]}
    if request.method == "POST" and (match := re.search("/tables/([^/]+)$", request.path)):
        return {match[1]: request.json.get("updates", [])}
    return {}


def commits_to(table: str) -> Callable[[Request], bool]:
    """Matches a REST or Glue request that changes this existing table."""

    def matches(request: Request) -> bool:
        if glue_action(request) == "UpdateTable":
            return request.json["TableInput"]["Name"] == table
        return bool(rest_changes(request).get(table))

    return matches


def is_signed_by(request: Request, key: Credentials, service: str, region: str | None) -> bool:
    """Whether botocore arrives at the same signature. With `region` None, any will do."""
    claim = AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
    if not claim or claim["key"] != key.access_key:
        return False
    hashes = [hashlib.sha256(request.body).hexdigest()] + ["UNSIGNED-PAYLOAD"] * (service == "s3")
    if request.headers.get("x-amz-content-sha256", hashes[0]) not in hashes:
        return False
    if request.headers.get("x-amz-security-token") != key.token:
        return False

    headers = {name: request.headers[name] for name in claim["headers"].split(";")}
    copy = AWSRequest(request.method, f"http://{headers['host']}{request.target}", headers)
    copy.data, copy.context["timestamp"] = request.body, request.headers["x-amz-date"]
    signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(
        key, service, region or claim["region"]
    )
    signer.headers_to_sign = lambda request: request.headers
    text = signer.string_to_sign(copy, signer.canonical_request(copy))
    return signer.signature(text, copy) == claim["signature"]


def to_minio(request: Request, forward: Forward) -> Response:
    """Passes on a storage request that a mock has let in, under MinIO's own keys."""
    kept = ("range", "if-match", "if-none-match", "content-md5")
    headers = {name: request.headers[name] for name in kept if name in request.headers}
    copy = AWSRequest(request.method, url(9) + request.target, headers, request.body)
    S3SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY), "s3", REGION).add_auth(copy)
    signed = CaseInsensitiveDict({**copy.headers, "host": url(9).removeprefix("http://")})
    return forward(replace(request, headers=signed))


def page(items: list, token: str | None) -> tuple[list, str | None]:
    """One item at a time, after a first page with none. Tokens need escaping in a URL."""
    position = int(token.removeprefix("at+/=&")) if token else 0
    following = f"at+/=&{position + 1}" if position < len(items) else None
    return items[max(position - 1, 0) : position], following


# REST


def with_prefix(warehouse: str, prefix: str):
    """Serves only this warehouse, and only under the prefix that its config gives."""

    def layer(request: Request, forward: Forward) -> Response:
        if request.path == "/v1/config":
            if request.query.get("warehouse") != warehouse:
                return rest_error(404, "NoSuchWarehouseException")
            config = forward(request).json
            return json_response(config | {"overrides": config["overrides"] | {"prefix": prefix}})
        if not request.path.startswith(f"/v1/{prefix}/"):
            return rest_error(400, "BadRequestException", "The prefix is missing")
        return forward(replace(request, target=request.target.replace(f"/{prefix}", "", 1)))

    return layer


def with_bare_config(request: Request, forward: Forward) -> Response:
    """A server that names neither its routes nor a namespace separator."""
    if request.path == "/v1/config":
        return json_response({"defaults": {}, "overrides": {}})
    return forward(request)


def with_rest_paging(request: Request, forward: Forward) -> Response:
    field = {"namespaces": "namespaces", "tables": "identifiers"}.get(request.path.split("/")[-1])
    if request.method != "GET" or not field:
        return forward(request)
    whole = forward(replace(request, target=re.sub("page(Token|Size)=[^&]*", "", request.target)))
    if whole.status != 200:
        return whole
    items, token = page(sorted(whole.json[field], key=str), request.query.get("pageToken"))
    return json_response({field: items, "next-page-token": token})


def without_refs(request: Request, forward: Forward) -> Response:
    """A catalog that keeps branches itself, and so allows a table no ref but main."""
    updates = [update for some in rest_changes(request).values() for update in some]
    if any(update.get("ref-name", "main") != "main" for update in updates):
        return rest_error(400, "BadRequestException", "Only main can be set")
    return forward(request)


def requiring(allowed: Callable[[Request], bool], refusal: Response):
    return lambda request, forward: forward(request) if allowed(request) else refusal


class OAuth2:
    """The client credentials grant at `path`, and a check of the token on all other requests."""

    def __init__(self, path: str, scope: str, expired_status: int = 401):
        self.path, self.scope, self.expired_status = path, scope, expired_status
        self.client = ("reble", "hush-a+b&c")
        self.numbers = count()
        self.issued: list[str] = []
        self.expired: list[str] = []

    def expire(self) -> None:
        self.expired = list(self.issued)

    def __call__(self, request: Request, forward: Forward) -> Response:
        if request.path == self.path:
            return self.grant(request)
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if token in self.expired:
            return rest_error(self.expired_status, "AuthenticationTimeoutException")
        if token not in self.issued:
            return rest_error(401, "NotAuthorizedException")
        return forward(request)

    def grant(self, request: Request) -> Response:
        form = request.form
        client = (form.get("client_id"), form.get("client_secret"))
        if client != self.client:
            # Servers do echo what they were sent.
            refusal = {"error": "invalid_client", "error_description": f"Unknown: {client}"}
            return json_response(refusal, 401)
        if (form.get("grant_type"), form.get("scope")) != ("client_credentials", self.scope):
            return json_response({"error": "invalid_request"}, 400)
        token = f"hush-token-{next(self.numbers)}"
        self.issued.append(token)
        return json_response({"access_token": token, "token_type": "bearer", "expires_in": 3600})


@dataclass
class VendedKey:
    credentials: Credentials
    location: str
    expires_at: float
    expired: bool = False


class Vending:
    """`catalog` hands out keys for one table's files each, and `storage` accepts no others."""

    def __init__(self, endpoint: str, field: str = "storage-credentials", lifetime: float = 3600):
        self.endpoint, self.field, self.lifetime = endpoint, field, lifetime
        self.keys: dict[str, VendedKey] = {}
        self.numbers = count()

    def expire(self, as_announced: bool) -> None:
        """Ends every key given so far: once the time that it named has come, or without notice."""
        keys, self.lifetime = list(self.keys.values()), 3600
        if as_announced:
            time.sleep(max(0, max(key.expires_at for key in keys) - time.time()))
        for key in keys:
            key.expired = True

    def issue(self, location: str) -> dict[str, str]:
        number = next(self.numbers)
        credentials = Credentials(f"vended-{number}", f"hush-{number}", f"hush-session-{number}")
        key = VendedKey(credentials, location, time.time() + self.lifetime)
        self.keys[credentials.access_key] = key
        return {
            "s3.access-key-id": credentials.access_key,
            "s3.secret-access-key": credentials.secret_key,
            "s3.session-token": credentials.token,
            "s3.session-token-expires-at-ms": str(int(key.expires_at * 1000)),
        }

    def catalog(self, request: Request, forward: Forward) -> Response:
        if request.path == "/v1/config":
            config = forward(request).json
            route = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials"
            config["endpoints"] += [route] * (self.field == "storage-credentials")
            return json_response(config)

        renewal = self.field == "storage-credentials" and request.path.endswith("/credentials")
        table_path = request.path.removesuffix("/credentials")
        response = forward(replace(request, target=table_path) if renewal else request)
        asked = "vended-credentials" in request.headers.get("x-iceberg-access-delegation", "")
        # The answer to a commit has metadata too, but no place for credentials.
        if response.status != 200 or rest_changes(request) or "metadata" not in response.json:
            return response
        if not (asked or renewal):
            return response

        location = response.json["metadata"]["location"]
        store = {"s3.endpoint": self.endpoint, "s3.path-style-access": "true", "s3.region": REGION}
        if self.field == "config":
            return json_response(response.json | {"config": store | self.issue(location)})
        shorter = {"prefix": "s3://", "config": self.issue("s3://nowhere")}
        keys = {self.field: [shorter, {"prefix": location, "config": self.issue(location)}]}
        return json_response(keys if renewal else response.json | keys | {"config": store})

    def storage(self, request: Request, forward: Forward) -> Response:
        claim = AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
        key = self.keys.get(claim["key"]) if claim else None
        if not key or not is_signed_by(request, key.credentials, "s3", REGION):
            return s3_error(403, "InvalidAccessKeyId")
        if key.expired:
            return s3_error(400, "ExpiredToken")
        path = f"s3:/{unquote(request.path).rstrip('/')}/{request.query.get('prefix', '')}"
        if not path.startswith(key.location + "/"):
            return s3_error(403, "AccessDenied")
        return to_minio(request, forward)


# Glue


class GlueVersions:
    """Refuses an update that does not name the table's current version, which moto lets pass."""

    def __init__(self):
        self.conflicts = 0
        self.lock = threading.Lock()

    def __call__(self, request: Request, forward: Forward) -> Response:
        if glue_action(request) != "UpdateTable":
            return forward(request)
        update = request.json
        name = {"DatabaseName": update["DatabaseName"], "Name": update["TableInput"]["Name"]}
        headers = CaseInsensitiveDict(request.headers)
        headers["x-amz-target"] = "AWSGlue.GetTable"
        with self.lock:
            current = forward(Request("POST", "/", headers, json.dumps(name).encode()))
            if current.status != 200:
                return current
            if update["VersionId"] != current.json["Table"]["VersionId"]:
                self.conflicts += 1
                return glue_error(400, "ConcurrentModificationException")
            return forward(request)


def with_glue_paging(request: Request, forward: Forward) -> Response:
    field = {"GetDatabases": "DatabaseList", "GetTables": "TableList"}.get(glue_action(request))
    if not field:
        return forward(request)
    asked = {key: value for key, value in request.json.items() if key != "NextToken"}
    whole = forward(replace(request, body=json.dumps(asked).encode()))
    if whole.status != 200:
        return whole
    items, token = page(whole.json[field], request.json.get("NextToken"))
    return json_response({field: items} | ({"NextToken": token} if token else {}))


# Google Cloud Storage


class CloudStorage:
    """The XML API over MinIO, for one HMAC key and for the tokens that `/token` gives."""

    HMAC = Credentials("GOOGMOCKKEY", "hush-hmac")
    TOKEN = "hush-google-token"

    def __init__(self, grants: Callable[[dict[str, str]], bool] = lambda form: False):
        self.grants = grants

    def __call__(self, request: Request, forward: Forward) -> Response:
        if request.path == "/token":
            if not self.grants(request.form):
                return json_response({"error": "invalid_grant"}, 400)
            token = {"access_token": self.TOKEN, "token_type": "Bearer", "expires_in": 3599}
            return json_response(token)

        bearer = request.headers.get("authorization") == f"Bearer {self.TOKEN}"
        if not (bearer or is_signed_by(request, self.HMAC, "s3", None)):
            return s3_error(403, "SignatureDoesNotMatch")
        only_in_s3 = ("x-amz-checksum-", "x-amz-sdk-checksum-", "x-amz-trailer")
        if any(name.lower().startswith(only_in_s3) for name in request.headers):
            return s3_error(400, "InvalidArgument")
        if request.method == "PUT" and "if-none-match" in request.headers:
            return s3_error(400, "NotImplemented")
        return to_minio(request, forward)


def unpadded_base64(text: str) -> bytes:
    assert re.fullmatch(r"[\w-]+", text)
    return base64.urlsafe_b64decode(text + "==")
