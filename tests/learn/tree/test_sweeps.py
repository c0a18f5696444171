import numpy as np
import pytest
from support import loans
from training_rows import training_rows

from riskrules.config.schema import BoostingSettings
from riskrules.core import parallel
from riskrules.learn.ensemble.fitting import fit_boosting
from riskrules.learn.tree import histogram_pool, sweeps


@pytest.mark.parametrize(("threads", "pool_bytes"), [(1, 10**6), (3, 10**6), (2, 1)])
def test_sweeping_grows_the_trees_that_sorting_the_rows_does(monkeypatch, threads, pool_bytes):
    """A tiny pool has each level swept several times."""
    monkeypatch.setenv("RISKRULES_THREADS", str(threads))
    monkeypatch.setattr(parallel, "_MIN_NANOSECONDS_PER_THREAD", 1)
    monkeypatch.setattr(histogram_pool, "_BYTES_PER_THREAD", pool_bytes)
    training = training_rows(loans(2000, odds=3))[0].with_fold_positions()
    settings = BoostingSettings(rounds=6, max_features=2, min_samples_leaf=40)
    assert sweeps.is_faster(training.bins, drawn=2, depth=settings.max_depth)
    swept = fit_boosting(training, settings)

    monkeypatch.setattr(sweeps, "_MOST_COLUMNS", 0)
    by_sorting = fit_boosting(training, settings)

    assert swept.tree_count == by_sorting.tree_count > 0
    for own, other in zip(swept.binned_trees, by_sorting.binned_trees, strict=True):
        assert np.array_equal(own.stats, other.stats)
