"""The splits that nearly won, against one-split trees on each column alone."""

import pytest
from support import loans, tiny_config
from training_rows import training_rows

import riskrules
from riskrules.learn.tree.fitting import fit_tree
from riskrules.learn.tree.runners_up import split_options

STUMP = {"max_depth": 1, "min_samples_leaf": 30, "category_penalty": 0}


def test_the_options_are_the_best_splits_of_the_best_columns():
    frame = loans(2000, odds=3)
    stumps = {}
    for name in frame.columns[:-1]:
        alone = frame.select(name, "y")
        stumps[name] = riskrules.fit(alone, tiny_config(alone, STUMP)).content.tree
    gains = {name: stump.nodes[0].gain for name, stump in stumps.items()}

    fitted = fit_tree(*training_rows(frame, tree=STUMP))
    options = split_options(fitted, 0)
    assert [option.column.name for option in options] == sorted(gains, key=gains.get, reverse=True)[:4]
    for option in options:
        assert option.branches[0] == stumps[option.column.name].condition(1)
        assert option.relative_gain == pytest.approx(gains[option.column.name] / max(gains.values()))
    assert (fitted.leaf_count, fitted.depth) == (2, 1)
    assert split_options(fitted, 1) == []
