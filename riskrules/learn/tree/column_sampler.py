"""The columns that each node may split on, where max_features draws only some."""

import math
from collections.abc import Sequence

import numpy as np

from riskrules.core.hashing import GOLDEN_STEP, scramble
from riskrules.core.types import Array
from riskrules.learn.compiled import inlined, kernel

_SALTS_PER_SEED = 100_003

_scramble = inlined(scramble)


def columns_per_node(max_features: str | float | None, total: int) -> int | None:
    """The count that a setting stands for: sqrt, log2, a share below 1, or a count. None means all."""
    if max_features is None:
        return None
    if isinstance(max_features, str):
        count = math.sqrt(total) if max_features == "sqrt" else math.log2(total)
    else:
        count = max_features * total if max_features < 1 else max_features
    return max(1, int(count))


def tree_seeds(seed: int, salts: Sequence[int]) -> Array:
    """[tree]: trees draw the same columns only if they have the same salt."""
    return np.array([(seed * _SALTS_PER_SEED + salt + 1) * GOLDEN_STEP % 2**64 for salt in salts], np.uint64)


@kernel
def draw_columns(node_keys: Array, seeds: Array, total: int, count: int) -> Array:
    """[node, column]: `count` of the `total` columns marked for each node. `seeds` [node] are those of their trees.

    The draw depends on the node's address and not on its rows, so trees on different folds draw alike.
    """
    is_drawn = np.empty((len(node_keys), total), np.bool_)
    draws = np.empty(total, np.uint64)
    for node in range(len(node_keys)):
        node_seed = _scramble(node_keys[node] + seeds[node]) + np.uint64(GOLDEN_STEP)
        for column in range(total):
            draws[column] = _scramble(node_seed + np.uint64(column))
        for column in range(total):
            lower_draws = 0
            for other in range(total):
                lower_draws += draws[other] < draws[column]
            is_drawn[node, column] = lower_draws < count
    return is_drawn
