"""Building expressions, and measuring them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from riskrules.model.expressions import Expression, Operator, ValueType

MAX_DEPTH = 60
MAX_NODES = 5000


class Unsupported(Exception):
    """Why a formula cannot become an expression. It continues a sentence that starts with the formula."""


@dataclass(frozen=True)
class WrittenNumber(Expression):
    """A literal with its spelling, by which DuckDB takes it for a decimal or a float. Models hold plain literals."""

    text: str = ""


TRUE = Expression("literal", "boolean", value=True)
FALSE = Expression("literal", "boolean", value=False)


def number(value: float) -> Expression:
    return Expression("literal", "number", value=value + 0.0)  # -0 is 0


def text(value: str) -> Expression:
    return Expression("literal", "text", value=value)


def blank(value_type: ValueType) -> Expression:
    return Expression("literal", value_type)


def is_blank(node: Expression) -> bool:
    return node.operator == "literal" and node.value is None


def condition(operator: Operator, *operands: Expression) -> Expression:
    return Expression(operator, "boolean", operands)


def calculation(operator: Operator, *operands: Expression) -> Expression:
    """For an operator whose result has the type of its operands."""
    return Expression(operator, operands[0].type, operands)


def negation(test: Expression) -> Expression:
    return test.operands[0] if test.operator == "not" else condition("not", test)


def all_of(tests: Iterable[Expression]) -> Expression:
    return _joined("and", tests, neutral=TRUE)


def any_of(tests: Iterable[Expression]) -> Expression:
    return _joined("or", tests, neutral=FALSE)


def _joined(operator: Operator, tests: Iterable[Expression], *, neutral: Expression) -> Expression:
    flat = [part for test in tests for part in (test.operands if test.operator == operator else [test])]
    parts = [part for part in flat if part != neutral] or [neutral]
    return condition(operator, *parts) if len(parts) > 1 else parts[0]


def case(branches: Sequence[tuple[Expression, Expression]], otherwise: Expression) -> Expression:
    """`branches` are tests, each with its value."""
    operands = [part for branch in branches if branch[0] != FALSE for part in branch]
    return Expression("case", otherwise.type, (*operands, otherwise)) if operands else otherwise


def one_or_zero(test: Expression) -> Expression:
    if test.operator == "literal":
        return blank("number") if test.value is None else number(float(test.value))
    return case([(test, number(1)), (negation(test), number(0))], blank("number"))


def check_size(expression: Expression) -> None:
    """Exports write each node out, however often it is shared, and engines limit how deep a formula may be."""
    level = [expression]
    nodes = 0
    for _ in range(MAX_DEPTH):
        nodes += len(level)
        if nodes > MAX_NODES:
            raise Unsupported(f"takes more than {MAX_NODES:,} steps, the limit. Split it into several derived columns.")
        level = [part for node in level for part in (node.operands[:1] if node.operator == "in" else node.operands)]
    if level:
        raise Unsupported(
            f"is more than {MAX_DEPTH} operations deep, the limit. Split it into several derived columns."
        )
