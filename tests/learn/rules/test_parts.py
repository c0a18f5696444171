"""The parts of the search, each against something independent."""

from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from rule_books import SMOOTH, binned, book, mask
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from riskrules.learn.rules.additive import RIDGE, AdditiveModel, Labels
from riskrules.learn.rules.beam import Beam
from riskrules.learn.rules.grid import GridCondition
from riskrules.learn.rules.lesson import lesson_of
from riskrules.learn.rules.sample import outcomes_of, sorted_sample
from riskrules.learn.rules.scan import Goal, best_conditions


def lesson_for(frame, **settings):
    training = binned(frame, **settings)
    block = sorted_sample(training)
    return lesson_of(training, block, outcomes_of(block))


@pytest.mark.parametrize(("is_linear", "monotone"), list(product([True, False], [0, 1, -1])))
def test_the_scan_finds_the_condition_that_brute_force_does(is_linear, monotone):
    listed = 5
    width = 10
    tails = [range(cut, width) for cut in range(listed, width)] if monotone >= 0 else []
    tails += [range(listed, cut + 1) for cut in range(listed, width)] if monotone <= 0 else []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        rows = rng.integers(5, 50, width)
        bad = rng.binomial(rows, rng.random(width) / 2)
        goal = Goal(
            is_linear, takes_rare=True, min_rows=1.0, price=bad.sum() / rows.sum(), total_weight=1.0 * rows.sum()
        )

        def score(codes, rows=rows, bad=bad, goal=goal):
            weight = rows[codes].sum()
            excess = bad[codes].sum() - goal.price * weight
            return excess if is_linear else max(excess, 0) ** 2 / (weight * (1 - weight / goal.total_weight))

        options = [
            [0, *np.flatnonzero(values) + 1, *tail]
            for values in product([0, 1], repeat=listed - 1)
            for tail in [[], *tails]
        ]
        best = max(score(codes) for codes in options if 1 < len(codes) < width)
        taken = np.zeros((1, width), bool)
        scores = np.empty(1)
        layout = [np.array([value]) for value in (0, width, listed, monotone)]
        histograms = np.column_stack([rows, rows, bad, 0 * rows])[np.newaxis]
        scratch = np.empty(width, np.int64), np.empty(width)
        best_conditions(histograms, *layout, np.zeros((1, width), np.int16), goal, *scratch, taken, scores)
        assert scores[0] == pytest.approx(score(taken[0]))
        has_cut = 0 < taken[0, listed:].sum() < width - listed
        assert scores[0] * (1 if has_cut else 1.02) >= best - 1e-9


@pytest.mark.parametrize("is_linear", [True, False])
def test_the_scan_takes_the_best_of_the_roundest_cuts_within_noise(is_linear):
    width = 40
    moved = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        rows = np.append(0, rng.integers(20, 60, width - 1))
        bad = rng.binomial(rows, np.linspace(0.05, 0.5, width))
        roundness = rng.choice([0, -1, -2, -4], width, p=[0.1, 0.1, 0.3, 0.5]).astype(np.int16)
        rate = bad.sum() / rows.sum()
        margin = 3.84 * rate * (1 - rate)
        goal = Goal(is_linear, False, min_rows=1.0, price=rate, total_weight=1.0 * rows.sum(), margin=margin)

        cuts = range(1, width - 1)
        above = {cut: rows[cut + 1 :].sum() for cut in cuts}
        excess = {cut: bad[cut + 1 :].sum() - rate * above[cut] for cut in cuts}
        chi_square = {cut: excess[cut] ** 2 / (above[cut] * (1 - above[cut] / rows.sum())) for cut in cuts}
        score = excess if is_linear else chi_square
        best = max(cuts, key=score.get)
        noise = {cut: np.sqrt(margin * abs(above[cut] - above[best])) if is_linear else margin for cut in cuts}
        near = [cut for cut in cuts if score[best] - score[cut] <= min(noise[cut], score[best] / 2)]
        expected = max(near, key=lambda cut: (roundness[cut], score[cut]))

        taken = np.zeros((1, width), bool)
        layout = [np.array([value]) for value in (0, width, 1, 1)]
        histograms = np.column_stack([rows, rows, bad, 0 * rows])[np.newaxis]
        scratch = np.empty(width, np.int64), np.empty(width)
        best_conditions(histograms, *layout, roundness[np.newaxis], goal, *scratch, taken, np.empty(1))
        assert np.flatnonzero(taken[0]).tolist() == list(range(expected + 1, width))
        moved += expected != best
    assert moved >= 5


def test_the_regression_on_rules_agrees_with_scikit_learn():
    lesson = lesson_for(book(3000, SMOOTH))
    grid = lesson.real_grid
    y = lesson.outcomes.y
    beam = Beam(grid, max_conditions=1, width=1)
    codes = np.arange(grid.layout.widths.max())
    # More rules than one byte of a pattern holds.
    rules = [
        (GridCondition(column, (codes > width // part).tobytes()),)
        for column, width in enumerate(grid.layout.widths)
        for part in (2, 3)
    ]
    fit = AdditiveModel(beam, Labels(risk=y, weight=np.ones(3000), real_rows=3000)).fit(rules)
    design = np.column_stack([condition.mask[grid.codes[condition.column]] for (condition,) in rules])
    peer = LogisticRegression(C=1 / RIDGE, tol=1e-8, max_iter=1000).fit(design, y)
    assert fit.coefficients == pytest.approx([*peer.intercept_, *peer.coef_[0]], abs=0.03)


def test_the_teacher_is_near_the_truth_and_honest_on_the_rows_that_it_held_out():
    frame = book(4000, SMOOTH)
    lesson = lesson_for(frame)
    y = lesson.outcomes.y
    true_auc = roc_auc_score(frame["y"], mask(frame, SMOOTH))
    assert true_auc - 0.025 < roc_auc_score(y, lesson.held_out) < true_auc + 0.005
    slope = sm.Logit(y, sm.add_constant(lesson.held_out)).fit(disp=0).params[1]
    assert slope == pytest.approx(1, abs=0.2)

    on_noise = lesson_for(book(4000, -1.5))
    assert roc_auc_score(on_noise.outcomes.y, on_noise.held_out) == pytest.approx(0.5, abs=0.04)
