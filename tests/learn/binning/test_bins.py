from itertools import combinations

import numpy as np
import pytest

from riskrules.learn.binning.bins import Bins, bin_numbers
from riskrules.learn.binning.categories import with_categories
from riskrules.learn.binning.cuts import BY_HAND
from riskrules.model.schema import Column

NUMBER = Column(name="x", kind="number", storage="float", special=(-9.0,))


def bins_of(values, max_bins=255, by_hand=()):
    return bin_numbers(NUMBER, np.array(values, float), np.ones(len(values), int), max_bins, by_hand)


def test_blanks_special_codes_and_infinities_shape_no_edge():
    assert bins_of([np.nan, -9, -np.inf, 3, 7, 18, np.inf]).edges.tolist() == [5, 10]


def test_a_count_stands_for_repeated_rows():
    rng = np.random.default_rng(0)
    values = rng.integers(0, 500, 400).astype(float)
    counts = rng.integers(1, 30, 400)
    counted = bin_numbers(NUMBER, values, counts, max_bins=16)
    assert counted.edges.tolist() == bins_of(np.repeat(values, counts), max_bins=16).edges.tolist()


def test_cuts_by_hand_are_edges_and_codes_still_fit_a_byte():
    binned = bins_of(np.random.default_rng(1).normal(size=5000), by_hand=[0.123, 0.0])
    assert binned.edges[binned.roundness == BY_HAND].tolist() == [0.0, 0.123]
    assert 250 < binned.width <= 256
    assert Bins(binned=(binned,), monotone={}).dtype is np.uint8


@pytest.mark.parametrize("unordered", [[], [0], [1], [0, 1]])
def test_a_condition_takes_just_the_values_of_its_codes(unordered):
    value_of_code = np.array([np.nan, -9, -20, 5, 10, 99])
    binned = bins_of([], by_hand=[-20, 5, 10])
    for start, stop in [(2, 2), *combinations(range(2, 7), 2)]:
        taken = np.isin(range(6), [*unordered, *range(start, stop)])
        assert binned.condition(taken).mask(NUMBER, value_of_code).tolist() == taken.tolist()


def test_spellings_of_one_word_form_one_category():
    column = Column(name="x", kind="category", storage="text", blanks=("n/a",))
    counts = {"rent": 4, "Rent ": 7, "Own": 30, "Boat": 9, "N/A": 50}
    found = with_categories(column, counts, min_rows=10, limit=None)
    assert {category.label: category.spellings for category in found.categories} == {
        "Own": ("Own",),
        "Rent": ("Rent", "Rent ", "rent"),
    }
    assert found.blanks == ("N/A", "n/a")


def test_the_most_frequent_codes_are_kept_in_the_order_of_their_numbers():
    column = Column(name="x", kind="category", storage="integer")
    found = with_categories(column, {"10": 50, "9": 40, "100": 30, "1": 20}, min_rows=1, limit=3)
    assert [category.label for category in found.categories] == ["9", "10", "100"]
