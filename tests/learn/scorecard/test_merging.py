"""Merging a column's bins for the card, against brute force, scipy, scikit-learn and examples worked by hand."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from sklearn.isotonic import IsotonicRegression

from riskrules import InputError
from riskrules.config.schema import ScorecardSettings
from riskrules.learn.binning.bins import ColumnBins
from riskrules.learn.scorecard.groups import Group, merge_alike, merge_to_trend
from riskrules.learn.scorecard.merging import group_column
from riskrules.model.schema import Category, Column


def number_bins(ranges, special=()):
    """Code 0 is the blank; the special codes and the ranges follow. The edges are 1, 2, 3 and so on."""
    column = Column(name="x", kind="number", storage="float", special=special)
    return ColumnBins(column=column, edges=np.arange(1.0, ranges), roundness=np.zeros(ranges - 1, np.int16))


def category_bins(labels):
    """Code 0 is the blank and 1 any other; the categories follow."""
    categories = tuple(Category(label=label, spellings=(label,)) for label in labels)
    return ColumnBins(column=Column(name="x", kind="category", storage="text", categories=categories))


def counts_of(rows, bad):
    return np.column_stack([rows, np.subtract(rows, bad), bad]).astype(float)


def random_counts(rng, codes):
    rows = rng.integers(0, 200, codes)
    return counts_of(rows, rng.binomial(rows, rng.uniform(0.02, 0.5, codes)))


def grouped(binned, counts, direction=0, **settings):
    return group_column(binned, counts, ScorecardSettings(**settings), direction=direction, rare_rows=10)


def single_groups(rows, bad):
    counts = counts_of(rows, bad)
    return [Group(codes=(code,), rows=n, good=good, bad=bad) for code, (n, good, bad) in enumerate(counts.tolist())]


def codes_of(groups):
    return [sorted(group.codes) for group in groups]


def g_statistic(groups):
    table = [[group.good, group.bad] for group in groups]
    return chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic


def trend_signs(groups):
    return np.sign(np.diff([group.rate for group in groups]))


def turns(groups):
    return np.count_nonzero(np.diff(trend_signs(groups)))


def every_merging(groups):
    for count in range(len(groups)):
        for cuts in combinations(range(1, len(groups)), count):
            parts = [groups[start:stop] for start, stop in pairwise([0, *cuts, len(groups)])]
            yield [sum(part[1:], start=part[0]) for part in parts]


def assert_is_partition_that_adds_up(grouping, counts):
    assert sorted(code for group in grouping.groups for code in group.codes) == list(range(len(counts)))
    for position, group in enumerate(grouping.groups):
        own = counts[grouping.group_of_code == position]
        assert [group.rows, group.good, group.bad] == own.sum(axis=0).tolist()


@pytest.mark.parametrize("direction", [1, -1, 0])
def test_ranges_keep_every_limit(direction):
    rng = np.random.default_rng(0)
    for _ in range(40):
        binned = number_bins(rng.integers(3, 80), special=(-9.0,))
        counts = random_counts(rng, binned.width)
        max_bins = int(rng.integers(2, 8))
        min_share = rng.choice([0.01, 0.05, 0.15])
        grouping = grouped(binned, counts, direction, max_bins=max_bins, min_bin_share=min_share)
        *ranges, special, blank = grouping.groups

        assert_is_partition_that_adds_up(grouping, counts)
        assert (special.codes, blank.codes) == ((1,), (0,))
        assert [code for codes in codes_of(ranges) for code in codes] == list(range(2, binned.width))
        assert len(ranges) <= max_bins
        assert min(group.rows for group in ranges) >= min_share * counts[:, 0].sum()
        assert all(g_statistic(pair) >= 1 for pair in pairwise(ranges))
        assert turns(ranges) <= 1
        if direction:
            assert (trend_signs(ranges) == direction).all()


def test_category_groups_keep_every_limit():
    rng = np.random.default_rng(1)
    for _ in range(40):
        binned = category_bins([f"c{number}" for number in range(rng.integers(5, 40))])
        counts = random_counts(rng, binned.width)
        max_bins = int(rng.integers(2, 8))
        grouping = grouped(binned, counts, max_bins=max_bins, min_bin_share=0.1)
        *categories, other, blank = grouping.groups

        assert_is_partition_that_adds_up(grouping, counts)
        assert (other.codes, blank.codes) == ((1,), (0,))
        assert len(categories) <= max_bins
        assert min(group.rows for group in categories) >= 0.1 * counts[:, 0].sum()
        assert all(g_statistic(pair) >= 3 for pair in pairwise(categories))


@pytest.mark.parametrize("direction", [1, -1])
def test_a_forced_trend_is_the_isotonic_regression(direction):
    rng = np.random.default_rng(2)
    for _ in range(20):
        rows = rng.integers(5, 100, 25)
        bad = rng.binomial(rows, 0.3 + direction * np.linspace(-0.2, 0.2, 25))
        merged = merge_to_trend(single_groups(rows, bad), direction)
        peer = IsotonicRegression(increasing=direction > 0).fit_transform(range(25), bad / rows, sample_weight=rows)
        assert [group.rate for group in merged for _ in group.codes] == pytest.approx(peer)


def test_a_free_trend_is_the_best_of_all_mergings_with_at_most_one_turn():
    def cost(groups):
        return sum(group.deviance for group in groups) + 9 * turns(groups)

    rng = np.random.default_rng(3)
    found_turns = set()
    for _ in range(30):
        rows = rng.integers(20, 150, 7)
        groups = single_groups(rows, rng.binomial(rows, rng.uniform(0.15, 0.45, 7)))
        merged = merge_to_trend(groups, direction=0)
        best = min(cost(merging) for merging in every_merging(groups) if turns(merging) <= 1)
        assert cost(merged) == pytest.approx(best)
        found_turns.add(turns(merged))
    assert found_turns == {0, 1}


def test_one_merge_loses_the_least_that_any_could():
    rng = np.random.default_rng(4)
    for _ in range(20):
        rows = rng.integers(50, 200, 6)
        groups = single_groups(rows, rng.binomial(rows, 0.3))
        best = max(g_statistic(merging) for merging in every_merging(groups) if len(merging) == 5)
        assert g_statistic(merge_alike(groups, max_groups=5)) == pytest.approx(best)


def test_a_small_group_joins_the_neighbour_that_is_more_like_it():
    groups = single_groups(rows=[100, 100, 10, 100], bad=[10, 10, 4, 50])
    assert codes_of(merge_alike(groups, is_small=lambda group: group.rows < 20)) == [[0], [1], [2, 3]]


def test_woe_iv_and_strength_by_hand():
    # The first two ranges share a rate of 10%. In all there are 300 goods and 100 bads.
    counts = counts_of(rows=[100, 100, 100, 100], bad=[30, 10, 10, 50])
    grouping = grouped(number_bins(3), counts)
    good_shares = np.array([180, 50, 70]) / 300
    bad_shares = np.array([20, 50, 30]) / 100
    assert codes_of(grouping.groups) == [[1, 2], [3], [0]]
    assert grouping.woe == pytest.approx(np.log([3, 1 / 3, 7 / 9]))
    assert grouping.iv == pytest.approx((good_shares - bad_shares) @ np.log(good_shares / bad_shares))
    # Two degrees of freedom for the cut, and one for the blanks.
    assert grouping.strength == pytest.approx(g_statistic(grouping.groups) - 3)


def test_rare_blanks_and_any_other_category_take_the_lowest_woe():
    counts = counts_of(rows=[9, 50, 100, 100], bad=[0, 0, 50, 0])
    grouping = grouped(category_bins("ab"), counts)
    assert codes_of(grouping.groups) == [[3], [2], [1], [0]]
    assert grouping.unseen == [False, False, True, True]
    assert grouping.woe[1] == grouping.woe[2] == grouping.woe[3] < grouping.woe[0]
    # A group without bads gets half a row on each side.
    assert grouping.woe[0] == pytest.approx(np.log((100.5 / 209) / (0.5 / 50)))


def test_bins_by_hand_are_never_merged():
    counts = counts_of(rows=[50] * 6, bad=[5] * 6)
    ranges = grouped(number_bins(5), counts, bins={"x": [3, 1]}).groups
    categories = grouped(category_bins("abcd"), counts, bins={"x": [["D", "a"]]}).groups
    assert codes_of(ranges) == [[1], [2, 3], [4, 5], [0]]
    assert codes_of(categories) == [[2, 5], [3, 4], [1], [0]]


@pytest.mark.parametrize(
    ("binned", "by_hand", "cause"),
    [
        (number_bins(3), ["inf"], "list of cuts"),
        (category_bins(["Rent", "Own"]), [["Rnet"]], "Did you mean 'Rent'"),
        (category_bins(["Rent", "Own"]), [["Rent"], ["rent", "Own"]], "'rent' is in two groups"),
    ],
)
def test_impossible_bins_by_hand_are_refused(binned, by_hand, cause):
    with pytest.raises(InputError, match=cause):
        grouped(binned, counts_of(rows=[50] * 4, bad=[5] * 4), bins={"x": by_hand})
