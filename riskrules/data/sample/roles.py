"""Giving each row its outcome, weight and sample, or the named reason for which it is left out."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from riskrules.config import Config
from riskrules.core.errors import SettingError, listing
from riskrules.core.hashing import mix
from riskrules.core.samples import OOT, ROW_STATUSES, TEST, TRAIN, Batch, Roles, Stratifier, strata_of
from riskrules.core.text import spelling_key
from riskrules.core.types import Array
from riskrules.data.sample.config_columns import role_columns
from riskrules.data.sample.repeats import Repeats
from riskrules.data.sample.rows import amounts_of, read_rows
from riskrules.data.sample.sql_conditions import SqlCondition
from riskrules.model.schema import factorize
from riskrules.model.spec import InputSpec

# What a cell of split.column may say, and the row status that it gives.
_SAMPLE_WORDS = {
    "train": TRAIN,
    "training": TRAIN,
    "训练集": TRAIN,
    "test": TEST,
    "testing": TEST,
    "测试集": TEST,
    "oot": OOT,
    "out of time": OOT,
    "": ROW_STATUSES.index("no_sample"),
}
_UNKNOWN_SAMPLE = 255


@dataclass(frozen=True)
class RoleReader:
    """Turns a frame, with the position of its first row, into a batch.

    Until it has a stratifier, every row that could be a test row counts as a training row.
    """

    config: Config
    spec: InputSpec
    where: SqlCondition | None
    repeats: Repeats | None = None  # they stand in for data.customer
    stratifier: Stratifier | None = None
    cache: dict[tuple[int, int], Roles] = field(default_factory=dict)  # by a frame's first row and its length

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """The cache is not sent to other processes."""
        return RoleReader, (self.config, self.spec, self.where, self.repeats, self.stratifier)

    def __call__(self, numbered: tuple[int, pl.DataFrame]) -> Batch:
        start, frame = numbered
        key = (start, len(frame))
        if key not in self.cache:
            self.cache[key] = self._with_test_rows(self._read(start, frame))
        return Batch(frame, self.cache[key])

    @property
    def columns(self) -> list[str]:
        """Those that a frame must hold."""
        return list(
            dict.fromkeys([*role_columns(self.config, self.where), *(self.repeats.columns if self.repeats else ())])
        )

    def with_stratifier(self, stratifier: Stratifier) -> "RoleReader":
        """A reader that holds out the test rows. It need not read again what this one has read."""
        reader = replace(self, stratifier=stratifier, cache={})
        for key, roles in self.cache.items():
            reader.cache[key] = reader._with_test_rows(roles)
        return reader

    def _with_test_rows(self, roles: Roles) -> Roles:
        if self.stratifier is None:
            return roles
        rows = np.flatnonzero(roles.row_status == TRAIN)
        # A customer's rows stay together, whatever their outcomes.
        strata = strata_of(roles.y[rows], self.spec.target.kind) if roles.customer is None else None
        is_test = self.stratifier.places(roles.draw[rows], strata) < self.config.split.test
        row_status = roles.row_status.copy()
        row_status[rows[is_test]] = TEST
        return replace(roles, row_status=row_status)

    def _read(self, start: int, frame: pl.DataFrame) -> Roles:
        data = self.config.data
        split = self.config.split
        facts = read_rows(frame, self.spec, self.where, needs_date=bool(split.out_of_time_from))
        position = np.arange(start, start + len(frame), dtype=np.uint64)
        customer = _customer_keys(frame[data.customer], fallback=mix(position, 1)) if data.customer else None
        if self.repeats:
            customer = self.repeats.keys(frame, fallback=mix(position, 1))
        exposure = None
        if data.exposure:
            exposure = amounts_of(frame[data.exposure], "data.exposure", facts.is_used, blanks_allowed=True)
        samples = np.full(len(frame), TRAIN, np.uint8)
        if split.column:
            samples = _named_samples(frame[split.column], facts.is_used)
        elif split.out_of_time_from and data.date:
            is_late = (frame[data.date] >= split.out_of_time_from).fill_null(False).to_numpy()
            samples[is_late] = OOT
        return Roles(
            y=facts.y,
            row_status=facts.with_exclusions(samples),
            draw=mix(position if customer is None else customer, split.seed + 11),
            weight=facts.weight,
            exposure=exposure,
            customer=customer,
            month=facts.month,
        )


def _customer_keys(ids: pl.Series, fallback: Array) -> Array:
    """A hash of each id that no library version changes; a blank gets its row's fallback."""
    from pandas.util import hash_array

    # 7.0 and 7 are one customer.
    if ids.dtype.is_float() and (ids.fill_nan(None) % 1 == 0).all():
        ids = ids.fill_nan(None).cast(pl.Int64, strict=False)
    texts = ids.cast(pl.String).str.strip_chars().str.to_lowercase().fill_null("")
    is_blank = (texts == "").to_numpy()
    return np.where(is_blank, fallback, hash_array(texts.to_numpy(), categorize=False))


def _named_samples(cells: pl.Series, is_used: Array) -> Array:
    """Each row's status as split.column names it. Only a row that is used must hold a known word."""
    spellings, spelling_of_row = factorize(cells)
    # A blank's position is one past the last spelling.
    statuses = [_SAMPLE_WORDS.get(spelling_key(spelling), _UNKNOWN_SAMPLE) for spelling in (*spellings, "")]
    row_status = np.array(statuses, np.uint8).take(spelling_of_row)
    unknown = np.unique(spelling_of_row[is_used & (row_status == _UNKNOWN_SAMPLE)])
    if unknown.size:
        found = listing(spellings[position] for position in unknown)
        raise SettingError("split.column", f"column '{cells.name}' may hold train, test and oot, but holds {found}.")
    return row_status
