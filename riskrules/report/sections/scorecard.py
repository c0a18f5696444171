"""The scorecard: its points, its regression, its score bands and its bins."""

from riskrules.core.text import T, sentences
from riskrules.evaluate import card_details, rates
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import about
from riskrules.evaluate.fit_result import FitResult
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.segment_checks import segment_findings
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.model.schema import titles_of
from riskrules.model.scorecard import Scorecard
from riskrules.model.wording import bin_words
from riskrules.report.headings import (
    CONDITION,
    SEGMENT,
    cutoff_words,
    decision_marks,
    required_words,
    sample_bars,
    sample_headings,
)
from riskrules.report.sections.bins import POINTS, bins_tables, dropped_bins_tables
from riskrules.report.sections.performance import metrics_table
from riskrules.report.tables import Heading, Section, Table, records_by

_IV = Heading("iv", T("IV"), "decimal")
_SPREAD = Heading("points_spread", T("Points from worst to best"), "whole")


def scorecard_sections(fit: FitResult, fitted: FittedCard, evaluation: Evaluation) -> list[Section]:
    card = fitted.card
    metrics = metrics_table("scorecard_performance", T("Performance of the scorecard"), evaluation)
    dropped = Table(
        key="scorecard_dropped",
        title=T("Columns left off the card"),
        frame=card_details.dropped_columns(fitted),
        headings=[Heading("column", T("Column"), words=fit.titles), Heading("reason", T("Reason")), _IV],
    )
    summary = {
        "metrics": records_by(metrics.frame, "sample"),
        "columns": [item.column for item in card.characteristics],
        "dropped": dict(dropped.plain_frame("en").select("column", "reason").rows()),
    }
    method_table = _guided_table if card.intercept is None else _regression_table
    tables = [points_table(card), metrics, method_table(fit, fitted), dropped]
    findings = [
        card_details.points_finding(card, evaluation, fit.limits),
        *segment_findings(evaluation, fit.limits, siblings=None),
    ]
    if fit.config.scorecard.keep:
        tables.insert(-1, _kept_table(fit, fitted))
        findings.append(card_details.kept_finding(fitted))
    overview = Section(
        key="scorecard",
        title=T("Scorecard"),
        tables=tables,
        findings=about(card, findings),
        summary={"scorecard": summary},
    )
    by_hand = [own for own in fitted.offered if own.name in fitted.dropped and own.name in fit.config.scorecard.bins]
    bins = [*bins_tables(card, evaluation), *dropped_bins_tables(fit, by_hand, fitted.dropped)]
    return [
        overview,
        Section(key="bands", title=T("Score bands"), tables=[_bands_table(evaluation)]),
        Section(key="bins", title=T("Bins"), tables=bins),
    ]


def points_table(card: Scorecard) -> Table:
    rows = [
        {
            "column": item.column,
            "condition": bin_words(card_bin.condition, card.column[item.column]),
            "points": card_bin.points,
        }
        for item in card.characteristics
        for card_bin in item.bins
    ]
    scale = T(
        "The score is the sum of one row per column; higher is safer. {base:g} points mean odds of {odds:g} to 1, "
        "and every {pdo:g} points double the odds.",
        base=card.scaling.base,
        odds=card.scaling.odds,
        pdo=card.scaling.pdo,
    )
    column = Heading("column", T("Column"), words=titles_of(card.columns), hides_repeats=True)
    return Table(
        key="scorecard",
        title=T("The points scorecard"),
        frame=frame_of_records(rows),
        headings=[column, CONDITION, POINTS],
        note=sentences(scale, *cutoff_words(card), required_words(card)),
    )


def _regression_table(fit: FitResult, fitted: FittedCard) -> Table:
    signs = T(
        "WoE is ln(share of good loans ÷ share of bad loans), so higher is safer. "
        "The regression is of the log odds of default, so its coefficients are negative."
    )
    robust = T("The standard errors are robust ones, which allow for weights and for customers with several loans.")
    sampled = T("Bins use all training rows; the regression uses a sample of {rows:,}.", rows=fitted.fitted_rows)
    return Table(
        key="scorecard_regression",
        title=T("Logistic regression on WoE"),
        frame=card_details.regression(fitted.card),
        headings=[
            Heading("column", T("Column"), words=fit.titles, if_blank=T("Intercept")),
            _IV,
            Heading("coefficient", T("Coefficient"), "decimal"),
            Heading("standard_error", T("Standard error"), "decimal"),
            Heading("p", T("p value"), "decimal"),
        ],
        note=sentences(
            signs,
            robust if fit.config.data.weight or fit.config.data.customer else None,
            sampled if fitted.fitted_rows < fit.training.rows else None,
        ),
    )


def _guided_table(fit: FitResult, fitted: FittedCard) -> Table:
    method = T(
        "A search chose the cuts, and the points of all bins were fitted together. WoE and IV describe each column "
        "alone, so the points need not follow them."
    )
    sampled = T("WoE and IV use all training rows; the search uses a sample of {rows:,}.", rows=fitted.fitted_rows)
    return Table(
        key="scorecard_columns",
        title=T("Columns on the card"),
        frame=card_details.information_values(fitted.card),
        headings=[
            Heading("column", T("Column"), words=fit.titles),
            _IV,
            _SPREAD,
        ],
        note=sentences(method, sampled if fitted.fitted_rows < fit.training.rows else None),
    )


def _kept_table(fit: FitResult, fitted: FittedCard) -> Table:
    return Table(
        key="scorecard_kept",
        title=T("Columns kept by hand"),
        frame=card_details.kept_columns(fitted, fit.config.scorecard.keep),
        headings=[
            Heading("column", T("Column"), words=fit.titles),
            _IV,
            _SPREAD,
            Heading("neutral", T("Why all its bins get the same points")),
        ],
        note=T(
            "These stay on the card whatever their IV, correlation or significance. "
            "One whose bins all get the same points moves no score."
        ),
    )


def _bands_table(evaluation: Evaluation) -> Table:
    target = evaluation.model.target
    chart = sample_bars(
        T("Default rate by score band"),
        x="score_band",
        target=target,
        samples=evaluation.samples,
        marks=decision_marks(evaluation.segment_decisions),
    )
    return Table(
        key="score_bands",
        title=T("Score bands"),
        frame=rates.outcomes_by_segment(evaluation),
        headings=[*SEGMENT, *sample_headings(target, evaluation.samples)],
        note=T("Each band holds about a tenth of the training rows."),
        chart_specs=[chart],
    )
