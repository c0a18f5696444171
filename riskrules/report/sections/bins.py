"""The bins of each column on the card, and of those that were binned by hand but left off it."""

from collections.abc import Mapping, Sequence

import polars as pl

from riskrules.core.text import T, Words, joined, sentences
from riskrules.evaluate import card_details
from riskrules.evaluate.evaluation import Evaluation, evaluate
from riskrules.evaluate.fit_result import FitResult
from riskrules.learn.scorecard.fitting import columns_by_hand, without_points
from riskrules.learn.scorecard.selection import Candidate, unfit_columns
from riskrules.model.scorecard import Scorecard
from riskrules.report.headings import (
    CONDITION,
    sample_bars,
    sample_headings,
)
from riskrules.report.tables import Heading, Section, Table

POINTS = Heading("points", T("Points"), "whole")


def bins_tables(card: Scorecard, evaluation: Evaluation) -> list[Table]:
    return [_bins_table(card, evaluation, frame) for frame in card_details.bin_outcomes(card, evaluation, dropped={})]


def dropped_bins_tables(fit: FitResult, columns: Sequence[Candidate], reasons: Mapping[str, Words]) -> list[Table]:
    """No model reads these columns, so counting their bins takes a scan of its own."""
    if not columns:
        return []
    card = without_points(columns, fit.training.bins, fit.metadata, fit.scaling)
    evaluation = evaluate(card, fit.loans)
    return [_bins_table(card, evaluation, frame) for frame in card_details.bin_outcomes(card, evaluation, reasons)]


def bins_without_card_section(fit: FitResult) -> Section:
    """For a run that could fit no card."""
    columns = columns_by_hand(fit.training, histograms=fit.histograms, config=fit.config)
    unfit = unfit_columns(columns, fit.config.scorecard, significance=fit.limits.significance)
    reasons = {column.name: unfit.get(column.name, T("this run has no card")) for column in columns}
    return Section(key="bins", title=T("Bins"), tables=dropped_bins_tables(fit, columns, reasons))


def _bins_table(card: Scorecard, evaluation: Evaluation, frame: pl.DataFrame) -> Table:
    title = card.column[frame["column"][0]].title
    samples = evaluation.samples[:2]
    rare_bins = [str(number) for number in frame["bin"].filter(frame["too_rare"])]
    thin_bins = [str(number) for number in frame["bin"].filter(frame["thin"])]
    reason = frame["dropped"][0]
    notes = [] if reason is None else [T("Left off the card: {reason}.", reason=reason)]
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
    chart = sample_bars(
        T("{column}: default rate by bin", column=title), x="label", target=card.target, samples=samples
    )
    return Table(
        key="bins",
        title=T("{column} (IV {iv:.3f})", column=title, iv=frame["iv"][0]),
        frame=frame,
        headings=[
            Heading("bin", T("Bin"), "whole"),
            CONDITION,
            Heading("label", title, is_for_charts=True),
            *([POINTS] if reason is None else []),
            Heading("woe", T("WoE"), "decimal"),
            *sample_headings(card.target, samples),
        ],
        note=sentences(*notes) if notes else None,
        chart_specs=[chart],
    )
