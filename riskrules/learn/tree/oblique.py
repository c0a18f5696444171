"""Oblique trees: CART, offered weighted sums of two or three number columns besides the columns themselves.

The sums are found level by level: regress the outcome at each node of a shallow tree, add the sums as new columns,
and grow the tree again one level deeper.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from riskrules.core.blocks import LocalBlocks
from riskrules.core.errors import SettingError
from riskrules.core.text import plain_number
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import bin_values
from riskrules.learn.binning.bins import Bins, bin_numbers
from riskrules.learn.regression import logistic_regression
from riskrules.learn.training import with_observed_values
from riskrules.learn.tree.cart import grow_cart
from riskrules.learn.tree.job import GrownTree, Job
from riskrules.model.schema import Column, Term, Values, weighted_sum
from riskrules.model.wording import term_name

_LEVELS_SEARCHED = 3
_ROWS_SEARCHED = 20_000  # per node
_CLASSES_SEARCHED = 3
_TERM_COUNTS = (2, 3)
_WEIGHT_DIGITS = (1, 2)  # significant digits
_MIN_USABLE_SHARE = 0.5
_CLIPPED_AT = (0.002, 0.998)  # quantiles
_LINEAR_RIDGE = 1e-3  # per row
_LOGISTIC_RIDGE = 0.01


def grow_oblique(job: Job) -> list[GrownTree]:
    bins = job.training.bins
    numbers = [binned.column for binned in bins.binned if binned.column.is_number]
    free = [j for j, column in enumerate(numbers) if column.name not in bins.monotone]
    if len(free) < 2:
        raise SettingError("tree.algorithm", "oblique needs two number columns that are not monotone. Use cart.")
    # Each fold finds its own sums, or cross-validation would flatter them. The counted root lacks the sums.
    return [_grow_one(tree_job, numbers, free) for tree_job in replace(job, root=None).per_tree()]


def _grow_one(job: Job, numbers: Sequence[Column], free: list[int]) -> GrownTree:
    """`numbers` are the columns of the rows' raw numbers, and `free` the positions of those that a sum may use."""
    block = job.training.block
    (held,) = job.held
    rows = held.rows(block)
    by_name = {column.name: column for column in numbers}
    raw = {column.name: block.numbers_of(column.name) for column in numbers}
    free_columns = [numbers[j] for j in free]
    rows_by_node = [rows]
    last_depth = min(_LEVELS_SEARCHED, job.settings.max_depth or _LEVELS_SEARCHED)
    for depth in range(1, last_depth + 1):
        sums: dict[str, Column] = {}
        for node_rows in rows_by_node:
            if len(node_rows) < 2 * job.settings.min_leaf:
                continue
            sample = node_rows[:: len(node_rows) // _ROWS_SEARCHED + 1]
            x = np.column_stack([raw[column.name][sample] for column in free_columns])
            for terms in _promising_sums(x, block.y[sample], columns=free_columns, kind=job.training.target.kind):
                column = _sum_column(terms, by_name)
                sums[column.name] = column
        new_sums = [column for name, column in sums.items() if name not in job.training.bins.position]
        if new_sums:
            values = {column.name: weighted_sum(column, raw, by_name) for column in new_sums}
            job = _with_columns(job, new_sums, values=values, rows=rows)
        if depth < last_depth:
            rows_by_node = _rows_by_node(job, rows, depth)
    return grow_cart(job)[0]


def _rows_by_node(job: Job, rows: Array, depth: int) -> list[Array]:
    """Grow the tree to this depth, and return the rows of each node there."""
    (shallow,) = grow_cart(replace(job, settings=replace(job.settings, max_depth=depth)))
    leaves = shallow.binned_tree.leaves_of(job.training.block.codes, rows, job.training.bins.layout)
    return [rows[leaves == node] for node in np.flatnonzero(shallow.binned_tree.depth == depth)]


def _promising_sums(x: Array, y: Array, *, columns: Sequence[Column], kind: str) -> Iterator[tuple[Term, ...]]:
    """Regress the outcome on the strongest two and three columns of `x`, [row, column], and round the weights."""
    is_special = np.column_stack([np.isin(x[:, j], column.special) for j, column in enumerate(columns)])
    is_usable = np.isfinite(x) & ~is_special
    standard, spread = _standardised(x, is_usable)
    for target in _targets(y, kind):
        strength = np.abs(_linear_weights(standard, target)).round(9)
        ranked = [j for j in np.argsort(-strength, kind="stable") if spread[j] > 0]
        for count in _TERM_COUNTS:
            if len(ranked) < count:
                break
            chosen = ranked[:count]
            is_complete = is_usable[:, chosen].all(axis=1)
            regress = _linear_weights if kind == "amount" else _logistic_weights
            weights = regress(standard[np.ix_(is_complete, chosen)], target[is_complete]) / spread[chosen]
            if np.all(weights != 0):
                yield from _rounded_terms(weights, [columns[j].name for j in chosen])


def _standardised(x: Array, is_usable: Array) -> tuple[Array, Array]:
    """Standard scores, [row, column], with 0 for unusable values; and each column's spread, 0 if mostly unusable."""
    x = np.where(is_usable, x, np.nan)
    standard = np.zeros(x.shape)
    spread = np.zeros(x.shape[1])
    for j in np.flatnonzero(is_usable.mean(axis=0) >= _MIN_USABLE_SHARE):
        low, high = np.nanquantile(x[:, j], _CLIPPED_AT)
        clipped = np.clip(x[:, j], low, high)
        spread[j] = np.nanstd(clipped)
        standard[:, j] = np.nan_to_num((clipped - np.nanmean(clipped)) / (spread[j] or 1))
    return standard, spread


def _targets(y: Array, kind: str) -> list[Array]:
    """What to regress: the outcome, or each of the largest classes against the rest."""
    if kind != "class":
        return [y]
    largest = np.argsort(-np.bincount(y.astype(int)), kind="stable")[:_CLASSES_SEARCHED]
    return [(y == label).astype(float) for label in largest]


def _varies(y: Array) -> bool:
    return len(y) > 0 and y.min() != y.max()


def _linear_weights(x: Array, y: Array) -> Array:
    if not _varies(y):
        return np.zeros(x.shape[1])
    x = x - x.mean(axis=0)
    return np.linalg.solve(x.T @ x + _LINEAR_RIDGE * len(x) * np.eye(x.shape[1]), x.T @ (y - y.mean()))


def _logistic_weights(x: Array, y: Array) -> Array:
    if not _varies(y):
        return np.zeros(x.shape[1])
    ones = np.ones(len(y))
    design = np.vstack([ones, x.T])
    coefficients, _ = logistic_regression(design, y, ones, _LOGISTIC_RIDGE, np.zeros(len(design)))
    return coefficients[1:]


def _rounded_terms(weights: Array, names: Sequence[str]) -> Iterator[tuple[Term, ...]]:
    """The sum at each number of digits, scaled so that its first weight is 1."""
    for digits in _WEIGHT_DIGITS:
        rounded = [float(f"{weight / weights[0]:.{digits}g}") for weight in weights]
        yield tuple(Term(weight, name) for weight, name in zip(rounded, names, strict=True))


def _sum_column(terms: tuple[Term, ...], columns: Mapping[str, Column]) -> Column:
    names = [term.column for term in terms]
    labels = [term_name(columns[name]) for name in names]
    return Column(
        name=_formula(terms, names), kind="number", storage="float", label=_formula(terms, labels), terms=terms
    )


def _formula(terms: Sequence[Term], names: Sequence[str]) -> str:
    """Such as (debt - 0.5 * income)."""
    parts = []
    for term, name in zip(terms, names, strict=True):
        sign = "-" if term.weight < 0 else "+"
        factor = "" if abs(term.weight) == 1 else f"{plain_number(abs(term.weight))} * "
        parts.append(f"{sign} {factor}{name}")
    return f"({' '.join(parts).removeprefix('+ ')})"


def _with_columns(job: Job, columns: Sequence[Column], *, values: Values, rows: Array) -> Job:
    """Add number columns to the training rows. `values` covers all rows, but only `rows` have a say in the bins."""
    training = job.training
    block = training.block
    counts = np.ones(len(rows), np.int64)
    max_bins = job.config.tree.max_bins
    binned = [bin_numbers(column, values[column.name][rows], counts, max_bins, is_computed=True) for column in columns]
    dtype = Bins((*training.bins.binned, *binned), {}).dtype
    codes, seen = bin_values(values.__getitem__, len(block.y), binned, dtype)
    bins = Bins(training.bins.binned + with_observed_values(binned, seen), training.bins.monotone)
    wider = replace(block, codes=np.hstack([block.codes, codes]))
    return replace(job, training=replace(training, bins=bins, blocks=LocalBlocks.of(wider)))
