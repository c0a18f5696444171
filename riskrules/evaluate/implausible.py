"""Values that are unlikely to be true. A column's name and a sample of it say what to look for; all rows are counted.

Heavy tails are usual in lending, so a value is doubted only where its name rules it out, or where it is very far off.
"""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from riskrules.core.names import name_words
from riskrules.core.rounding import rounded_outward
from riskrules.core.text import T, Words, joined, plain_number
from riskrules.core.types import Array
from riskrules.data.sample.ages import AgeScale
from riskrules.data.sample.special_codes import special_codes

_FAR_OFF = 100  # times the size that 99% of the values other than 0 stay under
_FEWEST_VALUES = 50  # that show a column's scale
_MOST_NEGATIVE = 0.2  # where more are, the column has been centred, or counts backward
_LARGEST_USUAL_RATIO = 2
_LARGEST_RATIO = 10
_MANY_PERCENTAGES = 0.15  # of a ratio's values
_CODE_REACH = 3
_FEWEST_ROWS_OF_A_CODE = 5  # so that naming it shows no applicant's own value

# These patterns read a name as `name_words` writes it.
_COUNT = r" (num|number|cnt|count|nr) |[次笔个人]数"
_NEVER_NEGATIVE = re.compile(
    rf"{_COUNT}|income| inc |salary|wage| (loan|credit) ?(amt|amnt|amount) | (limit|price|term|tenure|dependents) "
    r"| (months|mths|years) (since|employed|at|in|on) |收入|工资|月薪|年薪|额度|期限|[贷借]款金额"
)
_RATIO = re.compile(
    r"utili[sz]ation| (util|c?ltv|dti|debtinc|debt ratio|debt to income|loan to value) |使用率|负债率|负债收入比"
)
_NO_RATIO = re.compile(rf"{_COUNT}| (amt|amnt|amount|balance|months|mths|days|trades) ")
_MAY_BE_NEGATIVE = re.compile(
    r" (net|change|chg|diff|delta|growth|trend|gap|minus|less|vs|over|under|log|ln|z|std|scaled|woe|residual|disposable"
    r"|available|remaining|free|business|operating) |净|变化|变动|增|差|可用|剩余"
)


@dataclass(frozen=True)
class Outside:
    """The values under `low` or above `high`."""

    low: float
    high: float
    words: Words  # follow a count

    def takes(self, values: Array) -> Array:
        return (values < self.low) | (values > self.high)


@dataclass(frozen=True)
class Codes:
    """Whole numbers that stand apart from all others, and that the config does not declare."""

    codes: tuple[float, ...]
    reach: float  # a rarer code, which the sample lacks, lies so near to one of these

    @property
    def words(self) -> Words:
        return T("like a code, such as {codes}", codes=joined(map(plain_number, self.codes)))

    def takes(self, values: Array) -> Array:
        return np.any([np.abs(values - code) <= self.reach for code in self.codes], axis=0)


@dataclass(frozen=True)
class NoAge:
    scale: AgeScale

    @property
    def words(self) -> Words:
        return T("with an age that no applicant has")

    def takes(self, values: Array) -> Array:
        return np.isnan(self.scale.years(pl.Series(values)))


Doubt = Outside | Codes | NoAge

_INFINITE = Outside(low=-np.finfo(float).max, high=np.finfo(float).max, words=T("infinite"))


def doubts_about(name: str, sample: Array) -> list[Doubt]:
    """What to look for in a number column. `sample` holds some of its values, without blanks and special codes."""
    values = sample[np.isfinite(sample)]
    if age := _age_scale(name, values):
        return [NoAge(age)]

    doubts: list[Doubt] = [_INFINITE]
    suspects = special_codes(pl.Series(values))
    codes = tuple(code for code in suspects if np.count_nonzero(values == code) >= _FEWEST_ROWS_OF_A_CODE)
    if codes:
        values = values[~np.isin(values, suspects)]
        gap = min(np.abs(values - code).min() for code in codes)
        doubts.append(Codes(codes, reach=min(_CODE_REACH, gap / 2)))

    words = name_words(name)
    is_ratio = bool(_RATIO.search(words)) and not _NO_RATIO.search(words)
    is_never_negative = (is_ratio or _NEVER_NEGATIVE.search(words)) and not _MAY_BE_NEGATIVE.search(words)
    if is_never_negative and np.count_nonzero(values < 0) <= _MOST_NEGATIVE * len(values):
        doubts.append(Outside(low=0, high=np.inf, words=T("negative")))
    sizes = np.abs(values[values != 0])
    if len(sizes) >= _FEWEST_VALUES:
        limit = _largest_plausible(sizes, is_ratio=is_ratio)
        doubts.append(Outside(low=-np.inf, high=limit, words=T("above {limit}", limit=plain_number(limit))))
        doubts.append(Outside(low=-limit, high=np.inf, words=T("under {limit}", limit=plain_number(-limit))))
    return doubts


def _age_scale(name: str, values: Array) -> AgeScale | None:
    """Judged without zeros and values of the rarer sign, so that many cells of 0 or -1 cannot hide an age."""
    usual = max(values[values > 0], values[values < 0], key=len)
    return AgeScale.of(pl.Series(name, usual), latest_year=None)


def _largest_plausible(sizes: Array, *, is_ratio: bool) -> float:
    usual, large = np.quantile(sizes, (0.5, 0.99), method="lower").tolist()
    if is_ratio:
        # It is written as a fraction, or as a percentage. Many idle accounts give the latter a low median too.
        share_like_percentages = np.mean((sizes > _LARGEST_USUAL_RATIO) & (sizes <= 100))
        if usual <= _LARGEST_USUAL_RATIO and share_like_percentages < _MANY_PERCENTAGES:
            return _LARGEST_RATIO
        if usual <= _LARGEST_USUAL_RATIO * 100:
            return _LARGEST_RATIO * 100
    _, limit = rounded_outward(0, _FAR_OFF * large)
    return limit


def count_doubted(doubts: list[Doubt], values: Array) -> Array:
    """[doubt]: how many of the values, none of them blank, it is the first to take."""
    counts = np.zeros(len(doubts), np.int64)
    for position, doubt in enumerate(doubts):
        is_taken = doubt.takes(values)
        counts[position] = np.count_nonzero(is_taken)
        if counts[position]:
            values = values[~is_taken]
    return counts


def doubted_words(doubts: list[Doubt], counts: Array) -> Words | None:
    found = [
        T("{rows:,} {doubt}", rows=rows, doubt=doubt.words)
        for doubt, rows in zip(doubts, counts.tolist(), strict=True)
        if rows
    ]
    return joined(found, T("; ")) if found else None
