"""The one scan behind the profile of the columns: blanks, ranges, implausible values, and held-out loans by bin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.samples import OOT, TEST, TRAIN, Batch
from riskrules.core.text import spelling_key
from riskrules.core.types import Array
from riskrules.data.sample.screens import is_id_name, screen
from riskrules.data.sample.special import declared_codes
from riskrules.data.sources.raw import only
from riskrules.evaluate.fit_result import BinnedLoans
from riskrules.evaluate.implausible import Doubt, count_doubted, doubts_about
from riskrules.learn.binning.binned_rows import bin_batch
from riskrules.learn.binning.bins import Bins
from riskrules.model.schema import BLANK, Column

# A run on a few columns of a very large table must not have to read all the others.
MOST_LEFT_OUT_CELLS = 50_000_000


@dataclass(frozen=True, kw_only=True)
class Cells:
    """One column in all samples. Special codes count neither in the range nor as implausible."""

    blanks: int
    finite: int = 0  # the numbers that the range covers
    lowest: float = np.inf
    highest: float = -np.inf
    doubted: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # [doubt]: rows

    def __add__(self, other: "Cells") -> "Cells":
        return Cells(
            blanks=self.blanks + other.blanks,
            finite=self.finite + other.finite,
            lowest=min(self.lowest, other.lowest),
            highest=max(self.highest, other.highest),
            doubted=self.doubted + other.doubted,
        )


@dataclass(frozen=True, kw_only=True)
class HeldOutBins:
    """One held-out sample, in the bins of the training rows."""

    weights: Array  # [column, code]
    square_weight: float

    def __add__(self, other: "HeldOutBins") -> "HeldOutBins":
        return HeldOutBins(weights=self.weights + other.weights, square_weight=self.square_weight + other.square_weight)

    @property
    def effective_rows(self) -> float:
        return float(self.weights[0].sum() ** 2 / self.square_weight)


@dataclass(frozen=True, kw_only=True)
class VariableScan:
    cells: dict[str, Cells]  # of each column that was read
    doubts: dict[str, list[Doubt]]  # of each column whose numbers may be described
    held_out: dict[int, HeldOutBins]  # by sample


def scan_variables(fit: BinnedLoans) -> VariableScan:
    loans = fit.loans
    left_out = _left_out_to_read(fit)
    columns = fit.training.bins.column | {
        name: _number_column(fit, name) for name in left_out if _holds_amounts(fit, name)
    }
    numbers = [column for column in columns.values() if column.is_number]
    doubts = {column.name: _doubts(column, fit.features.number_sample) for column in numbers}
    names = [*fit.training.bins.column, *left_out]
    count = partial(
        _count_batch,
        names=names,
        columns=columns,
        doubts=doubts,
        missing=loans.config.data.missing,
        bins=fit.training.bins,
        held_out=[sample for sample in (TEST, OOT) if loans.rows(sample)],
    )
    cells, held_out = loans.batches(names).reduce(count, add)
    return VariableScan(cells=cells, doubts=doubts, held_out=held_out)


def _left_out_to_read(fit: BinnedLoans) -> list[str]:
    fields = fit.loans.table.fields
    readable = [name for name in fit.features.left_out if not fields[name].problem and fields[name].type != "other"]
    if len(readable) * int(fit.loans.counts.sum()) <= MOST_LEFT_OUT_CELLS:
        return readable
    return [name for name in readable if name in fit.features.compared]


def _holds_amounts(fit: BinnedLoans, name: str) -> bool:
    """Whether a column that is left out holds numbers that identify no one."""
    own = fit.loans.table.fields[name]
    data = fit.config.data
    if not own.is_number or is_id_name(name) or name in (data.id, data.customer):
        return False
    cells = _sampled(name, fit.features.number_sample)
    return screen(cells, own, table_rows=int(fit.loans.counts.sum()), is_described=False, has_header=True) is None


def _number_column(fit: BinnedLoans, name: str) -> Column:
    return Column(name=name, kind="number", storage="float", special=declared_codes(name, fit.loans.table, fit.config))


def _sampled(name: str, sample: pl.DataFrame) -> pl.Series:
    """Nothing for a column with a role. It has no name, since polars reads some names as patterns."""
    return sample[name].alias("") if name in sample.columns else pl.Series(dtype=pl.Float64)


def _doubts(column: Column, sample: pl.DataFrame) -> list[Doubt]:
    return doubts_about(column.name, _ordinary(column.encode(_sampled(column.name, sample)), column))


def _ordinary(values: Array, column: Column) -> Array:
    """Without blanks and special codes."""
    is_apart = np.isnan(values)
    for code in column.special:
        is_apart |= values == code
    return values[~is_apart] if is_apart.any() else values


def _count_batch(
    batch: Batch,
    *,
    names: Sequence[str],
    columns: Mapping[str, Column],
    doubts: Mapping[str, list[Doubt]],
    missing: Sequence[str],
    bins: Bins,
    held_out: Sequence[int],
) -> tuple[dict[str, Cells], dict[int, HeldOutBins]]:
    batch = batch.only(TRAIN, TEST, OOT)

    def cells_of(name: str) -> Cells:
        cells = batch.frame[name].alias("")
        if name in doubts:
            return _number_cells(cells, columns[name], doubts[name])
        if name in columns:
            return Cells(blanks=int(np.count_nonzero(columns[name].encode(cells) == BLANK)))
        return Cells(blanks=_blanks(cells, missing))

    cells = dict(zip(names, parallel.each(cells_of, names), strict=True))
    inputs = Batch(only(batch.frame, list(bins.column)), batch.roles)
    return cells, {sample: _held_out_bins(inputs.only(sample), bins) for sample in held_out}


def _number_cells(cells: pl.Series, column: Column, doubts: list[Doubt]) -> Cells:
    values = column.encode(cells)
    ordinary = _ordinary(values, column)
    is_finite = np.isfinite(ordinary)
    finite = ordinary if is_finite.all() else ordinary[is_finite]
    return Cells(
        blanks=int(np.count_nonzero(np.isnan(values))),
        finite=len(finite),
        lowest=float(finite.min(initial=np.inf)),
        highest=float(finite.max(initial=-np.inf)),
        doubted=count_doubted(doubts, ordinary),
    )


def _blanks(cells: pl.Series, missing: Sequence[str]) -> int:
    """Of a column that is left out. It may hold free text, whose spellings are too many to list."""
    if cells.dtype.base_type() not in (pl.String, pl.Categorical, pl.Enum):
        return (cells.fill_nan(None) if cells.dtype.is_float() else cells).null_count()
    blank_words = [spelling_key(word) for word in ("", *missing)]
    words = cells.cast(pl.String).str.strip_chars()
    if missing:
        words = words.str.to_lowercase()
    return int(words.is_in(blank_words).fill_null(True).sum())


def _held_out_bins(batch: Batch, bins: Bins) -> HeldOutBins:
    block = bin_batch(batch, np.arange(len(batch.frame)), bins)
    width = bins.layout.widths.max()
    weights = parallel.each(lambda codes: np.bincount(codes, block.weight, minlength=width), block.codes.T)
    return HeldOutBins(weights=np.array(weights, float), square_weight=float(np.sum(block.weights**2)))
