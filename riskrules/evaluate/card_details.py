"""The scorecard itself: its points, its bins, its regression and the columns that it dropped."""

from collections.abc import Collection, Mapping
from itertools import permutations

import polars as pl

from riskrules.config.schema import Thresholds
from riskrules.core.metrics import normal_tail
from riskrules.core.text import T, Words, listed
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.findings import NONE_HELD_OUT, Check, Finding, level_of
from riskrules.evaluate.frames import frame_of_records, keyed_frame
from riskrules.evaluate.rates import rates_by_rule
from riskrules.evaluate.segment_checks import clearly_reversed
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.model.scorecard import Scorecard
from riskrules.model.wording import bin_words, range_label

SCORECARD = Check(
    "scorecard", T("Scorecard"), T("See the Bins sheet. Bin these columns by hand, set monotone, or exclude them.")
)


KEPT_COLUMNS = Check(
    "kept_columns",
    T("Kept columns"),
    T("See the Scorecard sheet. Bin these columns by hand, exclude those that overlap them, or stop keeping them."),
)


def bin_outcomes(card: Scorecard, evaluation: Evaluation, dropped: Mapping[str, Words]) -> list[pl.DataFrame]:
    """A frame for each column of the card. One that is among the `dropped` has the reason in place of points."""
    frames = []
    for item, table in zip(card.characteristics, card.tables, strict=True):
        records = [
            {
                "column": item.column,
                "iv": item.iv,
                "bin": number,
                "condition": bin_words(card_bin.condition, card.column[item.column]),
                "label": range_label(card_bin.condition, card.column[item.column]),
                "points": None if item.column in dropped else card_bin.points,
                "woe": card_bin.woe,
                "too_rare": card_bin.unseen,
                "thin": card_bin.thin,
                "dropped": dropped.get(item.column),
            }
            for number, card_bin in enumerate(item.bins, 1)
        ]
        frames.append(frame_of_records(records).cast({"points": pl.Int64}).hstack(rates_by_rule(evaluation, table)))
    return frames


def points_finding(card: Scorecard, evaluation: Evaluation, limits: Thresholds) -> Finding:
    """Do held-out loans default clearly more in a bin that earns more points?"""
    if not evaluation.held_out:
        return SCORECARD.skipped(NONE_HELD_OUT)
    judged = [[row for row, own in enumerate(item.bins) if not own.unseen] for item in card.characteristics]
    level = level_of(limits) / max(sum(len(rows) - 1 for rows in judged), 1)
    reversed_columns = []
    for item, table, rows in zip(card.characteristics, card.tables, judged, strict=True):
        pairs = [pair for pair in permutations(rows, 2) if item.bins[pair[0]].points < item.bins[pair[1]].points]
        by_sample = (evaluation.by_rule[table.key].only(sample) for sample in evaluation.held_out)
        if any(clearly_reversed(cube.by("rule", len(item.bins)), pairs, level=level) for cube in by_sample):
            reversed_columns.append(item.column)
    message = T(
        "Columns in which a bin with more points clearly defaults more on held-out rows: {columns}.",
        columns=listed(card.column[name].title for name in reversed_columns),
    )
    return SCORECARD.alert_if(reversed_columns, message, columns=reversed_columns)


def kept_finding(fitted: FittedCard) -> Finding:
    """Does every column that scorecard.keep names move the score?"""
    titles = [fitted.card.column[name].title for name in fitted.neutral]
    message = T("Kept columns whose bins all get the same points: {columns}.", columns=listed(titles))
    return KEPT_COLUMNS.alert_if(list(fitted.neutral), message, columns=fitted.neutral)


def regression(card: Scorecard) -> pl.DataFrame:
    """The first row, without a column, is the intercept."""
    records = [_term(coefficient=card.intercept, standard_error=card.intercept_error)]
    for item in card.characteristics:
        term = _term(coefficient=item.coefficient, standard_error=item.standard_error)
        records.append({"column": item.column, "iv": item.iv, **term})
    return frame_of_records(records, keys=["column", "iv", "coefficient", "standard_error", "p"])


def information_values(card: Scorecard) -> pl.DataFrame:
    """With the points between each column's best and worst bin."""
    records = []
    for item in card.characteristics:
        points = [card_bin.points for card_bin in item.bins]
        records.append({"column": item.column, "iv": item.iv, "points_spread": max(points) - min(points)})
    return frame_of_records(records)


def _term(*, coefficient: float | None, standard_error: float | None) -> dict[str, object]:
    if coefficient is None or standard_error is None:
        return {"coefficient": 0.0}  # held there, not estimated
    p = 2 * normal_tail(abs(coefficient / standard_error))
    return {"coefficient": coefficient, "standard_error": standard_error, "p": p}


def dropped_columns(fitted: FittedCard) -> pl.DataFrame:
    records = [{"column": name, "reason": reason, "iv": fitted.iv[name]} for name, reason in fitted.dropped.items()]
    return frame_of_records(records, keys=["column", "reason", "iv"])


def kept_columns(fitted: FittedCard, keep: Collection[str]) -> pl.DataFrame:
    """`neutral` says why a column's bins all get the same points, if they do."""
    spreads = information_values(fitted.card).filter(pl.col("column").is_in(list(keep)))
    return spreads.hstack(keyed_frame({"neutral": [fitted.neutral.get(name) for name in spreads["column"]]}))
