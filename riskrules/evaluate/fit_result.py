"""What a fit leaves behind. Only the analyses of the fit itself read it; all others read an evaluation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from riskrules.config import Config
from riskrules.config.schema import KnockoutsSettings, Thresholds
from riskrules.core.errors import InputError
from riskrules.core.samples import OOT, TEST, TRAIN
from riskrules.core.text import NotAssessed
from riskrules.core.types import Array
from riskrules.data.sample.features import Features
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.findings import NONE_HELD_OUT
from riskrules.evaluate.row_samples import RowSample
from riskrules.learn.decisions import decided_tree
from riskrules.learn.ensemble.fitting import BinnedEnsemble
from riskrules.learn.ensemble.to_model import ensemble_model
from riskrules.learn.pd_limits import RowValues
from riskrules.learn.rating import find_shift, grades_of, rated_tree
from riskrules.learn.rules.binned_rules import FoundKnockouts
from riskrules.learn.rules.condition_effects import ConditionEffect
from riskrules.learn.rules.flag_search import refind_flags
from riskrules.learn.rules.to_model import flags_model
from riskrules.learn.scorecard.fitting import FittedCard, fit_scorecard
from riskrules.learn.scorecard.selection import Candidate
from riskrules.learn.target_statistics import plain_statistics
from riskrules.learn.training import Training
from riskrules.learn.tree.fitting import FittedTree, fit_tree
from riskrules.learn.tree.histograms import root_histograms
from riskrules.learn.tree.to_model import tree_model
from riskrules.model.base import BaseModel
from riskrules.model.ensemble import Ensemble
from riskrules.model.metadata import Metadata
from riskrules.model.scaling import Scaling
from riskrules.model.schema import titles_of
from riskrules.model.strategy import Strategy
from riskrules.model.tree import TreeModel

# Fits a model of one kind, without decisions or overrides, on other training rows or columns. None where it cannot.
Refit = Callable[[Training], BaseModel | None]


@dataclass(frozen=True, kw_only=True)
class LeakScreen:
    """Cross-validated AUCs or, for an amount, R²."""

    telling_columns: dict[str, float]  # those that alone are too good to be true
    pure_columns: dict[str, float]  # with the share of all defaults that their purest values hold
    tree_strength: float  # NaN where the screen did not run


@dataclass(frozen=True, kw_only=True)
class BinnedLoans:
    """What every learner starts from."""

    loans: Loans
    features: Features
    training: Training
    histograms: Array  # of all training rows: [column, code, channel]
    metadata: Metadata  # of any model fitted on them

    @property
    def config(self) -> Config:
        return self.loans.config

    @property
    def limits(self) -> Thresholds:
        return self.config.report.thresholds

    @property
    def has_held_out_rows(self) -> bool:
        return self.loans.rows(TEST, OOT) > 0

    @property
    def scaling(self) -> Scaling:
        return Scaling(**self.config.scaling.model_dump())

    def fit_card(
        self, training: Training, histograms: Array, *, is_hasty: bool = False, known: Iterable[Candidate] = ()
    ) -> FittedCard:
        """Without its cut-offs."""
        return fit_scorecard(
            training,
            histograms=histograms,
            outcome=plain_statistics(training),
            config=self.config,
            metadata=self.metadata,
            scaling=self.scaling,
            is_hasty=is_hasty,
            known=known,
        )

    def decided_tree(self, fitted: FittedTree, config: Config, is_stopped: RowValues | None = None) -> TreeModel:
        algorithm = "hand_tree" if fitted.hand_nodes else config.tree.algorithm
        tree = tree_model(fitted, self.metadata, algorithm, self.scaling)
        tree = rated_tree(tree, fitted, config)
        return decided_tree(tree, fitted, config, self.histograms, is_stopped=is_stopped)


@dataclass(frozen=True, kw_only=True)
class FitResult(BinnedLoans):
    fitted_tree: FittedTree
    searched_tree: FittedTree  # the same, unless hand_tree takes its place
    tree: TreeModel
    leak_screen: LeakScreen

    @cached_property
    def training_rows(self) -> RowSample:
        return self._draw(TRAIN)

    @cached_property
    def holdout_rows(self) -> RowSample:
        """Of the test sample, or else of the one out of time."""
        if not self.has_held_out_rows:
            raise NotAssessed(NONE_HELD_OUT)
        return self._draw(TEST if self.loans.rows(TEST) else OOT)

    def _draw(self, sample: int) -> RowSample:
        features = [item.column for item in self.training.bins.binned]
        return RowSample.draw(
            self.loans,
            sample,
            features=[*features, *self.loans.policy_tests],
            others=[*self.features.compared, *(column.name for column in self.metadata.derivations.operands)],
        )

    def refit(self, training: Training, config: Config, with_folds: bool | None = None) -> TreeModel:
        """Another tree for the same loans. `with_folds=False` spares the cross-validation where it can."""
        return self.decided_tree(fit_tree(training, config, with_folds=with_folds), config)

    def decided_again(self, is_stopped: RowValues | None) -> TreeModel:
        """The same tree as the last step of a strategy."""
        return self.decided_tree(self.fitted_tree, self.config, is_stopped)

    def saved_challenger(self, ensemble: BinnedEnsemble) -> Ensemble:
        """With the calibration and the grades of the other models."""
        model = replace(ensemble_model(ensemble, self.metadata), grades=grades_of(self.config))
        if not self.config.calibration:
            return model
        rows = self.training_rows
        class_weights = np.transpose([1 - rows.roles.y, rows.roles.y] * rows.roles.weights)
        return replace(model, shift=find_shift(logit(rows.pds(model)), class_weights, self.config.calibration))

    def refit_flags(self, training: Training, count: int) -> BaseModel:
        found = refind_flags(training, self.config.flags, self.scaling, count=count)
        return flags_model(found, training, self.metadata, self.scaling)

    def refit_tree(self, training: Training) -> TreeModel | None:
        try:
            return self.refit(training, self.config.model_copy(update={"overrides": (), "decisions": None}))
        except InputError:
            return None

    def refit_card(self, training: Training) -> BaseModel | None:
        try:
            return self.fit_card(training, root_histograms(training, plain_statistics(training)), is_hasty=True).card
        except (InputError, NotAssessed):
            return None

    @cached_property
    def titles(self) -> dict[str, str]:
        """How reports name each feature, and each column that only a formula reads."""
        features = [item.column for item in self.training.bins.binned]
        return titles_of([*self.metadata.derivations.operands, *self.loans.policy_tests, *features])


@dataclass(frozen=True, kw_only=True)
class FittedStrategy:
    strategy: Strategy
    settings: KnockoutsSettings
    by_budget: dict[float, FoundKnockouts]  # empty where the strategy has no such step
    effects: list[list[ConditionEffect]]  # of each knock-out's conditions, in the model's order

    @property
    def knockouts(self) -> FoundKnockouts | None:
        return self.by_budget.get(self.settings.max_decline)
