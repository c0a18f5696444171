"""Whether a table holds what the model was trained on. SQL and model agree even on a table in another unit."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.errors import listing
from riskrules.core.text import plain_number
from riskrules.core.types import Array
from riskrules.data.types.new_rows import MANY_CELLS
from riskrules.model.base import BaseModel
from riskrules.model.condition import bin_index
from riskrules.model.expression_values import operand_cells
from riskrules.model.metadata import Distribution
from riskrules.model.schema import Column, Values

# Between the units that lenders use. A part of the book can differ by the small ones too.
_FACTORS = (5, 7, 10, 12, 30, 52, 100, 365, 1000, 10**4, 10**6)
_SCALES = np.array([1, *_FACTORS, *(1 / factor for factor in _FACTORS)])
_SURE_FACTOR = 30
_NUMBERS_PER_BATCH = 2000
_FEW_RANGES = 3
_FAR_UNDER = 10  # times
_BY_CHANCE = 1e-6  # a table less likely than this is no sample of the training population


@dataclass(frozen=True, kw_only=True)
class _Rescaling:
    words: str
    is_certain: bool


class TableContract:
    """Counts each input in the bins of its training distribution, batch by batch."""

    def __init__(self, model: BaseModel) -> None:
        self._inputs = [_InputCounts(model, own) for own in model.metadata.distributions]
        self._operands = [_OperandCounts(column) for column in model.inputs if column.name not in model.column]

    def add(self, values: Values, cells: Mapping[str, pl.Series]) -> None:
        """`values` are what the rules read, and `cells` the inputs as the table holds them."""
        for counts in self._inputs:
            counts.add(values[counts.column.name])
        for operand in self._operands:
            operand.add(cells[operand.column.name])

    def breaches(self) -> list[str]:
        return [breach + counts.origin for counts in self._inputs for breach in counts.breaches()]

    def cautions(self) -> list[str]:
        """What may be a breach, or else a part of the book."""
        of_features = [caution + counts.origin for counts in self._inputs for caution in counts.cautions()]
        return of_features + [caution for operand in self._operands for caution in operand.cautions()]


class _OperandCounts:
    """Of an input that only formulas read, the model knows no more than the range."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self.rows = 0
        self.filled = 0
        self.outside = 0

    def add(self, cells: pl.Series) -> None:
        column = self.column
        self.rows += len(cells)
        cells = column.as_numbers(cells)
        if column.is_number and cells.dtype.is_numeric():
            cells = operand_cells(column, cells)
            if column.low is not None and column.high is not None:
                self.outside += int((~cells.is_between(column.low, column.high) & ~cells.is_in(column.special)).sum())
        self.filled += len(cells) - cells.null_count()

    def cautions(self) -> Iterator[str]:
        if self.rows >= MANY_CELLS and not self.filled:
            yield f"'{self.column.name}' is blank in every row, so no formula or policy rule can judge by it."
        if self.filled >= MANY_CELLS and self.outside > self.filled / 2:
            yield f"'{self.column.name}' lies outside its training range in most rows."


class _InputCounts:
    def __init__(self, model: BaseModel, distribution: Distribution) -> None:
        column = model.column[distribution.column]
        self.column = column
        operands = listing(own.name for own in model.derivations.needed_for([column.name]).operands)
        self.origin = f" It is worked out from {operands}." if column.name in model.derivations.by_name else ""
        self.bins = distribution.bins
        self.trained = np.array(distribution.rows)
        self.found = np.zeros(len(self.bins), int)
        self.is_range = np.array([column.is_number and own.rest for own in self.bins])
        self.cuts = [own.high for own in self.bins if own.rest and own.high is not None]
        # [scale, range]; the last range is all that lies outside the training values.
        self.scaled = np.zeros((len(_SCALES), len(self.cuts) + 2), int)
        self.has_few_ranges = self.is_range.sum() <= _FEW_RANGES
        self.not_zero = 0
        self.commonest: Counter[float] = Counter()  # of each batch
        self.largest = 0.0
        self.highest_cut = max(model.cuts(column.name), default=0.0)

    def add(self, values: Array) -> None:
        index = bin_index(self.bins, self.column, values)
        self.found += np.bincount(index, minlength=len(self.bins))
        if self.column.low is None or self.column.high is None or not self.is_range.any():
            return
        numbers = values[self.is_range.take(index)]
        self.largest = max(self.largest, np.abs(numbers).max(initial=0))
        numbers = numbers[:: len(numbers) // _NUMBERS_PER_BATCH + 1]
        if len(numbers):
            distinct, rows = np.unique(numbers, return_counts=True)
            self.commonest[float(distinct[rows.argmax()])] += int(rows.max())
        self.not_zero += int(np.count_nonzero(numbers))
        self._count_scaled(np.sort(numbers))

    def _count_scaled(self, ascending: Array) -> None:
        with np.errstate(over="ignore"):
            scaled = np.outer(_SCALES, ascending).round(9)
        is_outside = (scaled < self.column.low) | (scaled > self.column.high)
        if self.column.storage == "integer":
            is_outside |= (np.abs(scaled) < 1) & (ascending != 0)
        # [scale, range]: the numbers in that range and in those before it. Scaling keeps them in order.
        highs = np.array([*self.cuts, np.inf])
        running = np.full(self.scaled.shape, len(ascending))
        for own, numbers, is_inside in zip(running, scaled, ~is_outside, strict=True):
            own[:-1] = numbers[is_inside].searchsorted(highs, side="right")
        self.scaled += np.diff(running, axis=1, prepend=0)

    def breaches(self) -> Iterator[str]:
        name = self.column.name
        rows = int(self.found.sum())
        # Blanks come first in a distribution.
        if rows >= MANY_CELLS and self.found[0] == rows and (self.trained[0] / self.trained.sum()) ** rows < _BY_CHANCE:
            yield f"'{name}' is blank in every row, as it was not in training."
        if (filler := self._blank_filler()) is not None:
            yield f"'{name}' has no blanks, and {plain_number(filler)} in their place. Store a blank as NULL."
        rescaling = self._rescaling()
        if rescaling and rescaling.is_certain:
            yield f"'{name}' seems to be in another unit: {rescaling.words}"
        # The ranges of a column that is mostly 0 say nothing of its other values.
        elif self.not_zero >= MANY_CELLS and self.has_few_ranges and self.largest * _FAR_UNDER < self.highest_cut:
            cut = plain_number(self.highest_cut)
            yield f"'{name}' seems to be in another unit: all its values lie far under the model's cut at {cut}."
        if not self.column.is_number and (labels := self._replaced_categories()):
            yield f"'{name}' never holds {listing(labels)}, and holds unlisted values instead. Spell them as listed."

    def cautions(self) -> Iterator[str]:
        name = self.column.name
        if rescaling := self._rescaling():
            yield f"'{name}' may be in another unit: {rescaling.words}"
        numbers = self.scaled[0].sum()
        if numbers >= MANY_CELLS and not self.has_few_ranges and max(self.commonest.values()) == numbers:
            yield f"'{name}' is {plain_number(next(iter(self.commonest)))} wherever it is filled."
        elif numbers >= MANY_CELLS and self.scaled[0, -1] > numbers / 2:
            yield f"'{name}' lies outside its training range in most rows."

    def _blank_filler(self) -> float | None:
        """The number that has taken the place of the blanks, if they are gone and it has about their share."""
        trained = self.trained / self.trained.sum()
        blank_share = trained[0]
        if self.found[0] or not self.commonest or (1 - blank_share) ** self.found.sum() > _BY_CHANCE:
            return None
        ((number, rows),) = self.commonest.most_common(1)
        position = np.searchsorted(self.cuts, number)
        range_share = trained[self.is_range][position]
        found_share = self.found[self.is_range][position] / self.found.sum()
        # Complete applications differ from the others, so a range that was common already can grow without any filling.
        was_rare = range_share < 2 * blank_share
        has_grown = found_share > range_share + max(0.7 * blank_share, 2 / np.sqrt(self.found.sum()))
        has_their_share = blank_share / 2 < rows / self.scaled[0].sum() < 2 * blank_share
        return number if was_rare and has_grown and has_their_share else None

    def _rescaling(self) -> _Rescaling | None:
        """A factor that makes the numbers fit the training ranges, if they do not fit as they are."""
        if self.not_zero < MANY_CELLS:
            return None
        trained = np.append(self.trained[self.is_range], 0)
        shares = self.scaled / self.scaled[0].sum()
        # The share of the numbers that would have to move. No unit moves a zero.
        misplaced = np.abs(shares - trained / trained.sum()).sum(axis=1) / 2 / (self.not_zero / self.scaled[0].sum())
        as_it_is = misplaced[0]
        is_misfit = as_it_is > 0.4 + 1.5 / np.sqrt(self.not_zero)
        # In a few wide ranges, any part of the book would fit at some scale.
        is_telling = not self.has_few_ranges or self.scaled[0, -1] > 0.9 * self.not_zero
        best = int(misplaced.argmin())
        fits = misplaced[best] < min(as_it_is, 1) / 2
        if not (is_misfit and is_telling and fits):
            return None
        scale = float(_SCALES[best])
        factor = round(max(scale, 1 / scale))
        verb = "multiplied" if scale > 1 else "divided"
        fits_closely = misplaced[best] < 0.05 + 1.5 / np.sqrt(self.not_zero)
        return _Rescaling(
            words=f"its values are like those of training only when {verb} by {factor}.",
            is_certain=factor >= _SURE_FACTOR or self.has_few_ranges or (factor >= 10 and fits_closely),
        )

    def _replaced_categories(self) -> list[str]:
        """Common categories that have vanished, if unlisted values have taken their place."""
        # After the blanks come the unlisted values, then the known ones.
        filled = int(self.found[1:].sum())
        trained = self.trained / max(self.trained[1:].sum(), 1)
        is_gone = (self.found == 0) & ((1 - trained.clip(max=1)) ** filled < _BY_CHANCE) & (trained >= 0.05)
        is_gone[:2] = False
        if filled < MANY_CELLS or self.found[1] / filled - trained[1] < trained[is_gone].sum() / 2:
            return []
        gone = [position for index in np.flatnonzero(is_gone) for position in self.bins[index].listed]
        return [self.column.categories[position].label for position in gone]
