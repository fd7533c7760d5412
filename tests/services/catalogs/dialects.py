"""Layers that give Apache's server the habits of other REST catalogs, as their makers describe."""

from __future__ import annotations

import json
import re
from dataclasses import replace

from mocks import OAuth2, rest_changes, rest_error, with_prefix
from proxy import Forward, Request, Response, json_response


def starts_table(request: Request) -> bool:
    return request.method == "POST" and request.path.endswith("/tables")


def with_body(request: Request, body: dict, target: str | None = None) -> Request:
    return replace(request, body=json.dumps(body).encode(), target=target or request.target)


def new_names(request: Request) -> list[str]:
    """The table name or the namespace's levels that a request would bring into being."""
    if starts_table(request):
        return [request.json["name"]]
    if request.path.endswith("/tables/rename"):
        return [request.json["destination"]["name"]]
    return request.json["namespace"] if starts_namespace(request) else []


def starts_namespace(request: Request) -> bool:
    return request.method == "POST" and request.path.endswith("/namespaces")


def nests_namespace(request: Request) -> bool:
    return starts_namespace(request) and len(request.json["namespace"]) > 1


def new_properties(request: Request) -> dict[str, str]:
    if starts_table(request):
        return request.json.get("properties", {})
    updates = [update for some in rest_changes(request).values() for update in some]
    return {
        k: v for u in updates if u["action"] == "set-properties" for k, v in u["updates"].items()
    }


def like_s3_tables(request: Request, forward: Forward) -> Response:
    """No staging, transactions or nesting, few characters in names, and no drop without a purge."""
    if request.path == "/v1/config":
        return json_response({"defaults": {}, "overrides": {}})
    body = request.json if request.body else {}
    names = [*request.path.split("/"), body.get("name", ""), *body.get("namespace", [])]
    if any(name.startswith("_") for name in names):
        return rest_error(400, "BadRequestException", "A name begins with a letter or a digit")
    if not all(re.fullmatch("[0-9a-z_]{1,255}", name) for name in new_names(request)):
        return rest_error(400, "BadRequestException", "A name has only a-z, 0-9 and _")
    if nests_namespace(request) or request.query.get("parent"):
        return rest_error(400, "BadRequestException", "A namespace has one level")
    if {"type": "assert-create"} in body.get("requirements", []):
        return rest_error(404, "NoSuchTableException", "Only a table that exists takes a commit")
    if body.get("stage-create") or request.path.endswith("/transactions/commit"):
        return rest_error(400, "BadRequestException", "Not supported")
    if request.method == "DELETE" and request.query.get("purgeRequested") != "true":
        return rest_error(400, "BadRequestException", "A drop must purge")
    return forward(request)


def like_polaris_without_sts(request: Request, forward: Forward) -> Response:
    loads = request.method == "GET" and "/tables/" in request.path
    response = forward(request)
    asks = "x-iceberg-access-delegation" in request.headers
    if asks and response.status == 200 and (loads or starts_table(request)):
        return rest_error(400, "IllegalArgumentException", "Credential vending was requested")
    return response


class LikeLakekeeper:
    """Stores a staged table, and applies the creating commit on top of it.

    It refuses "+" in a name and the properties that move files, and purges unless told not to.
    """

    def __init__(self):
        self.staged: dict[str, dict] = {}

    def __call__(self, request: Request, forward: Forward) -> Response:
        if any("+" in name for name in new_names(request)):
            return rest_error(400, "InvalidTableName", "A name has no +")
        if moving := {"write.data.path", "write.metadata.path"} & set(new_properties(request)):
            return rest_error(409, "FailedToSetProperties", f"{min(moving)} is not supported")
        if request.method == "DELETE" and "purgeRequested" not in request.query:
            return forward(replace(request, target=f"{request.path}?purgeRequested=true"))
        if starts_table(request) and request.json["stage-create"]:
            name = request.json["name"]
            stored = request.json | {"name": f"staged_{name}", "stage-create": False}
            response = forward(with_body(request, stored))
            self.staged[name] = response.json["metadata"]
            return json_response({"metadata": self.staged[name]})
        if not request.body or {"type": "assert-create"} not in request.json.get(
            "requirements", []
        ):
            return forward(request)

        final = request.json["identifier"]
        if final["name"] not in self.staged:
            return rest_error(404, "NoSuchTableException", "No table was staged under that name")
        move = {"source": final | {"name": f"staged_{final['name']}"}, "destination": final}
        assert forward(with_body(request, move, "/v1/tables/rename")).status < 300
        updates = without_repeats(request.json["updates"], self.staged.pop(final["name"]))
        return forward(with_body(request, request.json | {"requirements": [], "updates": updates}))


def without_repeats(updates: list[dict], table: dict) -> list[dict]:
    """Lakekeeper takes a part that the table has already for the one just added. Java does not."""
    parts = {
        "add-schema": ("schema", "schemas"),
        "add-spec": ("spec", "partition-specs"),
        "add-sort-order": ("sort-order", "sort-orders"),
    }
    kept, remaining = [], iter(updates)
    for update in remaining:
        own, stored = parts.get(update["action"], (None, None))
        if own and update[own]["fields"] == table[stored][0]["fields"]:
            assert next(remaining)["action"].startswith("set-")
        else:
            kept.append(update)
    return kept


class LikeBigLake:
    """Bills a project, keeps namespaces flat, and has no route for renames or transactions."""

    WAREHOUSE, PROJECT = "gs://lake", "billed"
    MISSING = ("/rename", "/transactions/commit", "/views")

    def __call__(self, request: Request, forward: Forward) -> Response:
        if request.headers.get("x-goog-user-project") != self.PROJECT:
            return rest_error(403, "ForbiddenException", "x-goog-user-project names no project")
        if nests_namespace(request):
            return rest_error(400, "BadRequestException", "A namespace has one level")
        if any(route in request.path for route in self.MISSING):
            return Response(404)
        response = with_prefix(self.WAREHOUSE, "projects/1/catalogs/lake")(request, forward)
        if request.path != "/v1/config" or response.status != 200:
            return response
        routes = [r for r in response.json["endpoints"] if not any(m in r for m in self.MISSING)]
        return json_response(response.json | {"endpoints": routes})


def like_open_catalog(catalog: str) -> list:
    """Snowflake's hosted Polaris: a client's id and secret, and a principal role as the scope."""
    return [OAuth2("/v1/oauth/tokens", "PRINCIPAL_ROLE:ALL"), with_prefix(catalog, catalog)]


def like_horizon(database: str, role: str, secret: str) -> list:
    """Snowflake's own tables: a secret with no client's id, and a role as the scope."""
    login = OAuth2("/v1/oauth/tokens", f"session:role:{role}")
    login.client = (None, secret)
    return [login, with_prefix(database, database)]
