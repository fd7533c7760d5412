"""Has dbt write a unit test as one query, which gives the actual and the expected rows."""

from __future__ import annotations

from typing import Any

from dbt.context.providers import generate_runtime_model_context
from dbt.parser.unit_tests import UnitTestManifestLoader

from reble._bridge import Message
from reble._dbt.compiler import Ask, NodeCompiler, Rendering
from reble._dbt.warehouse import Warehouse
from reble._engines.failure import Failure
from reble.errors import EXIT_LINEAGE


def _compile(compiler: NodeCompiler, test: Any) -> str:
    session = compiler.session
    manifest = UnitTestManifestLoader(compiler.manifest, session.config, {test.unique_id}).load()
    node = manifest.nodes[test.unique_id]
    sql = compiler.compile(node, manifest)
    columns = session.adapter.get_column_schema_from_query(sql)
    types = {column.name.lower(): column.data_type for column in columns}
    quoted = {column.name.lower(): column.quoted for column in columns}
    macros = generate_runtime_model_context(node, session.config, manifest)
    rows = node.config.expected_rows
    expected = node.config.expected_sql or macros["get_expected_sql"](rows, types, quoted)
    compared = [quoted[name.lower()] for name in (rows[0] if rows else quoted)]
    return str(macros["get_unit_test_sql"](sql, expected, compared))


def render_unit_test(compiler: NodeCompiler, test: Any, ask: Ask) -> tuple[Message, Rendering]:
    rendering = compiler.observe(
        compiler.template_of(compiler.parents(test)[0]),
        Warehouse(compiler.session.target["database"], ask),
        lambda: _compile(compiler, test),
    )
    asked = [question for question in rendering.questions if question["call"] == "columns"]
    if rendering.problem and asked and not ask(asked[-1]):
        table = ".".join(asked[-1]["table"])
        raise Failure(
            f"it takes its column types from {table}, which is not built yet",
            f"build it first: reble run --select +{test.model}",
            code=EXIT_LINEAGE,
        )
    return {"sql": rendering.sql}, rendering
