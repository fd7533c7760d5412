"""What the rules that correct SQLGlot's translations are written with."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from sqlglot import exp, parse_one
from sqlglot.errors import UnsupportedError

# Gives what replaces the node, or None to leave it.
Rule = Callable[[Any], "exp.Expr | None"]

_VERBATIM = "verbatim_"
_CALL = re.compile(r"\b(?=[a-z][a-z_0-9]*\()")


def apply(tree: exp.Expr, rules: Mapping[type[exp.Expr], Rule]) -> exp.Expr:
    # Innermost first, since a rule copies its operands.
    for node in reversed(list(tree.dfs())):
        rule = rules.get(type(node))
        if rule is not None and (replacement := rule(node)) is not None:
            tree = replacement if node is tree else tree
            node.replace(replacement)
    return tree


def written(template: str, **operands: exp.Expr | str) -> exp.Expr:
    """`:x` stands for an operand. A function named in lower case reaches the engine as it is."""
    tree = exp.paren(parse_one(_CALL.sub(_VERBATIM, template)))
    for call in tree.find_all(exp.Anonymous):
        call.set("this", call.name.removeprefix(_VERBATIM))
    for place in list(tree.find_all(exp.Placeholder)):
        operand = operands[place.name]
        place.replace(
            exp.Literal.string(operand) if isinstance(operand, str) else exp.paren(operand)
        )
    return tree


def refuse(construct: str) -> NoReturn:
    raise UnsupportedError(f"{construct} would not give the same values there")


def text_of(node: exp.Expr | None) -> str | None:
    return node.name if node is not None and node.is_string else None


def name_of(call: exp.Expr) -> str:
    """A function's, in lower case: SQLGlot's own name for it, where it knows one."""
    return (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()  # type: ignore[attr-defined]


def counts_from_zero(subscript: exp.Bracket, usual_base: int) -> bool:
    own = subscript.args.get("source_offset", subscript.args.get("offset"))
    return (usual_base if own is None else own) == 0


def is_whole_number(node: exp.Expr) -> bool:
    """As far as its text tells."""
    is_cast = isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.INTEGER_TYPES)
    return is_cast or node.is_int or isinstance(node, exp.Null | exp.Count)
