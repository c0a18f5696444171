"""A scorecard's supervised bins: the tree's fine bins, merged until their rates are ordered and distinct."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from riskrules.config.schema import ScorecardSettings
from riskrules.core.errors import SettingError, suggest
from riskrules.core.types import Array
from riskrules.learn.binning.bins import OTHER_CODE, Binned

_FINE_PARTS = 40
_MIN_ROWS = 20
# Chi-square that neighbours must differ by, and that a turn in the trend must add.
_DISTINCT_RANGES = 1.0
_DISTINCT_CATEGORIES = 3.0
_TURN = 9.0


@dataclass(frozen=True)
class Group:
    codes: tuple[int, ...]
    rows: float
    good: float
    bad: float

    def __add__(self, other: "Group") -> "Group":
        return Group(self.codes + other.codes, self.rows + other.rows, self.good + other.good, self.bad + other.bad)

    @property
    def rate(self) -> float:
        return self.bad / (self.good + self.bad or 1)

    @property
    def deviance(self) -> float:
        return -2 * sum(
            count * math.log(count / (self.good + self.bad)) for count in (self.good, self.bad) if count > 0
        )


@dataclass(frozen=True)
class Grouping:
    """A column's rows on the card."""

    groups: list[Group]
    unseen: list[bool]
    woe: Array
    iv: float
    strength: float  # chi-square beyond what choosing these bins finds by chance

    @property
    def row_of_code(self) -> Array:
        pairs = sorted((code, row) for row, group in enumerate(self.groups) for code in group.codes)
        return np.array([row for _, row in pairs])


def group_column(
    binned: Binned,
    counts: Array,
    settings: ScorecardSettings,
    direction: int,
    rare: int,
    by_hand: Sequence[Sequence[str]] | None,
) -> Grouping:
    """`counts` is [code, (rows, good, bad)], with weights scaled to a mean of 1."""

    def group(codes: Sequence[int]) -> Group:
        return Group(tuple(codes), *counts[list(codes)].sum(axis=0).tolist())

    everyone = group(range(binned.width))
    least = max(settings.min_bin_share * everyone.rows, min(_MIN_ROWS, everyone.rows / 10))
    if binned.column.is_number:
        if by_hand is None:
            edges = binned.coarse_edges(counts[binned.listed :, 0], _FINE_PARTS)
            ends = [binned.listed + edge + 1 for edge in edges]
        else:
            ends = sorted({binned.code_up_to(cut) + 1 for cut in hand_cuts(binned.column.name, by_hand)})
        main = [group(range(a, b)) for a, b in pairwise([binned.listed, *ends, binned.width])]
        if by_hand is None:
            main = _merged(
                _shaped(_merged(main, least, 0, len(main)), direction), 0, _DISTINCT_RANGES, settings.max_bins
            )
        apart = [group([code]) for code in (*range(1, binned.listed), 0)]
        chance = 2 * len(main) - 2
    else:
        main = [group([code]) for code in range(2, binned.width)]
        chance = len(main) - 1
        if by_hand is None:
            main.sort(key=lambda g: (g.bad + 10 * everyone.rate) / (g.good + g.bad + 10))
            main = _merged(main, least, _DISTINCT_CATEGORIES, settings.max_bins)
        else:
            main = [group(codes) for codes in _hand_groups(binned, by_hand)]
        apart = [group([OTHER_CODE]), group([0])]
    unseen = [g.rows == 0 for g in main] + [g.rows < rare for g in apart]
    unseen[len(main)] |= not binned.column.is_number
    return _weighed(main + apart, unseen, everyone, chance + sum(not flag for flag in unseen[len(main) :]))


def _weighed(groups: list[Group], unseen: list[bool], everyone: Group, chance: int) -> Grouping:
    good, bad = np.array([(g.good, g.bad) for g in groups]).T
    half = 0.5 * ((good == 0) | (bad == 0))  # keeps a pure bin's WoE finite
    good, bad = (good + half) / everyone.good, (bad + half) / everyone.bad
    woe, judged = np.log(good / bad), ~np.array(unseen)
    woe[~judged] = woe[judged].min() if judged.any() else 0
    kept = [g for g, flag in zip(groups, unseen, strict=True) if not flag] or [everyone]
    strength = sum(kept[1:], kept[0]).deviance - sum(g.deviance for g in kept) - chance
    return Grouping(groups, unseen, woe, float(np.sum(((good - bad) * woe)[judged])), strength)


def _merged(groups: list[Group], least_rows: float, least_difference: float, most: int) -> list[Group]:
    """Join the most alike neighbours until all are large enough, distinct enough and few enough."""

    def difference(at: int) -> float:
        return (groups[at] + groups[at + 1]).deviance - groups[at].deviance - groups[at + 1].deviance

    groups = list(groups)
    differences = [difference(at) for at in range(len(groups) - 1)]
    while differences:
        smallest = min(range(len(groups)), key=lambda at: groups[at].rows)
        too_small = groups[smallest].rows < least_rows
        pairs = (
            range(max(smallest - 1, 0), min(smallest + 1, len(differences))) if too_small else range(len(differences))
        )
        at = min(pairs, key=differences.__getitem__)
        if not too_small and len(groups) <= most and (not least_difference or differences[at] >= least_difference):
            break
        groups[at : at + 2] = [groups[at] + groups[at + 1]]
        del differences[at]
        for near in range(max(at - 1, 0), min(at + 1, len(differences))):
            differences[near] = difference(near)
    return groups


def _monotone_prefixes(groups: Sequence[Group], sign: int) -> list[tuple[list[Group], float]]:
    """For each prefix, the best monotone merging (pool adjacent violators) and its deviance."""
    stack: list[Group] = []
    deviances = [0.0]
    prefixes: list[tuple[list[Group], float]] = [([], 0.0)]
    for group in groups:
        while stack and (group.rate - stack[-1].rate) * sign <= 0:
            group = stack.pop() + group
            deviances.pop()
        stack.append(group)
        deviances.append(deviances[-1] + group.deviance)
        prefixes.append((list(stack), deviances[-1]))
    return prefixes


def _shaped(groups: list[Group], direction: int) -> list[Group]:
    """Rising or falling rates, or one turn where the data clearly show it and the config does not forbid it."""
    options = []
    for sign in (direction,) if direction else (1, -1):
        heads, tails = _monotone_prefixes(groups, sign), _monotone_prefixes(groups[::-1], sign)
        options.append(heads[-1])
        for turn in () if direction else range(1, len(groups)):
            (head, first), (tail, second) = heads[turn], tails[len(groups) - turn]
            options.append((head + tail[::-1], first + second + _TURN))
    return min(options, key=lambda option: option[1])[0]


def hand_cuts(name: str, items: Sequence[Sequence[str]]) -> list[float]:
    try:
        cuts = [float(word) for item in items for word in item]
    except ValueError:
        cuts = [math.nan]
    if not all(map(math.isfinite, cuts)):
        raise SettingError(f"scorecard.bins.{name}", "a number column takes a list of cuts, such as [20, 35].")
    return cuts


def _hand_groups(binned: Binned, items: Sequence[Sequence[str]]) -> list[list[int]]:
    key, left = f"scorecard.bins.{binned.column.name}", set(range(2, binned.width))
    groups: list[list[int]] = [[] for _ in items]
    for group, item in zip(groups, items, strict=True):
        for word in item:
            if (code := binned.code_of(word)) is None:
                known = suggest(word, (category.label for category in binned.column.categories))
                raise SettingError(key, f"'{word}' is unknown or too rare. {known}")
            if code not in left:
                raise SettingError(key, f"'{word}' is in two groups. Keep one.")
            left.remove(code)
            group.append(code)
    return [group for group in [*groups, sorted(left)] if group]
