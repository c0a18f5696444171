"""The slips that someone could make in a deployed formula, and for each a row on which it changes an output."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from riskrules.core.types import Array, Scalar
from riskrules.export.expression_parts import COMPARISONS, cell_of, literal
from riskrules.export.probe_space import RowSpace
from riskrules.export.probe_values import ProbeValue
from riskrules.model.base import BaseModel
from riskrules.model.derived import Derived
from riskrules.model.expression_values import polars_expression
from riskrules.model.expressions import DATE_UNITS, Expression, Operator
from riskrules.model.schema import with_sums

# Columns beside the inputs, under names that no table has.
_SLIPPED = "\0slipped"
_STORED = "\0stored {}"

_ROWS_TRIED = 150  # for one slip, of those that it moves across a condition
_MOST_SLIPS = 300  # of one formula
# What a blank may be taken for. A huge number is how some engines order a NaN, or divide by zero.
_FILLERS: dict[str, tuple[ProbeValue, ...]] = {
    "number": (0.0, 1e30, -1e30),
    "text": ("?",),
    "date": (datetime.date(1900, 1, 1),),
}
_OTHER_OPERATORS: dict[str, tuple[Operator, ...]] = {
    "+": ("-",),
    "-": ("+",),
    "*": ("/",),
    "/": ("*",),
    "least": ("greatest",),
    "greatest": ("least",),
    "and": ("or",),
    "or": ("and",),
    "<": ("<=",),
    "<=": ("<",),
    ">": (">=",),
    ">=": (">",),
    "=": ("<>",),
    "<>": ("=",),
}
_DAYS_IN = {"day": 1, "month": 30.4375, "quarter": 91.3125, "year": 365.25}


@dataclass(frozen=True, kw_only=True, eq=False)
class _Slip:
    formula: Expression  # with the column _SLIPPED in place of one node
    slipped: pl.Expr  # that column's values


def rows_that_show_slips(space: RowSpace, pools: Mapping[str, Array], *, known: Array) -> Array:
    """Rows to add to the `known`. `pools` holds the rows to choose from, by the column for which they were made."""
    model = space.model
    found = known
    for derived in model.derivations.derived:
        own = [
            rows
            for name, rows in pools.items()
            if derived.name in model.derivations.needed_for(model.column[name].input_names).by_name
        ]
        if not own:
            continue
        pool = np.concatenate(own)
        pool = pool[space.rng.permutation(len(pool))]
        pool = pool[np.argsort(space.is_null(pool).sum(axis=1), kind="stable")]
        rows = np.concatenate([found, pool])
        chosen: set[int] = set()
        for showing in _Trial(space, rows, derived).showing_rows():
            if len(showing) and showing[0] >= len(found) and chosen.isdisjoint(showing):
                chosen.add(showing[0])
        found = np.concatenate([found, rows[sorted(chosen)]])
    return found[len(known) :]


class _Trial:
    """The slips of one derived column, tried on some rows."""

    def __init__(self, space: RowSpace, rows: Array, derived: Derived) -> None:
        model = space.model
        self.model = model
        self.derived = derived
        self.values = model.encode(space.frame(rows))
        cells = space.cells(rows)
        every = model.derivations.derived
        results = space.evaluated(cells, [own.expression for own in every])
        results.columns = [own.name for own in every]
        self.cells = cells.hstack(results).hstack(space.stored_cells(rows).rename(_STORED.format))
        self.readers = [
            own
            for own in every
            if own is not derived and derived.name in model.derivations.needed_for([own.name]).by_name
        ]
        moved = {own.name for own in (derived, *self.readers)}
        self.features = [column for column in model.features if column.name in moved]
        conditions = (own for table in model.all_tables for rule in table.rules for own in rule.conditions)
        self.masks = {
            own: own.mask(model.column[own.column], self.values[own.column])
            for own in dict.fromkeys(conditions)
            if not moved.isdisjoint(model.column[own.column].input_names)
        }

    def showing_rows(self) -> list[list[int]]:
        """For each slip, in order, rows on which it changes an output."""
        slips = list(_slips(self.derived.expression, self.model))
        tried = [self._crossing(slip) for slip in slips[:: len(slips) // _MOST_SLIPS + 1]]
        if not tried:
            return []
        rows = np.concatenate([own for own, _ in tried])
        right = {name: values[rows] for name, values in self.values.items()}
        wrong = {name: np.concatenate([values[name] for _, values in tried]) for name in right}
        shows = np.zeros(len(rows), bool)
        if len(rows):
            right_outputs = self.model.outputs(right, len(rows))
            for name, series in self.model.outputs(wrong, len(rows)).items():
                shows |= series.ne_missing(right_outputs[name]).to_numpy()
        by_slip = np.split(shows, np.cumsum([len(own) for own, _ in tried])[:-1])
        return [own[own_shows].tolist() for (own, _), own_shows in zip(tried, by_slip, strict=True)]

    def _crossing(self, slip: _Slip) -> tuple[Array, dict[str, Array]]:
        """The first rows that the slip moves across a condition, and the values that it gives them."""
        query = self.cells.lazy().with_columns(slip.slipped.alias(_SLIPPED))
        for own in (replace(self.derived, expression=slip.formula), *self.readers):
            query = query.with_columns(polars_expression(own.expression).alias(own.name))
        cells = query.collect()
        values = self.values | {column.name: column.encode(cells[column.name]) for column in self.features}
        values = with_sums(values, self.model.column)
        crosses = np.zeros(len(cells), bool)
        for condition, mask in self.masks.items():
            crosses |= condition.mask(self.model.column[condition.column], values[condition.column]) != mask
        rows = np.flatnonzero(crosses)
        # The first are the probes so far and rows without blanks. The others stand for all the rest.
        rows = np.concatenate([rows[:_ROWS_TRIED], rows[_ROWS_TRIED :: len(rows) // _ROWS_TRIED + 1]])
        return rows, {name: own[rows] for name, own in values.items()}


def _slips(node: Expression, model: BaseModel) -> Iterator[_Slip]:
    """At the node and below it."""
    hole = Expression("column", node.type, value=_SLIPPED)
    for slipped in _other_values(node, model):
        yield _Slip(formula=hole, slipped=slipped)
    if cell_of(node, model):
        return
    for position, operand in enumerate(node.operands):
        if operand.operator == "literal":
            for value in _other_literals(operand):
                changed = _with_operand(node, position, literal(value, operand.type))
                yield _Slip(formula=hole, slipped=polars_expression(changed))
        else:
            for slip in _slips(operand, model):
                yield replace(slip, formula=_with_operand(node, position, slip.formula))


def _with_operand(node: Expression, position: int, operand: Expression) -> Expression:
    return replace(node, operands=(*node.operands[:position], operand, *node.operands[position + 1 :]))


def _other_literals(node: Expression) -> list[Scalar]:
    value = node.value
    if value is None:
        return []
    if node.type == "number":
        number = float(value)
        return [number + sign * step for step in (1e-8 * (abs(number) or 1), 1e-3 * abs(number), 1) for sign in (1, -1)]
    if node.type == "date":
        return [str(datetime.date.fromisoformat(str(value)) + datetime.timedelta(days)) for days in (1, -1)]
    return [not value] if node.type == "boolean" else [f"{value}?"]


def _other_values(node: Expression, model: BaseModel) -> Iterator[pl.Expr]:
    """What a slip in the node itself could make of it."""
    right = polars_expression(node)
    operands = [polars_expression(operand) for operand in node.operands]
    for operator in _OTHER_OPERATORS.get(node.operator, ()):
        yield polars_expression(replace(node, operator=operator))

    cell = cell_of(node, model)
    if cell and node.type != "boolean":
        name = cell.column.name
        is_input = name not in model.derivations.by_name
        stored = polars_expression(replace(cell.node, value=_STORED.format(name) if is_input else name))
        codes = [polars_expression(literal(code, node.type)) for code in cell.codes]
        yield from (pl.when(stored == code).then(stored).otherwise(right) for code in codes)
        fillers = _FILLERS[node.type]
        yield from (pl.when(stored.is_null()).then(pl.lit(filler)).otherwise(right) for filler in fillers)
    elif node.type == "boolean":
        yield from (right.fill_null(truth) for truth in (True, False))
        yield from (pl.lit(truth) for truth in (True, False))

    if node.operator == "/":
        yield from (pl.when(operands[1] == 0).then(filler).otherwise(right) for filler in _FILLERS["number"])
        yield right.sign() * right.abs().floor()  # as of whole numbers
        yield right.round(4)  # as of decimals
    elif node.operator in ("abs", "least", "greatest", "coalesce"):
        yield from operands
    elif node.operator == "date_diff":
        yield from (polars_expression(replace(node, value=unit)) for unit in DATE_UNITS if unit != node.value)
        periods = polars_expression(replace(node, value="day")) / _DAYS_IN[str(node.value)]
        yield from (periods, periods.round(), periods.sign() * periods.abs().floor(), right + 1, right - 1)
        yield right - (operands[1].dt.day() < operands[0].dt.day()).cast(pl.Float64)  # whole months
    elif node.operator in (*COMPARISONS, "in") and node.operands[0].type == "text":
        # As by a collation that ignores case or trailing spaces.
        texts = [str(own.value) for own in node.operands if own.operator == "literal"]
        compared = next((own for own in node.operands if own.operator != "literal"), node.operands[0])
        for near_misses in ([text.swapcase() for text in texts], [f"{text} " for text in texts]):
            yield right ^ polars_expression(compared).is_in([text for text in near_misses if text not in texts])
