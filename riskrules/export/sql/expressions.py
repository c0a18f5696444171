"""Derived columns and policy tests in SQL.

A NaN passes through arithmetic as a NULL does. So it gets a test only where it is compared or chosen.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from riskrules.core.types import Scalar
from riskrules.export.expression_parts import Cell, cell_of, is_constant, worked_out
from riskrules.export.expressions import ExpressionWriter, Operand
from riskrules.export.syntax import Case
from riskrules.model.expressions import Expression, ValueType
from riskrules.model.schema import Column

if TYPE_CHECKING:
    from riskrules.export.sql.writer import Sql

_KINDS: dict[ValueType, type] = {"number": float, "text": str, "boolean": bool}
_ANY_FLOAT = Column(name="", kind="number", storage="float")
_PERIODS_IN_A_YEAR = {"month": 12, "quarter": 4}
# Where NaN is the largest number: the sides of a comparison on which it would pass.
_PASSING_SIDES = {"<": [1], "<=": [1], ">": [0], ">=": [0], "=": [0], "<>": [0, 1]}


class SqlExpressions(ExpressionWriter):
    def __init__(self, sql: "Sql") -> None:
        super().__init__(sql)
        self.sql = sql
        self.dialect = sql.dialect
        self._derived = worked_out(sql.model)
        # By derived column: whether it can be NaN.
        self.can_be_nan: dict[str, bool] = {}
        for name, derived in self._derived.items():
            self.can_be_nan[name] = self._can_be_nan(derived.expression)

    def _can_be_nan(self, node: Expression) -> bool:
        """Any stored number can be NaN, or an infinity from which arithmetic makes one."""
        if not self.dialect.nan or node.type != "number":
            return False
        if node.operator == "column":
            return self.can_be_nan.get(str(node.value), True)
        return any(map(self._can_be_nan, node.operands))

    def _may_give_nan(self, node: Expression) -> bool:
        """The same, but knowing the guards of the node itself."""
        if node.operator == "coalesce":
            return self._may_give_nan(node.operands[-1])
        return node.operator not in ("least", "greatest") and self._can_be_nan(node)

    # Values.

    def read(self, column: Column, kind: ValueType) -> str:
        field = self.sql.field(column)
        if kind == "date":
            return self.dialect.dates.of.format(field)
        # Whole numbers would be divided without their fraction, and decimals or REALs rounded otherwise.
        return self.sql.as_float(field) if kind == "number" and column.name not in self._derived else field

    def stored(self, column: Column, kind: ValueType) -> str:
        return self.read(column, kind) if kind == "date" else self.sql.field(column)

    def cell_value(self, cell: Cell) -> str:
        is_one_small_code = len(cell.codes) == 1 and _is_small_whole(cell.codes[0])
        if is_one_small_code:
            return self.unless_listed(Operand(cell.node, self.read(cell.column, cell.node.type)), cell.codes)
        return super().cell_value(cell)

    def blank(self, kind: ValueType) -> str:
        return self.dialect.dates.blank if kind == "date" else self.sql.blank(_KINDS[kind])

    def constant(self, value: Scalar, kind: ValueType) -> str:
        if kind == "date":
            return self.dialect.dates.literal.format(self.sql.literal(value))
        return super().constant(value, kind)

    def value(self, node: Expression) -> str:
        return self._as_double(node, super().value(node)) if node.operator == "literal" else super().value(node)

    def _as_double(self, node: Expression, text: str) -> str:
        """For a literal with no double beside it, which some engines would calculate with in decimals."""
        return self.sql.as_float(text) if node.type == "number" and node.value is not None else text

    def values(self, nodes: Sequence[Expression]) -> list[str]:
        """The first value that is no literal, or else the first of all, gives its type to the others."""
        typed = next((node for node in nodes if not is_constant(node)), nodes[0])
        return [
            self.constant(node.value, node.type) if is_constant(node) and node is not typed else self.value(node)
            for node in nodes
        ]

    def arithmetic(self, left: Operand, operator: str, right: Operand) -> str:
        if is_constant(right.node) and (right.node.value or operator != "/"):
            right = self._beside_a_double(right)
        elif is_constant(left.node):
            left = self._beside_a_double(left)
        return super().arithmetic(left, operator, right)

    def _beside_a_double(self, number: Operand) -> Operand:
        value = number.node.value
        text = self.sql.literal(value) if _is_small_whole(value) else self.constant(value, "number")
        return number._replace(text=text)

    def unless_listed(self, operand: Operand, values: Sequence[Scalar]) -> str:
        if len(values) == 1 and _is_small_whole(values[0]):
            return f"NULLIF({operand.text}, {self.sql.literal(values[0])})"
        return super().unless_listed(operand, values)

    def choose(self, cases: Sequence[Case], otherwise: str | None = None, *, kind: ValueType) -> str:
        return self.sql.choose(cases, otherwise) if cases else otherwise or self.blank(kind)

    def coalesce(self, nodes: Sequence[Expression]) -> str:
        *first, last = self.values(nodes)
        cleaned = [self._without_nan(Operand(node, text)) for node, text in zip(nodes, first, strict=False)]
        return f"COALESCE({', '.join([*cleaned, last])})" if cleaned else self.sql.grouped(last)

    def _without_nan(self, operand: Operand) -> str:
        nan = self.dialect.nan
        if not (nan and self._may_give_nan(operand.node)):
            return operand.text
        if nan.order == "largest":
            return f"NULLIF({operand.text}, {nan.literal})"
        return self.sql.choose([Case(nan.is_not_nan.format(operand.text), operand.text)])

    def passes_blanks_on(self, nodes: Sequence[Expression]) -> bool:
        return self.dialect.largest_passes_null and not any(map(self._may_give_nan, nodes))

    def call(self, function: str, arguments: Sequence[str]) -> str:
        if function == "abs":
            return f"ABS({arguments[0]})"
        form = self.dialect.smallest if function == "least" else self.dialect.largest
        return form.format(", ".join(map(self.dialect.list_item.format, arguments)))

    def date_diff(self, unit: str, start: str, end: str) -> str:
        dates = self.dialect.dates
        if dates.boundaries or unit == "day":
            return self.sql.as_float((dates.boundaries or dates.days).format(unit=unit, start=start, end=end))

        def difference(part: str) -> str:
            return f"{getattr(dates, part).format(end)} - {getattr(dates, part).format(start)}"

        if unit == "year":
            return self.sql.as_float(difference("year"))
        return self.sql.as_float(
            self.sql.continued(f"({difference('year')}) * {_PERIODS_IN_A_YEAR[unit]}", f"+ {difference(unit)}")
        )

    # Tests.

    def is_blank(self, operand: Operand, *, wanted: bool) -> str:
        nan = self.dialect.nan
        is_null = f"{operand.text} {'IS NULL' if wanted else 'IS NOT NULL'}"
        if not (nan and self._may_give_nan(operand.node)):
            return is_null
        if wanted:
            return self.sql.any_of([is_null, nan.is_nan.format(operand.text)])
        return self.sql.all_of([*([is_null] if nan.passes_null else []), *self._not_nan(operand)])

    def compared(self, left: Operand, operator: str, right: Operand) -> str:
        right_text = self._literal_beside(left, right.node.value) if is_constant(right.node) else right.text
        order = self.dialect.nan and self.dialect.nan.order
        sides = _PASSING_SIDES[operator if order == "largest" else "<>"]
        if order == "unordered" and operator != "<>":
            sides = []
        guards = [test for side in sides for test in self._not_nan((left, right)[side])]
        return self.sql.all_of([f"{left.text} {operator} {right_text}", *guards])

    def listed(self, operand: Operand, values: Sequence[Scalar], *, wanted: bool) -> str:
        text = self.dialect.exact_text.format(operand.text) if operand.node.type == "text" else operand.text
        lists = [values]
        if operand.node.type == "number" and 0 in values and not self._is_input(operand):
            # Arithmetic can give a zero with a minus sign, which ClickHouse does not find in a list.
            lists = [[0], [value for value in values if value]]
        tests = [
            self.sql.in_lists(text, [self._literal_beside(operand, value) for value in own], wanted=wanted)
            for own in lists
            if own
        ]
        return self.sql.any_of(tests) if wanted else self.sql.all_of([*tests, *self._not_nan(operand)])

    def _is_input(self, operand: Operand) -> bool:
        return operand.node.operator == "column" and operand.node.value not in self._derived

    def _literal_beside(self, operand: Operand, value: Scalar) -> str:
        if operand.node.type != "number":
            return self.constant(value, operand.node.type)
        cell = cell_of(operand.node, self.sql.model)
        is_stored = cell is not None and operand.text == self.sql.field(cell.column)
        if not is_stored and abs(float(value or 0)) >= 2**53:
            return self.constant(value, "number")
        return self.sql.literal_for(cell.column if cell and is_stored else _ANY_FLOAT, value)

    def _not_nan(self, operand: Operand) -> list[str]:
        nan = self.dialect.nan
        return [nan.is_not_nan.format(operand.text)] if nan and self._may_give_nan(operand.node) else []


def _is_small_whole(value: Scalar) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**31 and value == int(value)
