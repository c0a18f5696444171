"""Giving each row its outcome, weight and sample, or the named reason for which it is left out."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from riskrules.config import Config
from riskrules.core.errors import SettingError, listing
from riskrules.core.hashing import mix
from riskrules.core.samples import OOT, ROW_STATUSES, SAMPLES, TEST, TRAIN, Batch, Roles, Stratifier, strata_of
from riskrules.core.text import spelling_key
from riskrules.core.types import Array
from riskrules.data.sample.expressions import Expression
from riskrules.data.sample.rows import amounts_of, read_rows
from riskrules.model.schema import factorize
from riskrules.model.spec import InputSpec

_SAMPLE_WORDS = {name: index for index, name in enumerate(SAMPLES)} | {"": ROW_STATUSES.index("no_sample")}
_SAMPLE_WORDS |= {"training": TRAIN, "testing": TEST, "训练集": TRAIN, "测试集": TEST, "out of time": OOT}


def label_keys(series: pl.Series, fallback: Array) -> Array:
    """A hash of each id that no library version changes; a blank gets the fallback."""
    from pandas.util import hash_array

    if series.dtype.is_float() and (series.fill_nan(None) % 1 == 0).all():
        series = series.fill_nan(None).cast(pl.Int64, strict=False)
    texts = series.cast(pl.String).str.strip_chars().str.to_lowercase().fill_null("")
    return np.where((texts == "").to_numpy(), fallback, hash_array(texts.to_numpy(), categorize=False))


@dataclass(frozen=True)
class RoleReader:
    """Until it has a deck, every row that could be a test row counts as a training row."""

    config: Config
    spec: InputSpec
    where: Expression | None
    stratifier: Stratifier | None = None
    known: dict[tuple[int, int], Roles] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return RoleReader, (self.config, self.spec, self.where, self.stratifier)

    def __call__(self, numbered: tuple[int, pl.DataFrame]) -> Batch:
        start, frame = numbered
        if (start, len(frame)) not in self.known:
            self.known[start, len(frame)] = self._held_out(self._read(start, frame))
        return Batch(frame, self.known[start, len(frame)])

    def with_stratifier(self, stratifier: Stratifier) -> "RoleReader":
        dealing = replace(self, stratifier=stratifier, known={})
        dealing.known.update({key: dealing._held_out(roles) for key, roles in self.known.items()})
        return dealing

    def _held_out(self, roles: Roles) -> Roles:
        if self.stratifier is None:
            return roles
        rows, row_status = np.flatnonzero(roles.row_status == TRAIN), roles.row_status.copy()
        strata = strata_of(roles.y[rows], self.spec.target.kind) if roles.customer is None else None
        row_status[rows[self.stratifier.places(roles.draw[rows], strata) < self.config.split.test]] = TEST
        return replace(roles, row_status=row_status)

    def _read(self, start: int, frame: pl.DataFrame) -> Roles:
        data = self.config.data
        split = self.config.split
        facts = read_rows(frame, self.spec, self.where, needs_date=bool(split.out_of_time_from))
        position = np.arange(start, start + len(frame), dtype=np.uint64)
        customer = label_keys(frame[data.customer], mix(position, 1)) if data.customer else None
        exposure = None
        if data.exposure:
            exposure = amounts_of(frame[data.exposure], "data.exposure", facts.is_used, blanks_allowed=True)
        samples = np.full(len(frame), TRAIN, np.uint8)
        if split.column:
            samples = _named_samples(frame[split.column], facts.is_used)
        elif split.out_of_time_from and data.date:
            samples[(frame[data.date] >= split.out_of_time_from).fill_null(False).to_numpy()] = OOT
        return Roles(
            y=facts.y,
            row_status=facts.with_exclusions(samples),
            draw=mix(position if customer is None else customer, split.seed + 11),
            weight=facts.weight,
            exposure=exposure,
            customer=customer,
            month=facts.month,
        )


def _named_samples(series: pl.Series, used: Array) -> Array:
    spellings, at = factorize(series)
    row_status = np.array([_SAMPLE_WORDS.get(spelling_key(s), 255) for s in (*spellings, "")], np.uint8).take(at)
    if (unknown := np.unique(at[used & (row_status == 255)])).size:
        found = listing(spellings[i] for i in unknown)
        raise SettingError("split.column", f"column '{series.name}' may hold train, test and oot, but holds {found}.")
    return row_status
