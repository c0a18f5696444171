"""A loan table as blocks of rows. Stages see only `Blocks`, so memory, files and Spark share their code."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import Any, Protocol, Self, TypeVar, cast

from riskrules.core.types import Array

Block = TypeVar("Block")
Out = TypeVar("Out")
# Whatever has a `+`, or a dict or tuple of such things.
Partial = TypeVar("Partial", bound=Any)


class Keyed(Protocol):
    """A block whose rows can be moved between blocks by their keys."""

    @property
    def keys(self) -> Array: ...

    def take(self, rows: Array) -> Self: ...

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self: ...


class Blocks(Protocol[Block]):
    """At least one block of rows, held wherever the engine holds them."""

    def map(self, step: Callable[[Block], Out]) -> "Blocks[Out]":
        """Change each block. The step is lazy, and runs again in every scan."""

    def reduce(self, step: Callable[[Block], Out], merge: Callable[[Out, Out], Out]) -> Out:
        """Scan the blocks: `step` gives a small result for each, and `merge` makes one result of two."""

    def numbered(self) -> "Blocks[tuple[int, Block]]":
        """Pair each block, which must be a frame, with the position of its first row."""

    def joined(self) -> "Blocks[Block]":
        """Keep `Keyed` blocks for many scans, in as few pieces as the engine can without moving rows."""

    def regrouped(self) -> "Blocks[Block]":
        """Bring the rows of `Keyed` blocks together, so that rows with equal keys share a block."""

    def kept(self) -> "Blocks[Block]":
        """Keep the blocks for many scans, so that the steps before run once."""

    def whole(self) -> Block | None:
        """The only block of joined blocks, or None if other processes hold the rows."""


class LocalBlocks(Blocks[Block]):
    """Blocks that this process reads one at a time. Each call of `read` starts at the first block."""

    def __init__(self, read: Callable[[], Iterable[Block]]) -> None:
        self.read = read

    @staticmethod
    def of(*blocks: Out) -> "Blocks[Out]":
        return LocalBlocks(lambda: blocks)

    def map(self, step: Callable[[Block], Out]) -> "Blocks[Out]":
        return LocalBlocks(lambda: map(step, self.read()))

    def reduce(self, step: Callable[[Block], Out], merge: Callable[[Out, Out], Out]) -> Out:
        return functools.reduce(merge, map(step, self.read()))

    def numbered(self) -> "Blocks[tuple[int, Block]]":
        def read() -> Iterator[tuple[int, Block]]:
            start = 0
            for frame in self.read():
                yield start, frame
                start += len(cast(Sized, frame))

        return LocalBlocks(read)

    def joined(self) -> "Blocks[Block]":
        parts = cast(list[Keyed], list(self.read()))
        whole = parts[0] if len(parts) == 1 else parts[0].join(parts)
        return LocalBlocks.of(cast(Block, whole))

    def regrouped(self) -> "Blocks[Block]":
        return self.joined()

    def kept(self) -> "Blocks[Block]":
        return LocalBlocks.of(*self.read())

    def whole(self) -> Block | None:
        (block,) = self.read()
        return block


def add(first: Partial, second: Partial) -> Partial:
    """Merge two partial results: numbers and arrays add, lists chain, dicts and tuples merge part by part."""
    if isinstance(first, dict):
        merged = dict(first)
        for key, part in second.items():
            merged[key] = add(first[key], part) if key in first else part
        return cast(Partial, merged)
    if isinstance(first, tuple):
        return cast(Partial, tuple(add(own, other) for own, other in zip(first, second, strict=True)))
    return first + second
