"""Ways to cut a grown tree back. Each `by_` function returns [node]: whether the node stays split."""

import heapq
import math
import sys
from typing import NamedTuple

import numpy as np
from scipy import special

from riskrules.core.types import Array
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.binned_tree import BinnedTree

ROOT_ALPHA = sys.float_info.max / 2  # prunes every split but the forced ones, whose alpha is infinite
_ALPHA_TOLERANCE = 1e-10
_LOSS_TOLERANCE = 1e-12
_PESSIMISTIC_SLACK = 0.1  # errors; C4.5 prefers a leaf that is worse by no more


class _Link(NamedTuple):
    """Splits that collapse together. Links sort strongest first."""

    minus_alpha: float
    gain: float
    leaves: int  # how many the tree loses


def collapse_alphas(binned_tree: BinnedTree, outcome: TargetStatistics) -> Array:
    """Exact weakest-link pruning. [node]: the alpha, on scikit-learn's scale, from which the node is not split."""
    gains = np.where(binned_tree.forced, np.inf, binned_tree.gain) / outcome.criterion_weight(binned_tree.stats[0])
    alphas = np.zeros(len(binned_tree))
    links_below: dict[int, list[_Link]] = {}  # a heap for each subtree
    for node in binned_tree.splits_bottom_up():
        links = _merged_heaps([links_below.pop(child, []) for child in binned_tree.children(node)])
        gain = float(gains[node])
        leaves = int(binned_tree.branches[node]) - 1
        # A link below that is at least as strong as this one lasts until this one goes, and so joins it.
        while links and -links[0].minus_alpha >= gain / leaves:
            stronger = heapq.heappop(links)
            gain += stronger.gain
            leaves += stronger.leaves
        alpha = gain / leaves
        heapq.heappush(links, _Link(-alpha, gain, leaves))
        links_below[node] = links
        alphas[node] = float(f"{alpha:.11e}")  # links that differ only by rounding collapse together
    for level in binned_tree.levels:
        alphas[level] = np.minimum(alphas[level], alphas[binned_tree.parent[level]])
    return alphas


def _merged_heaps(heaps: list[list[_Link]]) -> list[_Link]:
    *smaller, largest = sorted(heaps, key=len)
    for heap in smaller:
        for link in heap:
            heapq.heappush(largest, link)
    return largest


def alpha_path(binned_tree: BinnedTree, alphas: Array, max_leaves: int | None) -> Array:
    """The alphas at which the tree changes, from the largest tree within `max_leaves` to the smallest.

    If forced splits alone exceed `max_leaves`, that is the smallest tree alone.
    """
    path = np.unique(np.append(alphas[np.isfinite(alphas)], 0.0))
    weakest_first = np.argsort(alphas)
    leaves_lost = np.cumsum(np.maximum(binned_tree.branches[weakest_first] - 1, 0))
    last_collapsed = np.searchsorted(alphas[weakest_first], path, side="right") - 1
    leaves = binned_tree.leaf_count - leaves_lost[last_collapsed]
    too_large = int(np.count_nonzero(leaves > (max_leaves or math.inf)))
    return path[min(too_large, len(path) - 1) :]


def by_alpha(alphas: Array, alpha: float) -> Array:
    """Cost-complexity pruning, given the nodes' `collapse_alphas`."""
    return alphas > alpha * (1 + _ALPHA_TOLERANCE)


def by_loss(binned_tree: BinnedTree, loss: Array, *, slack: float = 0.0) -> Array:
    """Bottom-up, keep a split only where its best subtree loses less, by `slack`, than the node does as a leaf."""
    best_loss = loss.copy()
    to_beat = loss - _LOSS_TOLERANCE * np.abs(loss)
    must_stay = binned_tree.holds_forced_split
    stays_split = np.zeros(len(binned_tree), bool)
    for node in binned_tree.splits_bottom_up():
        subtree_loss = best_loss[binned_tree.children(node)].sum()
        if must_stay[node] or subtree_loss + slack < to_beat[node]:
            stays_split[node] = True
            best_loss[node] = subtree_loss
    return stays_split


def by_first_failure(binned_tree: BinnedTree, loss: Array) -> Array:
    """Top-down, stop at the first split whose own children do not lose less."""
    children_loss = np.bincount(binned_tree.parent[1:], weights=loss[1:], minlength=len(binned_tree))
    helps = children_loss < loss - _LOSS_TOLERANCE * np.abs(loss)
    return binned_tree.is_split & (helps | binned_tree.holds_forced_split)


def by_pessimistic_error(binned_tree: BinnedTree, outcome: TargetStatistics, confidence: float) -> Array:
    """C4.5's rule: a leaf's errors are taken at the upper limit of their confidence interval."""
    weights = outcome.criterion_class_weights(binned_tree.stats)
    class_rows = weights * outcome.rows(binned_tree.stats[0]) / weights[0].sum()
    n = np.maximum(class_rows.sum(axis=1), 1e-12)
    errors = n - class_rows.max(axis=1)
    # Under one error the normal approximation fails, so C4.5 interpolates from the exact limit for none.
    limit_for_none = n * (1 - confidence ** (1 / n))
    limit_for_one = _upper_limit(np.ones_like(n), n, confidence)
    interpolated = limit_for_none + errors * (limit_for_one - limit_for_none)
    estimated_errors = np.where(errors < 1, interpolated, _upper_limit(errors, n, confidence))
    return by_loss(binned_tree, estimated_errors, slack=_PESSIMISTIC_SLACK)


def _upper_limit(errors: Array, n: Array, confidence: float) -> Array:
    """Wilson's upper limit for the errors among n rows, with a continuity correction."""
    z = -special.ndtri(confidence)
    p = np.minimum((errors + 0.5) / n, 1)
    limit = (p + z**2 / (2 * n) + z * np.sqrt(p * (1 - p) / n + z**2 / (4 * n**2))) / (1 + z**2 / n)
    return np.where(errors + 0.5 >= n, np.maximum(n, errors), limit * n)
