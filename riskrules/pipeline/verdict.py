"""Comparing a database's answers with the model's, and naming the likely causes where they differ."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.errors import InputError, listing
from riskrules.core.types import Array, Scalar
from riskrules.data.sources.names import matches
from riskrules.data.types.new_rows import InputReader
from riskrules.export.naming import Naming
from riskrules.export.sql.check import differences
from riskrules.model.base import BaseModel
from riskrules.model.schema import Column, Values, number_values

_LINES_SHOWN = 5
_EDITED = "the SQL is not this model's: a cut, a list or an output was edited. Compare it with a fresh export."


@dataclass(frozen=True, kw_only=True, repr=False)
class Verdict:
    """What `verify` found. Each mapping counts rows."""

    rows: int
    wrong: int  # rows that differ from the model in any output
    compared: tuple[str, ...]  # the outputs that the SQL returned
    differing: Mapping[str, int]  # by output
    # For the first compared output, by the model's value and the database's; the commonest first.
    moves: Mapping[tuple[Scalar, Scalar], int]
    causes: Mapping[str, int]  # by likely cause; the commonest first

    def __repr__(self) -> str:
        """What the command prints, so that a notebook shows the same."""
        if not self.wrong:
            return f"All {self.rows:,} rows agree with the model on {', '.join(self.compared)}."
        lines = [f"{self.wrong:,} of {self.rows:,} rows differ from the model (in {', '.join(self.differing)})."]
        for (expected, actual), count in list(self.moves.items())[:_LINES_SHOWN]:
            lines.append(f"  {count:,} rows: the model gives {self.compared[0]} {expected}, the database {actual}.")
        for cause, count in list(self.causes.items())[:_LINES_SHOWN]:
            lines.append(f"Likely cause ({count:,} rows): {cause}")
        return "\n".join(lines)


class Comparison:
    """Counts the differences batch by batch."""

    def __init__(self, reader: InputReader, naming: Naming) -> None:
        self._reader = reader
        self._model = reader.model
        self._naming = naming
        self._rows = 0
        self._wrong = 0
        self._compared: tuple[str, ...] = ()
        self._differing: Counter[str] = Counter()
        self._moves: Counter[tuple[Scalar, Scalar]] = Counter()
        self._causes: Counter[str] = Counter()

    def add(self, inputs: pl.DataFrame, answers: pl.DataFrame) -> None:
        values = self._reader.read(inputs)
        expected = self._model.outputs(values, len(inputs))
        actual = self._returned_outputs(answers)
        differs = {name: differences(expected[name], series) for name, series in actual.items()}
        is_wrong = np.any(list(differs.values()), axis=0)

        self._rows += len(inputs)
        self._wrong += int(is_wrong.sum())
        self._compared = tuple(actual)
        self._differing.update({name: int(mask.sum()) for name, mask in differs.items()})
        if is_wrong.any():
            first = self._compared[0]
            moved = differs[first]
            self._moves.update(zip(expected[first].filter(moved), actual[first].filter(moved), strict=True))
            self._count_causes(inputs, values, is_wrong)

    def verdict(self) -> Verdict:
        return Verdict(
            rows=self._rows,
            wrong=self._wrong,
            compared=self._compared,
            differing={name: count for name, count in self._differing.items() if count},
            moves=dict(self._moves.most_common()),
            causes={cause: count for cause, count in self._causes.most_common() if count},
        )

    def _returned_outputs(self, answers: pl.DataFrame) -> dict[str, pl.Series]:
        wanted = {name: self._naming.output(name) for name in self._model.output_types}
        returned = {}
        for name, output in wanted.items():
            found = matches(output, answers.columns)
            if found:
                returned[name] = answers[found[0]]
        if not returned:
            raise InputError(
                f"The SQL returns {listing(answers.columns)}, and none of the outputs {listing(wanted.values())}."
            )
        return returned

    def _count_causes(self, inputs: pl.DataFrame, values: Values, is_wrong: Array) -> None:
        is_unexplained = is_wrong.copy()
        for cause, is_suspect in self._suspects(inputs, values):
            self._causes[cause] += int((is_suspect & is_wrong).sum())
            is_unexplained &= ~is_suspect
        self._causes[_EDITED] += int(is_unexplained.sum())

    def _suspects(self, inputs: pl.DataFrame, values: Values) -> Iterator[tuple[str, Array]]:
        """Each way in which a table can make right SQL go wrong, with a mask of the rows that it would affect."""
        names = self._reader.names
        as_sql_reads = InputReader(self._model, names, is_exact=True).read(inputs)
        for column in self._model.inputs:
            name = column.name
            cells = inputs[names[name]]
            if column.storage != "text" and cells.dtype == pl.String:
                yield text_column_cause(column), cells.is_not_null().to_numpy()
            elif column.is_number:
                yield _float32_cause(column), _is_moved_by_float32(values[name], _boundaries(self._model, column))
                yield _blank_code_cause(column), np.isnan(values[name]) & ~np.isnan(number_values(cells))
            else:
                yield _spelling_cause(column), values[name] != as_sql_reads[name]


def text_column_cause(column: Column) -> str:
    return (
        f"'{column.name}' is a text column, but the rules compare numbers. Store it as a number, or cast it in a view."
    )


def _spelling_cause(column: Column) -> str:
    return (
        f"'{column.name}' holds an unlisted spelling of a known category (case, spaces or an empty text). "
        "Store the spellings in the contract."
    )


def _float32_cause(column: Column) -> str:
    return f"'{column.name}' has float32 storage, which moves values that lie on a cut. Store it as DOUBLE or DECIMAL."


def _blank_code_cause(column: Column) -> str:
    return f"'{column.name}' holds a code of data.missing, which the SQL does not read as a blank. Export it again."


def _boundaries(model: BaseModel, column: Column) -> Array:
    """The column's cuts and special codes."""
    conditions = (condition for table in model.tables for rule in table.rules for condition in rule.conditions)
    own = [condition for condition in conditions if condition.column == column.name]
    cuts = [cut for condition in own for cut in (condition.low, condition.high) if cut is not None]
    return np.unique([*cuts, *column.special])


def _is_moved_by_float32(values: Array, boundaries: Array) -> Array:
    """A mask of the values that lie within float32's rounding of a boundary, unless both are exact."""
    by_boundary = values[:, None]  # against `boundaries`, [row, boundary]
    is_near = np.isclose(by_boundary, boundaries, rtol=5e-6, atol=0)
    is_exact = (by_boundary == boundaries) & (boundaries.astype(np.float32) == boundaries)
    return np.asarray((is_near & ~is_exact).any(axis=1))
