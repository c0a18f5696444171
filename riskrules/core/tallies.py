"""How far the long loops of this process are. A loop only counts; whoever shows progress looks now and then."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")


@dataclass(kw_only=True, eq=False)
class Tally:
    unit: str
    total: int | None  # None where the end is not known
    done: int = 0

    def __str__(self) -> str:
        of_total = "" if self.total is None else f" of {self.total:,}"
        return f"{self.done:,}{of_total} {self.unit}"


_open: list[Tally] = []
COMPILED = Tally(unit="functions compiled for this machine, which later runs reuse", total=None)
COMPILING: list[object] = []  # those under way, the innermost last


def shown() -> Tally | None:
    """Of the loops that are running, the outermost; unless all wait for the compiler."""
    return COMPILED if COMPILING else next(iter(_open), None)


@contextmanager
def tally(unit: str, total: int | None = None) -> Iterator[Tally]:
    """For a loop that adds to `done` itself."""
    own = Tally(unit=unit, total=total)
    _open.append(own)
    try:
        yield own
    finally:
        _open.remove(own)


def counted(
    items: Iterable[Item], *, unit: str, total: int | None = None, size: Callable[[Item], int] = lambda item: 1
) -> Iterator[Item]:
    """The items. Each counts as done once the next is asked for."""
    with tally(unit, total) as own:
        for item in items:
            yield item
            own.done += size(item)
