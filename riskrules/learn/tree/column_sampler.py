"""The columns that each node may split on, where max_features draws only some."""

import math

import numpy as np

from riskrules.core.hashing import mix
from riskrules.core.types import Array

_SALTS_PER_SEED = 100_003


def columns_per_node(max_features: str | float | None, total: int) -> int | None:
    """The count that a setting stands for: sqrt, log2, a share below 1, or a count. None means all."""
    if max_features is None:
        return None
    if isinstance(max_features, str):
        count = math.sqrt(total) if max_features == "sqrt" else math.log2(total)
    else:
        count = max_features * total if max_features < 1 else max_features
    return max(1, int(count))


def draw_columns(node_keys: Array, *, total: int, count: int, seed: int, salt: int) -> Array:
    """[node, column]: `count` of the `total` columns marked for each node.

    The draw depends on the node's address and not on its rows, so trees on different folds draw alike.
    """
    if count == total:
        return np.ones((len(node_keys), total), bool)
    node_seeds = mix(node_keys, seed * _SALTS_PER_SEED + salt)
    draws = mix(node_seeds[:, np.newaxis] + np.arange(total, dtype=np.uint64))
    lowest_left_out = np.sort(draws, axis=1)[:, [count]]
    return draws < lowest_left_out
