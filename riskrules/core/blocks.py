"""A loan book as blocks of rows. Stages see only `Blocks`, so memory, files and Spark share their code."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, Protocol, Self, TypeVar

from riskrules.core.types import Array

Block = TypeVar("Block")
Out = TypeVar("Out")


class Keyed(Protocol):
    """A block whose rows can be dealt out by key."""

    @property
    def keys(self) -> Array: ...

    def take(self, rows: Array) -> Self: ...

    @classmethod
    def join(cls, parts: Sequence[Any]) -> Self: ...


class Blocks(Protocol[Block]):
    """At least one block of rows, held wherever the engine holds them."""

    def map(self, step: Callable[[Block], Out]) -> "Blocks[Out]":
        """Lazily change each block."""

    def reduce(self, step: Callable[[Block], Out], merge: Callable[[Out, Out], Out]) -> Out:
        """Scan all blocks for one small result."""

    def numbered(self) -> "Blocks[tuple[int, Block]]":
        """Pair each frame with the position of its first row."""

    def joined(self) -> "Blocks[Block]":
        """Keep `Keyed` blocks for many scans, in as few pieces as the engine can without moving rows."""

    def regrouped(self) -> "Blocks[Block]":
        """Bring rows of equal keys into one block."""

    def kept(self) -> "Blocks[Block]":
        """Keep the blocks for many scans."""

    def whole(self) -> Block | None:
        """The only block, if this process holds all rows."""


class LocalBlocks(Blocks[Block]):
    """Blocks that this process reads one at a time."""

    def __init__(self, read: Callable[[], Iterable[Block]]) -> None:
        self.read = read

    @staticmethod
    def of(*blocks: Out) -> "Blocks[Out]":
        return LocalBlocks(lambda: blocks)

    def map(self, step: Callable[[Block], Out]) -> "Blocks[Out]":
        return LocalBlocks(lambda: map(step, self.read()))

    def reduce(self, step: Callable[[Block], Out], merge: Callable[[Out, Out], Out]) -> Out:
        return reduce(merge, map(step, self.read()))

    def numbered(self) -> "Blocks[tuple[int, Block]]":
        def read() -> Iterable[tuple[int, Any]]:
            start = 0
            frames: Iterable[Any] = self.read()
            for frame in frames:
                yield start, frame
                start += len(frame)

        return LocalBlocks(read)

    def joined(self) -> "Blocks[Block]":
        parts: list[Any] = list(self.read())
        return LocalBlocks.of(parts[0] if len(parts) == 1 else parts[0].join(parts))

    regrouped = joined

    def kept(self) -> "Blocks[Block]":
        return LocalBlocks.of(*self.read())

    def whole(self) -> Block | None:
        (block,) = self.read()
        return block


def add(first: Any, second: Any) -> Any:
    """Merge two partial results: numbers and arrays add, lists chain, dicts and tuples merge by part."""
    if isinstance(first, dict):
        return first | {key: add(first[key], part) if key in first else part for key, part in second.items()}
    if isinstance(first, tuple):
        return tuple(add(a, b) for a, b in zip(first, second, strict=True))
    return first + second
