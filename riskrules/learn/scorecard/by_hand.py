"""The bins that `scorecard.bins` sets for a column: cuts for a number, groups of categories otherwise."""

import math
from collections.abc import Sequence

from riskrules.core.errors import SettingError, suggest
from riskrules.learn.binning.bins import FIRST_CATEGORY_CODE, ColumnBins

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
