"""From a loan book to a tree, a scorecard or flags, with the leak screen on the way."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from riskrules.config import Config
from riskrules.core import parallel
from riskrules.core.errors import InputError, SettingError, listing
from riskrules.core.samples import OOT, TEST, TRAIN, Batch
from riskrules.core.text import T
from riskrules.data.sample.checks import check_ids, check_samples
from riskrules.data.sample.features import Features, choose_features
from riskrules.data.sample.loans import Loans
from riskrules.data.sources.raw import frame_of
from riskrules.data.types.categories import as_categories
from riskrules.evaluate.fit_result import BinnedLoans, FitResult, LeakScreen
from riskrules.evaluate.importance import impurity_shares
from riskrules.evaluate.measures import METRIC_WORDS
from riskrules.learn import leaks
from riskrules.learn.binning.distributions import distributions
from riskrules.learn.decisions import with_cutoffs
from riskrules.learn.pd_limits import RowValues
from riskrules.learn.rating import rated_card, rated_flags
from riskrules.learn.reasons import with_card_reasons
from riskrules.learn.rule_reasons import with_flag_reasons
from riskrules.learn.rules.flag_search import find_flags
from riskrules.learn.rules.to_model import FittedFlags, FlagScores, flags_model
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.learn.scorecard.selection import Candidate
from riskrules.learn.strategy import policy_decisions
from riskrules.learn.target_statistics import plain_statistics
from riskrules.learn.training import Training, prepare_training
from riskrules.learn.tree.fitting import ALGORITHMS, fit_tree
from riskrules.learn.tree.hand_tree import shaped_by_hand
from riskrules.learn.tree.histograms import root_histograms
from riskrules.model.base import BaseModel
from riskrules.model.flags import Flags
from riskrules.model.metadata import Metadata
from riskrules.model.scorecard import Scorecard
from riskrules.pipeline.progress import Progress, silent

Model = TypeVar("Model", bound=BaseModel)

LEAK_SCREEN_ROWS = 1000  # with fewer, chance alone can look like a leak


class SuspectedLeak(InputError):
    """Too good to be true. `columns` are the suspects, the likeliest first; `is_alone` if each suffices."""

    def __init__(self, evidence: str, columns: list[str], is_alone: bool) -> None:
        super().__init__(
            f"This is too good to be true: {evidence}. A column that is filled in after the outcome (a leak) would do "
            "that. Add such columns to features.exclude; or, if all inputs are known on the day of the application, "
            "name them in features.include."
        )
        self.columns = columns
        self.is_alone = is_alone


def fit_loans(loans: Loans, progress: Progress = silent, *, is_audited: bool = False) -> FitResult:
    """`is_audited` also measures what only a report needs."""
    progress(T("Screening and binning the columns"))
    return screened_tree(bin_loans(loans), progress=progress, is_audited=is_audited)


def fit_card(binned: BinnedLoans, known: Iterable[Candidate] = ()) -> FittedCard:
    """Without its cut-offs. `known` is as in `fit_scorecard`."""
    fitted = binned.fit_card(binned.training, binned.histograms, known=known)
    fitted = rated_card(fitted, binned.training, binned.config)
    return replace(fitted, card=with_distributions(fitted.card, binned))


def decided_card(fitted: FittedCard, binned: BinnedLoans, is_stopped: RowValues | None = None) -> Scorecard:
    return with_cutoffs(
        fitted.card,
        fitted.points,
        binned.training,
        binned.config,
        binned.histograms,
        with_reasons=with_card_reasons,
        is_stopped=is_stopped,
    )


def fit_flags(binned: BinnedLoans) -> FittedFlags:
    """Without their cut-offs."""
    found = find_flags(binned.training, binned.config.flags, binned.scaling)
    flags = flags_model(found, binned.training, binned.metadata, binned.scaling)
    fitted = FittedFlags(flags=with_distributions(flags, binned), found=found)
    return rated_flags(fitted, binned.training, binned.config)


def decided_flags(fitted: FittedFlags, binned: BinnedLoans, is_stopped: RowValues | None = None) -> Flags:
    return with_cutoffs(
        fitted.flags,
        FlagScores(fitted.found),
        binned.training,
        binned.config,
        binned.histograms,
        with_reasons=with_flag_reasons,
        is_stopped=is_stopped,
    )


def screen_for_leaks(binned: BinnedLoans) -> None:
    """For a fit without a tree. The screen needs one, but the settings that steer only the tree must not stop it."""
    loans = binned.loans
    if _stops_at_leaks(loans.config) and _can_screen(loans):
        config = loans.config.model_copy(update={"decisions": None, "overrides": (), "hand_tree": ()})
        screened_tree(replace(binned, loans=replace(loans, config=config)), progress=silent, is_audited=False)


def bin_loans(loans: Loans, *, with_months: bool = False) -> BinnedLoans:
    features, training = training_of(loans, with_months=with_months)
    return BinnedLoans(
        loans=loans,
        features=features,
        training=training,
        histograms=root_histograms(training, plain_statistics(training)),
        metadata=_metadata(loans, features, training),
    )


def training_of(loans: Loans, *, with_numbers: bool = False, with_months: bool = False) -> tuple[Features, Training]:
    """`with_numbers` keeps the raw numbers, and `with_months` the months, even if the config does not need them."""
    check_samples(loans)
    check_ids(loans)
    config = loans.config
    features = choose_features(loans)
    batches = loans.batches([column.name for column in (*features.columns, *loans.policy_tests)])
    if loans.table.raw.in_memory:
        # Both passes over the rows then share one hashing of the text.
        names = {column.name for column in features.columns if not column.is_number}
        batches = batches.map(partial(_with_categories, names=names)).kept()
    policy = (
        partial(policy_decisions, tests=loans.policy_tests, rules=config.active_policy) if loans.policy_tests else None
    )
    with_numbers = with_numbers or ALGORITHMS[config.tree.algorithm].needs_raw_numbers
    training = prepare_training(
        batches,
        features.columns,
        loans.target,
        config,
        with_numbers=with_numbers,
        with_months=with_months,
        policy=policy,
    )
    if config.data.customer and training.customers < min(config.prune.folds, training.rows):
        raise SettingError(
            "data.customer",
            f"column '{config.data.customer}' names too few customers in the training rows ({training.customers:,}) to "
            f"validate in {config.prune.folds} parts. Name the column that tells borrowers apart, or remove the key.",
        )
    return features, training


def _with_categories(batch: Batch, names: Collection[str]) -> Batch:
    columns = parallel.each(lambda cells: as_categories(cells) if cells.name in names else cells, batch.frame)
    return replace(batch, frame=frame_of(columns, len(batch.frame)))


def _metadata(loans: Loans, features: Features, training: Training) -> Metadata:
    config = loans.config
    return Metadata(
        spec=replace(loans.spec, protected=tuple(name for name in features.compared if name in features.protected)),
        derivations=loans.derivations,
        name=config.name,
        language=config.report.language,
        offered=tuple(column.name for column in features.columns),
        table=config.export.table,
        prefix=config.export.prefix,
        production_names=config.export.columns,
        lowercase=config.export.lowercase,
        effective_share=training.effective_share,
        thresholds=config.report.thresholds.model_dump(exclude_defaults=True),
    )


def with_distributions(model: Model, binned: BinnedLoans) -> Model:
    weights = plain_statistics(binned.training).weight(binned.histograms) if binned.config.data.weight else None
    references = distributions(binned.training.bins, binned.histograms, model.columns, weights=weights)
    return replace(model, metadata=replace(model.metadata, distributions=references))


def _stops_at_leaks(config: Config) -> bool:
    """An analyst who lists the inputs vouches for them, so a suspected leak is then only a finding."""
    return config.features.include is None


def _can_screen(loans: Loans) -> bool:
    return loans.target.kind != "class" and loans.rows(TRAIN, TEST, OOT) >= LEAK_SCREEN_ROWS


def screened_tree(binned: BinnedLoans, *, progress: Progress, is_audited: bool) -> FitResult:
    """Single columns are screened before the tree is grown, and the tree afterwards."""
    config = binned.config
    training = binned.training
    stops = _stops_at_leaks(config)
    is_screened = (stops or is_audited) and _can_screen(binned.loans)
    is_amount = training.target.kind == "amount"
    measure = METRIC_WORDS["r2" if is_amount else "auc"]

    telling = {}
    if is_screened:
        telling = leaks.telling_columns(training, binned.histograms, plain_statistics(training), config)
    if telling and stops:
        named = ", ".join(f"'{name}' ({value:.3f})" for name, value in telling.items())
        evidence = f"each of these columns alone reaches a cross-validated {measure} as shown: {named}"
        raise SuspectedLeak(evidence, list(telling), is_alone=True)

    progress(T("Growing and pruning the tree"))
    # With no held-out rows, a report measures importance on the folds.
    needs_folds = is_audited and not binned.has_held_out_rows
    fitted = fit_tree(training, config, with_folds=True if needs_folds else None, root=binned.histograms)
    shaped = shaped_by_hand(fitted, training, config)
    tree = with_distributions(binned.decided_tree(shaped, config), binned)

    limit = binned.limits.leak_r2 if is_amount else binned.limits.leak_auc
    strength = leaks.tree_strength(fitted, training, config, limit) if is_screened else np.nan
    if strength >= limit and stops:
        columns = list(impurity_shares(tree))
        evidence = f"the tree's cross-validated {measure} is {strength:.3f}, from the columns {listing(columns, 12)}"
        raise SuspectedLeak(evidence, columns, is_alone=False)

    pure = {}
    if is_audited and training.target.kind == "default":
        pure = leaks.pure_columns(training, binned.histograms, plain_statistics(training))
    leak_screen = LeakScreen(telling_columns=telling, pure_columns=pure, tree_strength=strength)
    return FitResult(**vars(binned), searched_tree=fitted, fitted_tree=shaped, tree=tree, leak_screen=leak_screen)
