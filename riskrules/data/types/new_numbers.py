"""Number columns of new rows. Training's rules read them, and what the model knows settles what they leave open."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from riskrules.core import parallel
from riskrules.core.blocks import add
from riskrules.core.errors import InputError, listing
from riskrules.core.text import spelling_key
from riskrules.data.types.cells import as_text
from riskrules.data.types.code_words import split_off_words, with_stand_ins
from riskrules.data.types.evidence import CONVINCING_CELLS, Evidence, examine, without_bare_codes
from riskrules.data.types.fields import mark_problem, unit_problem
from riskrules.data.types.numbers import blank_codes, read_numbers
from riskrules.data.types.units import are_one_unit
from riskrules.model.schema import Column, largest_size, without_codes
from riskrules.model.spellings import TRUTH_WORDS, truth_of

# Plain training values up to this size were fractions, so a percentage can be read as one of them.
_LARGEST_FRACTION = 2
_OTHER_MARK = {".": ",", ",": "."}


class NumberReader:
    """Reads one table, batch by batch. Where a row could read otherwise alone than in a batch, it stops."""

    def __init__(self, columns: Sequence[Column], *, missing: Sequence[str], decimal: str | None = None) -> None:
        self.columns = {column.name: column for column in columns}
        self.missing = missing
        self.decimal = decimal  # given by the user, and so beyond doubt
        self.evidence: dict[str, Evidence] = {}
        self._marks_used: dict[str, str] = {}  # for cells that both marks can read

    def read(self, cells_by_name: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
        """Each column as numbers. Blank codes are left in, as a database holds them."""
        texts = {
            name: _as_number_texts(cells, self.columns[name])
            for name, cells in cells_by_name.items()
            if not (cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null))
        }
        stand_ins = {}
        for name in texts:
            texts[name], stand_ins[name] = split_off_words(texts[name], self.columns[name].words)

        def examine_column(name: str) -> tuple[Evidence, pl.Series | None]:
            column = self.columns[name]
            evidence, values = examine(texts[name], self.missing)
            codes = [*column.special, *map(float, column.blank_codes)]
            return without_bare_codes(evidence, texts[name], codes=codes, missing=self.missing), values

        examined = dict(zip(texts, parallel.each(examine_column, texts), strict=True))
        self.evidence = add(self.evidence, {name: evidence for name, (evidence, _) in examined.items()})

        def read_column(name: str) -> pl.Series:
            numbers = self._read_texts(self.columns[name], texts[name], plain_values=examined[name][1])
            return with_stand_ins(numbers, stand_ins[name])

        return {**cells_by_name, **dict(zip(texts, parallel.each(read_column, texts), strict=True))}

    def _read_texts(self, column: Column, cells: pl.Series, plain_values: pl.Series | None) -> pl.Series:
        evidence = self.evidence[column.name]
        if evidence.counts["word"]:
            raise InputError(
                f"Column '{column.name}' should hold numbers, but holds {listing(evidence.examples['word'])}. Mend "
                "those cells or, if they mean a blank, name them with --set 'data.missing=[...]'."
            )
        mark = self._decimal_mark(column)
        values = plain_values if plain_values is not None and mark == "." else read_numbers(cells, mark, self.missing)
        if problem := unit_problem(column.name, evidence) or self._unit_change(column, values):
            raise InputError(problem)
        # Whole numbers beyond 2**53 keep their last digits only as integers.
        if values.dtype.is_float() and largest_size(values) > 2**53:
            whole = cells.cast(pl.Int64, strict=False)
            return whole if whole.count() == values.count() else values
        return values

    def _decimal_mark(self, column: Column) -> str:
        evidence = self.evidence[column.name]
        if self.decimal:
            return self.decimal
        if len(evidence.marks) > 1:
            raise InputError(mark_problem(column.name, evidence, evidence.marks.most_common(1)[0][0]))
        if not evidence.counts["either"]:
            return next(iter(evidence.marks), ".")
        mark = self._settled_mark(column)
        if mark is None or mark != self._marks_used.setdefault(column.name, mark):
            raise InputError(
                f"In column '{column.name}', {listing(evidence.examples['either'], 3)} could hold a decimal mark or a "
                "thousands mark, and the training file does not settle it. Say which, as in --set data.decimal=,"
            )
        return mark

    def _settled_mark(self, column: Column) -> str | None:
        """The mark for cells such as 1,234, or None if it is in doubt."""
        evidence = self.evidence[column.name]
        doubtful = evidence.examples["either"]
        trained = column.decimal or "."
        if trained in evidence.marks:
            return trained
        # Columns that show another mark than in training say that this file was written another way.
        changed: Counter[str] = Counter()
        for name, shown in self.evidence.items():
            changed += {mark: n for mark, n in shown.marks.items() if mark != (self.columns[name].decimal or ".")}
        if changed:
            (mark, count), *others = changed.most_common()
            return mark if count >= CONVINCING_CELLS and not others else None
        if column.decimal is None and any("," in text for text in doubtful):
            return None
        is_shown_elsewhere = any(trained in shown.marks for shown in self.evidence.values())
        return trained if is_shown_elsewhere or not _fits_other_mark(column, doubtful, trained) else None

    def _unit_change(self, column: Column, values: pl.Series) -> str | None:
        """Why this file's unit cannot be the training file's, if it cannot."""
        unit = min(self.evidence[column.name].units, default="")
        if unit and column.unit and not are_one_unit([*self.evidence[column.name].units, column.unit]):
            return f"Column '{column.name}' is in {unit}, but the training file's was in {column.unit}. Convert it."
        if column.high is None:
            return None
        if unit == "%" and not column.unit and column.high > _LARGEST_FRACTION:
            return (
                f"Column '{column.name}' holds percentages, but the training file held plain numbers up to "
                f"{column.high:g}. Write them as it did, without the % sign."
            )
        if column.unit == "%" and not unit:
            numbers = without_codes(values, blank_codes(column.field, self.missing)).drop_nulls().to_numpy()
            if ((numbers > max(2 * column.high, 1)) & ~np.isin(numbers, column.special)).any():
                return (
                    f"Column '{column.name}' holds plain numbers that are too large for the fractions that the model "
                    "expects. Write 36.1% or 0.361, as the training file's percentages were read."
                )
        return None


def _as_number_texts(cells: pl.Series, column: Column) -> pl.Series:
    if cells.dtype.is_temporal() or cells.dtype.is_nested():
        raise InputError(f"Column '{column.name}' holds {cells.dtype}, but the model expects numbers.")
    texts = as_text(cells)
    if (column.low, column.high) != (0, 1):
        return texts
    # A flag that training held as 0 and 1 may come as any words for no and yes.
    words = [text for text in texts.drop_nulls().unique().head(len(TRUTH_WORDS)) if truth_of(text) is not None]
    codes = set(map(spelling_key, column.word_of.values()))
    words = [word for word in words if spelling_key(word) not in codes]
    return texts.replace({word: "1" if truth_of(word) else "0" for word in words}) if words else texts


def _fits_other_mark(column: Column, doubtful: Sequence[str], mark: str) -> bool:
    """Whether the training values make the other decimal mark the likelier reading of these cells."""
    if column.low is None or column.high is None:
        return False
    cells = pl.Series(doubtful)
    fit_own = read_numbers(cells, mark).is_between(column.low, column.high).sum()
    fit_other = read_numbers(cells, _OTHER_MARK[mark]).is_between(column.low, column.high).sum()
    # Three decimals are strange in a column of whole numbers, so there a draw is a doubt.
    has_strange_decimals = column.storage == "integer" and any(mark in text for text in doubtful)
    return fit_other > fit_own or (fit_other == fit_own and has_strange_decimals)
