"""What a column of text cells shows of its type. Evidence adds up over batches, so the whole column decides."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice

import polars as pl

from riskrules.core.text import number_spelling, spelling_key
from riskrules.data.types.code_words import spellings_in, without_spellings
from riskrules.data.types.dates import LOOKS_LIKE_DATE, date_texts, without_time
from riskrules.data.types.numbers import EXCEL_ERRORS, dissect, is_number, marker_keys
from riskrules.model.schema import largest_size, without_codes

EXAMPLES = 13
# So many cells must show a decimal mark before it is taken for more than a slip.
CONVINCING_CELLS = 3
_MAX_TEXTS = 100_000
_HEAD = 200
_ONLY_DOT = re.compile(r"[+-]?(?:(?:0|[0-9]{4,})?\.[0-9]+|[0-9]+\.(?:[0-9]{0,2}|[0-9]{4,}))(?:[eE].*)?")
_DATE_PATTERN = re.compile(LOOKS_LIKE_DATE)

_TEXT = pl.col("text")
_IS_NUMBER = ~pl.col("word") & ~pl.col("blank")
# Tests on the columns of `dissect`.
_KINDS = {
    "number": _IS_NUMBER,
    "word": pl.col("word"),
    "date": pl.col("word") & pl.col("day").str.contains(LOOKS_LIKE_DATE),
    "boolean": _TEXT.str.to_lowercase().is_in(["true", "false"]),
    "dot": pl.col("dot") & ~pl.col("comma"),
    "comma": pl.col("comma") & ~pl.col("dot"),
    "either": pl.col("dot") & pl.col("comma") & _TEXT.str.contains("[.,][0-9]"),
    "padded": _IS_NUMBER & _TEXT.str.contains("^0+[1-9][0-9]*$"),
    "long": _IS_NUMBER & _TEXT.str.contains("^[+-]?[0-9]{16,}$"),
    "bare": _IS_NUMBER & pl.col("unit").is_null() & _TEXT.str.contains("[1-9]"),
    "dressed": _IS_NUMBER & ~_TEXT.str.contains("^[+-]?[0-9]+$"),
}


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Cells by kind. A cell that is not blank is a `number` or a `word`; a word may be a `date` or a `boolean`.

    Among numbers, `dot` and `comma` show their decimal mark and `either` could have both. `padded` ones have a
    leading zero, `long` ones more digits than a float keeps, `bare` ones no unit, and `dressed` ones more than digits.
    Excel's errors are blanks, counted by their names.
    """

    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, tuple[str, ...]] = field(default_factory=dict)
    units: frozenset[str] = frozenset()
    dates: frozenset[str] = frozenset()
    spellings: frozenset[str] = frozenset()  # collected only for a column that the config calls a category

    # Only for a column that may hold code words: their spellings and those of blanks, and what the code words show.
    word_spellings: frozenset[str] = frozenset()
    of_code_words: "Evidence | None" = None

    def __add__(self, other: "Evidence") -> "Evidence":
        examples = {
            kind: tuple(dict.fromkeys(self.examples.get(kind, ()) + other.examples.get(kind, ())))[:EXAMPLES]
            for kind in self.examples.keys() | other.examples.keys()
        }
        own_words = self.of_code_words
        other_words = other.of_code_words
        return Evidence(
            counts=self.counts + other.counts,
            examples=examples,
            units=self.units | other.units,
            dates=self.dates | other.dates if len(self.dates) < _MAX_TEXTS else self.dates,
            spellings=self.spellings | other.spellings if len(self.spellings) < _MAX_TEXTS else self.spellings,
            word_spellings=self.word_spellings | other.word_spellings,
            of_code_words=own_words + other_words if own_words and other_words else own_words or other_words,
        )

    @property
    def marks(self) -> Counter[str]:
        """The cells that show each decimal mark."""
        return +Counter({".": self.counts["dot"], ",": self.counts["comma"]})

    @property
    def has_marks(self) -> bool:
        return bool(self.marks or self.counts["either"])

    @property
    def excel_errors(self) -> Counter[str]:
        return +Counter({error: self.counts[error] for error in EXCEL_ERRORS})


def examine(cells: pl.Series, missing: Sequence[str]) -> tuple[Evidence, pl.Series | None]:
    """The evidence, and the values if every cell is a plain number or a blank."""
    filled = len(cells) - cells.null_count()
    if not filled:
        return Evidence(), None
    head = cells.head(_HEAD).drop_nulls()
    if len(head) < _HEAD / 10:
        head = cells.drop_nulls().head(_HEAD)
    fractions = tuple(islice(filter(_ONLY_DOT.fullmatch, head.to_list()), CONVINCING_CELLS))
    values = _plain_cast(cells, head, has_fractions=len(fractions) == CONVINCING_CELLS)
    if values is None:
        return _examine_closely(cells, missing), None
    evidence = _examine_plain(cells, values, missing)
    if values.dtype.is_float() and evidence.counts["number"]:
        evidence += Evidence(counts=Counter(dot=len(fractions)), examples={"dot": fractions})
    if values.count() == filled:
        return evidence, values
    odd = _examine_closely(cells.filter(values.is_null()), missing)
    are_blanks = not odd.counts["number"] and not odd.counts["word"]
    return evidence + odd, (values if are_blanks else None)


def without_bare_codes(
    evidence: Evidence, cells: pl.Series, *, codes: Sequence[float], missing: Sequence[str]
) -> Evidence:
    """A special code among percentages has no % sign, and so does not show a second unit."""
    if not (codes and "%" in evidence.units and evidence.counts["bare"]):
        return evidence
    is_code = cells.str.strip_chars().cast(pl.Float64, strict=False).is_in(list(codes)).fill_null(False)
    others = _examine_closely(cells.filter(~is_code), missing)
    counts = evidence.counts.copy()
    counts["bare"] = others.counts["bare"]
    return replace(evidence, counts=+counts, examples={**evidence.examples, "bare": others.examples.get("bare", ())})


def examine_apart(cells: pl.Series, words: Sequence[str], missing: Sequence[str]) -> tuple[Evidence, pl.Series | None]:
    """The same, with the cells that are one of these code words examined apart from the others."""
    held = spellings_in(cells, [*words, *marker_keys(missing)])
    codes = spellings_in(pl.Series(held, dtype=pl.String), words)
    evidence, values = examine(without_spellings(cells, codes), missing)
    if not codes:
        return replace(evidence, word_spellings=frozenset(held)), values
    of_code_words = _examine_closely(cells.filter(cells.is_in(codes)), missing)
    return replace(evidence, word_spellings=frozenset(held), of_code_words=of_code_words), None


def _plain_cast(cells: pl.Series, head: pl.Series, has_fractions: bool) -> pl.Series | None:
    """The cells that a plain cast reads, if the column looks like numbers and the cast hides nothing."""
    if has_fractions:
        return cells.cast(pl.Float64, strict=False)
    if head.cast(pl.Int64, strict=False).count() < len(head) / 2:
        return None
    values = cells.cast(pl.Int64, strict=False)
    if cells.str.len_bytes().max() == 1:
        return values
    has_leading_zero = cells.str.starts_with("0") & (values != 0)
    return None if largest_size(values) >= 10**15 or has_leading_zero.any() else values


def _examine_plain(cells: pl.Series, values: pl.Series, missing: Sequence[str]) -> Evidence:
    codes = [code for code in map(number_spelling, missing) if code]
    numbers = without_codes(values, codes)
    count = numbers.count()
    if not count:
        return Evidence()
    first = numbers.head(_HEAD)
    readable = cells.head(_HEAD).filter(first.is_not_null()) if first.has_nulls() else cells.head(_HEAD)
    shown = tuple(islice(dict.fromkeys(readable.to_list()), EXAMPLES))
    # A zero is the same in every unit.
    is_bare = any(first.to_list()) or (numbers != 0).any()
    counts = Counter(number=count, bare=count if is_bare else 0)
    return Evidence(counts=counts, examples={"number": shown, "bare": shown})


def _examine_closely(cells: pl.Series, missing: Sequence[str]) -> Evidence:
    distinct = cells.drop_nulls().alias("cell").value_counts(name="len")
    if len(distinct) <= _HEAD and all(map(_is_only_a_word, distinct["cell"].to_list())):
        return _examine_words(sorted(distinct.rows()), missing)
    parts = dissect(distinct["cell"], marker_keys(missing))
    parts = parts.with_columns(distinct["len"], day=without_time(distinct["cell"]))
    counts, examples = _summaries()
    found = parts.select(
        counts=counts,
        examples=examples,
        units=pl.col("unit").filter(_KINDS["number"]).drop_nulls().unique().implode(),
        dates=pl.col("day").filter(_KINDS["date"]).unique().head(_MAX_TEXTS).implode(),
    ).row(0, named=True)
    return Evidence(
        counts=+Counter(found["counts"]),
        examples={kind: tuple(sorted(set(texts))) for kind, texts in found["examples"].items() if texts},
        units=frozenset(found["units"]),
        dates=frozenset(found["dates"]),
    )


@cache
def _summaries() -> tuple[pl.Expr, pl.Expr]:
    """The count of each kind of cell, and some examples."""
    errors = {error: pl.col("text") == error for error in EXCEL_ERRORS}
    counts = [pl.col("len").filter(test).sum().alias(kind) for kind, test in (_KINDS | errors).items()]
    examples = [_TEXT.filter(test).bottom_k(EXAMPLES).implode().alias(kind) for kind, test in _KINDS.items()]
    return pl.struct(counts), pl.struct(examples)


def are_plain_words(spellings: Sequence[str], missing: Sequence[str]) -> bool:
    """Whether a column that holds just these is text, whatever the rows of each."""
    if len(spellings) > _HEAD or not all(map(_is_only_a_word, spellings)):
        return False
    return not set(map(spelling_key, spellings)) <= set(marker_keys(missing))


def _is_only_a_word(cell: str) -> bool:
    """No number, date, time, boolean, infinity or Excel error."""
    key = spelling_key(cell)
    is_special = key.lstrip("+-−") in ("true", "false", "inf", "infinity") or "#" in key or ":" in key
    return not (is_special or is_number(cell) or _DATE_PATTERN.match(key))


def _examine_words(distinct: Sequence[tuple[str, int]], missing: Sequence[str]) -> Evidence:
    """Most text columns hold a few plain words, which need no dissection."""
    markers = set(marker_keys(missing))
    words = {cell: count for cell, count in distinct if spelling_key(cell) not in markers}
    examples = tuple(islice(dict.fromkeys(map(str.strip, words)), EXAMPLES))
    return Evidence(counts=+Counter(word=sum(words.values())), examples={"word": examples})


def examine_dates(cells: pl.Series, missing: Sequence[str]) -> Evidence:
    """For a column that the config calls a date, whatever its cells look like."""
    return Evidence(dates=frozenset(date_texts(cells, missing).head(_MAX_TEXTS)))


def examine_spellings(cells: pl.Series) -> Evidence:
    """For a column that the config calls a category, where 1.1 and 1.10 may be two codes."""
    return Evidence(spellings=frozenset(cells.drop_nulls().unique().sort().head(_MAX_TEXTS)))
