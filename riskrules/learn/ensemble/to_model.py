"""From a binned ensemble to an immutable model."""

from riskrules.learn.binning.bins import used_columns
from riskrules.learn.ensemble.fitting import BinnedEnsemble
from riskrules.learn.tree.to_model import shaped_tree
from riskrules.model.ensemble import Ensemble
from riskrules.model.metadata import Metadata
from riskrules.model.nodes import Node


def ensemble_model(ensemble: BinnedEnsemble, metadata: Metadata) -> Ensemble:
    trees = tuple(
        shaped_tree(binned_tree, ensemble.bins, [Node(value) for value in values.tolist()])
        for binned_tree, values in zip(ensemble.binned_trees, ensemble.values, strict=True)
    )
    used = {j for binned_tree in ensemble.binned_trees for j in binned_tree.column[binned_tree.branches > 0].tolist()}
    return Ensemble(metadata, used_columns(ensemble.bins, used), trees, ensemble.start, ensemble.log_odds)
