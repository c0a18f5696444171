"""Permutation importance on the folds."""

import numpy as np
import polars as pl
import pytest
from training_rows import training_rows

from riskrules.learn.tree.fitting import fit_tree
from riskrules.learn.tree.fold_importance import permutation_losses_on_folds


def losses(metric, with_folds=True):
    """For a table in which one column gives the outcome away, and half of the loans are bad."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 3000)
    training, config = training_rows(pl.DataFrame({"telling": y * 10, "noise": rng.random(3000), "y": y}))
    fitted = fit_tree(training, config, with_folds)
    return permutation_losses_on_folds(fitted, names=["telling", "noise"], metric=metric, repeats=3, max_rows=2000)


@pytest.mark.parametrize("metric", ["auc", "brier"])
def test_shuffling_the_telling_column_loses_all_and_an_unused_one_nothing(metric):
    found = losses(metric)
    # The AUC falls from 1 to one half, and the Brier score rises from 0 to one half.
    assert found["telling"] == pytest.approx([0.5] * 3, abs=0.05)
    assert len(set(found["telling"])) == 3
    assert found["noise"] == [0, 0, 0]


def test_without_folds_the_losses_are_unknown():
    assert np.isnan(losses("auc", with_folds=False)["telling"]).all()
