"""Apache Polaris, by its own APIs. REBLE_POLARIS names the quarkus-run.jar of the one to test."""

from __future__ import annotations

import json
import os
from uuid import uuid4

import pytest
import requests
from harness import TIMEOUT_SECONDS
from polaris_server import ROOT_CREDENTIAL
from servers import BUCKET, REGION, Servers, url

thorough = pytest.mark.skipif("REBLE_POLARIS" not in os.environ, reason="REBLE_POLARIS is not set")

SCOPE = "PRINCIPAL_ROLE:ALL"


class Polaris:
    def __init__(self, address: str, servers: Servers):
        self.url, self.servers = address, servers

    def call(self, method: str, path: str, body: dict) -> dict:
        """As the root principal."""
        client, secret = ROOT_CREDENTIAL.split(":")
        form = {"grant_type": "client_credentials", "scope": SCOPE}
        form |= {"client_id": client, "client_secret": secret}
        tokens = f"{self.url}/api/catalog/v1/oauth/tokens"
        token = requests.post(tokens, form, timeout=TIMEOUT_SECONDS).json()["access_token"]
        reply = requests.request(
            method,
            f"{self.url}/api/{path}",
            json=body,
            headers={"Authorization": f"Bearer {token}"},
            timeout=TIMEOUT_SECONDS,
        )
        assert reply.ok, reply.text
        return reply.json() if reply.content else {}

    def new_catalog(self, vends: bool = True) -> dict[str, str]:
        """The properties of an empty catalog. They hold MinIO's keys only if it vends none."""
        name = f"lake_{uuid4().hex}"
        location = f"s3://{BUCKET}/{name}"
        storage = {"storageType": "S3", "allowedLocations": [location], "region": REGION}
        storage |= {"endpoint": url(self.servers.s3), "pathStyleAccess": True}
        storage |= {"stsUnavailable": not vends}
        catalog = {"name": name, "type": "INTERNAL", "storageConfigInfo": storage}
        catalog["properties"] = {"default-base-location": location}
        self.call("POST", "management/v1/catalogs", {"catalog": catalog})
        return {
            "type": "rest",
            "uri": f"{self.url}/api/catalog",
            "warehouse": name,
            "credential": self.new_principal(name, "CATALOG_MANAGE_CONTENT"),
            "scope": SCOPE,
            "oauth2-server-uri": f"{self.url}/api/catalog/v1/oauth/tokens",
            **({} if vends else self.servers.storage()),
        }

    def new_principal(self, catalog: str, *privileges: str) -> str:
        """The credential of one who has these privileges on the whole catalog, and no others."""

        def manage(method: str, path: str, **body: dict) -> dict:
            return self.call(method, f"management/v1/{path}", body)

        name = f"user_{uuid4().hex}"
        named, roles = {"name": name}, f"catalogs/{catalog}/catalog-roles"
        keys = manage("POST", "principals", principal=named)["credentials"]
        manage("POST", "principal-roles", principalRole=named)
        manage("PUT", f"principals/{name}/principal-roles", principalRole=named)
        manage("POST", roles, catalogRole=named)
        manage("PUT", f"principal-roles/{name}/catalog-roles/{catalog}", catalogRole=named)
        for privilege in privileges:
            grant = {"type": "catalog", "privilege": privilege}
            manage("PUT", f"{roles}/{name}/grants", grant=grant)
        return f"{keys['clientId']}:{keys['clientSecret']}"

    def attach(self, catalog: str, target: str, kind: str, content: dict) -> None:
        """Gives a policy to a table, as in `a.b`, to a namespace, or with "" to the catalog."""
        name, path = f"policy_{uuid4().hex}", target.split(".") if target else []
        policies = f"catalog/polaris/v1/{catalog}/namespaces/default/policies"
        policy = {"name": name, "type": f"system.{kind}", "content": json.dumps(content)}
        self.call("POST", policies, policy)
        level = ["catalog", "namespace", "table-like"][min(len(path), 2)]
        self.call("PUT", f"{policies}/{name}/mappings", {"target": {"type": level, "path": path}})
