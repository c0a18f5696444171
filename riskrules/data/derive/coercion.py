"""The types of expressions: which go together, and how one stands for another."""

import datetime
import re
from collections.abc import Sequence

from riskrules.data.derive.nodes import (
    FALSE,
    TRUE,
    Unsupported,
    WrittenNumber,
    blank,
    condition,
    is_blank,
    negation,
    one_or_zero,
)
from riskrules.model.expressions import Expression, Operator, ValueType
from riskrules.model.spellings import truth_of

TYPE_WORDS: dict[ValueType, str] = {"number": "a number", "text": "text", "boolean": "true or false", "date": "a date"}
_MENDS: dict[tuple[ValueType, ValueType], str] = {
    ("text", "number"): "Compare text with a quoted text, or give its column type: number under features.columns.",
    ("date", "number"): "Count between two dates with date_diff('month', start, end).",
    ("number", "boolean"): "Add a comparison, as in > 0.",
    ("text", "boolean"): "Add a comparison, as in = 'yes'.",
    ("number", "text"): "Put the value in single quotes.",
    ("number", "date"): "Write a date as in DATE '2011-12-31'.",
}
# Where operands differ in type, the first of these that any has is that of all.
_PRECEDENCE: tuple[ValueType, ...] = ("date", "number", "boolean", "text")


def as_type(node: Expression, wanted: ValueType) -> Expression:
    if node.type == wanted:
        return node
    if is_blank(node):
        return blank(wanted)
    if (node.type, wanted) == ("boolean", "number"):
        return one_or_zero(node)
    if node.operator == "literal" and node.type == "text":
        return _from_text(str(node.value), wanted)
    mend = _MENDS.get((node.type, wanted), "")
    raise Unsupported(f"needs {TYPE_WORDS[wanted]} where {_described(node)} is {TYPE_WORDS[node.type]}. {mend}".strip())


def as_one_type(nodes: Sequence[Expression]) -> list[Expression]:
    types = {node.type for node in nodes if not is_blank(node)}
    wanted = min(types, key=_PRECEDENCE.index) if types else "number"
    return [as_type(node, wanted) for node in nodes]


def comparison(operator: Operator, left: Expression, right: Expression) -> Expression:
    if is_blank(left) or is_blank(right):
        raise Unsupported("compares with NULL, which is never true. Write IS NULL or IS NOT NULL.")
    is_equality = operator in ("=", "<>")
    if is_equality and left.operator == "literal":
        left, right = right, left
    if is_equality and left.type == "boolean" and right.operator == "literal":
        truth = truth_of(str(right.value))
        if truth is not None:
            return left if truth == (operator == "=") else negation(left)
    left, right = as_one_type([left, right])
    if left.type == "boolean":
        return condition(operator, one_or_zero(left), one_or_zero(right))
    if left.type == "text" and not is_equality:
        raise Unsupported("puts texts in order, which engines do differently. List the values with IN.")
    if left.type == "text" and right.operator != "literal":
        raise Unsupported("compares two text columns. Text can only be compared with quoted values, by =, <> and IN.")
    return condition(operator, left, right)


def written_number(spelling: str) -> WrittenNumber:
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", spelling):
        raise Unsupported(f"needs a number where it has '{spelling}'.")
    value = float(spelling)
    if abs(value) > 1e100:
        raise Unsupported(f"holds the number {spelling[:20]}, which is beyond 1e100, the limit.")
    return WrittenNumber("literal", "number", value=value + 0.0, text=spelling)


def _from_text(spelling: str, wanted: ValueType) -> Expression:
    if wanted == "number":
        return written_number(spelling.strip())
    if wanted == "boolean":
        truth = truth_of(spelling)
        if truth is None:
            raise Unsupported(f"needs true or false where it has '{spelling}'.")
        return TRUE if truth else FALSE
    try:
        day = datetime.datetime.strptime(spelling.strip(), "%Y-%m-%d").date()
    except ValueError:
        raise Unsupported(f"needs a date where it has '{spelling}'. Write one as in '2011-12-31'.") from None
    return Expression("literal", "date", value=day.isoformat())


def _described(node: Expression) -> str:
    if node.operator == "column":
        return f"column '{node.value}'"
    if isinstance(node, WrittenNumber):
        return node.text
    return f"the part with '{node.columns[0]}'" if node.columns else "a value"
