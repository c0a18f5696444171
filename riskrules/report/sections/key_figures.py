"""The figures of the paper: those of page one, and those behind its charts."""

from collections.abc import Mapping
from dataclasses import asdict, replace

import polars as pl

from riskrules.core.text import T, Words
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import MODEL_NAMES
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.judged_loans import JudgedLoans
from riskrules.evaluate.key_figures import KeyFigures, approval_curves
from riskrules.evaluate.performance import confusion_matrix
from riskrules.report.headings import DECISION, PERIOD, class_names, rate_headings, strong_where
from riskrules.report.tables import HIGH, LOW, Format, Heading, Section, Table


def key_figures_section(
    figures: KeyFigures,
    by_model: Mapping[str, JudgedLoans],
    *,
    stopped: pl.DataFrame | None,
    ranked: JudgedLoans | None,
    predicted: JudgedLoans | None,
    dated: JudgedLoans | None,
) -> Section:
    """The first of `by_model` is the subject of the paper. The other loans are those that a score ranks, those
    whose prediction is used, and those of all samples; each is None where there are none to show."""
    frame = frame_of_records([asdict(figures)])
    tables = [Table(key="key_figures", title=T("Key figures"), frame=frame, headings=())]
    loans = next(iter(by_model.values()))
    if stopped is not None:
        tables.append(_stopped_table(stopped))
    if loans.target_kind == "default":
        # An incumbent that leaves some loans unrated would be judged on other loans than the rest.
        comparable = {name: own for name, own in by_model.items() if own.total.n == loans.total.n}
        tables.append(_curves_table(comparable, figures))
    if predicted and predicted.risks is not None and len(predicted.cube):
        tables.append(_fifths_table(predicted))
    if ranked:
        tables.append(_gains_table(ranked))
    if dated and loans.target_kind != "class":
        tables.append(_periods_table(dated))
    return Section(
        key="key_figures",
        title=T("Figures of the paper"),
        tables=tables,
        summary={"key_figures": frame.row(0, named=True)},
    )


def _stopped_table(frame: pl.DataFrame) -> Table:
    return Table(
        key="stopped",
        title=T("Who is declined or referred"),
        frame=frame,
        headings=[
            Heading("name", T("Rule")),
            Heading("rule", T("Condition")),
            DECISION,
            Heading("share", T("Share of loans"), "percent"),
            *rate_headings(),
        ],
        note=T("Each loan counts once, under the first rule that gives its decision."),
    )


def _curves_table(by_model: Mapping[str, JudgedLoans], figures: KeyFigures) -> Table:
    frame = approval_curves(by_model, figures)
    title = T("Default rate against approval rate")
    rates = [Heading(f"{name}_rate", MODEL_NAMES[name], "percent") for name in by_model]
    return Table(
        key="approval_curves",
        title=title,
        frame=frame,
        headings=[
            Heading("approval_rate", T("Approval rate"), "percent"),
            *rates,
            Heading("avoided_share", T("Defaults stopped by the first"), "percent"),
        ],
        note=T(
            "Each model approves its approved loans, the safest first, and then the others. "
            "Loans that tie at a margin are approved in part, as by lot."
        ),
        tones=strong_where(frame["chosen"]),
    )


def _outcome_headings(target_kind: str, label: Words) -> list[Heading]:
    form: Format = "amount" if target_kind == "amount" else "percent"
    loans, defaults, *_ = rate_headings()
    key = "mean" if target_kind == "amount" else "rate"
    return [loans, defaults, Heading(key, label, form), Heading("low", LOW, form), Heading("high", HIGH, form)]


def _fifths_table(loans: JudgedLoans) -> Table:
    frame = loans.fifths_frame()
    is_amount = loans.target_kind == "amount"
    measure = T("Mean") if is_amount else T("Default rate")
    ends = {1: T("Highest"), 5: T("Lowest")} if is_amount else {1: T("Riskiest"), 5: T("Safest")}
    outcomes = _outcome_headings(loans.target_kind, T("Actual"))
    actual = outcomes[2]
    return Table(
        key="risk_fifths",
        title=T("{measure} by fifth", measure=measure),
        frame=frame,
        headings=[
            Heading("fifth", T("Fifth of the loans"), words=ends),
            *outcomes,
            replace(actual, key="predicted", label=T("Predicted")),
        ],
        note=T("Loans that tie at a margin count in part on each side, so counts are rounded."),
    )


def _gains_table(loans: JudgedLoans) -> Table:
    title = T("Defaults among the riskiest loans")
    return Table(
        key="gains",
        title=title,
        frame=loans.gains_frame(),
        headings=[
            Heading("share", T("Share of loans, the riskiest first"), "percent"),
            Heading("bad_share", T("By the ranking"), "percent"),
            Heading("by_chance", T("By chance"), "percent"),
        ],
    )


def _periods_table(loans: JudgedLoans) -> Table:
    frame = loans.periods_frame()
    measure = T("Mean") if loans.target_kind == "amount" else T("Default rate")
    everyone = [replace(own, group=T("All loans")) for own in _outcome_headings(loans.target_kind, measure)]
    return Table(
        key="results_by_period",
        title=T("By period, all samples"),
        frame=frame,
        headings=[
            PERIOD,
            Heading("approval_rate", T("Approval rate"), "percent"),
            *everyone,
            *rate_headings("approved_", group=T("Approved loans")),
        ],
    )


def classes_table(evaluation: Evaluation, sample: int) -> Table:
    frame = confusion_matrix(evaluation, sample).select(pl.col("predicted").alias("class"), "recall", "precision")
    return Table(
        key="class_results",
        title=T("Class by class"),
        frame=frame,
        headings=[
            Heading("class", T("Class"), words=class_names(evaluation.model.target)),
            Heading("recall", T("Share of its loans that are found"), "short_percent"),
            Heading("precision", T("Share of its predictions that are right"), "short_percent"),
        ],
    )
