"""Oblique trees: CART, offered weighted sums of two or three number columns besides the columns themselves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riskrules.core.blocks import LocalBlocks
from riskrules.core.errors import SettingError
from riskrules.core.text import plain_number
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import bin_values
from riskrules.learn.binning.bins import Bins, bin_numbers
from riskrules.learn.regression import logistic_regression
from riskrules.learn.training import HeldOut, Training, with_seen
from riskrules.learn.tree.cart import Job
from riskrules.learn.tree.histograms import source_for
from riskrules.learn.tree.selection import Grown
from riskrules.model.schema import Column, Term, weighted_sum

_LEVELS_SEARCHED = 3
_ROWS_SEARCHED = 20_000


def grow_oblique(job: Job) -> list[Grown]:
    columns = [item.column for item in job.training.bins.binned if item.column.is_number]
    if sum(column.name not in job.training.bins.monotone for column in columns) < 2:
        raise SettingError("tree.algorithm", "oblique needs two number columns that are not monotone. Use cart.")
    # Each fold finds its own sums, or cross-validation would flatter them.
    return [_grow_one(job, columns, part, share) for part, share in zip(job.held, job.shares, strict=True)]


def _grow_one(job: Job, columns: list[Column], held: HeldOut, share: float) -> Grown:
    training, block = job.training, job.training.block
    assert block.numbers is not None
    rows = held.rows(block)
    free = [j for j, column in enumerate(columns) if column.name not in training.bins.monotone]
    nodes = [rows]
    for depth in range(1, min(_LEVELS_SEARCHED, job.limits.max_depth or _LEVELS_SEARCHED) + 1):
        sums: dict[str, Column] = {}
        for members in (
            part[:: len(part) // _ROWS_SEARCHED + 1] for part in nodes if len(part) >= 2 * job.limits.min_leaf
        ):
            x = block.numbers[members][:, free]
            for terms in _directions(x, block.y[members], [columns[j] for j in free], training.target.kind):
                sums[_title(terms, {})] = _sum_column(terms, columns)
        new = [column for name, column in sums.items() if name not in training.bins.position]
        training = _with_sums(training, columns, new, rows, job.config.tree.max_bins)
        shallow = replace(job, limits=replace(job.limits, max_depth=depth)).grower(training=training)
        (binned_tree,) = shallow.grow(source_for(training, job.outcome, [held]), job.outcome, [share])
        leaves = binned_tree.leaves(training.block.codes, rows, training.bins.layout)
        nodes = [rows[leaves == node] for node in np.flatnonzero(binned_tree.depth == depth)]
    (binned_tree,) = job.grower(training=training).grow(source_for(training, job.outcome, [held]), job.outcome, [share])
    return Grown(binned_tree, training, held)


def _directions(x: Array, y: Array, columns: list[Column], kind: str) -> Iterator[tuple[Term, ...]]:
    """Regress the outcome on the node's strongest two and three columns, and round the weights."""
    usable = np.isfinite(x) & ~np.column_stack([np.isin(x[:, j], c.special) for j, c in enumerate(columns)])
    x, standard, spread = np.where(usable, x, np.nan), np.zeros(x.shape), np.zeros(len(columns))
    for j in np.flatnonzero(usable.mean(axis=0) >= 0.5):
        clipped = np.clip(x[:, j], *np.nanquantile(x[:, j], (0.002, 0.998)))
        spread[j] = np.nanstd(clipped)
        standard[:, j] = np.nan_to_num((clipped - np.nanmean(clipped)) / (spread[j] or 1))
    classes = np.argsort(-np.bincount(y.astype(int)), kind="stable")[:3] if kind == "class" else ()
    for target in [(y == k).astype(float) for k in classes] or [y]:
        strength = _regress(standard, target, linear=True)
        ranked = [j for j in np.argsort(-np.abs(strength).round(9), kind="stable") if spread[j] > 0]
        for chosen in (ranked[:size] for size in (2, 3) if len(ranked) >= size):
            whole = usable[:, chosen].all(axis=1)
            weights = _regress(standard[np.ix_(whole, chosen)], target[whole], linear=kind == "amount") / spread[chosen]
            for digits in (1, 2) if np.all(weights != 0) else ():
                rounded = (float(f"{weight / weights[0]:.{digits}g}") for weight in weights)
                yield tuple(Term(weight, columns[j].name) for weight, j in zip(rounded, chosen, strict=True))


def _regress(x: Array, y: Array, linear: bool) -> Array:
    if not len(y) or y.min() == y.max():
        return np.zeros(x.shape[1])
    if linear:
        x = x - x.mean(axis=0)
        return np.linalg.solve(x.T @ x + 1e-3 * len(x) * np.eye(x.shape[1]), x.T @ (y - y.mean()))
    design = np.vstack([np.ones(len(y)), x.T])
    return logistic_regression(design, y, np.ones(len(y)), 0.01, np.zeros(len(design)))[0][1:]


def _title(terms: tuple[Term, ...], labels: dict[str, str]) -> str:
    parts = []
    for term in terms:
        factor = "" if abs(term.weight) == 1 else f"{plain_number(abs(term.weight))} * "
        parts.append(f"{'-' if term.weight < 0 else '+'} {factor}{labels.get(term.column, term.column)}")
    return f"({' '.join(parts).removeprefix('+ ')})"


def _sum_column(terms: tuple[Term, ...], columns: list[Column]) -> Column:
    label = _title(terms, {column.name: column.label for column in columns if column.label})
    return Column(_title(terms, {}), "number", "float", label, terms=terms)


def _with_sums(
    training: Training, columns: list[Column], sums: list[Column], rows: Array, max_bins: int | None
) -> Training:
    block = training.block
    if not sums or block.numbers is None:
        return training
    raw = {column.name: block.numbers[:, j] for j, column in enumerate(columns)}
    values = {item.name: weighted_sum(item, raw, {column.name: column for column in columns}) for item in sums}
    binned = [bin_numbers(item, values[item.name][rows], np.ones(len(rows), np.int64), max_bins) for item in sums]
    dtype = Bins((*training.bins.binned, *binned), {}).dtype
    codes, seen = bin_values(values.__getitem__, len(block.y), binned, dtype)
    bins = Bins(training.bins.binned + with_seen(binned, seen), training.bins.monotone)
    return replace(training, bins=bins, blocks=LocalBlocks.of(replace(block, codes=np.hstack([block.codes, codes]))))
