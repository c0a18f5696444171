"""Inputs that may be known only after the outcome."""

from collections.abc import Sequence

import numpy as np

from riskrules.core.text import T, Technical, Words, listed
from riskrules.data.sample.late_names import sounds_late
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import Check, Finding
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.measures import (
    MAIN_METRICS,
    METRIC_WORDS,
    measure_is,
)
from riskrules.evaluate.performance_checks import main_metric
from riskrules.model.base import BaseModel

LEAK = Check(
    "leak", T("Suspected leak"), T("Confirm that each input is known, as it is, on the day of the application.")
)


def _suspects(fit: FitResult) -> dict[str, Words]:
    """Each suspect feature, with its strongest evidence."""
    screen = fit.leak_screen
    measure = METRIC_WORDS["r2" if fit.tree.target.kind == "amount" else "auc"]
    offered = [column.name for column in (*fit.features.columns, *fit.loans.policy_tests)]
    operands = fit.metadata.derivations.needed_for(offered).operands
    evidence: dict[str, Words] = {
        column.name: T("its name suggests so")
        for column in (*fit.features.columns, *operands)
        if sounds_late(column.name)
    }
    for name, share in screen.pure_columns.items():
        evidence[name] = T("values that nearly always default hold {share:.0%} of all defaults", share=share)
    for name, strength in screen.telling_columns.items():
        evidence[name] = Technical(
            exact=T("alone it reaches a cross-validated {measure} of {value:.3f}", measure=measure, value=strength),
            plain=T("alone it nearly gives the outcome away"),
        )
    return {name: T("{name} ({reason})", name=fit.titles[name], reason=words) for name, words in evidence.items()}


def leak_finding(fit: FitResult, evaluation: Evaluation, *, strength: float = np.nan) -> Finding:
    """`strength` is the model's cross-validated AUC or R², where that is known."""
    inputs = [column.name for column in evaluation.model.sources]
    used = {name: words for name, words in _suspects(fit).items() if name in inputs}
    if used:
        message = T("These inputs may be known only after the outcome: {columns}.", columns=listed(used.values()))
        return LEAK.found("act", message, columns=used)

    limit = fit.limits.leak_auc if evaluation.target_kind == "default" else fit.limits.leak_r2
    can_rank = evaluation.has_pd or evaluation.target_kind != "default"
    best = np.fmax(main_metric(evaluation, evaluation.holdout), strength) if can_rank else np.nan
    if best >= limit:
        message = T(
            "{figure}, which is rare without a leak. The inputs are {columns}.",
            figure=measure_is(MAIN_METRICS[evaluation.target_kind], best),
            columns=listed(fit.titles[name] for name in inputs),
        )
        return LEAK.found("act", message, columns=inputs)
    return LEAK.found("pass", T("No input gives the outcome away by its name or its values, and nor do all together."))


def unused_leaks(fit: FitResult, models: Sequence[BaseModel]) -> list[Finding]:
    """A finding on the suspects that are offered, although no model has taken them."""
    used = {column.name for model in models for column in model.sources}
    unused = {name: words for name, words in _suspects(fit).items() if name not in used}
    message = T(
        "These features may be known only after the outcome, and a refit could use them: {columns}.",
        columns=listed(unused.values()),
    )
    return [LEAK.found("review", message, columns=unused)] if unused else []
