"""Has dbt render one node, and notes what that took."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cache
from typing import Any

from dbt.compilation import Compiler
from dbt.context.providers import generate_runtime_model_context
from dbt.contracts.graph.nodes import BatchContext

from reble._bridge import Message
from reble._dbt.adapter import file_behind, table_of
from reble._dbt.errors import NotRunnable, message_of
from reble._dbt.inline_views import inline_views
from reble._dbt.session import Session
from reble._dbt.templates import Templates
from reble._dbt.trace import Trace, current, tracing
from reble._dbt.warehouse import Table, Warehouse

Ask = Callable[[Message], Any]

# The core puts each batch's own ends in place of the first pair.
_BATCH = (datetime(1111, 11, 11, tzinfo=timezone.utc), datetime(2222, 2, 22, tzinfo=timezone.utc))
_OTHER_BATCH = (
    datetime(1313, 3, 13, 3, tzinfo=timezone.utc),
    datetime(2424, 4, 24, 4, tzinfo=timezone.utc),
)


@dataclass
class Rendering:
    sql: str
    used: Trace
    questions: list[Message]
    passed_over: list[str]
    clock: list[str]
    problem: str = ""

    @property
    def is_late(self) -> bool:
        """Whether only a build can tell its SQL."""
        return bool(self.questions or self.clock)


def is_inline(node: Any) -> bool:
    return bool(getattr(node, "is_ephemeral_model", False))


def own_table(node: Any) -> Table:
    return table_of(node.schema, node.identifier)


class _QuietCompiler(Compiler):
    def _write_node(self, node: Any, split_suffix: str | None = None) -> Any:
        """dbt saves an ephemeral model's SQL even when told to write nothing."""
        return node


class NodeCompiler:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.manifest = session.manifest
        self.templates = Templates(session)
        if session.settings["views"] == "inline":
            inline_views(self.manifest, self.templates)
        self._dbt = _QuietCompiler(session.config)
        self.inlined = cache(self._inlined)
        self._alone = cache(lambda key: self.render(self.manifest.nodes[key]))

    def parents(self, node: Any) -> list[Any]:
        return [self.manifest.expect(key) for key in sorted(node.depends_on_nodes)]

    def _inlined(self, unique_id: str) -> tuple[str, ...]:
        """The ephemeral models that dbt writes out in it, at any depth."""
        direct = [
            p.unique_id for p in self.parents(self.manifest.expect(unique_id)) if is_inline(p)
        ]
        return tuple(sorted({*direct, *(key for one in direct for key in self.inlined(one))}))

    def with_inlined(self, node: Any) -> list[Any]:
        return [node, *(self.manifest.nodes[key] for key in self.inlined(node.unique_id))]

    def tables_read(self, node: Any) -> list[Table]:
        parents = [parent for one in self.with_inlined(node) for parent in self.parents(one)]
        return sorted(
            {
                own_table(parent)
                for parent in parents
                if parent.resource_type in ("model", "seed", "snapshot", "source")
                and not is_inline(parent)
                and not (parent.resource_type == "source" and file_behind(parent))
            }
        )

    def template_of(self, node: Any) -> str:
        """With a generic test's arguments, which are templates too."""
        texts = [getattr(one, "raw_code", "") for one in self.with_inlined(node)]
        if metadata := getattr(node, "test_metadata", None):
            texts.append("{{ " + repr(metadata.kwargs) + " }}")
        return "\n".join(texts)

    def context_of(self, node: Any) -> Message:
        return dict(generate_runtime_model_context(node, self.session.config, self.manifest))

    def observe(self, template: str, warehouse: Warehouse, work: Callable[[], str]) -> Rendering:
        sql = problem = ""
        with tracing(warehouse) as used:
            try:
                sql = self.session.names.without_databases(work())
            except Exception as error:
                problem = message_of(error)
        clock = self.templates.clock_used(template, used)
        return Rendering(sql, used, warehouse.questions, warehouse.passed_over, clock, problem)

    def warehouse_for(
        self, node: Any, ask: Ask | None = None, remembers: bool | None = None
    ) -> Warehouse:
        is_stored = node.resource_type in ("model", "snapshot") and not is_inline(node)
        own = own_table(node) if is_stored else None
        return Warehouse(self.session.target["database"], ask, own, remembers)

    def render(self, node: Any, ask: Ask | None = None, remembers: bool | None = None) -> Rendering:
        if node.config.get("incremental_strategy") != "microbatch" or remembers is None:
            return self._render(node, ask, remembers, None)
        rendering = self._render(node, ask, remembers, _BATCH)
        other = self._render(node, ask, remembers, _OTHER_BATCH).sql
        for ours, theirs in zip(_BATCH, _OTHER_BATCH, strict=True):
            other = other.replace(f"'{theirs}'", f"'{ours}'")
        if other != rendering.sql and not rendering.clock:
            raise NotRunnable(
                "it uses model.batch in another way than '{{ model.batch.event_time_start }}' and "
                "'{{ model.batch.event_time_end }}'"
            )
        return rendering

    def _render(
        self,
        node: Any,
        ask: Ask | None,
        remembers: bool | None,
        batch: tuple[datetime, datetime] | None,
    ) -> Rendering:
        # dbt keeps an ephemeral model's SQL for its next reader, which may get other answers.
        parts = {key: self._alone(key) for key in self.inlined(node.unique_id)}
        for key, part in parts.items():
            if part.is_late or part.problem:
                _forget_sql(self.manifest.nodes[key])
        fresh = copy.copy(node)
        fresh.depends_on = copy.deepcopy(node.depends_on)
        _forget_sql(fresh)
        if batch:
            fresh.batch = BatchContext(f"{batch[0]:%Y%m%d}", *batch)
            fresh.config = copy.deepcopy(node.config)
            fresh.config["__dbt_internal_microbatch_event_time_start"] = batch[0]
            fresh.config["__dbt_internal_microbatch_event_time_end"] = batch[1]
        rendering = self.observe(
            self.template_of(node),
            self.warehouse_for(node, ask, remembers),
            lambda: self.compile(fresh, self.manifest),
        )
        for part in parts.values():
            rendering.used.add(part.used)
            current().add(part.used)
        return rendering

    def compile(self, node: Any, manifest: Any) -> str:
        return str(self._dbt.compile_node(node, manifest, write=False).compiled_code)


def _forget_sql(node: Any) -> None:
    node.compiled = node.extra_ctes_injected = False
    node.compiled_code = node._pre_injected_sql = None
    node.extra_ctes = []
