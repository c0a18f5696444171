"""A scorecard's supervised bins: the tree's fine bins, merged until their rates are ordered and distinct."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import chdtrc

from riskrules.config.model_settings import HandBins
from riskrules.config.schema import ScorecardSettings
from riskrules.core.metrics import jeffreys_interval
from riskrules.core.types import Array
from riskrules.learn.binning.bins import BLANK_CODE, FIRST_CATEGORY_CODE, FIRST_SPECIAL_CODE, OTHER_CODE, ColumnBins
from riskrules.learn.scorecard.by_hand import check_inside_data, check_monotone, hand_cuts, hand_groups, hand_joins
from riskrules.learn.scorecard.groups import Group, chi_square_between, merge_alike, merge_to_trend
from riskrules.learn.scorecard.rounder_cuts import with_rounder_cuts

_STARTING_RANGES = 40
_MIN_ROWS = 20
# A group can be called safer than average only if it is large enough to expect so many defaults at the overall rate.
_EXPECTED_DEFAULTS = 5
_MIN_ROWS_BY_HAND = 30  # to earn a reward, since such a bin is never merged
# Blanks and codes often mean a broken feed and not a kind of applicant, so they need more to earn a reward.
_MIN_ROWS_APART = 100
_PROOF_LEVEL = 0.99
# The chi-square by which neighbours must differ. Categories are sorted by their rates first, so they differ by chance.
_DISTINCT_RANGES = 1.0
_DISTINCT_CATEGORIES = 3.0
# The best of four kinds of trend through many ranges fits noise better than its few cuts suggest.
_MANY_EDGES = 8
_TREND_FREEDOM = 3
# For sorting, each category gets this many more rows at the overall rate, so that a small one is not an extreme.
_PRIOR_ROWS = 10
_NOTHING_BY_HAND = HandBins()

CodeGroups = Sequence[Sequence[int]]  # the bin codes in each range or group of categories


@dataclass(frozen=True, kw_only=True)
class Grouping:
    """A column's rows on the card: its ranges or category groups, its special codes or "any other", then blanks.

    Blanks and codes that were joined to another row by hand have none of their own.
    """

    groups: list[Group]
    main_codes: CodeGroups  # of the ranges or category groups, which come first; without what joined them
    proven: list[bool]  # per group: has the evidence that it takes to be called safer than average
    unseen: list[bool]  # per group: too rare for a WoE of its own, so it takes the column's lowest
    thin: list[bool]  # per group: looked safer than average on too little evidence, so its WoE is 0
    woe: Array  # [group]: ln(share of goods / share of bads)
    iv: float
    strength: float  # chi-square beyond what choosing these bins finds by chance
    p_value: float  # of the test that all bins have one rate, allowing for how they were chosen

    @property
    def group_of_code(self) -> Array:
        """[code]: its position in `groups`."""
        positions = np.empty(sum(len(group.codes) for group in self.groups), int)
        for position, group in enumerate(self.groups):
            positions[list(group.codes)] = position
        return positions


def group_column(
    binned: ColumnBins,
    counts: Array,
    settings: ScorecardSettings,
    *,
    direction: int,
    rare_rows: int,
    cut_margin: float = 0.0,
    found: CodeGroups | None = None,
) -> Grouping:
    """Merge one column's bins, or group them as `settings.bins` says.

    `counts` is [code, (rows, good, bad)], with weights that count as evidence. `direction` is 1 or -1 where the rate
    must rise or fall with a number, else 0. Blanks or a special code with fewer than `rare_rows` rows are unseen.
    Merged ranges may give up `cut_margin` of chi-square for each rounder cut.
    Groups that a search `found` are merged only until they are large enough and few enough.
    """
    everyone = Group.of(counts, range(binned.width))
    min_rows = max(settings.min_bin_share * everyone.rows, min(_MIN_ROWS, everyone.rows / 10))
    by_hand = settings.bins.get(binned.column.name, _NOTHING_BY_HAND)
    floor = _MIN_ROWS_BY_HAND if by_hand.sets_bins else _MIN_ROWS
    min_safe_rows = min(max(_EXPECTED_DEFAULTS / max(everyone.rate, 1e-9), floor), everyone.rows / 10)

    def is_thin(group: Group) -> bool:
        return group.rate < everyone.rate and group.rows < min_safe_rows

    def is_small(group: Group) -> bool:
        return group.rows < min_rows or is_thin(group)

    if by_hand.sets_bins and binned.has_ranges:
        main = _ranges(binned, counts, hand_cuts(binned, by_hand))
        check_inside_data(binned, main)
    elif by_hand.sets_bins:
        main = [Group.of(counts, codes) for codes in hand_groups(binned, by_hand)]
    elif found is not None:
        main = merge_alike(
            [Group.of(counts, codes) for codes in found], is_small=is_small, max_groups=settings.max_bins
        )
    elif binned.has_ranges:
        main = _merged_ranges(binned, counts, direction, is_small=is_small, max_groups=settings.max_bins)
        if cut_margin:
            is_allowed = partial(_is_as_sound, merged=main, is_small=is_small)
            main = with_rounder_cuts(main, binned, counts, margin=cut_margin, is_allowed=is_allowed)
    else:
        main = _merged_categories(binned, counts, everyone.rate, is_small=is_small, max_groups=settings.max_bins)

    joins = hand_joins(binned, by_hand, main)
    for code, position in joins.items():
        main[position] += Group.of(counts, [code])
    if joins and direction and not by_hand.sets_bins:
        main = merge_to_trend(main, direction)

    degrees_of_freedom = _freedom_of_main(binned, len(main), is_by_hand=by_hand.sets_bins)
    others = range(FIRST_SPECIAL_CODE, binned.listed) if binned.column.is_number else [OTHER_CODE]
    codes_apart = [code for code in (*others, BLANK_CODE) if code not in joins]

    groups = list(main)
    unseen = [group.rows == 0 for group in main]
    is_proven = [not is_thin(group) for group in main]
    for code in codes_apart:
        group = Group.of(counts, [code])
        # "Any other" also takes categories that training never saw, so its own rate says nothing of them.
        is_any_other = code == OTHER_CODE and not binned.column.is_number
        is_unseen = is_any_other or group.rows < rare_rows
        groups.append(group)
        unseen.append(is_unseen)
        is_proven.append(group.rows >= _MIN_ROWS_APART and _highest_likely_rate(group) < everyone.rate)
        if not is_unseen:
            degrees_of_freedom += 1

    good_share, bad_share = _shares(groups, everyone)
    is_seen = ~np.array(unseen)
    woe = np.log(good_share / bad_share)
    is_capped = is_seen & (woe > 0) & ~np.array(is_proven)
    woe[is_capped] = 0
    woe[~is_seen] = woe[is_seen].min(initial=0)
    if (by_hand.sets_bins or joins) and binned.has_ranges:
        check_monotone(binned, main, woe=woe[: len(main)], direction=direction)

    seen = [group for group, is_unseen in zip(groups, unseen, strict=True) if not is_unseen]
    chi_square = _chi_square(seen)
    iv = float(((good_share - bad_share) * woe)[is_seen].sum())
    return Grouping(
        groups=groups,
        main_codes=[sorted(set(group.codes).difference(joins)) for group in main],
        proven=is_proven,
        unseen=unseen,
        thin=is_capped.tolist(),
        woe=woe,
        iv=iv,
        # By chance alone, a chi-square is about as large as its degrees of freedom.
        strength=chi_square - degrees_of_freedom,
        p_value=float(chdtrc(max(degrees_of_freedom, 1), max(chi_square, 0))),
    )


def _freedom_of_main(binned: ColumnBins, groups: int, *, is_by_hand: bool) -> int:
    """The degrees of freedom in so many ranges or groups of categories."""
    if is_by_hand:
        return groups - 1
    if not binned.has_ranges:
        return len(binned.column.categories) - 1
    # Each cut fits two things to the data: its place, and a rate.
    return 2 * (groups - 1) + (_TREND_FREEDOM if len(binned.edges) >= _MANY_EDGES else 0)


def _ranges(binned: ColumnBins, counts: Array, last_codes: Iterable[int]) -> list[Group]:
    """The ordered codes as groups, cut after each of `last_codes`."""
    starts = [binned.listed, *(code + 1 for code in last_codes)]
    return [Group.of(counts, range(start, stop)) for start, stop in pairwise([*starts, binned.width])]


def _merged_ranges(
    binned: ColumnBins, counts: Array, direction: int, *, is_small: Callable[[Group], bool], max_groups: int
) -> list[Group]:
    edges = binned.coarse_edges(counts[binned.listed :, 0], _STARTING_RANGES)
    groups = _ranges(binned, counts, [binned.listed + edge for edge in edges])
    groups = merge_alike(groups, is_small=is_small)
    groups = merge_to_trend(groups, direction)
    return merge_alike(groups, min_chi_square=_DISTINCT_RANGES, max_groups=max_groups)


def _is_as_sound(ranges: Sequence[Group], *, merged: Sequence[Group], is_small: Callable[[Group], bool]) -> bool:
    """Whether ranges with other cuts are large and distinct enough, and rise and fall where the `merged` ones do."""
    return not any(map(is_small, ranges)) and all(
        (high.rate > low.rate) == (old_high.rate > old_low.rate) and chi_square_between(low, high) >= _DISTINCT_RANGES
        for (low, high), (old_low, old_high) in zip(pairwise(ranges), pairwise(merged), strict=True)
    )


def _merged_categories(
    binned: ColumnBins, counts: Array, overall_rate: float, *, is_small: Callable[[Group], bool], max_groups: int
) -> list[Group]:
    def smoothed_rate(group: Group) -> float:
        return (group.bad + _PRIOR_ROWS * overall_rate) / (group.good + group.bad + _PRIOR_ROWS)

    groups = [Group.of(counts, [code]) for code in range(FIRST_CATEGORY_CODE, binned.width)]
    groups.sort(key=smoothed_rate)
    return merge_alike(groups, is_small=is_small, min_chi_square=_DISTINCT_CATEGORIES, max_groups=max_groups)


def _highest_likely_rate(group: Group) -> float:
    _, high = jeffreys_interval(group.rate * group.rows, group.rows, _PROOF_LEVEL)
    return float(high)


def _shares(groups: Sequence[Group], everyone: Group) -> tuple[Array, Array]:
    """Each group's share of the good loans, and of the bad ones."""
    good = np.array([group.good for group in groups])
    bad = np.array([group.bad for group in groups])
    # Half a row on each side keeps a pure group's WoE finite.
    correction = np.where((good == 0) | (bad == 0), 0.5, 0.0)
    return (good + correction) / everyone.good, (bad + correction) / everyone.bad


def _chi_square(groups: Sequence[Group]) -> float:
    """Of the test that all groups have one rate."""
    if not groups:
        return 0.0
    together = sum(groups[1:], start=groups[0])
    return together.deviance - sum(group.deviance for group in groups)
