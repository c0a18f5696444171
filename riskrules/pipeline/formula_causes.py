"""The ways in which a derived column or a policy test comes out otherwise in a database."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from riskrules.core.errors import listing
from riskrules.core.types import Array
from riskrules.export.expression_parts import applied
from riskrules.export.probe_slips import whole_months, whole_quotient
from riskrules.export.sql.check import differences
from riskrules.model.base import BaseModel
from riskrules.model.expression_values import evaluated, operand_cells
from riskrules.model.expressions import Expression
from riskrules.model.schema import Values, with_sums
from riskrules.model.steps import Outputs

# From a node's right values and those of its operands, its values under a slip.
_Slip = Callable[[pl.Series, Sequence[pl.Series]], pl.Series]

# By operator: a slip that is common in SQL written by hand, and what to say of it.
_SLIPS: dict[str, tuple[_Slip, str]] = {
    "/": (
        lambda right, _: whole_quotient(right),
        "the SQL divides whole numbers without their fraction, in {names}. Cast them to DOUBLE first.",
    ),
    "date_diff": (
        lambda right, dates: whole_months(right, *dates),
        "the SQL counts whole months in {names}, where date_diff counts the first days of months that lie between.",
    ),
}


def formula_slips(
    model: BaseModel, inputs: Mapping[str, pl.Series], values: Values, actual: Outputs
) -> Iterator[tuple[str, Array]]:
    """Each slip under which the model gives just what the database gave, with a mask of all rows."""
    operands = model.derivations.operands
    if not operands or any(
        own.storage not in ("text", "date") and inputs[own.name].dtype == pl.String for own in operands
    ):
        return
    rows = len(inputs[operands[0].name])
    typed = {own.name: operand_cells(own, _typed(inputs[own.name], own.storage)) for own in operands}

    def agrees(operator: str | None) -> bool:
        cells = dict(typed)
        for derived in model.derivations.derived:
            cells[derived.name] = _slipped(derived.expression, cells, rows, operator=operator)
        features = [own for own in model.features if own.name in model.derivations.by_name]
        slipped = {**values, **{own.name: own.encode(cells[own.name]) for own in features}}
        outputs = model.outputs(with_sums(slipped, model.column), rows)
        return not any(differences(outputs[name], actual[name]).any() for name in outputs if name in actual)

    if agrees(None):
        return  # the formulas are right, and the table's cells are at fault
    for operator, (_, cause) in _SLIPS.items():
        names = [own.name for own in model.derivations.derived if _can_slip(own.expression, operator)]
        if names and agrees(operator):
            yield cause.format(names=listing(names)), np.ones(rows, bool)


def _typed(cells: pl.Series, storage: str) -> pl.Series:
    """SQLite holds dates as text."""
    is_text_date = storage == "date" and cells.dtype == pl.String
    return iso_days(cells) if is_text_date else cells


def iso_days(texts: pl.Series) -> pl.Series:
    """Null where a text does not begin as 2011-12-31 does."""
    return texts.str.extract(r"^(\d{4}-\d\d-\d\d)").str.to_date("%Y-%m-%d", strict=False)


def _slips_here(node: Expression, operator: str | None) -> bool:
    return node.operator == operator and node.value in (None, "month")


def _can_slip(expression: Expression, operator: str | None) -> bool:
    return any(_slips_here(node, operator) for node in expression.walk())


def _slipped(node: Expression, cells: Mapping[str, pl.Series], rows: int, *, operator: str | None) -> pl.Series:
    """The node's values, with the slip at each such operator."""
    if not _can_slip(node, operator):
        return evaluated(node, cells, rows)
    values = [_slipped(own, cells, rows, operator=operator) for own in node.operands]
    right = applied(node, dict(enumerate(values)), rows)
    if not _slips_here(node, operator):
        return right
    slip, _ = _SLIPS[node.operator]
    return slip(right, values)
