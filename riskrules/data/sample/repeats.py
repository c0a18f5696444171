"""Finding rows or customers that repeat although the config names no customer.

A model that has seen a loan's twin is not tested by that loan, so twins must stay on one side of every split.
"""

import hashlib
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from riskrules.core.hashing import mix, shuffled_order
from riskrules.core.samples import Batch
from riskrules.core.text import T, Words, spelling_key, visible
from riskrules.core.types import Array
from riskrules.data.sample.screens import IDENTIFIER, is_customer_name, screen
from riskrules.data.sources.names import any_named
from riskrules.model.schema import factorize, largest_size, number_values
from riskrules.model.spec import Field

_FEWEST_REPEATS = 20  # in the sample
_MATERIAL_SHARE = 0.01  # of the rows
_BEYOND_CHANCE = 3  # times as many repeats as shuffled columns give
_COARSE_VALUES = 100
_GLANCE_ROWS = 1000
_STEADY_SHARE = 0.8  # of the twins
# Cohen's kappa of the twins' outcomes. Equal inputs alone, which mean an equal risk, can give the lower one.
_AGREEMENT = 0.3
_SURE_AGREEMENT = 0.6
# A value that so many rows share is a placeholder, such as 0 for an unknown customer, or the look of an empty file.
_COMMON_SHARE = 0.01
_COMMON_ROWS = 30


@dataclass(frozen=True, kw_only=True)
class Repeats:
    columns: tuple[str, ...]  # rows that are equal in these belong together
    is_id: bool  # one column, and not all inputs
    common_keys: Array

    @property
    def is_named_as_customer(self) -> bool:
        return self.is_id and is_customer_name(self.columns[0])

    @property
    def words(self) -> Words:
        if self.is_id:
            return T("{column} repeats, so it is taken for the customer in the split.", column=visible(self.columns[0]))
        return T("Whole rows repeat beyond chance, so the copies of a row are taken for one customer in the split.")

    def keys(self, frame: pl.DataFrame, fallback: Array) -> Array:
        keys = row_keys([frame[name] for name in self.columns])
        return np.where(np.isin(keys, self.common_keys), fallback, keys)


def cell_keys(cells: pl.Series) -> Array:
    """A hash of each cell that no library version, storage type or letter case changes. A blank's is 0."""
    if cells.dtype.is_float() or (cells.dtype.is_integer() and largest_size(cells) <= 2**53):
        values = number_values(cells) + 0.0  # -0 is 0
        return np.where(np.isnan(values), 0, mix(values.view(np.uint64)))
    spellings, spelling_of_row = factorize(cells)
    digests = b"".join(_digest(spelling_key(spelling)) for spelling in (*spellings, ""))
    return np.frombuffer(digests, "<u8").take(spelling_of_row)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest() if text else bytes(8)


def row_keys(columns: Sequence[pl.Series]) -> Array:
    return _joined_keys({cells.name: cell_keys(cells) for cells in columns})


def _joined_keys(keys: Mapping[str, Array]) -> Array:
    """From the cells' keys, by column name. The order of the columns does not matter."""
    salts = {name: np.uint64(zlib.crc32(spelling_key(name).encode())) for name in keys}
    return reduce(np.add, (mix(own + salts[name]) for name, own in keys.items()))


def find_repeats(
    sample: Batch, fields: Mapping[str, Field], *, inputs: Sequence[str], table_rows: int
) -> Repeats | None:
    """`sample` holds the columns without a role, for some of `table_rows` rows. `inputs` are those not excluded."""
    frame = sample.frame
    has_header = any_named(fields)
    screened = {
        name: screen(frame[name], field, table_rows=table_rows, is_described=False, has_header=has_header)
        for name, field in fields.items()
    }
    ids = [name for name, reason in screened.items() if reason == IDENTIFIER]
    for name in sorted(ids, key=lambda name: not is_customer_name(name)):
        twins = _Twins({name: cell_keys(frame[name])}, is_id=True)
        is_customer = is_customer_name(name) and twins.count > 0 and frame[name].n_unique() > _COMMON_ROWS
        if is_customer or (twins.are_material(table_rows) and twins.agreement(sample.roles.y) >= _AGREEMENT):
            return twins.repeats

    usable = [frame[name] for name in inputs if name in screened and not screened[name]]
    return _repeated_rows(usable, sample.roles.y, table_rows=table_rows) if usable else None


def _repeated_rows(columns: Sequence[pl.Series], y: Array, *, table_rows: int) -> Repeats | None:
    finest = sorted(columns, key=lambda cells: -cells.head(_GLANCE_ROWS).n_unique())
    # Rows that are equal in three fine inputs may be one customer's. Two sets are tried, as an input may change.
    anchors = [{cells.name: cell_keys(cells) for cells in finest[start:6:2]} for start in range(min(2, len(finest)))]
    if all(_copies(anchor) < _FEWEST_REPEATS for anchor in anchors):
        return None

    keys = {cells.name: cell_keys(cells) for cells in columns}
    for anchor in anchors:
        steady = _Twins(anchor, is_id=False).steady_among(keys)
        if len(keys) / 2 < len(steady) < len(keys):
            repeats = _beyond_chance(steady, y, table_rows=table_rows, is_whole_row=False)
            if repeats:
                return repeats
    return _beyond_chance(keys, y, table_rows=table_rows, is_whole_row=True)


def _copies(keys: Mapping[str, Array]) -> int:
    """How many rows are equal to an earlier one."""
    joined = pl.Series(_joined_keys(keys))
    return len(joined) - joined.n_unique()


def _beyond_chance(keys: Mapping[str, Array], y: Array, *, table_rows: int, is_whole_row: bool) -> Repeats | None:
    """There are two signs that equal rows are one customer's: their values are fine, and their outcomes agree."""
    twins = _Twins(keys, is_id=False)
    if not twins.are_material(table_rows):
        return None
    # Rows of a few coarse inputs repeat anyway: as often as they do once each column is shuffled on its own.
    shuffled = {name: keys[name][shuffled_order(twins.rows, salt)] for salt, name in enumerate(keys)}
    by_chance = _copies(shuffled)
    # Coarse inputs that depend on each other repeat more often than that too, and so do the zeros of idle accounts.
    distinct_values = max(len(np.unique(own[twins.later])) for own in keys.values())
    is_fine = 100 * by_chance <= twins.count and distinct_values > min(_COARSE_VALUES, twins.count / 2)
    agreement = twins.agreement(y)
    # Inputs that follow from each other are steady too, so a part of a row needs both signs.
    is_certain = (is_fine or agreement >= _SURE_AGREEMENT) if is_whole_row else (is_fine and agreement >= _AGREEMENT)
    return twins.repeats if twins.count >= _BEYOND_CHANCE * by_chance and is_certain else None


class _Twins:
    """The rows of a sample that are equal to an earlier one in these columns, which are given by their cells' keys."""

    def __init__(self, columns: Mapping[str, Array], *, is_id: bool) -> None:
        keys = _joined_keys(columns)
        self.rows = len(keys)
        distinct, counts = np.unique(keys, return_counts=True)
        all_blank = _joined_keys(dict.fromkeys(columns, np.zeros(1, np.uint64)))
        common = np.union1d(distinct[counts > max(_COMMON_SHARE * self.rows, _COMMON_ROWS)], all_blank)
        self.repeats = Repeats(columns=tuple(columns), is_id=is_id, common_keys=common)

        order = np.argsort(keys, kind="stable")
        order = order[~np.isin(keys[order], common)]
        is_twin = keys[order[1:]] == keys[order[:-1]]
        self.later = order[1:][is_twin]
        self.earlier = order[:-1][is_twin]
        self.count = len(self.later)

    def are_material(self, table_rows: int) -> bool:
        # A sample holds both of two twins less often than it holds one.
        share = self.count / self.rows * table_rows / self.rows
        return self.count >= _FEWEST_REPEATS and share >= _MATERIAL_SHARE

    def steady_among(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        """Those in which the twins agree, unlike the months on book, say."""
        needed = max(_STEADY_SHARE * self.count, _FEWEST_REPEATS)
        return {
            name: keys for name, keys in columns.items() if (keys[self.later] == keys[self.earlier]).sum() >= needed
        }

    def agreement(self, y: Array) -> float:
        """1 where twins always have one outcome, and 0 where they agree as often as any two of their rows do."""
        _, counts = np.unique(y[np.append(self.earlier, self.later)], return_counts=True)
        differ_by_chance = 1 - np.sum((counts / counts.sum()) ** 2)
        return 1 - float(np.mean(y[self.later] != y[self.earlier])) / differ_by_chance if differ_by_chance else 0.0
