"""scikit-learn estimators over the same trees. Needs the `sklearn` extra."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from riskrules.api.commands import fit
from riskrules.core.errors import SettingError
from riskrules.core.forks import check_polars_threads
from riskrules.core.types import Array, Frame, Scalar
from riskrules.data.sources.frames import is_frame, to_polars
from riskrules.model.tree import TreeModel
from riskrules.pipeline.scoring import read_frame

_OUTCOME = "riskrules_outcome"
_TREE_KEYS = (
    "algorithm",
    "criterion",
    "max_depth",
    "max_leaves",
    "min_samples_leaf",
    "min_samples_split",
    "min_gain",
    "max_features",
    "max_bins",
    "category_penalty",
    "cut_margin",
)


def _is_named_frame(x: Frame | ArrayLike) -> bool:
    if not is_frame(x):
        return False
    frame = cast(pl.DataFrame, x)  # or pandas, which has the same two attributes
    return all(isinstance(name, str) for name in frame.columns) and min(frame.shape) > 0


@dataclass(repr=False, eq=False, kw_only=True)
class _RuleTree(BaseEstimator):
    """The parameters are the config's `tree` keys, then `prune.method`, `prune.alpha`, `prune.folds` and `features`."""

    algorithm: str = "cart"
    criterion: str = "auto"
    max_depth: int | None = 6
    max_leaves: int | None = 16
    min_samples_leaf: float | str = "auto"
    min_samples_split: int = 2
    min_gain: float = 0.0
    max_features: float | str | None = None
    max_bins: int | None = 255
    category_penalty: float = 1.0
    cut_margin: float | None = None
    prune: str = "cost_complexity"
    alpha: float | None = None
    folds: int = 5
    features: dict[str, object] | None = None
    random_state: int | None = 42

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, x: Frame | ArrayLike, *, reset: bool) -> pl.DataFrame:
        """Frames keep their names and their text columns; anything else must be numbers."""
        if _is_named_frame(x):
            validate_data(self, x, reset=reset, skip_check_array=True)
            frame = to_polars(cast(Frame, x))
        else:
            numbers = validate_data(self, x, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
            frame = pl.DataFrame({f"x{position}": column for position, column in enumerate(numbers.T)})
        if reset:
            self.columns_ = frame.columns
        return frame.rename(dict(zip(frame.columns, self.columns_, strict=True)))

    def _checked(self, x: Frame | ArrayLike, y: ArrayLike | None, *, y_numeric: bool) -> tuple[pl.DataFrame, Array]:
        check_polars_threads()
        if y is not None:
            y = column_or_1d(y, warn=True)
        outcome = validate_data(self, y=y, y_numeric=y_numeric)
        frame = self._frame(x, reset=True)
        check_consistent_length(frame, outcome)
        if len(frame) < 2:
            raise ValueError("A tree needs at least 2 rows, but got 1 sample.")
        return frame, outcome

    def _fit(self, frame: pl.DataFrame, y: Array, *, kind: str, class_weight: str | None = None) -> Self:
        config = {
            "target": {"column": _OUTCOME, "kind": kind},
            "features": {"include": frame.columns} | (self.features or {}),
            "tree": {key: getattr(self, key) for key in _TREE_KEYS} | {"class_weight": class_weight},
            "prune": {"method": self.prune, "alpha": self.alpha, "folds": self.folds},
            "split": {"seed": self.random_state or 0},
        }
        frame = frame.with_columns(pl.Series(_OUTCOME, y))
        try:
            self.model_ = fit(frame, config)
        except SettingError as error:
            if error.key != "prune.folds" or self.folds < 2:
                raise
            # scikit-learn expects an estimator to fit a handful of rows, which no cross-validation can.
            self.model_ = fit(frame, config | {"prune": {"method": "none"}})
        return self

    def apply(self, X: Frame | ArrayLike) -> Array:
        """Each row's rule_id."""
        check_is_fitted(self, "model_")
        check_polars_threads()
        values, oddities = read_frame(self.model_.content, self._frame(X, reset=False))
        return self._tree.table.rule_index(values, oddities.rows).astype(np.intp) + 1

    @property
    def _tree(self) -> TreeModel:
        return cast(TreeModel, self.model_.content)


@dataclass(repr=False, eq=False, kw_only=True)
class RuleTreeClassifier(ClassifierMixin, _RuleTree):
    """With two classes, the second is the bad one. After fitting, `model_` is the riskrules model.

    `class_weight` tilts `predict`, and "balanced" steers the splits too. Neither changes a probability.
    """

    class_weight: str | dict[Scalar, float] | None = None

    def fit(self, X: Frame | ArrayLike, y: ArrayLike) -> Self:
        frame, y = self._checked(X, y, y_numeric=False)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("A tree needs at least two classes, but y holds only one class.")
        self.class_weight_ = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        steering = self.class_weight if isinstance(self.class_weight, str) else None
        kind = "default" if len(self.classes_) == 2 else "class"
        return self._fit(frame, codes, kind=kind, class_weight=steering)

    def predict_proba(self, X: Frame | ArrayLike) -> Array:
        rules = self.apply(X) - 1
        shares = np.array(self._tree.segments.class_shares)
        return (shares / shares.sum(axis=1, keepdims=True))[rules]

    def predict(self, X: Frame | ArrayLike) -> Array:
        best = (self.predict_proba(X) * self.class_weight_).argmax(axis=1)
        return self.classes_[best]


class RuleTreeRegressor(RegressorMixin, _RuleTree):
    """After fitting, `model_` is the riskrules model."""

    def fit(self, X: Frame | ArrayLike, y: ArrayLike) -> Self:
        frame, y = self._checked(X, y, y_numeric=True)
        return self._fit(frame, y.astype(np.float64), kind="amount")

    def predict(self, X: Frame | ArrayLike) -> Array:
        rules = self.apply(X) - 1
        return np.array(self._tree.segments.predictions)[rules]
