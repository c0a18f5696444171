"""Reading new rows by a model's input specification. `score`, `Model.score`, `monitor`, `diff`, `verify` and the
run's own SQL check all read through here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from riskrules.core import parallel
from riskrules.core.errors import InputError, listing
from riskrules.core.types import Array
from riskrules.data.types.cells import as_text
from riskrules.data.types.new_numbers import NumberReader
from riskrules.data.types.new_operands import OperandReader
from riskrules.data.types.numbers import BLANK_MARKERS, blank_codes, number_key
from riskrules.model.base import BaseModel
from riskrules.model.expression_values import operand_cells
from riskrules.model.schema import BLANK, OTHER, Column, Values, factorize, with_sums, without_codes
from riskrules.model.spellings import match_spellings, value_key
from riskrules.model.wording import single_count

# If none of this many filled cells is a known category, the column is coded otherwise, or is another column.
MANY_CELLS = 20
# A shorter column is read in less time than it takes to wake a thread.
_ROWS_FOR_THREADS = 30_000


@dataclass
class Oddities:
    """Per column, counts of rows that the model has little to say about."""

    rows: int = 0
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def by_column(self) -> dict[str, dict[str, int]]:
        found: dict[str, dict[str, int]] = {}
        for (name, kind), count in sorted((+self.counts).items()):
            found.setdefault(name, {})[kind] = count
        return found


class InputReader:
    """Reads one table, batch by batch; call `finish` after the last.

    `names` gives each input's name in the table. With `is_exact`, text is compared with the known categories exactly,
    as the SQL compares it. `decimal`, `date_format` and `missing` are the user's settings for this table.
    """

    def __init__(
        self,
        model: BaseModel,
        names: Mapping[str, str],
        *,
        is_exact: bool = False,
        decimal: str | None = None,
        date_format: str | None = None,
        missing: Sequence[str] = (),
    ) -> None:
        self.model = model
        self.names = names
        self.is_exact = is_exact
        self.decimal = decimal
        self.more_missing = missing
        self.missing = (*model.spec.missing, *missing)
        self._derived = model.derivations.by_name
        own_features = [column for column in model.features if column.name not in self._derived]
        self._operands = OperandReader(
            model.derivations, missing=self.missing, date_format=date_format, is_exact=is_exact
        )
        number_columns = [*self._operands.number_columns, *(column for column in own_features if column.is_number)]
        self._numbers = NumberReader(number_columns, missing=self.missing, decimal=decimal)
        self._oddities = Oddities()
        # Columns in which no cell was a known category so far: their filled cells, and some of those.
        self._unmatched: dict[str, tuple[int, list[str]]] = {
            column.name: (0, []) for column in own_features if column.categories
        }

    def read(self, frame: pl.DataFrame, counts: bool = False) -> dict[str, Array]:
        """The values that the model routes. With `counts`, blanks and other oddities are counted too."""
        features = self.model.features
        cells = {column.name: frame.get_column(self.names[column.name]) for column in self.model.inputs}
        numbers = self._numbers.read({name: cells[name] for name in self._numbers.columns})
        worked_out = self._operands.with_derived(cells | numbers, len(frame))
        # A code may be a number to a formula and a category to the rules.
        cells |= {column.name: numbers[column.name] for column in features if column.is_number and column.name in cells}
        cells |= {name: worked_out.get_column(name) for name in self._derived}
        each = parallel.each if len(frame) >= _ROWS_FOR_THREADS else map
        encoded = each(lambda column: self._encode(column, cells[column.name]), features)
        values = {column.name: own for column, own in zip(features, encoded, strict=True)}
        values = with_sums(values, self.model.column)
        self._oddities.rows += len(frame)
        if counts:
            self._count(values, len(frame))
            self._count_operands(worked_out)
        return values

    def finish(self) -> Oddities:
        """What was counted. Raises if a category column as a whole is not the one that the model knows."""
        for name, (filled, examples) in self._unmatched.items():
            if filled >= MANY_CELLS and self._unknown_share(name) ** filled < 1e-6:
                known = listing(category.label for category in self.model.column[name].categories)
                raise InputError(
                    f"None of the {filled:,} filled cells in column '{name}' is a category that the model knows. It "
                    f"holds {listing(examples)}, where the model knows {known}. Spell them as in training."
                )
        # A column that both the rules and a formula read is counted once.
        counts = self._oddities.counts | self._operands.counts
        for name, evidence in self._numbers.evidence.items():
            counts.update({(name, error): count for error, count in evidence.excel_errors.items()})
        return Oddities(self._oddities.rows, counts)

    def is_read_as_spelt(self, column: Column, spelling: str) -> bool:
        """Whether a category of the rules is known under this very spelling, or else is like none that is known."""
        return self._meanings(column, [spelling]) == [column.index_of.get(spelling, OTHER)]

    def _unknown_share(self, name: str) -> float:
        """The share of filled training cells that were too rare to be categories of their own."""
        for distribution in self.model.metadata.distributions:
            if distribution.column == name:
                _, rare, *known = distribution.rows
                return rare / max(rare + sum(known), 1)
        return 0.0

    def _encode(self, column: Column, cells: pl.Series) -> Array:
        if column.name in self._derived and column.storage != "text":
            return column.encode(cells)
        if column.is_number:
            return column.encode(without_codes(cells, blank_codes(column.field, self.more_missing)))
        if cells.dtype.is_nested():
            raise InputError(f"Column '{column.name}' holds {cells.dtype}, but the model expects categories.")
        spellings, spelling_of_row = factorize(as_text(cells) if cells.dtype == pl.Binary else cells)
        if cells.dtype.is_float() and column.storage == "text":
            _refuse_merged_codes(column, spellings)
        exact = np.array([*(column.index_of.get(spelling, OTHER) for spelling in spellings), BLANK], np.int32)
        near = np.array([*self._meanings(column, spellings), BLANK], np.int32) if OTHER in exact else exact
        if column.name in self._unmatched:
            self._note_unmatched(column.name, spellings, near, spelling_of_row)
        # Codes and booleans have a type in a database, so there only text can be spelt wrongly.
        is_text = column.storage == "text" and not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean)
        if column.storage == "text" and (exact != near).any():
            kind = "near miss" if self.is_exact and is_text else "respelled"
            self._oddities.counts[column.name, kind] += int((exact != near).take(spelling_of_row).sum())
        return (exact if self.is_exact and is_text else near).take(spelling_of_row)

    def _meanings(self, column: Column, spellings: Sequence[str]) -> list[int]:
        blank_words = ("", *self.missing) if column.storage == "text" else (*BLANK_MARKERS, *self.missing)
        if column.name in self._derived:
            blank_words = ()
        known = dict.fromkeys(blank_words, BLANK) | column.index_of
        as_number = partial(number_key, decimal=self.decimal or column.decimal or ".")
        found = match_spellings(spellings, known, as_number if column.field.is_number else None)
        return [OTHER if meaning is None else meaning for meaning in found]

    def _note_unmatched(self, name: str, spellings: Sequence[str], meanings: Array, spelling_of_row: Array) -> None:
        is_known = meanings >= 0
        # The first rows nearly always settle it.
        if is_known.take(spelling_of_row[:MANY_CELLS]).any() or is_known.take(spelling_of_row).any():
            del self._unmatched[name]
            return
        filled, examples = self._unmatched[name]
        unknown = [spellings[position] for position in np.flatnonzero(meanings == OTHER)[:6]]
        self._unmatched[name] = (filled + int((meanings == OTHER).take(spelling_of_row).sum()), examples or unknown)

    def _count(self, values: Values, rows: int) -> None:
        found = {(name, "routed by default"): mask for name, mask in self.model.unseen(values, rows).items()}
        for column in self.model.features:
            if column.name in self._derived and self._derived[column.name].is_policy_test:
                continue
            cells = values[column.name]
            found[column.name, "blank"] = np.isnan(cells) if column.is_number else cells == BLANK
            if not column.is_number:
                found[column.name, "new category"] = cells == OTHER
            elif column.low is not None:
                found[column.name, "out of range"] = _is_out_of_range(cells, column)
            if _is_said_as_count(column, self.model):
                found[column.name, "fraction"] = (np.floor(cells) < cells) & ~np.isin(cells, column.special)
        self._oddities.counts.update({key: int(np.count_nonzero(mask)) for key, mask in found.items()})

    def _count_operands(self, operands: pl.DataFrame) -> None:
        """Of those that no rule reads itself."""
        for column in self.model.derivations.operands:
            if column.name in self.model.column:
                continue
            cells = operand_cells(column, operands.get_column(column.name))
            self._oddities.counts[column.name, "blank"] += cells.null_count()
            if column.low is not None:
                is_outside = _is_out_of_range(cells.to_numpy(), column)
                self._oddities.counts[column.name, "out of range"] += int(np.count_nonzero(is_outside))


def _is_out_of_range(values: Array, column: Column) -> Array:
    return ((values < column.low) | (values > column.high)) & ~np.isin(values, column.special)


def _is_said_as_count(column: Column, model: BaseModel) -> bool:
    """Whether a printed rule reads `= 1` or the like. Elsewhere, as in an income, a fraction surprises nobody."""
    conditions = (condition for table in model.tables for rule in table.rules for condition in rule.conditions)
    return column.is_count and any(
        single_count(condition, column) is not None for condition in conditions if condition.column == column.name
    )


def _refuse_merged_codes(column: Column, spellings: Sequence[str]) -> None:
    """As floats, the codes 1.1 and 1.10 can no longer be told apart."""
    labels_by_value: dict[str, list[str]] = {}
    for category in column.categories:
        labels_by_value.setdefault(value_key(category.label), []).append(category.label)
    for spelling in spellings:
        alike = labels_by_value.get(value_key(spelling))
        if "." in spelling and alike and alike != [spelling]:
            raise InputError(
                f"Column '{column.name}' holds the number {spelling}, but the model knows the codes {listing(alike)}, "
                "which are text. Load the column as text."
            )
