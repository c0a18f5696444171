"""From a loan book to a published tree, with the leak screen on the way."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from riskrules.config import Config, LoadedConfig
from riskrules.config.conflicts import conflicts
from riskrules.core.errors import InputError, SettingError, listing
from riskrules.core.samples import OOT, ROW_STATUSES, TEST, TRAIN
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans, check_ids, check_samples, open_loans
from riskrules.data.sample.screens import Features, choose_features
from riskrules.data.sources.frames import library_of
from riskrules.evaluate.drift import with_table_counts
from riskrules.evaluate.importance import impurity_shares
from riskrules.evaluate.study import Study
from riskrules.learn import leaks
from riskrules.learn.binning.distributions import distributions
from riskrules.learn.decisions import decided_tree
from riskrules.learn.scorecard.merging import hand_cuts
from riskrules.learn.target_statistics import TargetStatistics, target_statistics_for
from riskrules.learn.training import Training, prepare
from riskrules.learn.tree.fitting import FittedTree, fit_tree
from riskrules.learn.tree.histograms import root_histograms
from riskrules.learn.tree.to_model import tree_model
from riskrules.model.metadata import Metadata
from riskrules.model.scaling import Scaling
from riskrules.model.tree import TreeModel
from riskrules.pipeline.results import Progress, silent

LEAK_SCREEN_ROWS = 1000


class SuspectedLeak(InputError):
    """Too good to be true. `columns` are the suspects, the likeliest first; `is_alone` if each suffices."""

    def __init__(self, evidence: str, columns: list[str], is_alone: bool) -> None:
        super().__init__(
            f"This is too good to be true: {evidence}. A column that is filled in after the outcome (a leak) would do "
            "that. Add such columns to features.exclude; or, if all inputs are known on the day of the application, "
            "name them in features.include."
        )
        self.columns, self.is_alone = columns, is_alone


@contextmanager
def opened(loaded: LoadedConfig, frame: Any = None) -> Iterator[Loans]:
    with loaded.blaming_lines():
        if frame is not None and library_of(frame) == "pyspark":
            for key, problem in conflicts(loaded.config.model_copy(update={"engine": "spark"})):
                raise SettingError(key, problem)
        loans = open_loans(loaded.config, loaded.folder, frame)
        try:
            yield loans
        finally:
            loans.table.raw.release()


def without_held_out(loaded: LoadedConfig) -> LoadedConfig:
    """The same config, with every row a training row."""
    config, split = loaded.config, loaded.config.split
    features = config.features.model_copy(update={"exclude": (*config.features.exclude, *filter(None, [split.column]))})
    split = split.model_copy(update={"test": 0, "column": None, "out_of_time_from": None})
    return replace(loaded, config=config.model_copy(update={"split": split, "features": features}))


def training_of(loans: Loans) -> tuple[Features, Training]:
    check_samples(loans)
    check_ids(loans)
    config, features = loans.config, choose_features(loans)
    cuts: dict[str, list[float]] = {}
    for name in (column.name for column in features.columns if column.is_number):
        cuts[name] = [item.at for item in config.overrides if item.split == name and item.at is not None]
        cuts[name] += hand_cuts(name, config.scorecard.bins.get(name, ()))
    batches = loans.batches([column.name for column in features.columns])
    training = prepare(batches, features.columns, loans.target, config, cuts)
    if config.data.customer and training.customers < min(config.prune.folds, training.rows):
        raise SettingError(
            "data.customer",
            f"column '{config.data.customer}' names too few customers in the training rows ({training.customers:,}) to "
            f"validate in {config.prune.folds} parts. Name the column that tells borrowers apart, or remove the key.",
        )
    return features, training


def plain_statistics(training: Training) -> TargetStatistics:
    return target_statistics_for(training, "squared_error" if training.target.kind == "amount" else "entropy")


def _metadata(loans: Loans, features: Features) -> Metadata:
    config = loans.config
    return Metadata(
        spec=loans.spec,
        name=config.name,
        language=config.report.language,
        offered=tuple(column.name for column in features.columns),
        table=config.export.table,
        prefix=config.export.prefix,
        production_names=config.export.columns,
        lowercase=config.export.lowercase,
        thresholds=config.report.thresholds.model_dump(exclude_defaults=True),
    )


def _published(fitted: FittedTree, config: Config, metadata: Metadata) -> TreeModel:
    return decided_tree(
        tree_model(fitted, metadata, config.tree.algorithm, Scaling(**config.scaling.model_dump())), config
    )


def fit_loans(loans: Loans, progress: Progress = silent, is_audited: bool = False) -> Study:
    config, kind = loans.config, loans.target.kind
    progress("Screening and binning the columns")
    features, training = training_of(loans)
    outcome, metadata = plain_statistics(training), _metadata(loans, features)
    histograms = root_histograms(training, outcome)
    stops = config.features.include is None
    is_screened = (stops or is_audited) and kind != "class" and loans.rows(TRAIN, TEST, OOT) >= LEAK_SCREEN_ROWS
    measure = "R²" if kind == "amount" else "AUC"
    telling = leaks.telling_columns(training, histograms, outcome, config) if is_screened else {}
    if telling and stops:
        named = ", ".join(f"'{name}' ({value:.3f})" for name, value in telling.items())
        raise SuspectedLeak(
            f"each of these columns alone reaches a cross-validated {measure} as shown: {named}", list(telling), True
        )
    progress("Growing and pruning the tree")
    # With no held-out rows, the audit measures importance on folds.
    fitted = fit_tree(training, config, True if is_audited and not loans.rows(TEST, OOT) else None)
    model = with_distributions(_published(fitted, config, metadata), training, histograms)
    limit = config.report.thresholds.leak_r2 if kind == "amount" else config.report.thresholds.leak_auc
    strength = leaks.tree_strength(fitted, training, config, limit) if is_screened else np.nan
    if strength >= limit and stops:
        columns = list(impurity_shares(model))
        raise SuspectedLeak(
            f"the tree's cross-validated {measure} is {strength:.3f}, from the columns {listing(columns, 12)}",
            columns,
            False,
        )

    def refit(rows: Training, changed: Config, with_folds: bool | None = None) -> TreeModel:
        return _published(fit_tree(rows, changed, with_folds), changed, metadata)

    return Study(loans, features, training, histograms, fitted, model, refit, telling, strength)


def with_distributions(model: Any, training: Training, histograms: Array) -> Any:
    return replace(
        model, metadata=replace(model.metadata, distributions=distributions(training.bins, histograms, model.columns))
    )


def count_table(study: Study) -> None:
    """Count every row by rule and score, and note in the models what `monitor` would count in this same table."""
    study.scan()
    study.model = with_table_counts(study.model, study.cube)
    if study.card:
        study.card = replace(study.card, card=with_table_counts(study.card.card, study.counted["scores"]))


def fit_model(loans: Loans) -> TreeModel:
    """The tree alone. Its own counts describe the table, unless some rows could not be fitted."""
    study = fit_loans(loans)
    if loans.rows(TRAIN, ROW_STATUSES.index("filtered")) < loans.counts.sum():
        count_table(study)
    return study.model
