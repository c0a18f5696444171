"""Where a sheet's pages end."""

import math
from itertools import combinations, pairwise

import numpy as np
import pytest

from riskrules.report.render.pagination import FREE, NEVER, page_ends


def page_heights(heights, ends):
    return [sum(heights[start:end]) for start, end in pairwise([0, *ends, len(heights)])]


@pytest.mark.parametrize("seed", range(20))
def test_pages_hold_their_rows_and_are_as_few_as_filling_each_gives(seed):
    rng = np.random.default_rng(seed)
    heights = rng.choice([15, 28, 42], rng.integers(1, 200)).tolist()
    fewest = 1
    used = 0
    for height in heights:
        used += height
        if used > 500:
            fewest += 1
            used = 20 + height
    first, *others = page_heights(
        heights, page_ends(heights, [FREE] * len(heights), page_height=500, repeated_height=20)
    )
    assert 1 + len(others) == fewest
    assert first <= 500 and all(150 < height <= 480 for height in others)


def test_one_row_too_many_does_not_get_a_page_of_its_own():
    assert min(page_heights([10] * 51, page_ends([10] * 51, [FREE] * 51, page_height=500))) >= 250


def test_no_page_ends_behind_a_chart_unless_it_must():
    costs = [FREE] * 30 + [NEVER] * 40
    assert page_ends([10] * 70, costs, page_height=500) == [30]
    assert len(page_ends([10] * 70, [NEVER] * 70, page_height=500)) == 1
    assert page_ends([10, 900, 10], [FREE] * 3, page_height=500) == [1, 2]


def cost_of(ends, heights, costs):
    """Of pages of 100, of which all but the first repeat 10."""
    pages = page_heights(heights, ends)
    shares = [height / (90 if number else 100) for number, height in enumerate(pages)]
    if max(shares) > 1:
        return math.inf
    return len(pages) + sum(3 * max(1 - share / 0.55, 0) ** 2 for share in shares) + sum(costs[end - 1] for end in ends)


@pytest.mark.parametrize("seed", range(10))
def test_no_other_way_to_end_the_pages_costs_less(seed):
    rng = np.random.default_rng(seed)
    heights = rng.choice([10, 15, 40], 12).tolist()
    costs = rng.choice([FREE, 1, 3, NEVER], 12).tolist()
    every_way = (ends for count in range(12) for ends in combinations(range(1, 12), count))
    found = page_ends(heights, costs, page_height=100, repeated_height=10)
    assert cost_of(found, heights, costs) == pytest.approx(min(cost_of(ends, heights, costs) for ends in every_way))
