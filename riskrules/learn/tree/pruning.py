"""Three ways to cut a grown tree back. Each says which nodes stay split."""

import heapq
import math

import numpy as np
from scipy import special

from riskrules.core.types import Array
from riskrules.learn.target_statistics import TargetStatistics
from riskrules.learn.tree.binned_tree import BinnedTree


def collapse_alphas(binned_tree: BinnedTree, outcome: TargetStatistics) -> Array:
    """Exact weakest-link pruning: the alpha, on scikit-learn's scale, from which each node is a leaf."""
    gains = np.where(binned_tree.forced, np.inf, binned_tree.gain) / outcome.steered_weight(binned_tree.stats[0])
    alphas = np.zeros(len(binned_tree))
    # Per subtree, the groups of splits that collapse together, strongest first.
    groups: dict[int, list[tuple[float, float, int]]] = {}
    for node in np.flatnonzero(binned_tree.branches)[::-1].tolist():
        heaps = sorted((groups.pop(child, []) for child in binned_tree.children(node)), key=len)
        heap = heaps.pop()
        for item in (item for smaller in heaps for item in smaller):
            heapq.heappush(heap, item)
        gain, leaves = float(gains[node]), int(binned_tree.branches[node]) - 1
        while heap and -heap[0][0] >= gain / leaves:
            _, more_gain, more_leaves = heapq.heappop(heap)
            gain, leaves = gain + more_gain, leaves + more_leaves
        alphas[node] = float(f"{gain / leaves:.11e}")  # links that differ only by rounding collapse together
        heapq.heappush(heap, (-gain / leaves, gain, leaves))
        groups[node] = heap
    for level in binned_tree.levels:
        alphas[level] = np.minimum(alphas[level], alphas[binned_tree.parent[level]])
    return alphas


def stays_split(alphas: Array, alpha: float) -> Array:
    return alphas > alpha * (1 + 1e-10)


def leaf_count(binned_tree: BinnedTree, split: Array) -> int:
    return 1 + int((binned_tree.branches[split] - 1).sum())


def alpha_path(binned_tree: BinnedTree, alphas: Array, max_leaves: int | None) -> Array:
    """The alphas at which the tree changes, from the largest tree within `max_leaves` to the smallest."""
    path = np.unique(np.append(alphas[np.isfinite(alphas)], 0.0))
    order = np.argsort(alphas)
    removed = np.cumsum(np.maximum(binned_tree.branches[order] - 1, 0))
    leaves = 1 + removed[-1] - removed[np.searchsorted(alphas[order], path, side="right") - 1]
    return path[min(np.count_nonzero(leaves > (max_leaves or math.inf)), len(path) - 1) :]


def by_loss(binned_tree: BinnedTree, loss: Array, slack: float = 0.0) -> Array:
    """Bottom-up, keep a split only where its best subtree loses less than the node does as a leaf."""
    best, split, kept = loss.copy(), binned_tree.branches > 0, binned_tree.summed_up(binned_tree.forced.astype(int)) > 0
    for node in np.flatnonzero(split)[::-1]:
        below = best[binned_tree.children(node)].sum()
        split[node] = kept[node] or below + slack < loss[node] - 1e-12 * abs(loss[node])
        best[node] = below if split[node] else loss[node]
    return split


def by_first_failure(binned_tree: BinnedTree, loss: Array) -> Array:
    """Top-down, stop at the first split whose own children do not lose less."""
    below = np.bincount(binned_tree.parent[1:], loss[1:], len(binned_tree))
    helps = (below < loss - 1e-12 * np.abs(loss)) | (binned_tree.summed_up(binned_tree.forced.astype(int)) > 0)
    return (binned_tree.branches > 0) & helps


def pessimistic(binned_tree: BinnedTree, outcome: TargetStatistics, confidence: float) -> Array:
    """C4.5's rule: a leaf's errors are taken at the upper limit of their confidence interval."""
    weights = outcome.class_weights(binned_tree.stats, steered=True)
    weights = weights * outcome.rows(binned_tree.stats[0]) / weights[0].sum()
    n = np.maximum(weights.sum(axis=1), 1e-12)
    errors, z = n - weights.max(axis=1), -special.ndtri(confidence)

    def upper(wrong: Array) -> Array:
        share = np.minimum((wrong + 0.5) / n, 1)
        limit = (share + z**2 / (2 * n) + z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))) / (1 + z**2 / n)
        return np.where(wrong + 0.5 >= n, np.maximum(n, wrong), limit * n)

    # Under one error the normal approximation fails, so C4.5 interpolates from the exact limit for none.
    flawless = n * (1 - confidence ** (1 / n))
    estimate = np.where(errors < 1, flawless + errors * (upper(np.ones_like(n)) - flawless), upper(errors))
    return by_loss(binned_tree, estimate, slack=0.1)
