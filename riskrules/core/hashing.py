"""Seeded random keys for rows."""

import math

import numpy as np

from riskrules.core.types import Array

GOLDEN_STEP = 0x9E3779B97F4A7C15
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)
_SHIFTS = (np.uint64(30), np.uint64(27), np.uint64(31))
_KEYS_AT_ONCE = 16_384


def mix(keys: Array, salt: int = 0) -> Array:
    """Random-looking keys that no library version or batch size can change."""
    salted = keys.astype(np.uint64, order="C")
    salted += np.uint64((salt + 1) * GOLDEN_STEP % 2**64)
    # In parts that stay in the CPU's cache through all steps.
    flat = salted.reshape(-1)
    for start in range(0, len(flat), _KEYS_AT_ONCE):
        scramble(flat[start : start + _KEYS_AT_ONCE])
    return salted


def scramble(keys: Array) -> Array:
    """SplitMix64's finaliser, in place. Kernels use it on single keys too."""
    keys ^= keys >> _SHIFTS[0]
    keys *= _FIRST_FACTOR
    keys ^= keys >> _SHIFTS[1]
    keys *= _SECOND_FACTOR
    keys ^= keys >> _SHIFTS[2]
    return keys


def uniform(keys: Array) -> Array:
    """Random keys as numbers in [0, 1)."""
    return (keys >> np.uint64(11)) / 2.0**53


def is_under(keys: Array, share: float) -> Array:
    """`uniform(keys) < share`, without making the numbers."""
    if share >= 1:
        return np.ones(keys.shape, bool)
    return keys < np.uint64(math.ceil(share * 2**53) << 11)


def shuffled_order(size: int, salt: int) -> Array:
    """The positions 0 to `size` - 1 in a random order that depends on `salt` alone."""
    return np.argsort(mix(np.arange(size), salt))
