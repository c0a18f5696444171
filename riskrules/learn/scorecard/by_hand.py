"""What `scorecard.bins` sets for a column: cuts or groups of categories, and the bins that blanks and codes join."""

from collections.abc import Sequence

import numpy as np

from riskrules.config.fields import key_form
from riskrules.config.model_settings import BLANK_WORD, HandBins
from riskrules.core.errors import SettingError
from riskrules.core.text import T, joined
from riskrules.core.types import Array
from riskrules.learn.binning.bins import BLANK_CODE, FIRST_CATEGORY_CODE, ColumnBins
from riskrules.learn.hand_cuts import (
    category_code,
    cut_codes,
    cut_name,
    cut_words,
    number_in,
    special_code,
    training_range,
)
from riskrules.learn.scorecard.groups import Group

# In a group, these mean the blanks too, unless a category has that name.
_BLANK_WORDS = (BLANK_WORD, "blank", "blanks", "missing")


def _key(binned: ColumnBins) -> str:
    return f"scorecard.bins.{binned.column.name}"


def hand_cuts(binned: ColumnBins, setting: HandBins) -> list[int]:
    """The last code below each cut of a number or an ordered column."""
    if binned.column.is_number or setting.groups is None:
        return cut_codes(binned, cut_words(setting), key=_key(binned))
    named = _named_groups(binned, setting)
    for codes in named:
        skipped = sorted(set(range(min(codes), max(codes))) - set(codes))
        if skipped:
            raise SettingError(
                _key(binned),
                f"the column is ordered, so a group holds neighbouring levels, but one skips "
                f"{cut_name(binned, skipped[0])}. Add that level, or remove the order.",
            )
    # Levels that are not named stay together with their unnamed neighbours.
    ends = {end for codes in named for end in (min(codes) - 1, max(codes))}
    return sorted(ends - {binned.listed - 1, binned.width - 1})


def hand_groups(binned: ColumnBins, setting: HandBins) -> list[list[int]]:
    """The codes in each group of a category column. The categories that are not named form a last group."""
    groups = _named_groups(binned, setting)
    unnamed = set(range(FIRST_CATEGORY_CODE, binned.width)).difference(*groups)
    return [*groups, sorted(unnamed)] if unnamed else groups


def _group_words(setting: HandBins) -> Sequence[Sequence[str]]:
    """In a plain list, each category is a group."""
    return setting.groups or [[word] for word in setting.cuts or ()]


def _means_blank(binned: ColumnBins, word: str) -> bool:
    return key_form(word) in _BLANK_WORDS and binned.code_of(word) is None


def _named_groups(binned: ColumnBins, setting: HandBins) -> list[list[int]]:
    named = set()
    groups = []
    for words in _group_words(setting):
        codes = []
        for word in words:
            if _means_blank(binned, word):
                continue
            code = category_code(binned, word, key=_key(binned))
            if code in named:
                raise SettingError(_key(binned), f"'{word}' is in two groups. Keep one.")
            named.add(code)
            codes.append(code)
        groups.append(codes)
    return [codes for codes in groups if codes]


def hand_joins(binned: ColumnBins, setting: HandBins, main: Sequence[Group]) -> dict[int, int]:
    """For the blank and each special code that the setting places: the position in `main` of the group it joins."""
    key = _key(binned)
    places = [] if setting.blanks is None else [(BLANK_CODE, setting.blanks, f"{key}.blanks")]
    for word, place in setting.codes.items():
        code_key = f"{key}.codes.{word}"
        places.append((special_code(binned, word, key=code_key), place, code_key))
    for words in setting.groups or ():
        categories = [word for word in words if not _means_blank(binned, word)]
        if 0 < len(categories) < len(words):
            places.append((BLANK_CODE, categories[0], key))

    joins: dict[int, int] = {}
    for code, place, place_key in places:
        position = _position(binned, place, main, key=place_key)
        if joins.setdefault(code, position) != position:
            raise SettingError(key, f"it puts {'blanks' if code == BLANK_CODE else 'a code'} in two bins. Keep one.")
    return joins


def _position(binned: ColumnBins, place: str, main: Sequence[Group], *, key: str) -> int:
    """Of the group that a place means: first, last, or the one that holds this value."""
    if not main:
        raise SettingError(key, "the column has no bin to join, since all its categories are too rare.")
    is_category = not binned.column.is_number and binned.code_of(place) is not None
    if key_form(place) in ("first", "last") and not is_category:
        if not binned.has_ranges:
            raise SettingError(key, "categories have no first or last. Name one of the group that blanks should join.")
        return 0 if key_form(place) == "first" else len(main) - 1
    if binned.column.is_number:
        number = number_in(place)
        if number is None or number in binned.column.special:
            raise SettingError(key, f"'{place}' is no place. Write first, last, or a number inside the range.")
        code = binned.code_up_to(number)
    else:
        code = category_code(binned, place, key=key)
    return next(position for position, group in enumerate(main) if code in group.codes)


def check_inside_data(binned: ColumnBins, ranges: Sequence[Group]) -> None:
    """Raise if a cut lies outside the training values."""
    rows_below = np.cumsum([group.rows for group in ranges])
    outside = [
        cut_name(binned, max(group.codes))
        for group, rows in zip(ranges[:-1], rows_below, strict=False)
        if rows in (0, rows_below[-1])
    ]
    if outside:
        raise SettingError(
            _key(binned),
            T(
                "no training row lies on one side of {cuts}: {range}. Check the unit, or remove the cut.",
                cuts=joined(outside),
                range=training_range(binned.column),
            ),
        )


def check_monotone(binned: ColumnBins, ranges: Sequence[Group], *, woe: Array, direction: int) -> None:
    """Raise if the points would run against a monotone column."""
    if not (np.diff(woe) * direction > 0).any():
        return
    cuts = [cut_name(binned, max(group.codes)) for group in ranges[:-1]]
    names = [*(T("up to {cut}", cut=cut) for cut in cuts), T("above {cut}", cut=cuts[-1])]
    rates = [
        T("{range}: {rate:.1%} of {rows:,.0f}", range=name, rate=group.rate, rows=group.rows)
        for name, group in zip(names, ranges, strict=True)
    ]
    cause = T("these bins do not show it")
    if not (np.diff([group.rate for group in ranges]) * direction < 0).any():
        cause = T("a bin is too thin to earn more than neutral points, which breaks their order")
    elif any(min(group.codes) < binned.listed for group in ranges):
        cause = T("with the blanks or codes that join them, these bins do not show it")
    problem = T(
        "the column is monotone {direction}, but {cause}. "
        "The default rates and training rows are {rates}. Merge bins, or remove monotone.",
        direction=T("increasing") if direction > 0 else T("decreasing"),
        cause=cause,
        rates=joined(rates, T("; ")),
    )
    raise SettingError(_key(binned), problem)
