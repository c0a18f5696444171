"""Finding flags: planted ones, none on noise, and the limits that every flag keeps."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from rule_books import PLANTED, SMOOTH, binned, book, conditions, hits, mask, overlap, scattered, words
from sklearn.metrics import roc_auc_score

import riskrules
from riskrules.config.schema import FlagsSettings
from riskrules.learn.binning.cuts import BANNED
from riskrules.learn.rules import sample
from riskrules.learn.rules.flag_search import find_flags, refind_flags
from riskrules.model.scaling import Scaling

SCALING = Scaling()


def find(training, **settings):
    return find_flags(training, FlagsSettings(**settings), SCALING)


def card_of(training):
    found = find(training)
    return words(found.rules, training), found.costs, found.base


def pds(found, training):
    return SCALING.pd(found.base - np.array(found.costs, int) @ hits(found.rules, training))


@pytest.mark.parametrize("seed", range(3))
def test_planted_rules_that_overlap_are_recovered_with_their_points_and_no_others(seed):
    frame = book(10_000, -3.2 + 1.4 * sum(PLANTED), seed)
    training = binned(frame)
    found = find(training)
    assert len(found.rules) == len(PLANTED)
    for planted in PLANTED:
        assert max(overlap(own, mask(frame, planted)) for own in hits(found.rules, training)) > 0.9
    assert found.costs == pytest.approx([1.4 * SCALING.factor] * len(PLANTED), abs=8)


@pytest.mark.parametrize(("rows", "books"), [(300, 20), (20_000, 2)])
def test_noise_gives_no_flags(rows, books):
    assert [find(binned(book(rows, -1.5, seed))).rules for seed in range(books)] == [()] * books


def test_one_rule_is_found_among_500_columns_of_noise():
    rng = np.random.default_rng(0)
    inputs = rng.integers(0, 10, (2000, 500))
    is_planted = (inputs[:, 123] > 5) & (inputs[:, 321] > 4)
    training = binned(pl.DataFrame(inputs).with_columns(y=rng.random(2000) < np.where(is_planted, 0.5, 0.08)))
    assert hits(find(training).rules, training).tolist() == [is_planted.tolist()]


def test_on_smooth_risk_the_flags_keep_their_limits_and_rank_nearly_as_the_truth_does():
    frame = book(4000, SMOOTH)
    training = binned(frame)
    found = find(training, max_rules=12)
    held = hits(found.rules, training)
    assert len(found.rules) == 12
    assert min(found.costs) >= 1
    assert max(len(rule.conditions) for rule in found.rules) == 2
    assert held.mean(axis=1).min() >= 0.01
    assert max(overlap(*pair) for pair in combinations(held, 2)) <= 0.8
    # Half a point is 1.7% of the odds.
    assert pds(found, training).mean() == pytest.approx(frame["y"].mean(), rel=0.018)
    alone = [roc_auc_score(frame["y"], own) for own in held]
    assert alone[0] > max(alone) - 0.02

    new = book(20_000, SMOOTH, seed=1)
    model = riskrules.fit(frame, {"target": {"column": "y"}}, model="flags")
    assert roc_auc_score(new["y"], model.score(new)["pd"]) > roc_auc_score(new["y"], mask(new, SMOOTH)) - 0.02


def test_no_flag_raises_risk_against_a_monotone_setting():
    frame = book(5000, -2.5 + 0.08 * (pl.col("dti") - 30).abs())

    def takes_low_values(training):
        return any(own.high is not None for own in conditions(find(training).rules, training) if own.column == "dti")

    assert takes_low_values(binned(frame))
    assert not takes_low_values(binned(frame, columns={"dti": {"monotone": "increasing"}}))


def test_an_age_is_used_only_where_the_outcomes_prove_it():
    def columns_used(frame):
        training = binned(frame)
        return {own.column for own in conditions(find(training, max_rules=40).rules, training)}

    frame = book(1500, SMOOTH)
    assert "noise" in columns_used(frame)
    assert "age" not in columns_used(frame.rename({"noise": "age"}))
    assert "age" in columns_used(frame.rename({"dti": "age"}))


def test_a_banned_edge_is_never_a_cut():
    training = binned(book(5000, -2.5 + 2 * (pl.col("dti") > 40)))
    assert conditions(find(training).rules, training)[0].low == 40
    dti = training.bins.binned[training.bins.position["dti"]]
    dti.roundness[dti.edges == 40] = BANNED
    assert conditions(find(training).rules, training)[0].low in (39, 41)


def test_codes_learn_their_side_and_rare_values_take_the_riskier():
    row = pl.int_range(pl.len())
    is_risky = ((pl.col("dti") > 40) | (row % 10 == 0)) & (row % 10 != 1) & (pl.col("job") < "D")
    frame = book(6000, -3 + 3 * is_risky).with_columns(
        dti=pl.when(row % 10 == 0).then(-7).when(row % 10 == 1).then(-8).when(row == 2).then(-9).otherwise("dti")
    )
    training = binned(frame, columns={"dti": {"special": [-7, -8, -9]}})
    dti, job = conditions(find(training).rules, training)
    special = training.bins.binned[0].column.special
    assert (dti.low, {special[index] for index in dti.listed}, dti.missing) == (40, {-7, -9}, True)
    assert (job.listed, job.rest, job.missing) == ((0, 1, 2), True, True)


def test_weights_count_and_their_scale_does_not():
    frame = book(4000, SMOOTH)
    weight = pl.when(pl.col("y") == 0).then(4.0).otherwise(1.0) * (1 + pl.col("late") / 3)
    small, large = (binned(frame.with_columns(w=weight * scale), data={"weight": "w"}) for scale in (0.3, 7000))
    assert card_of(small) == card_of(large)
    weights = mask(frame, weight)
    mean_pd = np.average(pds(find(small), small), weights=weights)
    assert mean_pd == pytest.approx(np.average(frame["y"], weights=weights), rel=0.018)


def test_a_customers_repeated_rows_are_no_more_evidence():
    frame = pl.concat([book(300, -1.5).with_row_index("w")] * 10)
    assert find(binned(frame)).rules
    assert not find(binned(frame, data={"customer": "w"})).rules


def test_the_flags_depend_on_neither_threads_nor_the_order_or_place_of_rows_and_columns(monkeypatch):
    frame = book(3000, SMOOTH)
    monkeypatch.setenv("RISKRULES_THREADS", "1")
    expected = card_of(binned(frame))
    monkeypatch.setenv("RISKRULES_THREADS", "3")
    assert card_of(binned(frame.reverse().select(frame.columns[::-1]))) == expected
    assert card_of(scattered(binned(frame))) == expected


def test_beyond_the_sample_the_share_and_the_base_count_every_row(monkeypatch):
    monkeypatch.setattr(sample, "SEARCH_ROWS", 2000)
    frame = book(20_000, SMOOTH)
    training = binned(frame)
    found = find(training)
    assert found.searched_rows == pytest.approx(2000, rel=0.1)
    assert hits(found.rules, training).mean(axis=1).min() >= 0.01
    assert pds(found, training).mean() == pytest.approx(frame["y"].mean(), rel=0.018)


def test_codes_beyond_a_byte_work():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"x": rng.integers(0, 1000, 6000), "shop": [f"s{code}" for code in rng.integers(0, 300, 6000)]}
    )
    frame = frame.with_columns(y=pl.lit(pl.Series(rng.random(6000))) < 0.05 + 0.5 * (pl.col("x") > 700))
    training = binned(frame, tree={"max_bins": None})
    assert training.block.codes.dtype == np.uint32
    assert words(find(training).rules, training) == ["x > 700 or missing"]


@pytest.mark.parametrize(("y", "flags"), [([0] * 10 + [1] * 10, 1), ([0] * 19 + [1], 0), ([1] * 19 + [0], 0)])
def test_twenty_rows_of_one_column(y, flags):
    training = binned(pl.DataFrame({"x": range(20), "y": y}))
    found = find(training)
    assert len(found.rules) == flags
    assert pds(found, training).mean() == pytest.approx(np.mean(y), rel=0.018)


def test_the_quick_search_gives_the_number_asked_for_and_similar_risks():
    training = binned(book(4000, SMOOTH))
    again = refind_flags(training, FlagsSettings(), SCALING, count=9)
    assert len(again.rules) == 9
    assert np.corrcoef(pds(again, training), pds(find(training), training))[0, 1] > 0.9


def test_the_test_rows_change_no_model(run):
    part = pl.when(pl.int_range(pl.len()) < 1500).then(pl.lit("train")).otherwise(pl.lit("test"))
    first = book(2000, SMOOTH)
    second = pl.concat([first[:1500], book(500, -SMOOTH, seed=1)])
    settings = {
        "split": {"column": "part"},
        "scorecard": {"method": "guided"},
        "knockouts": {"max_decline": 0.1},
        "strategy": ["knockouts", "flags"],
        "decisions": {"decline_above": 0.3},
    }
    results = [run(frame.with_columns(part=part), settings) for frame in (first, second)]
    for name in ("flags", "scorecard", "strategy"):
        own, other = (getattr(result, name).score(first) for result in results)
        assert own.equals(other)
        assert own["pd"].n_unique() > 10
