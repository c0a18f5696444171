"""The scorecard itself: its points, its bins, its regression and the columns that it dropped."""

import polars as pl

from riskrules.core.metrics import normal_tail
from riskrules.evaluate.evaluation import Evaluation
from riskrules.evaluate.frames import frame_of_records
from riskrules.evaluate.rates import rates_by_rule
from riskrules.learn.scorecard.fitting import FittedCard
from riskrules.model.scorecard import Scorecard
from riskrules.model.wording import bin_words


def bin_outcomes(card: Scorecard, evaluation: Evaluation) -> list[pl.DataFrame]:
    """A frame for each column of the card."""
    frames = []
    for item, table in zip(card.characteristics, card.tables, strict=True):
        records = [
            {
                "column": item.column,
                "iv": item.iv,
                "bin": number,
                "condition": bin_words(card_bin.condition, card.column[item.column]),
                "points": card_bin.points,
                "woe": card_bin.woe,
                "too_rare": card_bin.unseen,
            }
            for number, card_bin in enumerate(item.bins, 1)
        ]
        frames.append(frame_of_records(records).hstack(rates_by_rule(evaluation, table)))
    return frames


def regression(card: Scorecard) -> pl.DataFrame:
    """The first row, without a column, is the intercept."""
    records = [_term(coefficient=card.intercept, standard_error=card.intercept_error)]
    for item in card.characteristics:
        term = _term(coefficient=item.coefficient, standard_error=item.standard_error)
        records.append({"column": item.column, "iv": item.iv, **term})
    return frame_of_records(records, keys=["column", "iv", "coefficient", "standard_error", "p"])


def _term(*, coefficient: float, standard_error: float) -> dict[str, object]:
    p = 2 * normal_tail(abs(coefficient / standard_error))
    return {"coefficient": coefficient, "standard_error": standard_error, "p": p}


def dropped_columns(fitted: FittedCard) -> pl.DataFrame:
    records = [{"column": name, "reason": reason, "iv": fitted.iv[name]} for name, reason in fitted.dropped.items()]
    return frame_of_records(records, keys=["column", "reason", "iv"])
