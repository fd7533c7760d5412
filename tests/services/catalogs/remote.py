"""A throwaway project on one of the running servers."""

from __future__ import annotations

import json
import os
import re
from contextlib import closing, suppress
from pathlib import Path

import psycopg2
import requests
from harness import TIMEOUT_SECONDS, Project
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.exceptions import NoSuchNamespaceError
from servers import BUCKET, CLOSED, POSTGRES_PASSWORD, Servers, url

BACKENDS = ["sqlite", "sqlite-s3", "postgres", "rest", "rest-no-transactions", "glue"]
BACKENDS += ["hive"] if "REBLE_HIVE" in os.environ else []  # Else test_hive.py runs a few.
BACKENDS += ["nessie"] if "REBLE_NESSIE" in os.environ else []
# These also run the suites of races and of a change to a source.
SLOW_REST = [
    name for name in ("polaris", "gravitino", "unity") if f"REBLE_{name.upper()}" in os.environ
]
BACKENDS += SLOW_REST
JOURNALLED = ["rest-no-transactions", "glue", "hive", "gravitino", "unity"]

# The servers' secrets, and those of the mocks, which all start with "hush".
SECRET = re.compile(rf"-secret-key|{POSTGRES_PASSWORD}|hush-|PRIVATE KEY")


def properties_of(backend: str, servers: Servers, folder: Path) -> dict[str, str]:
    sqlite = {"type": "sql", "uri": f"sqlite:///{folder}/lake/catalog.db"}
    return {
        "sqlite": sqlite | {"warehouse": f"file://{folder}/lake/warehouse"},
        "sqlite-s3": sqlite | {"warehouse": f"s3://{BUCKET}/{folder.name}"} | servers.storage(),
        **servers.catalogs(),
    }[backend]


def namespaces(catalog: Catalog, parent: tuple[str, ...] = ()) -> list[tuple[str, ...]]:
    """All of them, children first."""
    children = [child for child in catalog.list_namespaces(parent) if child != parent]
    return [space for child in children for space in (*namespaces(catalog, child), child)]


def empty_rest_catalog(properties: dict[str, str]) -> dict[str, str]:
    with load_catalog("reble", **properties) as catalog:
        # A parent that was never created goes with its last child.
        for space in filter(catalog.namespace_exists, namespaces(catalog)):
            for table in catalog.list_tables(space):
                catalog.drop_table(table)
            with suppress(NoSuchNamespaceError):
                catalog.drop_namespace(space)
    return properties


def empty_catalog(backend: str, servers: Servers) -> None:
    if backend == "postgres":
        uri = servers.catalogs()[backend]["uri"].replace("+psycopg2", "")
        with closing(psycopg2.connect(uri)) as database, database, database.cursor() as cursor:
            cursor.execute("drop schema public cascade; create schema public")
    elif backend == "glue":
        reset = f"{url(servers.glue)}/moto-api/reset"
        requests.post(reset, timeout=TIMEOUT_SECONDS).raise_for_status()
    elif backend.startswith("rest"):
        empty_rest_catalog(servers.catalogs()[backend])


class RemoteProject(Project):
    """Every command is also checked for secrets in its output, and `.reble/` at the end."""

    def __init__(self, folder: Path, properties: dict[str, str], name="project", user="ana"):
        super().__init__(folder, name, user)
        self.properties = dict(properties)
        self.reader_properties = dict(properties)
        self.namespace = "default"
        self.env["GCE_METADATA_HOST"] = CLOSED

    def configure(self, extra: str = "", git_sync: bool = False) -> RemoteProject:
        self.write(
            "reble.yml",
            "version: 1\n"
            "warehouse:\n"
            f"  catalog: {json.dumps(self.properties)}\n"
            f"  namespace: {self.namespace}\n"
            "branching:\n"
            f"  git_sync: {str(git_sync).lower()}\n" + extra,
        )
        return self

    def set(self, changes: dict[str, str | None]) -> None:
        """Change reble's catalog properties, and not PyIceberg's. None removes one."""
        merged = self.properties | changes
        self.properties = {key: value for key, value in merged.items() if value is not None}
        self.configure()

    def write_pyiceberg_config(self) -> None:
        """Move the catalog from reble.yml to where `init` looks for it."""
        (self.root / "reble.yml").unlink()
        lines = [f"    {key}: {json.dumps(value)}" for key, value in self.properties.items()]
        (self.home / ".pyiceberg.yaml").write_text("\n".join(["catalog:", "  reble:", *lines]))

    def open_shop(self) -> None:
        self.append(f"{self.namespace}.raw_orders", id=[1, 2, 3], amount=[10, 20, 30])
        self.model("orders", "select id, amount from raw_orders where amount > 10", key="id")
        self.model("totals", "select sum(amount)::bigint as total from orders")

    def walk_the_loop(self) -> None:
        """Load, run, diff and promote on an empty catalog, and check what PyIceberg reads."""
        self.reble("load", "raw", self.write("raw.csv", "id\n1\n2\n3\n"))
        self.model("kept", "select id from raw where id > 1", key="id")
        self.reble("run")
        self.forget()
        assert self.reble("diff").diffs["kept"]["added"] == 2
        self.reble("promote")
        assert self.values(f"{self.namespace}.raw") == [1, 2, 3]
        assert self.values(f"{self.namespace}.kept") == [2, 3]

    def branches(self) -> list[str]:
        return [branch["data_branch"] for branch in self.reble("branch", "list").data["branches"]]

    def cli(self, *args, **options):
        done = super().cli(*args, **options)
        assert not SECRET.search(done.stdout + done.stderr), done.stdout + done.stderr
        return done

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None:
            self._catalog = load_catalog("reble", **self.reader_properties)
        return self._catalog

    def fingerprint(self) -> dict[str, str]:
        """The metadata file of each table in the project's namespace."""
        tables = self.catalog.list_tables(self.namespace)
        return {table[-1]: self.catalog.load_table(table).metadata_location for table in tables}

    def close(self) -> None:
        if self._catalog is not None:
            self._catalog.close()
        for file in filter(Path.is_file, self.root.glob(".reble/**/*")):
            assert not SECRET.search(file.read_text(errors="replace")), file
