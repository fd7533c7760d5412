"""Takes the databases out of tables' names, since a catalog has only namespaces.

Templates see names as dbt writes them, because some put them into rows. So this is done to the
compiled SQL, outside its strings.
"""

from __future__ import annotations

import re

_WITH_BACKTICKS = ("bigquery", "spark", "databricks", "hive", "mysql")
_WITH_ESCAPES = (*_WITH_BACKTICKS, "snowflake", "redshift")
_PART = r"""(?:"(?:[^"]|"")*"|`[^`]*`|[^\W\d][\w$]*)"""


def unquoted(name: str) -> str:
    return str(name).strip('"`')


class Names:
    def __init__(self, dialect: str) -> None:
        self.quote_mark = "`" if dialect in _WITH_BACKTICKS else '"'
        text = r"'(?:[^'\\]|\\.)*'" if dialect in _WITH_ESCAPES else r"'[^']*'"
        self._tokens = re.compile(
            rf"--[^\n]*|/\*.*?\*/|{text}|({_PART})\.({_PART})\.({_PART})|{_PART}", re.DOTALL
        )
        self._schemas: set[tuple[str, str]] = set()

    def quote(self, name: str) -> str:
        mark = self.quote_mark
        return f"{mark}{str(name).replace(mark, 2 * mark)}{mark}"

    def note(self, database: str | None, schema: str | None) -> None:
        """Any other three parts may be a table, a column and its field."""
        if database and schema:
            self._schemas.add((unquoted(database).lower(), unquoted(schema).lower()))

    def without_databases(self, sql: str) -> str:
        return self._tokens.sub(self._shortened, sql)

    def _shortened(self, found: re.Match[str]) -> str:
        if found[1] and (unquoted(found[1]).lower(), unquoted(found[2]).lower()) in self._schemas:
            schema = found[2] if found[2] != unquoted(found[2]) else self.quote(found[2])
            return f"{schema}.{found[3]}"
        return found[0]
