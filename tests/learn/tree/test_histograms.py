"""Each way to a histogram gives the plain sums."""

import numpy as np
import pytest
from support import loans, tiny_config
from training_rows import training_rows

import riskrules
from riskrules.core import parallel
from riskrules.learn.target_statistics import plain_statistics
from riskrules.learn.tree import histograms
from riskrules.learn.tree.fitting import fit_tree
from riskrules.learn.tree.histograms import MemorySource, root_histograms


@pytest.mark.parametrize("rows_per_count", [0, 10**9], ids=["counting classes", "adding rows"])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("threads", [1, 2, 7])
def test_histograms_are_the_sums_by_code(monkeypatch, rows_per_count, classes, threads):
    monkeypatch.setenv("RISKRULES_THREADS", str(threads))
    monkeypatch.setattr(parallel, "_MIN_NANOSECONDS_PER_THREAD", 1)
    monkeypatch.setattr(histograms, "_ROWS_PER_COUNT", rows_per_count)
    frame = loans(3000).with_columns(y=np.random.default_rng(0).integers(classes, size=3000))
    training, _ = training_rows(frame, target={"kind": "class"})
    block = training.block
    layout = training.bins.layout
    outcome = plain_statistics(training)
    rows = [np.arange(0, 3000, 3, dtype=np.int32), np.empty(0, np.int32), np.arange(5, 2000, dtype=np.int32)]
    columns = np.array([[0, 2], [1, 2], [1, 3]])
    source = MemorySource(block.codes, layout=layout, channels=outcome.channels(block), rows=rows)

    found = histograms.node_histograms(source, np.arange(3), columns, layout=layout, outcome=outcome)

    expected = np.zeros_like(found)
    for (node, j), column in np.ndenumerate(columns):
        for row in rows[node]:
            expected[node, j, block.codes[row, column], [0, 1 + int(block.y[row])]] += 1
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tree": {"criterion": "gini", "class_weight": "balanced", "max_features": 2}},
        {"tree": {"algorithm": "oblique"}},
        {"prune": {"method": "reduced_error"}},
        {"target": {"kind": "amount"}},
        {"target": {"kind": "amount"}, "tree": {"criterion": "absolute_error"}},
    ],
    ids=str,
)
def test_a_root_that_was_counted_before_gives_the_same_tree(settings):
    tree = {"max_depth": 3, "max_bins": 255} | settings.get("tree", {})
    frame = loans(1500, odds=20)
    training, config = training_rows(frame, **settings | {"tree": tree})
    root = root_histograms(training, plain_statistics(training))
    stats = fit_tree(training, config, root=root).binned_tree.stats
    assert len(stats) > 1
    assert stats.tolist() == fit_tree(training, config).binned_tree.stats.tolist()


def test_a_fit_counts_its_root_once(monkeypatch):
    roots = []
    fill = MemorySource.fill_histograms

    def watched(source, nodes, columns, **into):
        roots.extend(nodes[nodes == 0])
        fill(source, nodes, columns, **into)

    monkeypatch.setattr(MemorySource, "fill_histograms", watched)
    frame = loans(1500)
    riskrules.fit(frame, tiny_config(frame, tree={"max_depth": 2}))
    assert len(roots) == 1
