"""Finding knock-outs: the budget, the policy, time, and brute force."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from rule_books import SMOOTH, binned, book, conditions, hits, mask, overlap, scattered, with_roles, words

from riskrules.config.schema import KnockoutsSettings
from riskrules.core.errors import SettingError
from riskrules.learn.rules import sample
from riskrules.learn.rules.knockout_search import find_knockouts

HIGH_DTI = pl.col("dti") > 56
LOW_BUREAU = pl.col("bureau") <= 590


def find(training, **settings):
    return find_knockouts(training, KnockoutsSettings(**settings))[0]


def declined(training, **settings):
    return hits(find(training, **settings).rules, training).any(axis=0)


def best_catch_by_brute_force(inputs, y, *, budget, rules):
    """Of all sets of at most so many rules of one or two cuts, each with 10 rows. Rows are bits of an integer."""

    def bits(rows):
        return int.from_bytes(np.packbits(rows).tobytes())

    cuts = [(j, bits(side)) for j, x in enumerate(inputs.T) for cut in np.unique(x) for side in (x > cut, x <= cut)]
    every = {rows for _, rows in cuts} | {a & b for (i, a), (j, b) in combinations(cuts, 2) if i != j}
    fitting = [rows for rows in every if 10 <= rows.bit_count() <= budget]
    unions = fitting + ([a | b for a, b in combinations(fitting, 2)] if rules == 2 else [])
    bad = bits(y)
    return max((rows & bad).bit_count() for rows in unions if rows.bit_count() <= budget)


@pytest.mark.parametrize("rules", [1, 2])
def test_on_small_tables_the_search_comes_near_brute_force(rules):
    shares = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        inputs = rng.integers(0, 5, (500, 4))
        y = (inputs - 2) @ rng.normal(size=4) + rng.logistic(size=500) * 0.6 > 2.5
        training = binned(pl.DataFrame(inputs).with_columns(y=y))
        is_declined = declined(training, max_rules=rules, max_decline=0.15)
        assert is_declined.sum() <= 75
        shares.append(y[is_declined].sum() / best_catch_by_brute_force(inputs, y, budget=75, rules=rules))
    # Brute force also fits the noise, which the search tries not to.
    assert 0.85 <= min(shares) <= max(shares) <= 1
    assert np.mean(shares) >= 0.96


def test_planted_rules_are_recovered_and_the_budget_is_not_filled_with_others():
    planted = [(pl.col("dti") > 50) & (pl.col("late") >= 2), (pl.col("job") == "A") & (pl.col("bureau") <= 650)]
    frame = book(8000, -3 + 3 * pl.any_horizontal(planted))
    training = binned(frame)
    held = hits(find(training, max_decline=0.2).rules, training)
    assert len(held) == 2
    assert overlap(held.any(axis=0), mask(frame, pl.any_horizontal(planted))) > 0.95


def test_each_budget_is_used_and_never_passed_and_no_rule_is_idle():
    frame = book(5000, SMOOTH)
    training = binned(frame)
    y = frame["y"].to_numpy()
    results = find_knockouts(training, KnockoutsSettings(max_rules=5, max_decline=0.1), other_budgets=[0.03, 0.2, 1e-4])
    assert results[-1].rules == ()
    for budget, found in zip([0.1, 0.03, 0.2], results, strict=False):
        held = hits(found.rules, training)
        assert 0.9 * budget <= held.any(axis=0).mean() <= budget
        assert len(held) <= 5
        for own in held & (held.sum(axis=0) == 1):
            assert own.sum() >= 20
            assert y[own].mean() > 1.25 * y[~held.any(axis=0)].mean()
    runners_up = hits(results[0].runners_up, training)
    assert len(runners_up) > 0
    assert max(overlap(own, taken) for own in runners_up for taken in hits(results[0].rules, training)) < 0.5


@pytest.mark.parametrize("seed", range(3))
def test_the_budget_holds_by_weight_on_the_rows_beyond_the_sample(monkeypatch, seed):
    monkeypatch.setattr(sample, "SEARCH_ROWS", 1500)
    frame = book(12_000, SMOOTH, seed).with_columns(w=1 + pl.col("dti") / 10)
    training = binned(frame, data={"weight": "w"})
    assert 0.075 <= np.average(declined(training, max_decline=0.1), weights=frame["w"]) <= 0.1


def test_what_the_policy_declines_is_free_and_what_it_refers_gains_nothing():
    frame = book(8000, -3 + 3 * HIGH_DTI + 2 * LOW_BUREAU)
    training = binned(frame)
    high_dti = mask(frame, HIGH_DTI)
    low_bureau = mask(frame, LOW_BUREAU)
    assert overlap(declined(training, max_decline=0.06), high_dti) > 0.9
    for decision in (1, 2):
        is_declined = declined(with_roles(training, policy_decision=decision * high_dti), max_decline=0.07)
        assert overlap(is_declined & ~high_dti, low_bureau & ~high_dti) > 0.85

    # Half of the applicants with a low score are already dealt with. Only the referred ones still spend the budget.
    half = low_bureau & (np.arange(8000) % 2 == 0)
    training = binned(frame.drop("dti"))
    assert declined(with_roles(training, policy_decision=2 * half), max_decline=0.04).mean() > 0.06
    assert declined(with_roles(training, policy_decision=1 * half), max_decline=0.04).mean() <= 0.04


@pytest.mark.parametrize("fault", ["risky in one stretch", "all hits in one stretch"])
def test_a_steady_rule_beats_a_stronger_one_that_held_in_one_stretch_only(fault):
    month = pl.int_range(pl.len()) % 24
    if fault == "risky in one stretch":
        frame = book(12_000, -2.5 + 1.2 * LOW_BUREAU + 4 * (HIGH_DTI & (month < 10)))
    else:
        month = pl.when(HIGH_DTI).then(month % 4).otherwise(month)
        frame = book(12_000, -2.5 + 1.2 * LOW_BUREAU + 2 * HIGH_DTI)
    training = binned(frame)
    settings = {"max_rules": 1, "max_decline": 0.072}
    assert overlap(declined(training, **settings), mask(frame, HIGH_DTI)) > 0.9
    dated = with_roles(training, month=24_000 + mask(frame, month))
    assert overlap(declined(dated, **settings), mask(frame, LOW_BUREAU)) > 0.85


def test_defaults_that_fall_for_all_loans_in_later_months_do_not_count_against_a_rule():
    month = pl.int_range(pl.len()) % 24
    frame = book(12_000, -1.5 - 0.12 * month + LOW_BUREAU + 1.8 * HIGH_DTI)
    dated = with_roles(binned(frame), month=24_000 + mask(frame, month))
    assert overlap(declined(dated, max_rules=1, max_decline=0.072), mask(frame, HIGH_DTI)) > 0.9


def test_no_knockout_takes_a_rare_or_unseen_value_or_runs_against_a_monotone_setting():
    row = pl.int_range(pl.len())
    frame = book(6000, -3 + 3 * ((pl.col("dti") - 30).abs() > 26) + 2 * (pl.col("job") == "A") + 9 * (row < 5))
    frame = frame.with_columns(pl.when(row >= 5).then(pl.col("dti", "job")))
    training = binned(frame, columns={"dti": {"monotone": "increasing"}})
    taken = conditions(find(training, max_decline=0.3).rules, training)
    assert {"dti", "job"} <= {own.column for own in taken}
    assert not any(own.missing for own in taken if own.column != "months")
    assert not any(own.rest for own in taken if own.column in ("job", "state"))
    assert all(own.high is None for own in taken if own.column == "dti")


def test_noise_gives_no_knockouts():
    assert [find(binned(book(1000, -1.5, seed)), max_decline=0.1).rules for seed in range(10)] == [()] * 10


def test_a_budget_that_no_rule_fits_is_an_error():
    with pytest.raises(SettingError, match=r"no rule fits a budget of 0\.1%"):
        find(binned(book(2000, SMOOTH)), max_decline=0.001)
    halves = pl.DataFrame({"x": [0, 1] * 500, "y": [0, 1, 0, 0] * 250})
    with pytest.raises(SettingError, match="Raise the budget"):
        find(binned(halves), max_decline=0.3)
    assert declined(binned(halves), max_decline=0.5).sum() == 500


def test_the_rules_depend_on_neither_threads_nor_the_order_or_place_of_the_rows(monkeypatch):
    # Few columns, so that many rows differ only in their month and in the policy's decision.
    frame = book(4000, SMOOTH).select("dti", "late", "y")
    month = np.arange(4000) % 7
    decision = np.arange(4000) % 11 // 5 % 2

    def rules(training):
        return words(find(training, max_decline=0.15).rules, training)

    monkeypatch.setenv("RISKRULES_THREADS", "1")
    training = with_roles(binned(frame), month=month, policy_decision=decision)
    expected = rules(training)
    assert expected
    monkeypatch.setenv("RISKRULES_THREADS", "3")
    assert rules(with_roles(binned(frame.reverse()), month=month[::-1], policy_decision=decision[::-1])) == expected
    assert rules(scattered(training)) == expected
