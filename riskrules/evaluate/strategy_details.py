"""What a strategy does, step by step, and what other knock-outs would do."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import fisher_p, ratio
from riskrules.core.samples import SAMPLES, TRAIN
from riskrules.core.text import T, Words, joined, listed, sentences
from riskrules.core.types import Array
from riskrules.evaluate.counts import Counts
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import NONE_HELD_OUT, Alert, Check, Finding, about, level_of
from riskrules.evaluate.fit_result import FitResult, FittedStrategy
from riskrules.evaluate.frames import frame_of_records, keyed_frame, prefixed
from riskrules.evaluate.lifts import RuleHits
from riskrules.evaluate.scopes import Scope
from riskrules.evaluate.strategy_counts import StrategyCounts, parts_of
from riskrules.model.decisions import REASONS
from riskrules.model.strategy import Strategy
from riskrules.model.wording import rule_words

KNOCKOUTS = Check(
    "knockouts", T("Knock-outs"), T("See the Strategy sheet. Mine on more recent loans, or change the limits.")
)

TRIMMING = Check(
    "knockout_conditions",
    T("Conditions of the knock-outs"),
    T("Raise knockouts.max_decline so that the whole group fits, or exclude these columns."),
)

_MAX_MONTHS = 60  # a longer history is shown by quarter
# The share that is declined may pass the budget by so many points on held-out rows.
_BUDGET_MARGIN = 0.015


def strategy_steps(strategy: Strategy) -> pl.DataFrame:
    """The policy rules and the knock-outs in order, then each decision of the model."""
    records: list[dict[str, object]] = []
    for record in strategy.rule_records()[: len(strategy.rules)]:
        reasons = [str(record[name]) for name in REASONS if name in record]
        records.append({**record, "reason": joined(reasons, T("; ")) if reasons else None})
    if strategy.scorer:
        name = strategy.scorer.type_name
        for decision, words in strategy.scorer.adverse_words.items():
            records.append({"step": name, "name": name, "rule": words, "decision": decision})
    return frame_of_records(records, keys=["step", "name", "rule_key", "rule", "decision", "reason"])


def waterfall(strategy: Strategy, counts: StrategyCounts, evaluation: Evaluation, sample: int) -> pl.DataFrame:
    """A row for each part that declines or refers. The last, without a name, holds the approved loans."""
    parts = parts_of(strategy)
    hits = counts.hits.only(sample).by("rule", size=len(parts))
    unique_hits = counts.unique_hits.only(sample).by("rule", size=len(parts))
    decided = counts.decided.only(sample).by("rule", size=len(parts))
    is_adverse = np.array([part.decision != "approve" for part in parts], bool)
    is_rule = np.arange(len(parts)) < len(strategy.rules)
    ever_hits = counts.hits.by("rule", size=len(parts)).n > 0
    shown = np.flatnonzero(is_adverse & (is_rule | ever_hits))
    cube = evaluation.cube.only(sample)
    whole = cube.cells.total
    stopped = keyed_frame(
        {
            **{key: [getattr(parts[position], key) for position in shown] for key in ("step", "name", "decision")},
            "hits": hits.n[shown],
            "unique_hits": unique_hits.n[shown],
            **_shares(decided[shown], whole),
            "share_left": 1 - np.cumsum(decided.weight[shown]) / whole.weight,
        }
    )
    approved = keyed_frame({"decision": ["approve"], **_shares(cube.where([evaluation.is_approved(cube)]), whole)})
    return pl.concat([stopped, approved], how="diagonal_relaxed").select(
        pl.lit(SAMPLES[sample]).alias("sample"), pl.all()
    )


def _shares(counts: Counts, whole: Counts) -> dict[str, Array]:
    return {
        **counts.rates(),
        "lift": ratio(counts.rate, whole.rate),
        "share": ratio(counts.weight, whole.weight),
        "bad_share": ratio(counts.weighted_outcome, whole.weighted_outcome),
    }


def _knockout_hits(strategy: Strategy, counts: StrategyCounts) -> RuleHits:
    names = [part.name for part in parts_of(strategy) if part.step == "knockouts"]
    return RuleHits(hits=counts.knockouts, among=counts.passed, names=names)


def each_knockout(strategy: Strategy, counts: StrategyCounts, evaluation: Evaluation) -> pl.DataFrame:
    """A row per knock-out and sample."""
    hits = _knockout_hits(strategy, counts)
    frames = [keyed_frame({"name": hits.names, **hits.in_sample(sample)}) for sample in evaluation.samples]
    return (
        pl.concat(own.with_row_index("position") for own in frames)
        .sort("position", maintain_order=True)
        .drop("position")
    )


def knockouts_by_month(strategy: Strategy, counts: StrategyCounts, evaluation: Evaluation) -> pl.DataFrame:
    hits = _knockout_hits(strategy, counts)
    columns = hits.by_period(evaluation.samples, max_periods=_MAX_MONTHS)
    return keyed_frame({"name": [hits.names[position] for position in columns.pop("rule")], **columns})


def runners_up(fit: FitResult, fitted: FittedStrategy, counts: StrategyCounts, evaluation: Evaluation) -> pl.DataFrame:
    assert fitted.knockouts
    bins = fit.training.bins
    rules = [rule_words(rule.model_conditions(bins), bins.column) for rule in fitted.knockouts.runners_up]
    figures = RuleHits(hits=counts.runners_up, among=counts.passed, names=rules).in_sample(evaluation.holdout)
    added = counts.runners_up_new.only(evaluation.holdout).by("rule", size=len(rules))
    return keyed_frame({"rule": rules, **figures, **prefixed("added", added.rates())})


def other_budgets(fitted: FittedStrategy, counts: StrategyCounts, evaluation: Evaluation) -> pl.DataFrame:
    budgets = sorted(fitted.by_budget)
    columns: dict[str, Iterable[object]] = {
        "max_decline": budgets,
        "chosen": [budget == fitted.settings.max_decline for budget in budgets],
        "rules": [len(fitted.by_budget[budget].rules) for budget in budgets],
    }
    for sample in evaluation.samples:
        declined = counts.budgets.only(sample).by("rule", size=len(budgets))
        columns |= prefixed(SAMPLES[sample], _shares(declined, evaluation.cube.only(sample).cells.total))
    return keyed_frame(columns)


def knockouts_finding(
    fitted: FittedStrategy, counts: StrategyCounts, evaluation: Evaluation, limits: Thresholds
) -> Finding:
    """Does each rule's lift last, and do all together keep to the budget?"""
    assert fitted.knockouts
    if not fitted.knockouts.rules and fitted.settings.rules is not None:
        return KNOCKOUTS.skipped(T("the strategy has no knock-outs"))
    if not fitted.knockouts.rules:
        return KNOCKOUTS.found("review", T("No rule within the budget is clearly riskier than the other loans."))
    if not evaluation.held_out:
        return KNOCKOUTS.skipped(NONE_HELD_OUT)
    budget = fitted.settings.max_decline
    own = counts.budgets.filter(counts.budgets.key("rule") == sorted(fitted.by_budget).index(budget))
    everyone = evaluation.by_sample()
    shares = own.by("row_status", size=len(SAMPLES)).weight[evaluation.samples] / everyone.weight
    n = everyone.effective_n

    def declined_in(position: int) -> Words:
        place = Scope.sample(evaluation.samples[position]).words
        return T("{share:.1%} in {place}", share=shares[position], place=place)

    def over_budget(position: int) -> Alert:
        share = declined_in(position)
        return Alert(
            message=T("The knock-outs decline {share}, where the budget is {budget:.1%}.", share=share, budget=budget)
        )

    hits = _knockout_hits(fitted.strategy, counts)
    hits = replace(hits, names=[fitted.strategy.rule_in_sentence(str(name)) for name in hits.names])
    alerts = [hits.faded(sample, limits) for sample in evaluation.held_out]
    if fitted.settings.rules is not None and round(shares[TRAIN], 9) > budget:
        # No search has kept them within it.
        alerts.append(over_budget(TRAIN))
    for position in range(1, len(shares)):
        p = fisher_p(budget * n[TRAIN], n[TRAIN], shares[position] * n[position], n[position])
        if shares[position] > budget + _BUDGET_MARGIN and p < level_of(limits):
            alerts.append(over_budget(position))
    evidence = sentences(
        T(
            "The knock-outs decline {share}, where the budget is {budget:.1%}.",
            share=listed(map(declined_in, range(len(shares)))),
            budget=budget,
        ),
        T("None has clearly lost more than half of its lift."),
    )
    return KNOCKOUTS.worst_of(alerts, otherwise=evidence)


def conditions_finding(fitted: FittedStrategy) -> Finding:
    """Does any condition part loans that are as risky as each other?"""
    strategy = fitted.strategy
    rules = [rule for own in strategy.rule_lists if own.step == "knockouts" for rule in own.rules]
    if not rules:
        return TRIMMING.skipped(T("the strategy has no knock-outs"))
    shown = []
    columns = []
    for rule, effects in zip(rules, fitted.effects, strict=True):
        for condition, effect in zip(rule.conditions, effects, strict=True):
            if effect.only_trims:
                words = T(
                    "{condition} in {rule} ({rate:.1%} default with it, and {others:.1%} without)",
                    condition=rule_words((condition,), strategy.column),
                    rule=strategy.rule_in_sentence(rule.name),
                    rate=effect.rate,
                    others=effect.spared_rate,
                )
                shown.append(words)
                columns.append(condition.column)
    message = T("Conditions that only cut a risky group down to the budget: {conditions}.", conditions=listed(shown))
    return TRIMMING.alert_if(shown, message, columns=columns)


def inherited_findings(strategy: Strategy, findings: Sequence[Finding]) -> list[Finding]:
    """For each check that was not made on the strategy itself, the finding on its model."""
    made = {finding.check for finding in findings if finding.model == "strategy"}
    # Every run has a tree, which gets every check on a PD.
    source = strategy.scorer.type_name if strategy.scorer else "tree"
    others = [own for own in findings if own.model == source and own.check not in made]
    if not strategy.scorer:
        no_pd = T("Not assessed: {reason}.", reason=T("the strategy has no model, and so no PD"))
        others = [replace(own, status="not_assessed", message=no_pd, advice="", columns=()) for own in others]
    return about(strategy, others)
