"""The random forest and gradient boosting."""

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import r2_score, roc_auc_score
from support import loans
from training_rows import training_rows

import riskrules
from riskrules.config.schema import BoostingSettings, ForestSettings
from riskrules.learn.ensemble.fitting import DISTINCT_SHARE, bootstrapped, fit_boosting, fit_forest
from riskrules.model.schema import encode


@pytest.mark.parametrize("kind", ["default", "amount"])
def test_saved_challengers_score_as_the_report_says(run, kind):
    frame = loans(6000).with_columns(part=pl.Series(["train", "train", "test"] * 2000))
    result = run(
        frame,
        target={"column": "y", "kind": kind},
        split={"column": "part"},
        challengers={"save": True, "forest": {"trees": 20}},
        report={"bootstraps": 0},
        quick=False,
    )
    test = frame.filter(part="test")
    for name in ("forest", "boosting"):
        scores = riskrules.load(result.folder / f"{name}.json").score(test).to_series()
        reported = result.summary["challengers"][name]
        if kind == "default":
            assert roc_auc_score(test["y"], scores) == pytest.approx(reported["auc"], abs=1e-6)
        else:
            assert r2_score(test["y"], scores) == pytest.approx(reported["r2"])
        assert reported["gap_low"] < reported["gap"] < reported["gap_high"]
    with pytest.raises(riskrules.InputError, match="no rules"):
        riskrules.load(result.folder / "forest.json").export()


def test_the_challengers_are_as_strong_as_scikit_learns(run):
    frame = loans(15_000).drop("job").with_columns(part=pl.Series(["train", "test"] * 7500))
    forest = {"trees": 60, "min_samples_leaf": 20}
    result = run(frame, split={"column": "part"}, challengers={"forest": forest}, report={"bootstraps": 0}, quick=False)
    train = frame.filter(part="train").drop("part")
    test = frame.filter(part="test").drop("part")
    peers = {
        "forest": RandomForestClassifier(60, min_samples_leaf=20, max_depth=14, random_state=0),
        "boosting": HistGradientBoostingClassifier(early_stopping=True, random_state=0),
    }
    for name, peer in peers.items():
        peer.fit(train.drop("y").to_numpy(), train["y"].to_numpy())
        predicted = peer.predict_proba(test.drop("y").to_numpy())[:, 1]
        assert result.summary["challengers"][name]["auc"] > roc_auc_score(test["y"], predicted) - 0.01


def test_values_are_predicted_as_their_training_codes_are():
    frame = loans(800)
    training = training_rows(frame)[0].with_fold_positions()
    values = encode([binned.column for binned in training.bins.binned], frame)
    forest = fit_forest(training, ForestSettings(trees=4))
    assert forest.tree_count == 4
    assert forest.predict_values(values, len(frame)).tolist() == forest.predict(training.block.codes).tolist()


def test_boosting_stops_early_on_noise_and_not_on_signal():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)

    def tree_count(y):
        training, _ = training_rows(pl.DataFrame({"x": x, "y": y}), target={"kind": "amount"})
        return fit_boosting(training.with_fold_positions(), BoostingSettings(rounds=40, patience=5)).tree_count

    assert tree_count(rng.normal(size=2000)) < 20
    assert tree_count(np.sin(x)) == 40


def test_a_bootstrap_sample_draws_each_row_once_on_average():
    training = training_rows(loans(5000))[0].with_fold_positions()
    draws = bootstrapped(training, 0).block.weights
    assert draws.mean() == pytest.approx(1, abs=0.05)
    assert (draws > 0).mean() == pytest.approx(DISTINCT_SHARE, abs=0.03)
    assert (draws != bootstrapped(training, 1).block.weights).any()
