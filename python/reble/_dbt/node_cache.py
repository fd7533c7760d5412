"""Keeps each node's entry with what it was made from, so that an edit compiles only its users."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from reble._bridge import Message
from reble._dbt import trace
from reble._dbt.compiler import NodeCompiler
from reble._dbt.limits import start_of
from reble._dbt.models import identity_of
from reble._dbt.seeds import seed_path
from reble._dbt.templates import digest
from reble._dbt.trace import Trace

_USES = ("macros", "variables", "environment")
# These vary between two parses of the same files, or with a rendering.
_VOLATILE = (
    "created_at",
    "depends_on",
    "compiled",
    "compiled_code",
    "extra_ctes",
    "extra_ctes_injected",
    "_pre_injected_sql",
)


class NodeCache:
    def __init__(self, compiler: NodeCompiler) -> None:
        self._compiler = compiler
        self._file = compiler.session.cache / "nodes.json"
        self._earlier: Message = {}
        self._current: Message = {}
        with suppress(OSError, ValueError):
            self._earlier = json.loads(self._file.read_bytes())

    def entry(self, node: Any, make: Callable[[Trace], Message]) -> tuple[Message, Trace]:
        own = self._digest_of(node)
        kept = self._earlier.get(node.unique_id, {})
        used = Trace()
        for kind in _USES if kept else ():
            getattr(used, kind).update(kept[kind])
        if not kept or kept["key"] != self._key(node, own, used):
            with trace.tracing(self._compiler.warehouse_for(node)) as used:
                entry = make(used)
            kept = {kind: sorted(getattr(used, kind)) for kind in _USES}
            kept |= {"key": self._key(node, own, used), "entry": entry}
        trace.current().add(used)
        self._current[node.unique_id] = kept
        return dict(kept["entry"]), used

    def _digest_of(self, node: Any) -> str:
        compiler = self._compiler
        parts: list[Any] = []
        for one in compiler.with_inlined(node):
            fields = one.to_dict(omit_none=True)
            parts.append({key: value for key, value in fields.items() if key not in _VOLATILE})
            parts += map(identity_of, compiler.parents(one))
        # dbt knows a large seed by its path alone.
        if node.resource_type == "seed":
            parts.append(hashlib.sha256(start_of(seed_path(compiler.session, node))).hexdigest())
        return digest(compiler.templates.of_project, parts)

    def _key(self, node: Any, own: str, used: Trace) -> str:
        template = self._compiler.template_of(node)
        return own + self._compiler.templates.digest_of(template, used)

    def save(self) -> None:
        with suppress(OSError):
            draft = self._file.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(self._current, default=str))
            draft.replace(self._file)
