"""Published reference values, and scipy and scikit-learn as oracles."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import isotonic_regression
from sklearn import metrics as peer
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from riskrules.core import metrics
from riskrules.core.metrics import rising_fit
from riskrules.model.scaling import Scaling


def test_melioras_backtests():
    assert metrics.jeffreys_p(55, 406, 0.1034290609) == pytest.approx(0.01995857, abs=1e-8)
    assert metrics.binomial_p(55, 406, 0.1034290609) == pytest.approx(0.02389227, abs=1e-8)
    assert metrics.jeffreys_p(41, 480, 0.0995239599) == pytest.approx(0.84955196, abs=1e-8)


def test_hanley_and_mcneils_table():
    ranking = metrics.Ranking.of(range(5), [33, 6, 6, 11, 2], [3, 2, 2, 11, 33])
    assert (ranking.auc, ranking.ks) == pytest.approx((0.893171, 0.638607), abs=1e-6)
    assert ranking.auc_variance(58, 51) == pytest.approx(0.000943989, abs=1e-9)


def test_djurovics_examples():
    statistic, p = metrics.hosmer_lemeshow(
        np.array([3, 20, 17, 24, 28]),
        np.array([47, 95, 68, 53, 37]),
        np.array([0.0307, 0.1161, 0.2907, 0.5514, 0.7648]),
    )
    assert (statistic, p) == pytest.approx((12.6291, 0.02711), abs=5e-5)
    assert metrics.concentration(np.array([0.13, 0.14, 0.23, 0.20, 0.11, 0.10, 0.09])) == pytest.approx(
        0.056953, abs=1e-6
    )
    assert (Scaling().factor, Scaling().offset) == pytest.approx((28.853901, 487.122876), abs=1e-6)
    assert [Scaling().score(1 / (1 + odds)) for odds in (50, 100)] == [600, 620]


def test_the_psi_critical_value_and_the_pluto_tasche_bound():
    assert metrics.psi_critical(10, 1000, 1000) == pytest.approx(0.033838, abs=1e-6)
    assert metrics.pluto_tasche(np.zeros(3), np.array([300, 400, 100])) == pytest.approx(
        [0.007646, 0.003284, 0.002874], abs=1e-6
    )
    assert metrics.psi(np.array([50, 50]), np.array([20, 80])) == pytest.approx(0.3 * np.log(2.5) + 0.3 * np.log(1.6))


def test_jeffreys_interval_ends_at_0_and_1():
    low, high = metrics.jeffreys_interval([0, 3, 5, 0], [10, 10, 5, 0])
    assert (low[1], high[1]) == pytest.approx(proportion_confint(3, 10, method="jeffreys"))
    assert low[0] == 0
    assert high[2] == 1
    assert np.isnan(low[3])


@given(st.integers(0, 10**6))
@settings(max_examples=20)
def test_grouped_measures_equal_those_on_rows(seed):
    rng = np.random.default_rng(seed)
    risk = rng.integers(1, 8, 80) / 10
    weight = rng.uniform(0.2, 3, 80)
    y = np.append(rng.random(78) < risk[:78], [0, 1]).astype(int)
    ranking = metrics.Ranking.of(risk, good=weight * (1 - y), bad=weight * y)
    false_positives, true_positives, _ = peer.roc_curve(y, risk, sample_weight=weight)
    assert ranking.auc == pytest.approx(peer.roc_auc_score(y, risk, sample_weight=weight))
    assert ranking.ks == pytest.approx(np.abs(true_positives - false_positives).max())

    shares = np.column_stack([1 - risk, risk])
    class_weights = np.column_stack([weight * (1 - y), weight * y])
    for name, oracle in (("brier", peer.brier_score_loss), ("log_loss", peer.log_loss)):
        assert metrics.class_score(name, shares, class_weights) == pytest.approx(oracle(y, risk, sample_weight=weight))


@given(st.integers(0, 10**6))
@settings(max_examples=20)
def test_fisher_and_holm_agree_with_scipy_and_statsmodels(seed):
    rng = np.random.default_rng(seed)
    hits = rng.integers(0, 40, 2)
    misses = rng.integers(1, 41, 2)
    sizes = hits + misses
    found = metrics.fisher_p(hits_a=hits[0], n_a=sizes[0], hits_b=hits[1], n_b=sizes[1])
    assert found == pytest.approx(stats.fisher_exact([hits, misses]).pvalue)

    p_values = rng.random(6) ** 3
    assert metrics.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_the_paired_auc_gap_has_delongs_error():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 120)
    first = (y + rng.normal(size=120)).round(1)
    second = (y + 2 * rng.normal(size=120)).round(1)
    # [bad, good]: which of each pair a model ranks as riskier.
    wins = [np.sign(risk[y == 1][:, None] - risk[y == 0]) / 2 for risk in (first, second)]
    change = wins[0] - wins[1]
    variance = sum(change.mean(axis=axis).var(ddof=1) / change.shape[1 - axis] for axis in (0, 1))
    assert metrics.auc_gap(first, second, y, np.ones(120)) == pytest.approx((change.mean(), variance**0.5))


@pytest.mark.parametrize("size", [1, 2, 7, 40])
def test_the_rising_fit_is_scipys_isotonic_regression(size):
    rng = np.random.default_rng(size)
    values = rng.normal(size=size) + np.linspace(0, 2, size)
    weights = rng.lognormal(size=size)
    assert rising_fit(values, weights=weights) == pytest.approx(isotonic_regression(values, weights=weights).x)
