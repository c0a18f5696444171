"""Models that were fitted elsewhere."""

import warnings
from collections.abc import Sequence

from numpy.typing import ArrayLike

from riskrules.api.model import Model, as_names
from riskrules.core.forks import check_polars_threads
from riskrules.core.types import Frame, Scalar


def from_sklearn(
    estimator: object,
    X: Frame | ArrayLike,
    y: ArrayLike,
    *,
    bad: Scalar | Sequence[Scalar] = None,
    name: str = "loans",
    weight: str | None = None,
    observed_pds: bool = False,
    whole_cuts: bool = False,
    allow_protected: str | Sequence[str] = (),
) -> Model:
    """A fitted DecisionTreeClassifier or DecisionTreeRegressor, as a model that routes every row as it does.

    The counts, and the references for `monitor`, come from X and y. Classes 0 and 1, or those that `bad` divides, give
    a `pd`: the tree's own probability or, with `observed_pds`, the default rate in y. `weight` names a column of X.
    `whole_cuts` promises that X's integer columns will never hold a fraction, and gives them whole cuts.
    """
    from riskrules.learn.tree.imported import SklearnTree
    from riskrules.pipeline.importing import ImportSettings, import_tree

    check_polars_threads()
    source = SklearnTree.of(estimator)
    settings = ImportSettings(
        name=str(name),
        bad=bad,
        weight=weight,
        observed_pds=observed_pds,
        whole_cuts=whole_cuts,
        allow_protected=as_names(allow_protected),
    )
    model = import_tree(source, X, y, settings)
    if source.has_class_weights and model.target.kind == "default" and not observed_pds:
        message = (
            "The tree was fitted with class_weight, so its probabilities, which are the model's PDs, are no default "
            "rates. observed_pds=True keeps the rules, and takes the PDs from y."
        )
        warnings.warn(message, stacklevel=2)
    return Model(model)
