"""The bins that `scorecard.bins` sets for a column: cuts for a number, groups of categories otherwise."""

import math
from collections.abc import Sequence

import numpy as np

from riskrules.core.errors import SettingError, suggest
from riskrules.core.text import plain_number
from riskrules.core.types import Array
from riskrules.learn.binning.bins import FIRST_CATEGORY_CODE, ColumnBins
from riskrules.learn.scorecard.groups import Group

# One column's setting. The config holds [20, 35] as [["20"], ["35"]].
HandBins = Sequence[Sequence[str]]


def hand_cuts(name: str, setting: HandBins) -> list[float]:
    """The cuts of the number column `name`."""
    not_cuts = SettingError(f"scorecard.bins.{name}", "a number column takes a list of cuts, such as [20, 35].")
    try:
        cuts = [float(word) for words in setting for word in words]
    except ValueError:
        raise not_cuts from None
    if not all(map(math.isfinite, cuts)):
        raise not_cuts
    return cuts


def check_hand_ranges(
    binned: ColumnBins, setting: HandBins, *, ranges: Sequence[Group], woe: Array, direction: int
) -> None:
    """Raise if a cut lies outside the training values, or if the points would run against a monotone column."""
    column = binned.column
    key = f"scorecard.bins.{column.name}"
    cuts = sorted(set(hand_cuts(column.name, setting)))
    rows_below = np.cumsum([group.rows for group in ranges])
    outside = [cut for cut, rows in zip(cuts, rows_below, strict=False) if rows in (0, rows_below[-1])]
    if outside:
        values = "it has no value in training"
        if column.low is not None and column.high is not None:
            values = f"its training values lie within {plain_number(column.low)} to {plain_number(column.high)}"
        raise SettingError(
            key,
            f"no training row lies on one side of {', '.join(map(plain_number, outside))}: {values}. "
            "Check the unit, or remove the cut.",
        )
    if (np.diff(woe) * direction > 0).any():
        names = [f"up to {plain_number(cut)}" for cut in cuts] + [f"above {plain_number(cuts[-1])}"]
        rates = [f"{name}: {group.rate:.1%} of {group.rows:,.0f}" for name, group in zip(names, ranges, strict=True)]
        cause = "these bins do not show it"
        if not (np.diff([group.rate for group in ranges]) * direction < 0).any():
            cause = "a bin is too thin to earn more than neutral points, which breaks their order"
        raise SettingError(
            key,
            f"the column is monotone {'increasing' if direction > 0 else 'decreasing'}, but {cause}. "
            f"The default rates and training rows are {'; '.join(rates)}. Merge bins, or remove monotone.",
        )


def hand_groups(binned: ColumnBins, setting: HandBins) -> list[list[int]]:
    """The codes in each group of a category column. The categories that are not named form a last group."""
    key = f"scorecard.bins.{binned.column.name}"
    unnamed = set(range(FIRST_CATEGORY_CODE, binned.width))
    groups = []
    for words in setting:
        codes = []
        for word in words:
            code = binned.code_of(word)
            if code is None:
                labels = [category.label for category in binned.column.categories]
                raise SettingError(key, f"'{word}' is unknown or too rare. {suggest(word, labels)}")
            if code not in unnamed:
                raise SettingError(key, f"'{word}' is in two groups. Keep one.")
            unnamed.remove(code)
            codes.append(code)
        groups.append(codes)
    groups.append(sorted(unnamed))
    return [codes for codes in groups if codes]
