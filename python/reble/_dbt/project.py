"""Answers the core's requests about one project."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache, cached_property, partial
from importlib.metadata import version
from typing import Any

from reble._bridge import Message
from reble._dbt import checks, graph, steps, trace
from reble._dbt.adapter import file_behind
from reble._dbt.compiler import Ask, NodeCompiler, own_table
from reble._dbt.errors import NotRunnable, line_of, message_of, placed
from reble._dbt.hooks import hooks_of, refuse_option
from reble._dbt.limits import start_of
from reble._dbt.models import model_entry, render_model
from reble._dbt.node_cache import NodeCache
from reble._dbt.session import PACKAGE_FILES, PROJECT_FILES, Session
from reble._dbt.templates import digest
from reble._dbt.trace import Trace
from reble._dbt.unit_tests import render_unit_test
from reble._engines.failure import Failure
from reble.errors import EXIT_LINEAGE

_MAX_DESCRIPTION_BYTES = 2000
_TABLES = ("model", "snapshot", "seed")


def _description(text: str | None) -> str:
    return (text or "").strip().encode()[:_MAX_DESCRIPTION_BYTES].decode(errors="ignore")


class CompiledProject:
    def __init__(self, settings: Message) -> None:
        self._session = Session(settings)
        self._digest_of_file = cache(self._read_digest)

    @cached_property
    def _compiler(self) -> NodeCompiler:
        return NodeCompiler(self._session)

    def watch(self) -> Message:
        return self._session.watched()

    def compile(self) -> Message:
        session, compiler = self._session, self._compiler
        manifest, kept = compiler.manifest, NodeCache(compiler)
        graph.refuse_shared_tables(compiler)
        # dbt leaves a test of a missing model among the others, switched off.
        nodes = [node for _, node in sorted(manifest.nodes.items()) if node.config.enabled]
        others = (manifest.sources, manifest.exposures, manifest.unit_tests)
        listed = [*nodes, *(group[key] for group in others for key in sorted(group))]
        read = {key for node in nodes if node.is_refable for key in node.depends_on_nodes}
        keys = checks.keys_by_test(compiler)
        unit_tests = [test for test in manifest.unit_tests.values() if test.config.enabled]
        freshness = (checks.freshness_entry(compiler, one) for one in manifest.sources.values())
        compiled = {
            "project": {
                "name": session.config.project_name,
                "dbt_version": version("dbt-core"),
                "target": {key: session.target[key] for key in ("name", "schema")},
                "folders": self._folders("model", "snapshot", "seed"),
                "test_folders": self._folders("test"),
                "sources": [
                    {"table": own_table(source), "is_read": key in read}
                    for key, source in sorted(manifest.sources.items())
                    if not file_behind(source)
                ],
                "hooks": self._profile_options()
                + [self._hook(node) for node in nodes if node.resource_type == "operation"],
                "models": [
                    self._model(node, kept, keys) for node in nodes if node.resource_type in _TABLES
                ],
            },
            "tests": {
                "tests": [self._test(node, kept) for node in nodes if node.resource_type == "test"],
                "freshness": list(filter(None, freshness)),
                "unit_tests": sorted(map(self._unit_test, unit_tests), key=lambda one: one["id"]),
            },
            "graph": [graph.node_entry(compiler, node) for node in listed],
        }
        kept.save()
        return compiled | {"environment": sorted(trace.current().environment)}

    def render(self, unique_id: str, ask: Ask) -> Message:
        """A late model or test, or a unit test, as the warehouse makes it now."""
        node = self._compiler.manifest.expect(unique_id)
        ways = {"test": checks.render_test, "unit_test": render_unit_test}
        file = self._file_of(node)
        try:
            entry, rendering = ways.get(node.resource_type, render_model)(self._compiler, node, ask)
        except NotRunnable as reason:
            raise Failure(f"{file}: reble cannot run it: {reason}", code=EXIT_LINEAGE) from None
        if rendering.problem:
            raise Failure(placed(self._session.root, file, rendering.problem), code=EXIT_LINEAGE)
        return entry | {"clock": rendering.clock, "environment": sorted(rendering.used.environment)}

    def _file_of(self, node: Any) -> str:
        return self._session.file_of(node.package_name, node.original_file_path)

    def _unless_refused(self, node: Any, make: Callable[[], Message]) -> Message:
        """What is wrong with one node stops only those who need it."""
        file = self._file_of(node)
        try:
            return make()
        except NotRunnable as reason:
            return {"refusal": f"{file}: reble cannot run {node.name}: {reason}"}
        except Exception as error:
            return {"refusal": placed(self._session.root, file, message_of(error))}

    def _model(self, node: Any, kept: NodeCache, keys: dict[str, list[str]]) -> Message:
        compiler = self._compiler
        entry, used = kept.entry(
            node,
            lambda used: self._unless_refused(node, partial(model_entry, compiler, node, used)),
        )
        if "refusal" in entry:
            kind = "inline" if node.config.materialized == "ephemeral" else "table"
            entry |= {"kind": kind, "sql": ""}
        key = steps.columns_named(node.config.get("unique_key"))
        if key and "snapshot" in entry:
            key.append(entry["snapshot"]["names"]["valid_from"])
        described = {name: _description(one.description) for name, one in node.columns.items()}
        return entry | {
            "id": node.unique_id,
            "table": own_table(node),
            "file": self._file_of(node),
            "reads": compiler.tables_read(node) + entry.get("reads", []),
            "inlines": compiler.inlined(node.unique_id),
            "ingredients": self._ingredients(node, used),
            "environment": sorted(used.environment),
            "has_typed_vars": compiler.templates.is_typed(used.variables),
            "keeps_rows": node.config.full_refresh is False,
            "key": keys.get(node.unique_id) or key,
            "constraints": checks.constraints_of(compiler, node),
            "description": _description(node.description),
            "columns": {name.strip('"`').lower(): text for name, text in described.items() if text},
            "tags": node.tags,
        }

    def _ingredients(self, node: Any, used: Trace) -> dict[str, str]:
        """The files that it is made from, by which git tells whose edit a checkout has."""
        root = self._session.config.project_name
        files = {(root, name) for name in PROJECT_FILES}
        nodes = self._compiler.with_inlined(node)
        for part in (*nodes, *self._compiler.templates.own_macros(used.macros)):
            files.add((part.package_name, part.original_file_path))
            if part.package_name != root:
                files |= {(root, name) for name in PACKAGE_FILES}
        for part in nodes:
            sources = [p for p in self._compiler.parents(part) if p.resource_type == "source"]
            files |= {(source.package_name, source.original_file_path) for source in sources}
            if part.patch_path:
                package, _, path = part.patch_path.partition("://")
                files.add((package, path))
        return dict(sorted(filter(None, (self._digest_of_file(*file) for file in files))))

    def _read_digest(self, package: str, path: str) -> tuple[str, str] | None:
        file = self._session.file_of(package, path)
        if not (self._session.root / file).is_file():
            return None
        content = start_of(self._session.root / file).replace(b"\r", b"")
        return file, hashlib.sha256(content).hexdigest()[:16]

    def _test(self, node: Any, kept: NodeCache) -> Message:
        compiler = self._compiler

        def make(used: Trace) -> Message:
            return self._unless_refused(node, partial(checks.data_test_entry, compiler, node, used))

        return kept.entry(node, make)[0] | {
            "id": node.unique_id,
            "name": node.name,
            "place": checks.place_of_test(compiler, node),
            "model": getattr(node, "attached_node", None),
            "is_warning": str(node.config.severity).lower() != "error",
            "reads": compiler.tables_read(node),
        }

    def _unit_test(self, test: Any) -> Message:
        file = self._file_of(test)
        stated = test.to_dict(omit_none=True)
        line = line_of(self._session.root / file, rf"name:\s*['\"]?{re.escape(test.name)}\b")
        return {
            "id": test.unique_id,
            "name": test.name,
            "file": file,
            "place": f"{file}:{line}",
            "model": test.depends_on_nodes[0],
            "description": test.description,
            "digest": digest([stated.get(key) for key in ("name", "given", "expect", "overrides")]),
        }

    def _hook(self, node: Any) -> Message:
        with trace.tracing(self._compiler.warehouse_for(node)):
            entry = self._unless_refused(
                node, lambda: {"passed_over": hooks_of(self._compiler, node).passed_over}
            )
        return entry | {"id": node.unique_id, "name": node.name}

    def _profile_options(self) -> list[Message]:
        """dbt-duckdb sets these for every model."""
        for name, value in self._session.target["settings"].items():
            try:
                if not name.lower().startswith(("s3_", "azure_", "http_")):
                    refuse_option(self._compiler, "the profile", name.lower(), str(value))
            except NotRunnable as reason:
                return [{"id": "", "name": "profile", "refusal": f"profiles.yml: {reason}"}]
        return []

    def _folders(self, *kinds: str) -> list[str]:
        session = self._session
        paths = [path for kind in kinds for path in getattr(session.config, f"{kind}_paths")]
        return [os.path.relpath(session.folder / path, session.root) for path in paths]
