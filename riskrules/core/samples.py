"""The sample or exclusion of each row, and the stratified draw that assigns it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from riskrules.core.hashing import uniform
from riskrules.core.types import Array

# Every row gets exactly one of these; all but the first three are exclusions.
SAMPLES = ("train", "test", "oot")
EXCLUSIONS = ("filtered", "no_date", "immature", "no_outcome", "indeterminate", "no_weight", "no_sample")
ROW_STATUSES = SAMPLES + EXCLUSIONS
TRAIN, TEST, OOT = range(3)


@dataclass(frozen=True)
class Roles:
    """What each row is for. Arrays that the config does not ask for are None."""

    y: Array  # 0 or 1, a class index, or an amount; NaN without an outcome
    row_status: Array  # an index into FATES
    draw: Array  # a seeded random key: the customer's, or else that of the row's position
    weight: Array | None = None
    exposure: Array | None = None
    customer: Array | None = None
    month: Array | None = None  # year * 12 + month - 1, or -1 without a date

    @property
    def weights(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def take(self, rows: Array) -> "Roles":
        return Roles(*(None if (a := getattr(self, f.name)) is None else a[rows] for f in fields(self)))  # type: ignore[arg-type]

    @staticmethod
    def join(parts: Sequence["Roles"]) -> "Roles":
        columns = ([getattr(part, f.name) for part in parts] for f in fields(Roles))
        return Roles(*(None if arrays[0] is None else np.concatenate(arrays) for arrays in columns))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Batch:
    frame: pl.DataFrame
    roles: Roles

    def take(self, rows: Array) -> "Batch":
        return self if len(rows) == len(self.roles.y) else Batch(self.frame[rows], self.roles.take(rows))

    def only(self, *row_statuses: int) -> "Batch":
        return self.take(np.flatnonzero(np.isin(self.roles.row_status, row_statuses)))

    @staticmethod
    def join(parts: Sequence["Batch"]) -> "Batch":
        return Batch(pl.concat([part.frame for part in parts]), Roles.join([part.roles for part in parts]))


@dataclass(frozen=True)
class Stratifier:
    """The random keys of each outcome class, for dealing rows into parts that mirror the class shares.

    A class too large to list (None) is dealt by its keys alone, which is as even at that size.
    """

    keys: dict[int, Array | None]

    LIMIT = 200_000

    @staticmethod
    def of(keys: Array, strata: Array) -> "Stratifier":
        sizes = {stratum: size for stratum, size in enumerate(np.bincount(strata).tolist()) if size}
        return Stratifier({s: keys[strata == s] if size <= Stratifier.LIMIT else None for s, size in sizes.items()})

    def __add__(self, other: "Stratifier") -> "Stratifier":
        merged = self.keys | other.keys
        for stratum in self.keys.keys() & other.keys.keys():
            a, b = self.keys[stratum], other.keys[stratum]
            fits = a is not None and b is not None and len(a) + len(b) <= Stratifier.LIMIT
            merged[stratum] = np.concatenate([a, b]) if fits else None
        return Stratifier(merged)

    def places(self, keys: Array, strata: Array | None) -> Array:
        """Each row's place in [0, 1) within its class.

        Without `strata` the keys are customers', and one with rows in several classes counts in the last.
        """
        places, taken = uniform(keys), np.empty(0, np.uint64)
        for stratum, listed in sorted(self.keys.items(), reverse=True):
            if listed is None:
                continue
            own = np.sort(listed if strata is not None else listed[~np.isin(listed, taken)])
            rows = np.flatnonzero(np.isin(keys, own) if strata is None else strata == stratum)
            first, last = (np.searchsorted(own, keys[rows], side) for side in ("left", "right"))
            places[rows] = (first + last) / (2 * max(len(own), 1))
            taken = np.concatenate([taken, own])
        return places


def strata_of(y: Array, kind: str) -> Array:
    return np.zeros(len(y), np.int64) if kind == "amount" else y.astype(np.int64)
