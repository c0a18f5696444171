"""What a column of text cells shows of its type. Evidence adds up, so the whole column decides."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from riskrules.data.types.dates import LOOKS_LIKE_DATE, without_time
from riskrules.data.types.numbers import dissect
from riskrules.model.schema import largest_size

_EXAMPLES = 13
_MAX_DATES = 100_000
_HEAD = 200
_ONLY_DOT = re.compile(r"[+-]?(?:(?:0|[0-9]{4,})?\.[0-9]+|[0-9]+\.(?:[0-9]{0,2}|[0-9]{4,}))(?:[eE].*)?")


@dataclass(frozen=True)
class Evidence:
    """Cells by kind: number, word, date, boolean; and among numbers dot, comma, either, code, long, bare, dressed."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, tuple[str, ...]] = field(default_factory=dict)
    units: frozenset[str] = frozenset()
    dates: frozenset[str] = frozenset()

    def __add__(self, other: "Evidence") -> "Evidence":
        examples = {
            kind: tuple(dict.fromkeys(self.examples.get(kind, ()) + other.examples.get(kind, ())))[:_EXAMPLES]
            for kind in self.examples.keys() | other.examples.keys()
        }
        dates = self.dates | other.dates if len(self.dates) < _MAX_DATES else self.dates
        return Evidence(self.counts + other.counts, examples, self.units | other.units, dates)


def examine(cells: pl.Series, markers: list[str]) -> tuple[Evidence, pl.Series | None]:
    """The evidence, and the values if every cell is a plain number or a blank."""
    filled, head = len(cells) - cells.null_count(), cells.head(_HEAD).drop_nulls()
    if not filled:
        return Evidence(), None
    texts = head.to_list()
    fractions = tuple(islice(filter(_ONLY_DOT.fullmatch, texts), 3))
    if not fractions and head.cast(pl.Int64, strict=False).count() < len(head) / 2:
        return _examine_closely(cells, markers), None
    values = cells.cast(pl.Float64 if fractions else pl.Int64, strict=False)
    if not fractions and (largest_size(values) >= 10**15 or _has_leading_zero(cells, values)):
        return _examine_closely(cells, markers), None
    count, first = values.count(), values.head(_HEAD).to_list()
    is_plain = count == filled
    readable = texts if is_plain else cells.head(_HEAD).filter(values.head(_HEAD).is_not_null())
    shown = tuple(islice(dict.fromkeys(readable), _EXAMPLES))
    counts = Counter(number=count, bare=count if any(first) or (values != 0).any() else 0, dot=int(bool(fractions)))
    plain = Evidence(counts, {"number": shown, "bare": shown, "dot": fractions})
    if is_plain:
        return plain, values
    odd = _examine_closely(cells.filter(values.is_null()), markers)
    return plain + odd, None if odd.counts["number"] or odd.counts["word"] else values


def _has_leading_zero(cells: pl.Series, values: pl.Series) -> bool:
    is_longer = cells.str.len_bytes() > 1
    return bool((cells.str.starts_with("0") & is_longer & values.is_not_null()).any())


def _examine_closely(cells: pl.Series, markers: list[str]) -> Evidence:
    distinct = cells.drop_nulls().alias("cell").to_frame().group_by("cell", maintain_order=True).len()
    parts = dissect(distinct["cell"], markers).with_columns(distinct["len"], day=without_time(distinct["cell"]))
    text, dot, comma, marked, word = (pl.col(name) for name in ("text", "dot", "comma", "marked", "word"))
    number = ~word & ~pl.col("blank")
    kinds = {
        "number": number,
        "word": word,
        "date": word & pl.col("day").str.contains(LOOKS_LIKE_DATE),
        "boolean": text.str.to_lowercase().is_in(["true", "false"]),
        "dot": dot & ~comma,
        "comma": comma & ~dot,
        "either": dot & comma & marked,
        "code": text.str.contains("^0[0-9]+$"),
        "long": text.str.contains("^[+-]?[0-9]{16,}$"),
        "bare": number & pl.col("unit").is_null() & text.str.contains("[1-9]"),
        "dressed": number & ~text.str.contains("^[+-]?[0-9]+$"),
    }
    flags = parts.select(**kinds)
    found = {kind: parts.filter(flags[kind]) for kind in kinds if flags[kind].any()}
    return Evidence(
        Counter({kind: int(rows["len"].sum()) for kind, rows in found.items()}),
        {kind: tuple(rows["text"].head(_EXAMPLES)) for kind, rows in found.items()},
        frozenset(found["number"]["unit"].drop_nulls().unique()) if "number" in found else frozenset(),
        frozenset(found["date"]["day"].unique().head(_MAX_DATES)) if "date" in found else frozenset(),
    )


def examine_dates(cells: pl.Series, markers: list[str]) -> Evidence:
    """For a column that the config calls a date, whatever its cells look like."""
    days = without_time(cells.drop_nulls().unique()).unique()
    return Evidence(dates=frozenset(days.filter(~days.str.to_lowercase().is_in(markers)).sort().head(_MAX_DATES)))
