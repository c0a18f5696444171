"""A loan book as blocks of rows. Stages see only `Blocks`, so memory, files and Spark share their code."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import reduce
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import polars as pl

Array = np.ndarray
Block = TypeVar("Block")
Out = TypeVar("Out")

# Every row gets exactly one of these; all but the first three are exclusions.
SAMPLES = ("train", "test", "oot")
EXCLUSIONS = ("filtered", "no_date", "immature", "no_outcome", "indeterminate", "no_weight", "no_sample")
FATES = SAMPLES + EXCLUSIONS
TRAIN, TEST, OOT = range(3)


@dataclass(frozen=True)
class Roles:
    """What each row is for. Arrays that the config does not ask for are None."""

    y: Array  # 0 or 1, a class index, or an amount; NaN without an outcome
    fate: Array  # an index into FATES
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

    def only(self, *fates: int) -> "Batch":
        return self.take(np.flatnonzero(np.isin(self.roles.fate, fates)))

    @staticmethod
    def join(parts: Sequence["Batch"]) -> "Batch":
        return Batch(pl.concat([part.frame for part in parts]), Roles.join([part.roles for part in parts]))


class Keyed(Protocol):
    """A block whose rows can be dealt out by key."""

    @property
    def keys(self) -> Array: ...

    def take(self, rows: Array) -> Self: ...

    @classmethod
    def join(cls, parts: Sequence[Any]) -> Self: ...


class Blocks(Protocol[Block]):
    """At least one block of rows, held wherever the engine holds them."""

    def map(self, step: Callable[[Block], Out]) -> "Blocks[Out]":
        """Lazily change each block."""

    def reduce(self, step: Callable[[Block], Out], merge: Callable[[Out, Out], Out]) -> Out:
        """Scan all blocks for one small result."""

    def numbered(self) -> "Blocks[tuple[int, Block]]":
        """Pair each frame with the position of its first row."""

    def joined(self) -> "Blocks[Block]":
        """Keep `Keyed` blocks for many scans, in as few pieces as the engine can without moving rows."""

    def regrouped(self) -> "Blocks[Block]":
        """Bring rows of equal keys into one block."""

    def kept(self) -> "Blocks[Block]":
        """Keep the blocks for many scans."""

    def whole(self) -> Block | None:
        """The only block, if this process holds all rows."""


class LocalBlocks(Blocks[Block]):
    """Blocks that this process reads one at a time."""

    def __init__(self, read: Callable[[], Iterable[Block]]) -> None:
        self.read = read

    @staticmethod
    def of(*blocks: Out) -> "Blocks[Out]":
        return LocalBlocks(lambda: blocks)

    def map(self, step: Callable[[Block], Out]) -> "Blocks[Out]":
        return LocalBlocks(lambda: map(step, self.read()))

    def reduce(self, step: Callable[[Block], Out], merge: Callable[[Out, Out], Out]) -> Out:
        return reduce(merge, map(step, self.read()))

    def numbered(self) -> "Blocks[tuple[int, Block]]":
        def read() -> Iterable[tuple[int, Any]]:
            start = 0
            frames: Iterable[Any] = self.read()
            for frame in frames:
                yield start, frame
                start += len(frame)

        return LocalBlocks(read)

    def joined(self) -> "Blocks[Block]":
        parts: list[Any] = list(self.read())
        return LocalBlocks.of(parts[0] if len(parts) == 1 else parts[0].join(parts))

    regrouped = joined

    def kept(self) -> "Blocks[Block]":
        return LocalBlocks.of(*self.read())

    def whole(self) -> Block | None:
        (block,) = self.read()
        return block


def add(first: Any, second: Any) -> Any:
    """Merge two partial results: numbers and arrays add, lists chain, dicts and tuples merge by part."""
    if isinstance(first, dict):
        return first | {key: add(first[key], part) if key in first else part for key, part in second.items()}
    if isinstance(first, tuple):
        return tuple(add(a, b) for a, b in zip(first, second, strict=True))
    return first + second


def mix(keys: Array, salt: int = 0) -> Array:
    """SplitMix64's finaliser: random-looking keys that no library version or batch size can change."""
    z = keys.astype(np.uint64)
    z += np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z ^= z >> np.uint64(shift)
        z *= np.uint64(factor)
    z ^= z >> np.uint64(31)
    return z


def uniform(keys: Array) -> Array:
    """Random keys as numbers in [0, 1)."""
    return (keys >> np.uint64(11)).astype(np.float64) / 2.0**53


@dataclass(frozen=True)
class Deck:
    """The random keys of each outcome class, for dealing rows into parts that mirror the class shares.

    A class too large to list (None) is dealt by its keys alone, which is as even at that size.
    """

    keys: dict[int, Array | None]

    LIMIT = 200_000

    @staticmethod
    def of(keys: Array, strata: Array) -> "Deck":
        sizes = {stratum: size for stratum, size in enumerate(np.bincount(strata).tolist()) if size}
        return Deck({s: keys[strata == s] if size <= Deck.LIMIT else None for s, size in sizes.items()})

    def __add__(self, other: "Deck") -> "Deck":
        merged = self.keys | other.keys
        for stratum in self.keys.keys() & other.keys.keys():
            a, b = self.keys[stratum], other.keys[stratum]
            fits = a is not None and b is not None and len(a) + len(b) <= Deck.LIMIT
            merged[stratum] = np.concatenate([a, b]) if fits else None
        return Deck(merged)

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
