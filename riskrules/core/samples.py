"""The sample or exclusion of each row, and the stratified draw that assigns it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from riskrules.core.hashing import uniform
from riskrules.core.types import Array

SAMPLES = ("train", "test", "oot")
EXCLUSIONS = ("filtered", "no_date", "immature", "no_outcome", "indeterminate", "no_weight", "no_sample")
# Every row has exactly one of these, stored as its position here.
ROW_STATUSES = SAMPLES + EXCLUSIONS
# Applicants whose outcome is not known, often because they were rejected.
WITHOUT_OUTCOME = [ROW_STATUSES.index(name) for name in ("no_outcome", "indeterminate")]
TRAIN, TEST, OOT = range(len(SAMPLES))

MAX_LISTED_KEYS = 200_000


@dataclass(frozen=True)
class RowArrays:
    """A base for records in which every array has one entry per row."""

    def _arrays(self) -> dict[str, Array]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def take(self, rows: Array) -> Self:
        """The rows at these positions."""
        assert rows.dtype != bool
        taken: dict[str, Any] = {name: array.take(rows, axis=0) for name, array in self._arrays().items()}
        return replace(self, **taken)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The rows of all parts, in order. Fields that are no arrays come from the first part."""
        names = parts[0]._arrays()
        joined: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return replace(parts[0], **joined)


@dataclass(frozen=True)
class Roles(RowArrays):
    """What each row is for. Every array is [row]; those that the config does not ask for are None."""

    y: Array  # 0 or 1, a class index, or an amount; NaN without an outcome
    row_status: Array  # an index into ROW_STATUSES
    draw: Array  # a seeded random key: the customer's, or else that of the row's position
    weight: Array | None = None
    exposure: Array | None = None
    customer: Array | None = None
    month: Array | None = None  # year * 12 + month - 1, or -1 without a date

    @property
    def weights(self) -> Array:
        """`weight`, or ones where there is none."""
        return np.ones(len(self.y)) if self.weight is None else self.weight


@dataclass(frozen=True)
class Batch:
    """Some rows of the table, with their roles."""

    frame: pl.DataFrame
    roles: Roles

    def take(self, rows: Array) -> "Batch":
        """The rows at these positions, which must rise: as many as there are rows are taken to be all of them."""
        if len(rows) == len(self.roles.y):
            return self
        return Batch(self.frame[rows], self.roles.take(rows))

    def only(self, *row_statuses: int) -> "Batch":
        return self.take(np.flatnonzero(np.isin(self.roles.row_status, row_statuses)))

    @staticmethod
    def join(parts: Sequence["Batch"]) -> "Batch":
        return Batch(pl.concat([part.frame for part in parts]), Roles.join([part.roles for part in parts]))


@dataclass(frozen=True)
class Stratifier:
    """Spreads the rows of each stratum evenly over [0, 1), so that any interval of it mirrors the class shares.

    It takes two scans: add up `Stratifier.of` each block, and then ask for each block's `places`.
    """

    # Per stratum, its rows' random keys. None where there are over MAX_LISTED_KEYS: at that size, keys are even enough
    # without being ranked.
    keys: dict[int, Array | None]

    @staticmethod
    def of(keys: Array, strata: Array) -> "Stratifier":
        listed: dict[int, Array | None] = {}
        for stratum, size in enumerate(np.bincount(strata).tolist()):
            if size > MAX_LISTED_KEYS:
                listed[stratum] = None
            elif size:
                listed[stratum] = keys[strata == stratum]
        return Stratifier(listed)

    def __add__(self, other: "Stratifier") -> "Stratifier":
        merged = self.keys | other.keys
        for stratum in self.keys.keys() & other.keys.keys():
            first = self.keys[stratum]
            second = other.keys[stratum]
            if first is None or second is None or len(first) + len(second) > MAX_LISTED_KEYS:
                merged[stratum] = None
            else:
                merged[stratum] = np.concatenate([first, second])
        return Stratifier(merged)

    def places(self, keys: Array, strata: Array | None) -> Array:
        """Each row's place in [0, 1): the middle rank of its key within its stratum, as a share.

        Without `strata` the keys are customers'. One with rows in several strata counts in the highest, so that all
        of a customer's rows get one place.
        """
        places = uniform(keys)
        placed_keys = np.empty(0, np.uint64)
        for stratum in sorted(self.keys, reverse=True):
            listed = self.keys[stratum]
            if listed is None:
                continue
            if strata is None:
                ranked = np.sort(listed[~np.isin(listed, placed_keys)])
                rows = np.flatnonzero(np.isin(keys, ranked))
                placed_keys = np.concatenate([placed_keys, ranked])
            else:
                ranked = np.sort(listed)
                rows = np.flatnonzero(strata == stratum)
            # Searching in order is several times faster, the sort included.
            rows = rows[np.argsort(keys[rows])]
            below = np.searchsorted(ranked, keys[rows], side="left")
            up_to = np.searchsorted(ranked, keys[rows], side="right")
            places[rows] = (below + up_to) / (2 * max(len(ranked), 1))
        return places


def strata_of(y: Array, kind: str) -> Array:
    """Each row's stratum: its class. Amounts have no classes, and form one stratum."""
    return np.zeros(len(y), np.int64) if kind == "amount" else y.astype(np.int64)
