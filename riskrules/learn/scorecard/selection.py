"""Which columns go on the card, and their coefficients in a logistic regression on WoE."""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from riskrules.config.schema import ScorecardSettings
from riskrules.core.names import sounds_like_age
from riskrules.core.text import NotAssessed, T, Text
from riskrules.core.types import Array
from riskrules.learn.binning.binned_rows import BinnedRows
from riskrules.learn.binning.bins import ColumnBins
from riskrules.learn.scorecard.card_regression import CardRegression, Estimate
from riskrules.learn.scorecard.merging import Grouping

NO_COLUMN = T("no column carries enough information for a scorecard")
REVERSED = T("beside the other columns, its points would run against its bad rates")
ONE_BIN = T("it has one bin, or bins that do not differ in risk")

# Whatever the settings allow, a column without information and a copy of a column have no coefficient.
_NO_INFORMATION = 1e-12
_COPY_CORRELATION = 0.999999
# Points for an age that mere noise has shaped are unlawful where they cost the elderly. Noise seldom reaches this.
_CLEAR_STRENGTH = 12


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A column that is offered to the card."""

    position: int  # among the columns of the training rows
    binned: ColumnBins
    grouping: Grouping

    @property
    def name(self) -> str:
        return self.binned.column.name

    @property
    def tells_nothing(self) -> bool:
        has_rows = [group.rows > 0 for group in self.grouping.groups]
        return self.grouping.iv < _NO_INFORMATION or np.ptp(self.grouping.woe[has_rows]) == 0

    def by_row(self, by_group: Array, block: BinnedRows) -> Array:
        """The value of each row's group."""
        return by_group[self.grouping.group_of_code].take(block.codes[:, self.position])


@dataclass(frozen=True, kw_only=True)
class Selection:
    columns: list[Candidate]  # on the card, in the order of the columns
    intercept: Estimate
    coefficients: dict[str, Estimate]  # of each of them that is not neutral
    neutral: dict[str, Text]  # why a column that scorecard.keep holds on the card gives all loans the same points
    dropped: dict[str, Text]  # the reason for each column that is not on the card


def select_columns(
    candidates: Sequence[Candidate], block: BinnedRows, settings: ScorecardSettings, *, significance: float
) -> Selection:
    """Fill the card with the kept columns and then those of the highest IV.

    One at a time, a column whose coefficient has the wrong sign or cannot be told from zero makes room for the next.
    """
    dropped = unfit_columns(candidates, settings, significance=significance)
    offered = [candidate for candidate in candidates if candidate.name not in dropped]
    neutral = {candidate.name: ONE_BIN for candidate in offered if candidate.tells_nothing}
    waiting = deque(best_first([own for own in offered if own.name not in neutral], keep=settings.keep))
    regression = CardRegression(block, capacity=min(len(waiting), settings.max_columns))
    columns: list[Candidate] = []

    def leave_out(index: int, reason: Text) -> None:
        regression.remove(index)
        name = columns.pop(index).name
        (neutral if name in settings.keep else dropped)[name] = reason

    while True:
        while waiting and len(columns) + len(neutral) < settings.max_columns:
            candidate = waiting.popleft()
            columns.append(candidate)
            regression.add(candidate.by_row(candidate.grouping.woe, block))
            objection = _correlation_objection(regression, columns, settings)
            if objection:
                leave_out(len(columns) - 1, objection)
        if not columns:
            raise NotAssessed(NO_COLUMN)
        regression.fit()
        weakest = weakest_column(regression, columns, keep=settings.keep, significance=significance)
        if weakest is None:
            break
        leave_out(*weakest)
    for candidate in waiting:
        dropped[candidate.name] = card_is_full(settings)

    intercept, *coefficients = regression.estimates()
    return Selection(
        columns=[candidate for candidate in candidates if candidate.name not in dropped],
        intercept=intercept,
        coefficients=dict(zip([candidate.name for candidate in columns], coefficients, strict=True)),
        neutral=neutral,
        dropped=dropped,
    )


def best_first(candidates: Sequence[Candidate], *, keep: Collection[str]) -> list[Candidate]:
    """The kept columns, then the others; each by IV."""
    # Rounded, so that equal IVs keep the order of the columns.
    return sorted(candidates, key=lambda candidate: (candidate.name not in keep, -round(candidate.grouping.iv, 12)))


def card_is_full(settings: ScorecardSettings) -> Text:
    if settings.keep:
        return T("the card already has {count} kept or stronger columns", count=settings.max_columns)
    return T("the card already has {count} stronger columns", count=settings.max_columns)


def unfit_columns(
    candidates: Sequence[Candidate], settings: ScorecardSettings, *, significance: float
) -> dict[str, Text]:
    """The columns that are excluded or say too little on their own, each with the reason.

    WoE that was fitted to noise gets a coefficient near -1 on the same rows, and passes the regression's test. So the
    bins must first pass a test of their own, which allows for all that was fitted in them.
    """
    unfit = {}
    for candidate in candidates:
        name = candidate.name
        if name in settings.keep:
            continue
        iv = candidate.grouping.iv
        is_by_hand = name in settings.bins and settings.bins[name].sets_bins
        is_unclear_age = sounds_like_age(name) and not is_by_hand and candidate.grouping.strength <= _CLEAR_STRENGTH
        if name in settings.exclude:
            unfit[name] = T("it is listed in scorecard.exclude")
        elif iv < max(settings.min_iv, _NO_INFORMATION):
            unfit[name] = T("IV {iv:.4f} is under {limit:g}", iv=iv, limit=settings.min_iv)
        elif candidate.tells_nothing:
            unfit[name] = ONE_BIN
        elif candidate.grouping.p_value > significance or is_unclear_age:
            unfit[name] = T("IV {iv:.4f} is no more than chance gives with these bins", iv=iv)
    return unfit


def _correlation_objection(
    regression: CardRegression, columns: Sequence[Candidate], settings: ScorecardSettings
) -> Text | None:
    """Against the column that was added last. A kept one may correlate, but cannot be a copy."""
    correlations = regression.correlations_of_last()
    limit = 1 if columns[-1].name in settings.keep else settings.max_correlation
    if correlations.max(initial=0) <= min(limit, _COPY_CORRELATION):
        return None
    twin = columns[int(correlations.argmax())].name
    if twin in settings.keep:
        return T("its WoE correlates {value:.2f} with the kept {twin}", value=correlations.max(), twin=twin)
    return T("its WoE correlates {value:.2f} with the stronger {twin}", value=correlations.max(), twin=twin)


def weakest_column(
    regression: CardRegression, columns: Sequence[Candidate], *, keep: Collection[str], significance: float
) -> tuple[int, Text] | None:
    """The index of the next column to leave the fitted regression, and why; None if all may stay.

    A kept column leaves only for its sign, and only after the others, whose going may mend that.
    """
    z_scores = regression.z_scores
    free = [index for index, candidate in enumerate(columns) if candidate.name not in keep]
    reversed_free = [index for index in free if z_scores[index] >= 0]
    if reversed_free:
        return max(reversed_free, key=z_scores.__getitem__), REVERSED

    p_values = {index: regression.p_value(index) for index in free}
    if max(p_values.values(), default=0) > significance:
        index = max(p_values, key=p_values.__getitem__)
        reason = T(
            "its coefficient cannot be told from zero: p is {p:.3f}, above {level:g}",
            p=p_values[index],
            level=significance,
        )
        return index, reason
    return (int(z_scores.argmax()), REVERSED) if z_scores.max() >= 0 else None
