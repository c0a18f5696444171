"""`riskrules.fit`: one model on all rows, with no report."""

from functools import partial

from riskrules.config import LoadedConfig
from riskrules.core.errors import InputError, SettingError, suggest
from riskrules.core.samples import ROW_STATUSES, TRAIN
from riskrules.core.text import NotAssessed
from riskrules.core.types import Frame
from riskrules.data.sample.loans import Loans
from riskrules.evaluate.evaluation import evaluate
from riskrules.evaluate.fit_result import BinnedLoans
from riskrules.evaluate.references import with_references
from riskrules.model.base import BaseModel
from riskrules.pipeline.fitting import (
    bin_loans,
    decided_card,
    decided_flags,
    fit_card,
    fit_flags,
    fit_loans,
    screen_for_leaks,
)
from riskrules.pipeline.opening import opened, without_held_out
from riskrules.pipeline.strategy import Decider, fit_strategy

_MODELS = ("tree", "scorecard", "flags", "strategy")


def fit(loaded: LoadedConfig, frame: Frame, *, model: str) -> BaseModel:
    name = str(model).strip().lower()
    if name not in _MODELS:
        raise InputError(f"There is no model '{model}' to fit. {suggest(str(model), _MODELS)}")
    if name == "strategy" and not loaded.config.strategy_steps:
        raise InputError("The config describes no strategy. Add a knockouts section, or list the steps in `strategy`.")
    with opened(without_held_out(loaded), frame) as loans:
        fitted = _fitted(loans, name)
        # The model's own counts describe the table, unless some rows could not be fitted or its months can differ.
        if loans.rows(TRAIN, ROW_STATUSES.index("filtered")) < loans.counts.sum() or loans.config.data.date:
            return with_references(evaluate(fitted, loans), loans)
        return fitted


def _fitted(loans: Loans, name: str) -> BaseModel:
    if name == "tree":
        return fit_loans(loans).tree
    if loans.target.kind != "default":
        wanted = "flags need" if name == "flags" else f"a {name} needs"
        raise SettingError("target.kind", f"{wanted} a good-or-bad outcome. Fit a tree instead.")
    last_step = loans.config.strategy_model if name == "strategy" else name
    if last_step == "tree":
        fit = fit_loans(loans)
        return fit_strategy(fit, fit.decided_again).strategy

    binned = bin_loans(loans)
    screen_for_leaks(binned)
    decider = _decider(binned, last_step) if last_step else None
    if decider and name != "strategy":
        return decider(None)
    return fit_strategy(binned, decider).strategy


def _decider(binned: BinnedLoans, name: str) -> Decider:
    if name == "flags":
        return partial(decided_flags, fit_flags(binned), binned)
    try:
        return partial(decided_card, fit_card(binned), binned)
    except NotAssessed as error:
        raise InputError(f"No scorecard can be fitted: {error.reason}.") from None
