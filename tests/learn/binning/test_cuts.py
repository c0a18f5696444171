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
    edges, roundness = edges_between(values)
    for low, high, edge, rank in zip(values[:-1], values[1:], edges, roundness, strict=True):
        fitting = [step for step in steps if any(cut % step == 0 for cut in range(low, high))]
        assert low <= edge < high
        assert steps[rank] == max(fitting)
        assert edge % steps[rank] == 0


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
