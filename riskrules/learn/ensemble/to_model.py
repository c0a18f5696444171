"""From a binned ensemble to an immutable model."""

from riskrules.learn.binning.bins import used_columns
from riskrules.learn.ensemble.fitting import BinnedEnsemble
from riskrules.learn.tree.to_model import shaped_tree
from riskrules.model.ensemble import Ensemble
from riskrules.model.metadata import Metadata
from riskrules.model.nodes import Node


def ensemble_model(ensemble: BinnedEnsemble, metadata: Metadata) -> Ensemble:
    trees = []
    used: set[int] = set()
    for binned_tree, values in zip(ensemble.binned_trees, ensemble.node_values, strict=True):
        nodes = [Node(value) for value in values.tolist()]
        trees.append(shaped_tree(binned_tree, ensemble.bins, nodes))
        used.update(binned_tree.column[binned_tree.is_split].tolist())
    return Ensemble(metadata, used_columns(ensemble.bins, used), tuple(trees), ensemble.start, ensemble.log_odds)
