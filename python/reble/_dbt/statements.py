"""Tells what a statement of a hook or a macro would do, by its first words."""

from __future__ import annotations

import re

import sqlparse

_QUERY = re.compile(r"[\s(]*(select|with|from|values|describe|summarize|pivot|unpivot)\b", re.I)
_WRITES = re.compile(
    r"\b(insert|update|delete|merge|create|drop|truncate|alter|copy|call|nextval|setval)\b|system\$",
    re.I,
)
_HARMLESS = re.compile(
    r"""(grant|revoke|analy[sz]e|vacuum|optimize|(force\ )?checkpoint|comment\ on|begin|commit
        |install|load\ \S+$|(create|drop)\ (unique\ )?index|create\ schema|use\ (role|warehouse)
        |alter\ (table|view|schema)\ \S+\ (owner\ to|set\ tag|cluster\ by|compute\ statistics))
        (\b|$)""",
    re.I | re.VERBOSE,
)
_OPTION = re.compile(
    r"""(?:alter\ session\ )?(?:set|pragma)\ (?:(?:session|global|local)\ )?
        (variable\ \w+|time\ zone|[\w.]+)\s*(?:=|to\b)?\s*(.*)""",
    re.I | re.VERBOSE | re.DOTALL,
)
_NEUTRAL_OPTIONS = re.compile(
    r"""threads|worker_threads|memory_limit|max_memory|temp_directory|max_temp_directory_size
        |preserve_insertion_order|(en|dis)able_(progress_bar|profiling|object_cache|print_\w+)
        |auto(install|load)_known_extensions|checkpoint_threshold|wal_autocheckpoint|work_mem
        |query_tag|query_group|application_name|use_cached_result|\w*timeout\w*
        |spark\.sql\.(shuffle|adaptive|files|autobroadcast)\S*""",
    re.VERBOSE,
)


def split(sql: str) -> list[str]:
    """Without comments and semicolons."""
    if ";" not in sql and "--" not in sql and "/*" not in sql:
        return [sql.strip()] if sql.strip() else []
    tokens = sqlparse.lexer.tokenize(sql)
    parts: list[list[str]] = [[]]
    for kind, text in tokens:
        if text == ";":
            parts.append([])
        else:
            parts[-1].append("\n" if kind in sqlparse.tokens.Comment else text)
    return [statement for part in parts if (statement := "".join(part).strip())]


def _plain(statement: str) -> str:
    return " ".join(statement.split())


def is_query(statement: str) -> bool:
    return bool(_QUERY.match(statement))


def mentions_write(text: str) -> bool:
    return bool(_WRITES.search(text))


def option_of(statement: str) -> tuple[str, str] | None:
    """The name, in lower case, and the value of a session's option that it sets."""
    found = _OPTION.fullmatch(re.sub(r"^(\w+)\s+", r"\1 ", statement))
    return (found[1].lower().replace("time zone", "timezone"), found[2].strip()) if found else None


def is_neutral(option: str) -> bool:
    return bool(_NEUTRAL_OPTIONS.fullmatch(option))


def changes_no_row(statement: str) -> bool:
    if option := option_of(statement):
        return is_neutral(option[0])
    if is_query(statement):
        return not mentions_write(statement)
    return bool(_HARMLESS.match(_plain(statement)))


def verb(statement: str) -> str:
    option = option_of(statement)
    return f"SET {option[0]}" if option else statement.split()[0].upper()


def quoted(statement: str) -> str:
    """Only its start, since a value further on may be a secret."""
    start = re.split(r"['(]", _plain(statement))[0].strip()[:70]
    return f"`{start}{'' if start == _plain(statement) else ' …'}`"


def literal(value: str | int) -> str:
    return str(value) if isinstance(value, int) else "'" + value.replace("'", "''") + "'"
