"""Reads templates without rendering them: which macros and variables one may use."""

from __future__ import annotations

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import jinja2

from reble._dbt.session import Session
from reble._dbt.trace import Trace

_VARYING_NAMES = frozenset({"run_started_at", "invocation_id", "thread_id", "random"})
_LEXER = jinja2.Environment()


def digest(*values: Any) -> str:
    text = json.dumps(values, default=str)
    return hashlib.sha256(text.replace("\\r\\n", "\\n").encode()).hexdigest()[:32]


@cache
def _tokens(text: str) -> tuple[tuple[str, str], ...]:
    tokens = []
    with suppress(jinja2.TemplateSyntaxError):
        for _, kind, value in _LEXER.lex(text):
            if kind in ("name", "string", "operator"):
                tokens.append((kind, value[1:-1] if kind == "string" else value))
    return tuple(tokens)


@cache
def names_in(text: str) -> frozenset[str]:
    return frozenset(value for kind, value in _tokens(text) if kind == "name")


@cache
def _words_in(text: str) -> frozenset[str]:
    """A string may name a macro or a variable, or be a template itself."""
    strings = [value for kind, value in _tokens(text) if kind == "string"]
    nested = (_words_in(value) for value in strings if "{{" in value or "{%" in value)
    return names_in(text).union(strings, *nested)


def _first_arguments(text: str, function: str) -> list[str | None]:
    """None for one that is computed."""
    tokens = _tokens(text)
    return [
        argument[1] if argument[0] == "string" and after[1] in ",)" else None
        for name, bracket, argument, after in zip(*(tokens[at:] for at in range(4)), strict=False)
        if name == ("name", function) and bracket[1] == "("
    ]


class Templates:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._macros: dict[str, Any] = session.manifest.macros
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for unique_id, macro in self._macros.items():
            prefix, _, dispatched = macro.name.partition("__")
            self._by_name[macro.name].append(unique_id)
            if prefix in (session.dialect, "default"):
                self._by_name[dispatched].append(unique_id)
        self._values: defaultdict[str, list[Any]] = defaultdict(list)
        scopes = {name: project.vars.to_dict() for name, project in session.projects.items()}
        for scope, values in sorted((scopes | {"--vars": session.config.cli_vars}).items()):
            for name, value in values.items():
                self._values[name].append([scope, value])
                if name in session.projects and isinstance(value, dict):
                    for inner, own in value.items():
                        self._values[inner].append([scope, name, own])

    @cached_property
    def of_project(self) -> str:
        """Covers what any template may depend on without naming it."""
        session = self._session
        settings = {key: value for key, value in session.settings.items() if key != "vars"}
        return digest(
            version("dbt-core"),
            settings,
            session.target,
            sorted(self._macros),
            session.config.dispatch,
            session.config.flags,
        )

    @cached_property
    def _of_graph(self) -> str:
        graph = self._session.manifest.flat_graph
        return digest(
            {
                kind: {key: _without_times(nodes[key]) for key in sorted(nodes)}
                for kind, nodes in graph.items()
            }
        )

    def own_macros(self, unique_ids: Iterable[str]) -> list[Any]:
        """Those of the project and its packages."""
        macros = (self._macros[key] for key in sorted(unique_ids) if key in self._macros)
        return [macro for macro in macros if not self._session.is_builtin(macro.package_name)]

    def is_typed(self, variables: Iterable[str]) -> bool:
        """Whether --vars sets any of them."""
        return not self._session.config.cli_vars.keys().isdisjoint(variables)

    def _texts(self, template: str, used: Trace) -> list[str]:
        values = [self._values.get(name) for name in sorted(used.variables)]
        return [
            template,
            *(macro.macro_sql for macro in self.own_macros(used.macros)),
            *_strings_in(values),
        ]

    def names_used(self, template: str, used: Trace) -> frozenset[str]:
        return frozenset().union(*map(names_in, self._texts(template, used)))

    def strings_used(self, template: str, used: Trace) -> frozenset[str]:
        return frozenset().union(*map(_words_in, self._texts(template, used)))

    def clock_used(self, template: str, used: Trace) -> list[str]:
        return sorted(used.clock | (self.names_used(template, used) & _VARYING_NAMES))

    def digest_of(self, template: str, used: Trace) -> str:
        """Changes with the template, and with all that it has used."""
        texts = self._texts(template, used)
        return digest(
            texts,
            [(name, self._values.get(name)) for name in sorted(used.variables)],
            [(name, os.environ.get(name)) for name in sorted(used.environment)],
            self._of_graph
            if any("graph" in text and "graph" in names_in(text) for text in texts)
            else "",
        )

    def reach_of(self, template: str) -> Trace:
        """All that it may use, whatever the warehouse answers."""
        reach = Trace()
        seen: set[str] = set()
        environment: list[str | None] = []
        waiting = [(template, True)]
        while waiting:
            text, is_own = waiting.pop()
            words = _words_in(text)
            for unique_id in {key for word in words for key in self._by_name.get(word, ())}:
                if unique_id not in reach.macros:
                    reach.macros.add(unique_id)
                    macro = self._macros[unique_id]
                    waiting.append(
                        (macro.macro_sql, not self._session.is_builtin(macro.package_name))
                    )
            if not is_own:
                continue
            seen |= words
            environment += _first_arguments(text, "env_var")
            named = _first_arguments(text, "var")
            variables = set(self._values) if None in named else words & self._values.keys()
            for name in variables - reach.variables:
                reach.variables.add(name)
                waiting += [(value, True) for value in _strings_in(self._values[name])]
        reach.environment.update(filter(None, environment))
        # A name that is passed on to env_var is most likely written out somewhere.
        if None in environment:
            reach.environment.update(
                word for word in seen if word.isidentifier() and word.isupper()
            )
        return reach


def _strings_in(value: Any) -> list[str]:
    """Those that are templates."""
    if isinstance(value, str):
        return [value] if "{" in value else []
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for item in items for text in _strings_in(item)]


def _without_times(node: dict[str, Any]) -> dict[str, Any]:
    """And without what differs between a fresh parse and a partial one."""
    varying = ("created_at", "root_path", "build_path", "depends_on")
    kept = {key: node[key] for key in sorted(node) if key not in varying}
    return kept | {"parents": sorted(node.get("depends_on", {}).get("nodes", []))}
