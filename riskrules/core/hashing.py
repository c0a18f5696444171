"""Seeded random keys for rows."""

import numpy as np

from riskrules.core.types import Array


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


def shuffled_order(size: int, salt: int) -> Array:
    """The positions 0 to `size` - 1 in a random order that depends on `salt` alone."""
    return np.argsort(mix(np.arange(size), salt))
