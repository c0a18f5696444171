"""What every reader returns: named columns, not yet typed unless the source types them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from riskrules.core.blocks import Blocks, LocalBlocks
from riskrules.core.errors import InputError
from riskrules.core.tallies import counted
from riskrules.core.text import T, Text, joined, visible

BATCH_ROWS = 250_000
_SKIPPED_WORDS = {
    "title": T("title or second header"),
    "empty": T("empty"),
    "repeated": T("repeated header"),
    "total": T("subtotal"),
    "footer": T("footer"),
}


@dataclass(frozen=True, kw_only=True)
class Raw:
    name: str
    schema: pl.Schema
    frames: Callable[[Sequence[str]], Blocks[pl.DataFrame]]  # of these columns
    is_text: bool = False  # its cells are text only because the format has no types
    usual_decimal: str | None = "."
    notes: list[Text] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # lines that are no loans, as of the last scan
    problems: Mapping[str, str] = field(default_factory=dict)  # why a column cannot be used
    files: Sequence[Path] = ()
    in_memory: bool = False
    size: int | None = None  # roughly the bytes of all its columns in memory, if a typed file tells
    is_scattered: bool = False  # other processes hold the rows
    release: Callable[[], None] = lambda: None  # frees what they hold

    @property
    def all_notes(self) -> list[Text]:
        """How the source was opened, and which lines the last scan skipped."""
        lines = [
            T("{count:,} {kind}", count=self.skipped[key], kind=kind)
            for key, kind in _SKIPPED_WORDS.items()
            if self.skipped[key]
        ]
        skipped = [T("Lines that are no loans were skipped: {lines}.", lines=joined(lines))] if lines else []
        return [*self.notes, *skipped]

    def check_usable(self, columns: Sequence[str]) -> None:
        for name in columns:
            if name in self.problems:
                raise InputError(f"{self.name}: {self.problems[name]}")


def excel_errors_note(errors: Mapping[tuple[str, str], int]) -> list[Text]:
    """`errors` counts cells by their column and the error's name."""
    parts = [
        T("{count:,} {error} in {column}", count=count, error=error, column=visible(column))
        for (column, error), count in errors.items()
    ]
    return [T("Excel's error cells were read as blanks: {errors}.", errors=joined(parts))] if parts else []


def local(
    read: Callable[[Sequence[str]], Iterator[pl.DataFrame]], *, rows: int | None = None
) -> Callable[[Sequence[str]], Blocks[pl.DataFrame]]:
    """`Raw.frames` for a source that this process reads anew on each scan. `rows` is its length, if that is known."""
    return lambda columns: LocalBlocks(lambda: counted(read(columns), unit="rows", total=rows, size=len))


def held(name: str, frame: pl.DataFrame, files: Sequence[Path] = ()) -> Raw:
    """A source that is in memory already."""
    return Raw(
        name=name,
        schema=frame.schema,
        frames=lambda columns: LocalBlocks.of(only(frame, columns)),
        files=files,
        in_memory=True,
    )


def only(frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """These columns, taken literally: polars reads names such as * and ^a.*$ as patterns."""
    if list(columns) == frame.columns:
        return frame
    return frame_of([frame.get_column(name) for name in columns], len(frame))


def frame_of(columns: Sequence[pl.Series], rows: int) -> pl.DataFrame:
    """A model with one rule needs no column, but still needs the number of rows."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=rows)
