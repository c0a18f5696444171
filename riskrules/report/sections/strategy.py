"""The strategy: its steps, its waterfall, and the knock-outs beside those that were not taken."""

from dataclasses import replace

from riskrules.core.samples import SAMPLES, TRAIN
from riskrules.core.text import T, Words, sentences
from riskrules.evaluate import strategy_details
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import MODEL_NOUNS, MODEL_WORDS, about
from riskrules.evaluate.fit_result import FitResult, FittedStrategy
from riskrules.evaluate.reliance import RELIANCE_ROWS, decisions_changed
from riskrules.evaluate.strategy_counts import StrategyCounts, count_strategy
from riskrules.model.strategy import REQUIRED_INPUTS, Strategy
from riskrules.report.headings import (
    DECISION,
    LIFT,
    PERIOD,
    SAMPLE,
    chosen_mark,
    hit_headings,
    rate_headings,
    required_words,
    sample_words,
    strong_where,
)
from riskrules.report.tables import ChartSpec, Heading, Section, Table, records

STEP_WORDS = MODEL_WORDS | {
    "tree": T("Tree"),
    "policy": T("Policy"),
    "knockouts": T("Knock-outs"),
    REQUIRED_INPUTS: T("Required inputs"),
}
_STEP = Heading("step", T("Step"), words=STEP_WORDS, hides_repeats=True)
_NAME = Heading("name", T("Rule"))
_CONDITION = Heading("rule", T("Condition"))
_AMONG_PASSED = T("Among the loans that the steps before the knock-outs approve; lift is against those.")


def strategy_section(fit: FitResult, fitted: FittedStrategy, evaluation: Evaluation) -> Section:
    strategy = fitted.strategy
    counts = count_strategy(fit, fitted)
    # The sample that judges the strategy comes first.
    samples = [*evaluation.held_out, TRAIN]
    waterfalls = [_waterfall_table(strategy, counts, evaluation, sample) for sample in samples]
    tables = [steps_table(strategy), *waterfalls, _reliance_table(fit, evaluation)]
    findings = []
    if fitted.knockouts:
        tables += _knockout_tables(fit, fitted, counts, evaluation)
        findings.append(strategy_details.knockouts_finding(fitted, counts, evaluation, fit.limits))
        findings.append(strategy_details.conditions_finding(fitted))
    keys = ["name", "decision", "hits", "unique_hits", "n", "bad", "rate", "share", "bad_share"]
    summary = {
        "steps": list(fit.config.strategy_steps),
        "waterfall": {SAMPLES[own]: records(table.frame, keys) for own, table in zip(samples, waterfalls, strict=True)},
    }
    return Section(
        key="strategy",
        title=T("Strategy"),
        tables=tables,
        findings=about(strategy, findings),
        summary={"strategy": summary},
    )


def steps_table(strategy: Strategy) -> Table:
    """What the model itself knows, without loans."""
    order = T("The worst decision of any step stands. Inside a step, the first rule that hits decides.")
    return Table(
        key="strategy",
        title=T("The strategy, step by step"),
        frame=strategy_details.strategy_steps(strategy),
        headings=[_STEP, _NAME, _CONDITION, DECISION, Heading("reason", T("Reason"))],
        note=sentences(order, _scorer_words(strategy), required_words(strategy)),
    )


def _scorer_words(strategy: Strategy) -> Words | None:
    if not strategy.scorer:
        return None
    model = MODEL_NOUNS[strategy.scorer.type_name]
    if strategy.has_cutoff:
        return T("The {model} is this run's, with a cut-off that allows for the steps before it.", model=model)
    return T("The {model} gives a score and a PD, and has no cut-off.", model=model)


def _waterfall_table(strategy: Strategy, counts: StrategyCounts, evaluation: Evaluation, sample: int) -> Table:
    group = T("The loans that it decides")
    return Table(
        key="strategy_waterfall",
        title=T("The strategy as a waterfall: {sample}", sample=sample_words(sample)),
        frame=strategy_details.waterfall(strategy, counts, evaluation, sample),
        headings=[
            replace(_NAME, if_blank=T("All others")),
            DECISION,
            Heading("hits", T("Hits"), "count"),
            Heading("unique_hits", T("Stopped by nothing else"), "count"),
            *rate_headings(group=group),
            replace(LIFT, group=group),
            Heading("share", T("Share of loans"), "percent", group=group),
            Heading("bad_share", T("Share of defaults"), "percent", group=group),
            Heading("share_left", T("Share left"), "percent"),
        ],
        note=sentences(
            T("Each loan is decided by one row: the first that gives its worst decision."),
            T("The model's referrals include incomplete applications.") if strategy.has_cutoff else None,
        ),
    )


def _reliance_table(fit: FitResult, evaluation: Evaluation) -> Table:
    return Table(
        key="strategy_reliance",
        title=T("What the decisions rest on"),
        frame=decisions_changed(fit, evaluation),
        headings=[
            Heading("column", T("Input"), words=fit.titles),
            Heading("changed_share", T("Share of decisions that change"), "percent"),
        ],
        note=T(
            "One input is shuffled among at most {rows:,} training rows, and what is derived from it follows. "
            "A decision changes if the loan is approved in one case and not in the other.",
            rows=RELIANCE_ROWS,
        ),
    )


def _knockout_tables(
    fit: FitResult, fitted: FittedStrategy, counts: StrategyCounts, evaluation: Evaluation
) -> list[Table]:
    assert fitted.knockouts
    strategy = fitted.strategy
    is_by_hand = fitted.settings.rules is not None
    origin = T("The search used {rows:,} training rows.", rows=fitted.knockouts.searched_rows)
    if is_by_hand:
        origin = T("They are listed in knockouts.rules, so this run did not search for any.")
    alone = Table(
        key="knockouts",
        title=T("Each knock-out alone"),
        frame=strategy_details.each_knockout(strategy, counts, evaluation),
        headings=[replace(_NAME, hides_repeats=True), SAMPLE, *hit_headings()],
        note=sentences(_AMONG_PASSED, origin),
    )
    tables = [alone]
    if not is_by_hand:
        tables += [_budgets_table(fitted, counts, evaluation), _runners_up_table(fit, fitted, counts, evaluation)]
    if fit.config.data.date:
        by_month = Table(
            key="knockouts_periods",
            title=T("Each knock-out by month, all samples"),
            frame=strategy_details.knockouts_by_month(strategy, counts, evaluation),
            headings=[replace(_NAME, hides_repeats=True), PERIOD, *hit_headings()],
            note=_AMONG_PASSED,
        )
        tables.append(by_month)
    return tables


def _runners_up_table(fit: FitResult, fitted: FittedStrategy, counts: StrategyCounts, evaluation: Evaluation) -> Table:
    return Table(
        key="knockouts_runners_up",
        title=T("Runner-up knock-outs"),
        frame=strategy_details.runners_up(fit, fitted, counts, evaluation),
        headings=[
            _CONDITION,
            *hit_headings(group=sample_words(evaluation.holdout)),
            *rate_headings("added_", T("Of these, hit by no knock-out")),
        ],
        note=_AMONG_PASSED,
    )


def _budgets_table(fitted: FittedStrategy, counts: StrategyCounts, evaluation: Evaluation) -> Table:
    frame = strategy_details.other_budgets(fitted, counts, evaluation)
    headings = [Heading("max_decline", T("Budget"), "percent"), Heading("rules", T("Rules"), "whole")]
    for sample in evaluation.samples:
        prefix = f"{SAMPLES[sample]}_"
        group = sample_words(sample)
        headings += [
            Heading(f"{prefix}share", T("Declined"), "percent", group=group),
            Heading(f"{prefix}bad_share", T("Defaults caught"), "percent", group=group),
        ]
        if sample == evaluation.holdout:
            headings += rate_headings(prefix, group)
    chart = ChartSpec(
        kind="xy",
        title=T("Defaults caught against loans declined"),
        x=f"{SAMPLES[evaluation.holdout]}_share",
        series=[f"{SAMPLES[evaluation.holdout]}_bad_share"],
        y_title=T("Defaults caught"),
        marks=[chosen_mark(frame["chosen"], T("chosen"))],
    )
    return Table(
        key="knockouts_budgets",
        title=T("What a smaller or larger budget would catch"),
        frame=frame,
        headings=headings,
        note=T("Each budget has rules of its own, and counts what they decline on top of the steps before."),
        chart_specs=[chart],
        tones=strong_where(frame["chosen"]),
    )
