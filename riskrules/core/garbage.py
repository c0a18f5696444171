"""Python's collector of cycles, which looks through every object again and again while many are being made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """The caller's own setting comes back afterwards. Of several threads in here, the first puts it back."""
    usual, *others = gc.get_threshold()
    if not 0 < usual < OBJECTS_BETWEEN_COLLECTIONS:
        yield
        return
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS, *others)
    try:
        yield
    finally:
        gc.set_threshold(usual, *others)
