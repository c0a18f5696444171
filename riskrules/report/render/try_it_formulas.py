"""A model as spreadsheet formulas, for the "Try it" sheet. They are one more export."""

from collections.abc import Mapping, Sequence

from riskrules.core.types import Scalar
from riskrules.export.expression_parts import worked_out
from riskrules.export.plan import plan_of
from riskrules.export.stages import stages
from riskrules.export.syntax import Case, Syntax
from riskrules.model.base import BaseModel
from riskrules.model.condition import Condition
from riskrules.model.expressions import Expression
from riskrules.model.schema import Column, spell
from riskrules.report.render.sheet import Formula, Sheet
from riskrules.report.render.try_it_expressions import SheetExpressions, exactly_compared

_BLANK = '""'
_LONGEST_SUM = 8000  # characters; Excel refuses a formula of more than 8,192


class Workings:
    """Column A of a hidden sheet, filled from the top. It keeps every formula short, and users' text out of it.

    The methods that add cells return their address on that sheet.
    """

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._used_rows = 0
        self._reserved: dict[str, int] = {}  # rows by address

    def add_texts(self, texts: Sequence[str]) -> str:
        rows = self._next_rows(len(texts))
        for row, text in zip(rows, texts, strict=True):
            self._sheet.put(text, row=row, column=1)
        return _address(rows)

    def add_formulas(self, formulas: Sequence[str]) -> str:
        rows = self._next_rows(len(formulas))
        for row, formula in zip(rows, formulas, strict=True):
            self._sheet.put(Formula(formula), row=row, column=1)
        return _address(rows)

    def reserve(self) -> str:
        rows = self._next_rows(1)
        self._reserved[_address(rows)] = rows.start
        return _address(rows)

    def fill(self, address: str, formula: str) -> None:
        self._sheet.put(Formula(formula), row=self._reserved[address], column=1)

    def from_outside(self, address: str) -> str:
        """The address as another sheet must write it."""
        return self._sheet.from_outside(address)

    def _next_rows(self, count: int) -> range:
        first = self._used_rows + 1
        self._used_rows += count
        return range(first, first + count)


def _address(rows: range) -> str:
    return f"$A${rows[0]}:$A${rows[-1]}" if len(rows) > 1 else f"$A${rows[0]}"


class Formulas(Syntax):
    """Writing an expression adds the cells that it needs to the workings."""

    TRUE = "TRUE()"
    FALSE = "FALSE()"
    EQUALS = "="

    def __init__(self, model: BaseModel, *, input_cells: Mapping[str, str], workings: Workings) -> None:
        super().__init__(model)
        self._input_cells = input_cells
        self._workings = workings
        self._value_cells: dict[str, str] = {}
        self._expressions = SheetExpressions(self, lambda formula: workings.add_formulas([formula]))
        self._number_cells: dict[str, str] = {}  # of the inputs with code words
        self.derived_cells: dict[str, str] = {}

    def add_model(self) -> dict[str, str]:
        """Writes the whole model into the workings. Returns the cell of each output."""
        for derived in worked_out(self.model).values():
            value = f"IFERROR({self._expressions.value(derived.expression)},{_BLANK})"
            self.derived_cells[derived.name] = self._workings.add_formulas([value])
        for stage in stages(plan_of(self.model), self):
            for name, formula in stage.items():
                self._workings.fill(self.earlier(name), formula)
        return {name: self._value_cells[name] for name in self.model.output_types}

    def field(self, column: Column) -> str:
        if column.words and column.name not in self._number_cells:
            typed = self._input_cells[column.name]
            cases = [
                Case(self._is_text_among(typed, own.spellings), self.literal(own.stand_in)) for own in column.words
            ]
            self._number_cells[column.name] = self._workings.add_formulas([self.choose(cases, typed)])
        return (
            self.derived_cells.get(column.name) or self._number_cells.get(column.name) or self._input_cells[column.name]
        )

    def holds(self, test: Expression) -> str:
        return self._expressions.holds(test)

    def compare(self, column: Column, operator: str, cut: float) -> str:
        if column.name not in self.derived_cells:
            return super().compare(column, operator, cut)
        return f"IFERROR({exactly_compared(self.field(column), operator, self.literal(cut))},{self.FALSE})"

    def earlier(self, name: str) -> str:
        # A stage may name a value before its formula is known.
        if name not in self._value_cells:
            self._value_cells[name] = self._workings.reserve()
        return self._value_cells[name]

    def literal(self, value: Scalar) -> str:
        if value is None:
            return _BLANK
        if isinstance(value, str):
            return self._workings.add_texts([value])
        if isinstance(value, bool):
            return self.TRUE if value else self.FALSE
        return repr(value).upper()

    def exp(self, argument: str) -> str:
        return f"EXP({argument})"

    def remainder(self, number: str, divisor: int) -> str:
        return f"MOD({number},{divisor})"

    def largest(self, numbers: Sequence[str]) -> str:
        return f"MAX({self._workings.add_formulas(numbers)})"

    def total(self, parts: Sequence[str]) -> str:
        written_out = super().total(parts)
        return written_out if len(written_out) <= _LONGEST_SUM else f"SUM({self._workings.add_formulas(parts)})"

    def choose(self, cases: Sequence[Case], otherwise: str | None = None) -> str:
        otherwise = otherwise or _BLANK
        if len(cases) == 1:
            return f"IF({cases[0].test},{cases[0].value},{otherwise})"
        tests = self._workings.add_formulas([f"IF({case.test},1,0)" for case in cases])
        values = self._workings.add_formulas([case.value for case in cases])
        return f"IFERROR(INDEX({values},MATCH(1,{tests},0)),{otherwise})"

    def all_of(self, tests: Sequence[str]) -> str:
        return f"AND({','.join(tests)})" if tests else self.TRUE

    def any_of(self, tests: Sequence[str]) -> str:
        return f"OR({','.join(tests)})" if tests else self.FALSE

    def is_one_of(self, expression: str, numbers: Sequence[int]) -> str:
        # OR takes at most 255 arguments.
        return f"ISNUMBER(MATCH({expression},{{{','.join(map(str, numbers))}}},0))"

    def same_text(self, left: str, right: str) -> str:
        return f"EXACT({left},{right})"

    def is_blank(self, column: Column, *, wanted: bool) -> str:
        return f"LEN({self.field(column)}){'=' if wanted else '>'}0"

    def among(self, column: Column, values: Sequence[Scalar], *, wanted: bool) -> str:
        field = self.field(column)
        if column.storage != "text":
            is_listed = self.any_of([f"{field}={self.literal(value)}" for value in values])
            return is_listed if wanted else f"NOT({is_listed})"
        return self._is_text_among(field, values, wanted=wanted)

    def _is_text_among(self, field: str, values: Sequence[Scalar], *, wanted: bool = True) -> str:
        # A plain comparison would ignore case.
        listed = self._workings.add_texts([spell(value) for value in values])
        matches = f'SUMPRODUCT(--EXACT({listed},{field}&""))'
        return f"{matches}>0" if wanted else f"{matches}=0"

    def condition(self, condition: Condition) -> str:
        return self._workings.add_formulas([super().condition(condition)])
