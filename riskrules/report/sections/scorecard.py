"""The scorecard: its points, its regression, its score bands and its bins."""

import polars as pl

from riskrules.core.text import T, joined, sentences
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
    required_words,
    sample_bars,
    sample_headings,
)
from riskrules.report.sections.performance import metrics_table
from riskrules.report.tables import Heading, Section, Table, records_by

_POINTS = Heading("points", T("Points"), "whole")
_IV = Heading("iv", T("IV"), "decimal")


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
    overview = Section(
        key="scorecard",
        title=T("Scorecard"),
        tables=[points_table(card), metrics, method_table(fit, fitted), dropped],
        findings=about(
            card,
            [
                card_details.points_finding(card, evaluation, fit.limits),
                *segment_findings(evaluation, fit.limits, siblings=None),
            ],
        ),
        summary={"scorecard": summary},
    )
    bins = [_bins_table(card, evaluation, frame) for frame in card_details.bin_outcomes(card, evaluation)]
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
        headings=[column, CONDITION, _POINTS],
        note=sentences(scale, *cutoff_words(card), required_words(card)),
    )


def _regression_table(fit: FitResult, fitted: FittedCard) -> Table:
    signs = T(
        "WoE is ln(share of good loans ÷ share of bad loans), so higher is safer. "
        "The regression is of the log odds of default, so its coefficients are negative."
    )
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
        note=sentences(signs, sampled if fitted.fitted_rows < fit.training.rows else None),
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
            Heading("points_spread", T("Points from worst to best"), "whole"),
        ],
        note=sentences(method, sampled if fitted.fitted_rows < fit.training.rows else None),
    )


def _bands_table(evaluation: Evaluation) -> Table:
    target = evaluation.model.target
    chart = sample_bars(T("Default rate by score band"), x="score_band", target=target, samples=evaluation.samples)
    return Table(
        key="score_bands",
        title=T("Score bands"),
        frame=rates.outcomes_by_segment(evaluation),
        headings=[*SEGMENT, *sample_headings(target, evaluation.samples)],
        note=T("Each band holds about a tenth of the training rows."),
        chart_specs=[chart],
    )


def _bins_table(card: Scorecard, evaluation: Evaluation, frame: pl.DataFrame) -> Table:
    title = card.column[frame["column"][0]].title
    samples = evaluation.samples[:2]
    rare_bins = [str(number) for number in frame["bin"].filter(frame["too_rare"])]
    thin_bins = [str(number) for number in frame["bin"].filter(frame["thin"])]
    notes = []
    if rare_bins:
        notes.append(
            T("Too rare in training to judge, and so given the fewest points: bin {bins}.", bins=joined(rare_bins))
        )
    if thin_bins:
        notes.append(
            T(
                "Safer than average on too little evidence, and so given neutral points: bin {bins}.",
                bins=joined(thin_bins),
            )
        )
    chart = sample_bars(T("{column}: default rate by bin", column=title), x="bin", target=card.target, samples=samples)
    return Table(
        key="bins",
        title=T("{column} (IV {iv:.3f})", column=title, iv=frame["iv"][0]),
        frame=frame,
        headings=[
            Heading("bin", T("Bin"), "whole"),
            CONDITION,
            _POINTS,
            Heading("woe", T("WoE"), "decimal"),
            *sample_headings(card.target, samples),
        ],
        note=sentences(*notes) if notes else None,
        chart_specs=[chart],
    )
