"""A mask as one whole number, with a bit for each position. Thousands of these are small, and quick to combine."""

import numpy as np

from riskrules.core.types import Array

Bits = int


def as_bits(mask: Array) -> Bits:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def as_mask(bits: Bits, *, size: int) -> Array:
    packed = np.frombuffer(bits.to_bytes(size // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(bool)


def first_position(bits: Bits) -> int:
    """There must be one."""
    return (bits & -bits).bit_length() - 1
