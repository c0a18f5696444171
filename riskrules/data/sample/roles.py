"""Giving each row its outcome, weight and sample, or the named reason for which it is left out."""

import datetime
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from riskrules.book import FATES, OOT, SAMPLES, TEST, TRAIN, Batch, Deck, Roles, mix, strata_of
from riskrules.config import Config
from riskrules.data.sample.expressions import Expression
from riskrules.data.sample.outcomes import outcomes
from riskrules.errors import SettingError, listing
from riskrules.model.base import Target
from riskrules.model.schema import Array, factorize, number_values
from riskrules.text import spelling_key

_SAMPLE_WORDS = {name: index for index, name in enumerate(SAMPLES)} | {"": FATES.index("no_sample")}
_SAMPLE_WORDS |= {"training": TRAIN, "testing": TEST, "训练集": TRAIN, "测试集": TEST, "out of time": OOT}


def months_of(dates: pl.Series) -> Array:
    return (dates.dt.year().cast(pl.Int32) * 12 + dates.dt.month() - 1).fill_null(-1).to_numpy()


def last_mature_month(as_of: datetime.date, window: int) -> int:
    """The youngest cohort whose every loan has had its whole window."""
    after = as_of + datetime.timedelta(days=1)
    return after.year * 12 + after.month - 2 - window


def amounts_of(series: pl.Series, key: str, rows: Array, blanks_allowed: bool) -> Array:
    values = number_values(series)
    wrong = rows & ((values < 0) | (values > 1e100) | (np.isnan(values) & (not blanks_allowed)))
    if wrong.any():
        shown = listing(("a blank" if np.isnan(v) else f"{v:g}" for v in np.unique(values[wrong])), 3)
        raise SettingError(
            key,
            f"column '{series.name}' must hold numbers of 0 or more, but holds {shown}. "
            "Mend those rows, or drop them with data.where.",
        )
    return np.where(rows & ~np.isnan(values), values, 0.0)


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
    target: Target
    where: Expression | None
    deck: Deck | None = None
    known: dict[tuple[int, int], Roles] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return RoleReader, (self.config, self.target, self.where, self.deck)

    def __call__(self, numbered: tuple[int, pl.DataFrame]) -> Batch:
        start, frame = numbered
        if (start, len(frame)) not in self.known:
            self.known[start, len(frame)] = self._held_out(self._read(start, frame))
        return Batch(frame, self.known[start, len(frame)])

    def with_deck(self, deck: Deck) -> "RoleReader":
        dealing = replace(self, deck=deck, known={})
        dealing.known.update({key: dealing._held_out(roles) for key, roles in self.known.items()})
        return dealing

    def _held_out(self, roles: Roles) -> Roles:
        if self.deck is None:
            return roles
        rows, fate = np.flatnonzero(roles.fate == TRAIN), roles.fate.copy()
        strata = strata_of(roles.y[rows], self.target.kind) if roles.customer is None else None
        fate[rows[self.deck.places(roles.draw[rows], strata) < self.config.split.test]] = TEST
        return replace(roles, fate=fate)

    def _read(self, start: int, frame: pl.DataFrame) -> Roles:
        data, split, settings = self.config.data, self.config.split, self.config.target
        kept = kept_rows(self.where, frame)
        y, unsure = outcomes(frame[self.target.column], self.target, data.missing, kept)
        draw = np.arange(start, start + len(frame), dtype=np.uint64)
        customer = label_keys(frame[data.customer], mix(draw, 1)) if data.customer else None
        month = months_of(frame[data.date]) if data.date else None
        # The first reason that applies names the exclusion.
        reasons = {"filtered": ~kept}
        if month is not None and (split.out_of_time_from or settings.as_of):
            reasons["no_date"] = month < 0
        if month is not None and settings.as_of and settings.window_months:
            reasons["immature"] = month > last_mature_month(settings.as_of, settings.window_months)
        reasons |= {"indeterminate": unsure, "no_outcome": np.isnan(y)}
        used = ~np.any(list(reasons.values()), axis=0)
        weight = amounts_of(frame[data.weight], "data.weight", used, False) if data.weight else None
        exposure = amounts_of(frame[data.exposure], "data.exposure", used, True) if data.exposure else None
        if weight is not None:
            reasons["no_weight"] = weight == 0
        fate = np.full(len(frame), TRAIN, np.uint8)
        if split.column:
            fate = _named_samples(frame[split.column], used)
        elif split.out_of_time_from and data.date:
            fate[(frame[data.date] >= split.out_of_time_from).fill_null(False).to_numpy()] = OOT
        for reason, rows in reversed(reasons.items()):
            fate[rows] = FATES.index(reason)
        return Roles(
            y, fate, mix(draw if customer is None else customer, split.seed + 11), weight, exposure, customer, month
        )


def kept_rows(where: Expression | None, frame: pl.DataFrame) -> Array:
    return where.evaluate(frame).fill_null(False).to_numpy() if where else np.ones(len(frame), bool)


def _named_samples(series: pl.Series, used: Array) -> Array:
    spellings, at = factorize(series)
    fate = np.array([_SAMPLE_WORDS.get(spelling_key(s), 255) for s in (*spellings, "")], np.uint8).take(at)
    if (unknown := np.unique(at[used & (fate == 255)])).size:
        found = listing(spellings[i] for i in unknown)
        raise SettingError("split.column", f"column '{series.name}' may hold train, test and oot, but holds {found}.")
    return fate
