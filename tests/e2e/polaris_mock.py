"""A mock of the token call and the read calls of Apache Polaris's policy API, on loopback."""

from __future__ import annotations

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

CATALOG = "lake house"
CLIENT_ID = "nightly"
SECRET = "s3cret+of/the:client"
TOKEN = "given-token-7c1f"


class Refused(Exception):
    def __init__(self, status: int, kind: str, message: str):
        self.status = status
        self.body = {"error": {"message": message, "type": kind, "code": status}}


class Polaris:
    """Its refusals quote what they refuse, so that a client which repeats them leaks it."""

    def __init__(self):
        self.url = ""
        self.realm = None
        self.page_size = 100
        self.token_seconds = 3600
        self.uses_per_token = 1000
        self.failure: Refused | None = None
        # Answers the Iceberg REST API, as iceberg_api(method, url, body), if a test needs that.
        self.iceberg_api = None
        self.tokens = {TOKEN: 1000}
        self.grants: list[dict] = []
        self.requests: list[tuple[str, dict]] = []
        self._stored: dict[tuple, dict[str, dict]] = {}
        self._attached: dict[tuple, dict[str, tuple]] = {}

    def attach(self, target: str, kind: str, content=None, *, name=None, **config) -> None:
        """Attach a policy to a table or namespace, or with "" to the catalog."""
        path = tuple(target.split(".")) if target else ()
        content = {"enable": True, "config": config} if content is None else content
        policy = {
            "policy-type": kind if "." in kind else f"system.{kind}",
            "name": name or kind.replace(".", "-"),
            "version": 0,
            "inheritable": True,
            "content": content if isinstance(content, str) else json.dumps(content),
        }
        home = path[:-1] or path or ("default",)
        self._stored.setdefault(home, {})[policy["name"]] = policy
        self._attached.setdefault(path, {})[policy["policy-type"]] = (home, policy)

    def secrets(self) -> list[str]:
        return [SECRET, *self.tokens]

    def respond(self, method: str, target: str, headers, body: str) -> dict:
        url = urlsplit(target)
        query = dict(parse_qsl(url.query))
        if headers.get("Polaris-Realm") != self.realm:
            raise Refused(404, "MissingOrInvalidRealm", "no such realm")
        if (method, url.path) == ("POST", "/api/catalog/v1/oauth/tokens"):
            return self._grant(headers, dict(parse_qsl(body)))
        self._authenticate(headers.get("Authorization", ""))
        if self.iceberg_api and url.path.startswith("/api/catalog/v1/"):
            inner = url._replace(path=url.path.removeprefix("/api/catalog"))
            return self.iceberg_api(method, inner, json.loads(body or "{}"))
        self.requests.append((url.path, query))
        if self.failure:
            raise self.failure
        match method, [unquote(part) for part in url.path.split("/")[1:]]:
            case "GET", ["api", "catalog", "polaris", "v1", prefix, *route] if prefix == CATALOG:
                return self._read(route, query)
        raise Refused(404, "NotFoundException", "no such catalog or route")

    def _grant(self, headers, form: dict) -> dict:
        self.grants.append(form)
        is_form = headers.get("Content-Type", "").startswith("application/x-www-form-urlencoded")
        given = form.get("grant_type"), form.get("client_id"), form.get("client_secret")
        if not is_form or given != ("client_credentials", CLIENT_ID, SECRET):
            refusal = Refused(401, "", "")
            refusal.body = {"error": "unauthorized_client", "error_description": f"not {given}"}
            raise refusal
        token = f"issued-token-{len(self.tokens)}-9d2e"
        self.tokens[token] = self.uses_per_token
        return {"access_token": token, "token_type": "bearer", "expires_in": self.token_seconds}

    def _authenticate(self, header: str) -> None:
        scheme, _, token = header.partition(" ")
        if scheme != "Bearer" or self.tokens.get(token, 0) < 1:
            raise Refused(401, "NotAuthorizedException", f"{token} is not valid")
        self.tokens[token] -= 1

    def _read(self, route: list[str], query: dict) -> dict:
        match route:
            case ["applicable-policies"]:
                return self._page("applicable-policies", self._applicable(query), query)
            case ["namespaces", space, "policies"]:
                levels = space.split("\x1f")
                names = self._stored.get(tuple(levels), {})
                found = [{"namespace": levels, "name": name} for name in names]
                return self._page("identifiers", found, query)
            case ["namespaces", space, "policies", name]:
                if policy := self._stored.get(tuple(space.split("\x1f")), {}).get(name):
                    return {"policy": policy}
        raise Refused(404, "NoSuchPolicyException", "no such policy")

    def _applicable(self, query: dict) -> list[dict]:
        if unknown := set(query) - {"namespace", "target-name", "pageToken", "pageSize"}:
            raise Refused(400, "BadRequestException", f"the mock does not take {unknown}")
        path = tuple(query["namespace"].split("\x1f")) if "namespace" in query else ()
        path += (query["target-name"],) if "target-name" in query else ()
        nearest = {}
        for depth in range(len(path) + 1):
            for kind, (home, policy) in self._attached.get(path[:depth], {}).items():
                nearest[kind] = policy | {"inherited": depth < len(path), "namespace": list(home)}
        return list(nearest.values())

    def _page(self, key: str, items: list, query: dict) -> dict:
        # The token has characters that a client must escape.
        start = int(query.get("pageToken", "0").removeprefix("a+b&c="))
        end = start + self.page_size
        return {key: items[start:end], "next-page-token": f"a+b&c={end}" if items[end:] else None}


@contextmanager
def serve_polaris():
    polaris = Polaris()

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            try:
                status, reply = 200, polaris.respond(self.command, self.path, self.headers, body)
            except Refused as refusal:
                status, reply = refusal.status, refusal.body
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_GET = do_POST = answer

        def log_message(self, *arguments):
            """Keeps stderr quiet."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        polaris.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield polaris
        finally:
            server.shutdown()
