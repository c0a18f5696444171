"""From sqlglot's syntax tree of a formula to a typed expression."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sqlglot import ErrorLevel, exp

from riskrules.data.derive import nodes
from riskrules.data.derive.coercion import as_one_type, as_type, comparison, written_number
from riskrules.data.derive.formula import TOO_DEEP, written_name
from riskrules.data.derive.nodes import FALSE, TRUE, Unsupported, WrittenNumber, calculation, condition
from riskrules.model.expressions import DATE_UNITS, Expression, Operator

_ARITHMETIC: dict[type, Operator] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_COMPARISONS: dict[type, Operator] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_OF_MANY: dict[type, Operator] = {exp.Coalesce: "coalesce", exp.Least: "least", exp.Greatest: "greatest"}
_GRAMMAR = (
    "+ - * /, comparisons, AND, OR, NOT, IN, BETWEEN, IS NULL, CASE, coalesce, least, greatest, abs and date_diff"
)


def parse_expression(
    syntax: exp.Expression, columns: Mapping[str, Expression], *, numbers_are_tests: bool = False
) -> Expression:
    """`columns` holds the node of each name as it is written. With `numbers_are_tests`, all but 0 are true."""
    try:
        expression = _Parser(columns, numbers_are_tests).value(syntax)
    except RecursionError:
        raise Unsupported(TOO_DEEP) from None
    nodes.check_size(expression)
    return expression


@dataclass(frozen=True)
class _Parser:
    columns: Mapping[str, Expression]
    numbers_are_tests: bool

    def value(self, node: exp.Expression) -> Expression:
        read = _READERS.get(type(node))
        if read is None:
            raise _outside_grammar(node)
        return read(self, node)

    def test(self, node: exp.Expression) -> Expression:
        value = self.value(node)
        if self.numbers_are_tests and value.type == "number" and not nodes.is_blank(value):
            return condition("<>", value, nodes.number(0))
        return as_type(value, "boolean")

    def number(self, node: exp.Expression) -> Expression:
        return as_type(self.value(node), "number")

    def compared(self, node: exp.Expression) -> Expression:
        if isinstance(node, exp.Predicate | exp.Not) and type(node) in _READERS:
            raise Unsupported("chains comparisons. Join them with AND, as in 1 < x AND x < 5, or add brackets.")
        return self.value(node)

    def _column(self, node: exp.Column) -> Expression:
        return self.columns[written_name(node)]

    def _literal(self, node: exp.Literal) -> Expression:
        return nodes.text(node.this) if node.is_string else written_number(node.this)

    def _date(self, node: exp.Cast) -> Expression:
        value = self.value(node.this)
        if not node.to.is_type("date") or not (value.type == "date" or value.operator == "literal"):
            raise _outside_grammar(node)
        return as_type(value, "date")

    def _negative(self, node: exp.Neg) -> Expression:
        value = self.number(node.this)
        if isinstance(value, WrittenNumber) and value.text[0] not in "+-":
            return written_number(f"-{value.text}")
        return calculation("-", nodes.number(0), value)

    def _arithmetic(self, node: exp.Binary) -> Expression:
        operator = _ARITHMETIC[type(node)]
        left = self.value(node.this)
        right = self.value(node.expression)
        if operator == "-" and left.type == right.type == "date":
            return Expression("date_diff", "number", (right, left), value="day")
        return calculation(operator, as_type(left, "number"), as_type(right, "number"))

    def _comparison(self, node: exp.Binary) -> Expression:
        return comparison(_COMPARISONS[type(node)], self.compared(node.this), self.compared(node.expression))

    def _connective(self, node: exp.Connector) -> Expression:
        tests = [self.test(part) for part in node.flatten() if isinstance(part, exp.Expression)]
        return nodes.all_of(tests) if isinstance(node, exp.And) else nodes.any_of(tests)

    def _between(self, node: exp.Between) -> Expression:
        if node.args.get("symmetric"):
            raise Unsupported("uses BETWEEN SYMMETRIC. Write BETWEEN, with the lower bound first.")
        value = self.compared(node.this)
        low = comparison(">=", value, self.value(node.args["low"]))
        high = comparison("<=", value, self.value(node.args["high"]))
        return nodes.all_of([low, high])

    def _in(self, node: exp.In) -> Expression:
        if not node.expressions:
            raise Unsupported("needs a list of values after IN, as in IN ('A', 'B').")
        value, *options = as_one_type([self.compared(node.this), *map(self.value, node.expressions)])
        are_literals = all(option.operator == "literal" and option.value is not None for option in options)
        if are_literals and value.type != "boolean":
            return condition("in", value, *options)
        return nodes.any_of(
            nodes.blank("boolean") if nodes.is_blank(option) else comparison("=", value, option) for option in options
        )

    def _is(self, node: exp.Is) -> Expression:
        if isinstance(node.expression, exp.Null):
            result = condition("is_null", self.compared(node.this))
        elif isinstance(node.expression, exp.Boolean):
            test = self.test(node.this)
            result = condition("coalesce", test if node.expression.this else nodes.negation(test), FALSE)
        else:
            raise _outside_grammar(node)
        return nodes.negation(result) if node.args.get("negate") else result

    def _case(self, node: exp.Case) -> Expression:
        branches = node.args["ifs"]
        if not branches or not all(branch.args.get("true") for branch in branches):
            raise Unsupported("needs WHEN and THEN in each part of its CASE.")
        if node.this:
            subject = self.value(node.this)
            tests = [comparison("=", subject, self.value(branch.this)) for branch in branches]
        else:
            tests = [self.test(branch.this) for branch in branches]
        results = [*(branch.args["true"] for branch in branches), node.args.get("default") or exp.Null()]
        *values, otherwise = as_one_type([self.value(result) for result in results])
        return nodes.case(list(zip(tests, values, strict=True)), otherwise)

    def _of_many(self, node: exp.Func) -> Expression:
        operator = _OF_MANY[type(node)]
        operands = as_one_type([self.value(part) for part in (node.this, *node.expressions)])
        if operator != "coalesce" and operands[0].type != "date":
            operands = [as_type(operand, "number") for operand in operands]
        return calculation(operator, *operands) if len(operands) > 1 else operands[0]

    def _date_diff(self, node: exp.DateDiff) -> Expression:
        unit = node.text("unit").lower().removesuffix("s")
        if unit not in DATE_UNITS:
            raise Unsupported(
                "needs 'day', 'month', 'quarter' or 'year' first in date_diff, as in date_diff('month', start, end)."
            )
        # sqlglot holds the end first.
        dates = tuple(as_type(self.value(part), "date") for part in (node.expression, node.this))
        return Expression("date_diff", "number", dates, value=unit)


_READERS: dict[type, Callable[..., Expression]] = {
    exp.Column: _Parser._column,
    exp.Literal: _Parser._literal,
    exp.Null: lambda parser, node: nodes.blank("number"),  # it takes the type of its neighbours
    exp.Boolean: lambda parser, node: TRUE if node.this else FALSE,
    exp.Cast: _Parser._date,
    exp.Paren: lambda parser, node: parser.value(node.this),
    exp.Neg: _Parser._negative,
    exp.Abs: lambda parser, node: calculation("abs", parser.number(node.this)),
    exp.Not: lambda parser, node: nodes.negation(parser.test(node.this)),
    exp.And: _Parser._connective,
    exp.Or: _Parser._connective,
    exp.Between: _Parser._between,
    exp.In: _Parser._in,
    exp.Is: _Parser._is,
    exp.Case: _Parser._case,
    exp.DateDiff: _Parser._date_diff,
    **dict.fromkeys(_ARITHMETIC, _Parser._arithmetic),
    **dict.fromkeys(_COMPARISONS, _Parser._comparison),
    **dict.fromkeys(_OF_MANY, _Parser._of_many),
}


def _outside_grammar(node: exp.Expression) -> Unsupported:
    # sqlglot would write if() as a CASE, which is on the list.
    part = "if()" if isinstance(node, exp.If) else node.sql(dialect="duckdb", unsupported_level=ErrorLevel.IGNORE)[:60]
    return Unsupported(f"uses {part}, which is outside the list of what every export can do: {_GRAMMAR}.")
