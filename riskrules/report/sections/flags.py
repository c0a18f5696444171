"""The flags: their points, their hits by sample and period, and what each adds."""

from dataclasses import replace

from riskrules.core.samples import SAMPLES, TRAIN
from riskrules.core.text import T, sentences
from riskrules.evaluate import flag_details
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import about
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.row_samples import SAMPLE_ROWS
from riskrules.evaluate.segment_checks import segment_findings
from riskrules.learn.rules.to_model import FittedFlags
from riskrules.model.flags import Flags
from riskrules.report.headings import (
    MAX_BARS,
    PERIOD,
    cutoff_words,
    hit_headings,
    required_words,
    sample_words,
)
from riskrules.report.sections.performance import metrics_table
from riskrules.report.tables import ChartSpec, Heading, Section, Table, records_by

_FLAG = Heading("flag", T("Flag"), "whole")
_POINTS = Heading("points", T("Points"), "whole")


def flags_section(fit: FitResult, fitted: FittedFlags, evaluation: Evaluation) -> Section:
    flags = fitted.flags
    metrics = metrics_table("flags_performance", T("Performance of the flags"), evaluation)
    tables = [
        flags_table(flags),
        metrics,
        _growth_table(fit, fitted, evaluation),
        *(_hits_table(flags, evaluation, sample) for sample in [*evaluation.held_out, TRAIN]),
    ]
    if fit.config.data.date:
        by_period = Table(
            key="flags_periods",
            title=T("Each flag by period, all samples"),
            frame=flag_details.flags_by_period(flags, evaluation),
            headings=[replace(_FLAG, hides_repeats=True), PERIOD, *hit_headings()],
        )
        tables.append(by_period)
    findings = [
        flag_details.flags_finding(flags, evaluation, fit.limits),
        *segment_findings(evaluation, fit.limits, siblings=None),
    ]
    summary = {"rules": len(flags.flags), "base": flags.base, "metrics": records_by(metrics.frame, "sample")}
    return Section(
        key="flags", title=T("Flags"), tables=tables, findings=about(flags, findings), summary={"flags": summary}
    )


def flags_table(flags: Flags) -> Table:
    """What the model itself knows, without loans."""
    scale = T(
        "Every loan starts at {start} points, and loses those of each flag that it meets; higher is safer. "
        "{base:g} points mean odds of {odds:g} to 1, and every {pdo:g} points double the odds.",
        start=flags.base,
        base=flags.scaling.base,
        odds=flags.scaling.odds,
        pdo=flags.scaling.pdo,
    )
    none_found = None if flags.flags else T("No flag ranks the loans clearly better than chance.")
    return Table(
        key="flags",
        title=T("Flags"),
        frame=flag_details.flags_alone(flags),
        headings=[_FLAG, Heading("rule", T("Condition")), _POINTS, Heading("reason", T("Reason"))],
        note=sentences(none_found, scale, *cutoff_words(flags), required_words(flags)),
    )


def _hits_table(flags: Flags, evaluation: Evaluation, sample: int) -> Table:
    chart = ChartSpec(
        kind="bars",
        title=T("Default rate by flag"),
        x="flag",
        series=["rate"],
        y_title=T("Default rate"),
        intervals=[("low", "high")],
        limit=MAX_BARS,
    )
    return Table(
        key="flags_hits",
        title=T("The loans that each flag hits: {sample}", sample=sample_words(sample)),
        frame=flag_details.outcomes_by_flag(flags, evaluation, sample),
        headings=[_FLAG, _POINTS, *hit_headings()],
        note=T("Flags overlap, so a loan can count under several. Lift is the flag's rate ÷ its sample's rate."),
        chart_specs=[chart] if flags.flags and sample == evaluation.holdout else [],
    )


def _growth_table(fit: FitResult, fitted: FittedFlags, evaluation: Evaluation) -> Table:
    title = T("AUC, flag by flag")
    headings = [Heading(f"{SAMPLES[own]}_auc", sample_words(own), "decimal") for own in evaluation.samples[:2]]
    chart = ChartSpec(kind="line", title=title, x="flags", series=[own.key for own in headings], y_title=T("AUC"))
    notes = [T("The first so many flags, at their final points, on at most {rows:,} rows a sample.", rows=SAMPLE_ROWS)]
    if fitted.found.searched_rows < fit.training.rows:
        notes.append(T("The search used a sample of {rows:,} training rows.", rows=fitted.found.searched_rows))
    return Table(
        key="flags_growth",
        title=title,
        frame=flag_details.auc_growth(fitted.flags, fit),
        headings=[Heading("flags", T("Flags"), "whole"), *headings],
        note=sentences(*notes),
        chart_specs=[chart] if fitted.flags.flags else [],
    )
