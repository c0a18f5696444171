"""Newton boosting of symmetric trees, in one kernel. One thread adds in one order, so its float sums never vary."""

from typing import NamedTuple

import numpy as np

from riskrules.core.types import Array
from riskrules.learn.compiled import hot, inlined

_GRADIENT, _HESSIAN = range(2)
_TRIED_CUTS = 8


class Rows(NamedTuple):
    """The real rows come first. The others only get their odds."""

    codes: Array  # [column, row]
    y: Array  # [real row]
    weight: Array  # [real row]: 0 where the row is held out
    widths: Array  # [column]
    orders: Array  # [2, column, place]: two ways to line up the codes, which the trees use in turn
    charges: Array  # [column]: taken from the gain of its splits


class Scratch(NamedTuple):
    derivatives: Array  # [real row, (gradient, hessian)]
    leaf: Array  # [row]
    histogram: Array  # [leaf, code, (gradient, hessian)]
    cut_gains: Array  # [place]
    branch: Array  # [code]


@hot
def add_trees(
    rows: Rows,
    draws: Array,
    starts: Array,
    split_rows: int,
    rate: float,
    ridge: float,
    scratch: Scratch,
    odds: Array,
    gains: Array,
) -> None:
    """Multiply `odds` [row] by a tree for each entry of `draws`, [tree, level, j], the columns that a level may use.

    A tree's splits are chosen on `split_rows` rows from starts[tree] on, and its values on all. The best gain of
    each drawn column is written to `gains`, [tree, level, j].
    """
    derivatives, leaf, histogram, cut_gains, branch = scratch
    for tree in range(len(draws)):
        for row in range(len(derivatives)):
            predicted = odds[row] / (1 + odds[row])
            derivatives[row, _GRADIENT] = rows.weight[row] * (rows.y[row] - predicted)
            derivatives[row, _HESSIAN] = rows.weight[row] * predicted * (1 - predicted)
        for row in range(len(leaf)):
            leaf[row] = 0
        orders = rows.orders[tree % 2]
        leaves = 1
        for level in range(draws.shape[1]):
            best_gain = 0.0
            best_column = best_cut = -1
            for j in range(draws.shape[2]):
                column = draws[tree, level, j]
                width = rows.widths[column]
                _count(rows.codes[column], starts[tree], split_rows, leaves, width, scratch)
                cut = _best_cut(histogram, leaves, orders[column], width, ridge, starts[tree] + level, cut_gains)
                gain = cut_gains[cut] - rows.charges[column]
                gains[tree, level, j] = gain
                if gain > best_gain:
                    best_gain = gain
                    best_column = column
                    best_cut = cut
            if best_column >= 0:
                for place in range(rows.widths[best_column]):
                    branch[orders[best_column, place]] = leaves if place > best_cut else 0
                codes = rows.codes[best_column]
                for row in range(len(leaf)):
                    leaf[row] += branch[codes[row]]
                leaves *= 2
        _add_values(leaves, rate, ridge, scratch, odds)


@inlined
def _count(codes: Array, start: int, size: int, leaves: int, width: int, scratch: Scratch) -> None:
    """Fill the histogram of one column from `size` rows. After the last real row comes the first again."""
    derivatives, leaf, histogram, _, _ = scratch
    for node in range(leaves):
        for code in range(width):
            histogram[node, code, _GRADIENT] = 0
            histogram[node, code, _HESSIAN] = 0
    beyond = max(start + size - len(derivatives), 0)
    for first, stop in ((start, start + size - beyond), (0, beyond)):
        for row in range(np.uint64(first), np.uint64(stop)):
            node = leaf[row]
            code = codes[row]
            gradient = histogram[node, code, _GRADIENT] + derivatives[row, _GRADIENT]
            hessian = histogram[node, code, _HESSIAN] + derivatives[row, _HESSIAN]
            histogram[node, code, _GRADIENT] = gradient
            histogram[node, code, _HESSIAN] = hessian


@inlined
def _best_cut(
    histogram: Array, leaves: int, order: Array, width: int, ridge: float, offset: int, cut_gains: Array
) -> int:
    """The place in `order` after which a cut gains most over all leaves. Fills `cut_gains`.

    Only a few evenly spaced cuts compete, which `offset` shifts. Many trees then give a slope, and not one sharp step.
    """
    for place in range(width):
        cut_gains[place] = 0
    for node in range(leaves):
        gradient = hessian = 0.0
        for code in range(width):
            gradient += histogram[node, code, _GRADIENT]
            hessian += histogram[node, code, _HESSIAN]
        unsplit = gradient * gradient / (hessian + ridge)
        low_gradient = low_hessian = 0.0
        for place in range(width - 1):
            low_gradient += histogram[node, np.uint64(order[place]), _GRADIENT]
            low_hessian += histogram[node, np.uint64(order[place]), _HESSIAN]
            high_gradient = gradient - low_gradient
            low = low_gradient * low_gradient / (low_hessian + ridge)
            high = high_gradient * high_gradient / (hessian - low_hessian + ridge)
            cut_gains[place] += low + high - unsplit
    stride = 1 + width // _TRIED_CUTS
    best = offset % stride
    for place in range(best, width - 1, stride):
        if cut_gains[place] > cut_gains[best]:
            best = place
    return best


@inlined
def _add_values(leaves: int, rate: float, ridge: float, scratch: Scratch, odds: Array) -> None:
    derivatives, leaf, histogram, _, _ = scratch
    sums = histogram[:, 0]  # [leaf, (gradient, hessian)]; the gradients then give way to factors on the odds
    for node in range(leaves):
        sums[node, _GRADIENT] = 0
        sums[node, _HESSIAN] = 0
    for row in range(len(derivatives)):
        sums[leaf[row], _GRADIENT] += derivatives[row, _GRADIENT]
        sums[leaf[row], _HESSIAN] += derivatives[row, _HESSIAN]
    for node in range(leaves):
        # Where defaults are rare, a Newton step can be far too long.
        step = min(max(sums[node, _GRADIENT] / (sums[node, _HESSIAN] + ridge), -3.0), 3.0)
        sums[node, _GRADIENT] = np.exp(rate * step)
    for row in range(len(odds)):
        odds[row] *= sums[leaf[row], _GRADIENT]
