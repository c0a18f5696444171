import numpy as np
import pytest

from riskrules.core.rounding import rounded_outward
from riskrules.learn.binning.cuts import round_edges


def edges_between(values, max_bins=None, counts=None):
    values = np.array(values, float)
    return round_edges(values, np.ones(len(values), int) if counts is None else counts, max_bins)


def test_a_cut_between_whole_numbers_has_the_largest_step_that_fits():
    steps = [1, 5, 10, 50, 100, 500, 1000, 5000]
    values = np.unique(np.random.default_rng(0).integers(1, 9000, 150))
    edges, _ = edges_between(values)
    for low, high, edge in zip(values[:-1], values[1:], edges, strict=True):
        fitting = [step for step in steps if any(cut % step == 0 for cut in range(low, high))]
        assert low <= edge < high
        assert edge % max(fitting) == 0


def test_roundness_goes_by_significant_digits():
    edges, roundness = edges_between(range(1000))
    by_edge = dict(zip(edges, roundness, strict=True))
    assert [by_edge[edge] for edge in (7, 30, 35, 350, 34, 345, 344)] == [0, 0, -1, -1, -2, -3, -4]


@pytest.mark.parametrize("decimals", [0, 1, 2, 6])
def test_values_stay_on_their_side_in_float32(decimals):
    values = np.unique(np.random.default_rng(decimals).normal(0, 5, 300).round(decimals))
    edges, _ = edges_between(values)
    assert ((values[:-1] <= edges) & (edges < values[1:])).all()
    narrowed = values.astype(np.float32).astype(float)
    assert (np.searchsorted(edges, narrowed) == np.arange(len(values))).all()


def test_many_values_fall_into_bins_of_about_equal_size():
    values = np.unique(np.random.default_rng(1).lognormal(8, 1, 10_000))
    edges, _ = edges_between(values, max_bins=20)
    sizes = np.bincount(np.searchsorted(edges, values))
    assert len(sizes) == 20
    assert 0 < sizes.min() <= sizes.max() <= 2 * len(values) / 20


def test_a_heavily_tied_value_gets_a_bin_of_its_own():
    values = np.arange(1000)
    edges, _ = edges_between(values, max_bins=32, counts=np.where(values == 437, 500, 1))
    bins = np.searchsorted(edges, values)
    assert len(edges) < 32
    assert values[bins == bins[437]].tolist() == [437]


@pytest.mark.parametrize("values", [[], [3]])
def test_fewer_than_two_values_have_no_edge(values):
    edges, roundness = edges_between(values)
    assert len(edges) == len(roundness) == 0


@pytest.mark.parametrize(
    ("given", "widened"),
    [((1289, 5611), (1200, 5700)), ((-0.0341, -0.00129), (-0.035, -0.0012)), ((0, 45), (0, 45))],
)
def test_a_range_is_widened_to_two_digits(given, widened):
    assert rounded_outward(*given) == widened


@pytest.mark.parametrize(("rows", "edges"), [(30, [12, 36]), (29, [12, 50])])
def test_a_discrete_column_is_cut_on_the_values_that_many_rows_share(rows, edges):
    assert edges_between([12, 36, 60], counts=np.array([500, rows, 500]))[0].tolist() == edges


def test_one_customers_repeated_balance_is_no_edge():
    values = [0, *range(1037, 30_000, 1000)]
    counts = np.array([9000] + [36] * 29)
    assert set(edges_between(values, counts=counts)[0]).intersection(values) == {0}


def test_the_edge_under_a_heavily_tied_value_lies_just_under_it():
    edges, _ = edges_between([54_996, 55_000, 55_200], counts=np.array([2, 80, 70_000]))
    assert edges.tolist() == [54_999, 55_000]


def test_a_value_lies_on_an_edge_only_if_float32_leaves_it_there_or_below():
    values = np.arange(1001) / 1000
    edges, _ = edges_between(values)
    on_values = np.intersect1d(edges, values)
    assert (on_values.astype(np.float32).astype(float) <= on_values).all()
    assert {0.35, 0.5, 0.6005, 0.65, 0.7} <= set(edges)
    # A bank may divide percentages by 100 to get these values.
    assert (np.searchsorted(edges, np.arange(1001) / 10 / 100) == np.arange(1001)).all()


def test_a_computed_value_lies_only_on_an_edge_that_float32_holds():
    values = np.arange(101) / 100
    edges, _ = round_edges(values, np.ones(101, int), None, is_computed=True)
    assert np.intersect1d(edges, values).tolist() == [0, 0.25, 0.5, 0.75]
