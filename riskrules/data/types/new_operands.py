"""The columns that formulas read in new rows, from the cells of a file or a frame to what a database would hold."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from riskrules.core.dates import DAY_FIRST, parse_date
from riskrules.core.errors import InputError, listing
from riskrules.data.types.cells import as_text
from riskrules.data.types.dates import date_field, date_texts, local_days, read_dates
from riskrules.data.types.numbers import BLANK_MARKERS, blank_codes
from riskrules.model.derived import Derivations
from riskrules.model.schema import BLANK, Column, factorize, without_codes
from riskrules.model.spellings import TRUTH_WORDS, match_spellings


class OperandReader:
    """Reads one table, batch by batch. The arguments are those of `InputReader`; `missing` includes the model's."""

    def __init__(
        self,
        derivations: Derivations,
        *,
        missing: Sequence[str],
        date_format: str | None = None,
        is_exact: bool = False,
    ) -> None:
        self.derivations = derivations
        self.missing = missing
        self.date_format = date_format
        self.is_exact = is_exact
        self.counts: Counter[tuple[str, str]] = Counter()  # of rows spelt otherwise, by column and kind
        self._dates_read: dict[str, tuple[set[str], str]] = {}  # per column: the texts so far, and their format

    @property
    def number_columns(self) -> list[Column]:
        return [column for column in self.derivations.operands if column.is_number]

    def with_derived(self, cells: Mapping[str, pl.Series], rows: int) -> pl.DataFrame:
        """The typed operands and the derived columns.

        `cells` are by operand. The caller has read those of `number_columns`, together with the table's other numbers,
        which may settle their decimal mark.
        """
        typed = []
        for column in self.derivations.operands:
            own = cells[column.name]
            if own.dtype.is_nested():
                raise InputError(f"Column '{column.name}' holds {own.dtype}, which the model's formulas cannot read.")
            typed.append(self._typed(column, own).alias(column.name))
        return self.derivations.added_to(pl.DataFrame(typed or None, height=rows))

    def is_read_as_spelt(self, column: Column, spelling: str) -> bool:
        """Whether a text or a boolean reaches the formulas as it is spelt, and is no near miss."""
        if column.storage == "boolean":
            return spelling in ("true", "false") and self._truths(column, [spelling]) == [spelling == "true"]
        return self._respelt(column, [spelling]) == [None if spelling in column.blanks else spelling]

    def _typed(self, column: Column, cells: pl.Series) -> pl.Series:
        if column.is_number:
            return without_codes(cells, blank_codes(column.field, self.missing))
        if column.storage == "date":
            return self._dates(column, cells)
        spellings, spelling_of_row = factorize(as_text(cells) if cells.dtype == pl.Binary else cells)
        if column.storage == "boolean":
            return pl.Series([*self._truths(column, spellings), None], dtype=pl.Boolean).gather(spelling_of_row)

        exact = [None if spelling in column.blanks else spelling for spelling in spellings]
        near = self._respelt(column, spellings)
        # Codes and booleans have a type in a database, so there only text can be spelt wrongly.
        is_exact = self.is_exact and not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean)
        differs = np.array([*(own != other for own, other in zip(exact, near, strict=True)), False])
        self.counts[column.name, "near miss" if is_exact else "respelled"] += int(differs.take(spelling_of_row).sum())
        return pl.Series([*(exact if is_exact else near), None], dtype=pl.String).gather(spelling_of_row)

    def _respelt(self, column: Column, spellings: Sequence[str]) -> list[str | None]:
        known = dict.fromkeys(self.missing, BLANK) | column.index_of
        labels: dict[int | None, str | None] = {BLANK: None}
        labels.update(enumerate(category.label for category in column.categories))
        meanings = match_spellings(spellings, known)
        return [labels.get(meaning, spelling) for spelling, meaning in zip(spellings, meanings, strict=True)]

    def _truths(self, column: Column, spellings: Sequence[str]) -> list[bool | None]:
        known = {word: int(truth) for word, truth in TRUTH_WORDS.items()}
        meanings = match_spellings(spellings, known | dict.fromkeys((*BLANK_MARKERS, *self.missing), BLANK))
        unknown = [spelling for spelling, meaning in zip(spellings, meanings, strict=True) if meaning is None]
        if unknown:
            raise InputError(
                f"Column '{column.name}' should hold true or false, but holds {listing(unknown)}. Mend those cells "
                "or, if they mean a blank, name them with --set 'data.missing=[...]'."
            )
        return [None if meaning == BLANK else bool(meaning) for meaning in meanings]

    def _dates(self, column: Column, cells: pl.Series) -> pl.Series:
        if cells.dtype.base_type() in (pl.Date, pl.Datetime):
            return local_days(cells, self.missing)
        if cells.dtype.is_temporal():
            raise InputError(f"Column '{column.name}' holds {cells.dtype}, but the model expects dates.")
        texts = as_text(cells)
        return read_dates(texts, self._date_format(column, set(date_texts(texts, self.missing))), self.missing)

    def _date_format(self, column: Column, texts: set[str]) -> str:
        """The user's format or the training file's, if it fits this table, and else the one way that does."""
        earlier, earlier_format = self._dates_read.get(column.name, (set(), DAY_FIRST))
        if texts <= earlier:
            return earlier_format
        texts = texts | earlier
        preferred = [own for own in (self.date_format, column.date_format) if own]
        date_format = next((own for own in preferred if all(parse_date(text, own) for text in texts)), None)
        field = date_field(column.name, texts, date_format)
        if field.problem:
            raise InputError(field.problem)
        date_format = field.date_format or DAY_FIRST
        if date_format != earlier_format and any(
            parse_date(text, date_format) != parse_date(text, earlier_format) for text in earlier
        ):
            raise InputError(
                f"The dates in column '{column.name}' are not written as in training. Say how they are, as in "
                "--set data.date_format=%m/%d/%Y."
            )
        self._dates_read[column.name] = (texts, date_format)
        return date_format
