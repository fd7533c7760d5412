"""Reads the notation for types in docs/reference/output.md, and fits JSON values to them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from interfaces import JSON_TYPES

TOKEN = re.compile(r'"[^"]*"|\.\.\.|\w+|[^\s,;]')


class Misfit(AssertionError):
    pass


@dataclass(frozen=True, eq=False)
class Field:
    place: str
    type: Type
    is_optional: bool


@dataclass
class Record:
    fields: dict[str, Field]
    included: list[str]


@dataclass
class Array:
    item: Type


# Alternatives. A string is a JSON type, a quoted word, or the name of a definition.
Type = list[str | Array | Record]


class Notation:
    def __init__(self, page: str):
        text = re.sub(r"#.*", "", "".join(re.findall(r"```text\n(.*?)```", page, re.DOTALL)))
        _, *parts = re.split(r"^(\w[\w .]*) = ", text, flags=re.MULTILINE)
        self.fields: set[Field] = set()
        self.types: dict[str, Type] = {}
        for name, body in zip(parts[::2], parts[1::2], strict=True):
            tokens = [*TOKEN.findall(body), "end"]
            self.types[name] = self._type(tokens, name)
            assert tokens == ["end"], name

    def _type(self, tokens: list[str], place: str) -> Type:
        first = tokens.pop(0)
        if first == "{":
            first = self._record(tokens, place)
        elif first == "[":
            first = Array(self._type(tokens, place))
            assert tokens.pop(0) == "]", place
        if tokens[0] != "|":
            return [first]
        del tokens[0]
        return [first, *self._type(tokens, place)]

    def _record(self, tokens: list[str], place: str) -> Record:
        record, names = Record({}, []), {}
        while (token := tokens.pop(0)) != "}":
            if token == "...":
                record.included.append(tokens.pop(0))
            elif token == ":":
                kind = self._type(tokens, f"{place}.{next(iter(names))}")
                for name, is_optional in names.items():
                    record.fields[name] = Field(f"{place}.{name}", kind, is_optional)
                names = {}
            elif token != "?":
                names[token.strip('"')] = token == "*" or tokens[0] == "?"
        self.fields.update(record.fields.values())
        return record

    def fit(self, value: object, kind: Type, place: str, is_partial: bool = False) -> set[Field]:
        """The fields that the value has. With `is_partial` it may lack any at its top."""
        misfits = []
        for choice in kind:
            try:
                return self._fit_one(value, choice, place, is_partial)
            except Misfit as misfit:
                misfits.append(str(misfit))
        raise Misfit("; ".join(dict.fromkeys(misfits)))

    def _fit_one(self, value, kind, place: str, is_partial: bool) -> set[Field]:
        actual = JSON_TYPES[type(value)]
        if isinstance(kind, Record) and actual == "object":
            return self._fit_record(value, kind, place, is_partial)
        if isinstance(kind, Array) and actual == "array":
            return set().union(*(self.fit(item, kind.item, f"{place}[]") for item in value))
        if isinstance(kind, str) and kind in self.types:
            return self.fit(value, self.types[kind], place, is_partial)
        if kind in ("any", actual) or (actual == "string" and kind == f'"{value}"'):
            return set()
        raise Misfit(f"{place} is {value!r:.40}")

    def _fields_of(self, record: Record) -> dict[str, Field]:
        fields = dict(record.fields)
        for name in record.included:
            fields |= self._fields_of(self.types[name][0])
        return fields

    def _fit_record(self, value: dict, record: Record, place: str, is_partial: bool) -> set[Field]:
        fields = self._fields_of(record)
        for name, field in fields.items():
            if name not in value and not field.is_optional and not is_partial:
                raise Misfit(f"{place} lacks {name}")
        found = set()
        for name, member in value.items():
            if (field := fields.get(name, fields.get("*"))) is None:
                raise Misfit(f"{place}.{name} is not documented")
            found |= {field, *self.fit(member, field.type, f"{place}.{name}")}
        return found
