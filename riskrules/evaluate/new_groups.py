"""The protected columns and ages in a table of new loans, and their groups."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import polars as pl

from riskrules.core.blocks import add
from riskrules.core.names import sounds_like_age
from riskrules.data.sample.ages import latest_year
from riskrules.data.sample.protected import PERSONAL_NAME, protected_ground
from riskrules.data.sources.names import find
from riskrules.data.sources.raw import Raw
from riskrules.data.types.cells import as_text
from riskrules.evaluate.groups import Groups
from riskrules.model.spec import InputSpec

_NUMBER_SHARE = 0.9  # of the filled cells; the others are then words for a blank


class ComparedColumns:
    """Those that the model's run compared, and any other whose name says that it is protected or an age."""

    def __init__(
        self, raw: Raw, spec: InputSpec, *, missing: Sequence[str], days: Callable[[], Mapping[datetime.date, int]]
    ) -> None:
        self._raw = raw
        self._missing = list(missing)
        self._days = days
        self._number_columns: set[str] = set()
        usable = [
            name
            for name, dtype in raw.schema.items()
            if name not in raw.problems and not (dtype.is_nested() or dtype == pl.Binary)
        ]
        named = {find(name, usable) for name in spec.protected}
        self._protected = [
            name for name in usable if name in named or protected_ground(name, ()) not in (None, PERSONAL_NAME)
        ]
        self._names = [name for name in usable if name in self._protected or sounds_like_age(name)]

    @cached_property
    def groups(self) -> list[Groups]:
        """They come from the whole table, so that a sorted one shows them all."""
        if not self._names:
            return []
        whole = pl.concat(self._raw.frames(self._names).reduce(lambda frame: [frame], add))
        for name in self._names:
            texts = self.typed(whole, name).to_series()
            if texts.count() and _as_numbers(texts).count() >= _NUMBER_SHARE * texts.count():
                self._number_columns.add(name)
        year = latest_year((day.year, rows) for day, rows in self._days().items())
        found = [
            Groups.of(
                self.typed(whole, name).to_series(),
                is_protected=name in self._protected,
                latest_year=year,
            )
            for name in self._names
        ]
        return [groups for groups in found if groups]

    def typed(self, frame: pl.DataFrame, name: str) -> pl.DataFrame:
        """That one column, as numbers or as text."""
        texts = as_text(frame[name]).str.strip_chars()
        texts = texts.set(texts.is_in(["", *self._missing]).fill_null(False), None)
        return (_as_numbers(texts) if name in self._number_columns else texts).to_frame()


def _as_numbers(texts: pl.Series) -> pl.Series:
    return texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
