"""Reading the outcome column: which values are bad, good, classes or amounts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from riskrules.config.schema import TargetSettings
from riskrules.core.errors import InputError, SettingError, listing, suggest
from riskrules.core.types import Array
from riskrules.data.types.numbers import BLANK_MARKERS, number_key
from riskrules.model.schema import factorize, number_values
from riskrules.model.spec import Field, Target
from riskrules.model.spellings import code_key, match_spellings, value_key

MAX_CLASSES = 50
# What the outcome column that is derived from target.bad_when and good_when holds.
BAD = "bad"
GOOD = "good"
NEITHER = "neither"
BOTH = "both"

_MAX_VALUES = 1000
# What a cell can mean besides a class, whose meaning is its position.
_BLANK = -1
_INDETERMINATE = -2
_UNKNOWN = -3
_SAME_TRUTH = {"1": "true", "0": "false", "true": "1", "false": "0"}


class UnexplainedOutcomes(SettingError):
    """`counts` holds each value that is neither bad, good nor indeterminate in the config, with its rows."""

    def __init__(self, column: str, counts: Mapping[str, int]) -> None:
        shown = [f"'{value[:60]}' ({count:,} rows)" for value, count in list(counts.items())[:12]]
        more = f" and {len(counts) - 12:,} more" if len(counts) > 12 else ""
        super().__init__(
            "target.good",
            f"column '{column}' holds values that the config does not explain: {', '.join(shown)}{more}. "
            "List each under target.good, target.bad or target.indeterminate.",
        )
        self.counts = counts
        self.args = (column, counts)  # so that it survives a trip between processes


def count_values(cells: pl.Series, is_kept: Array) -> dict[str, int]:
    """The kept rows of each spelling that has any, up to a limit that no list of outcomes reaches."""
    spellings, spelling_of_row = factorize(cells)
    kept = spelling_of_row if is_kept.all() else spelling_of_row[is_kept]
    counts = np.bincount(kept, minlength=len(spellings)).tolist()
    # Blanks are counted after the last spelling, and so drop out here.
    found = [(spelling, count) for spelling, count in zip(spellings, counts, strict=False) if count]
    return dict(found[:_MAX_VALUES])


class _OutcomeValues:
    """The outcomes in a column, by the key that the spellings of one value share; the most frequent first."""

    def __init__(self, field: Field, counts: Mapping[str, int], missing: Sequence[str]) -> None:
        self.column = field.name
        self.key_of = value_key if field.is_number else code_key
        self.spellings: dict[str, str] = {}  # the commonest of each
        self.rows: Counter[str] = Counter()
        blank_keys = {"", *map(self.key_of, missing)}
        for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
            key = self.key_of(spelling)
            if key not in blank_keys:
                self.spellings.setdefault(key, spelling.strip())
                self.rows[key] += counts[spelling]

    def named(self, words: Sequence[str]) -> dict[str, str]:
        """The config's words by key, spelt as in the column where it holds them. 1 and true stand for each other."""
        named = {}
        for word in words:
            key = self.key_of(word)
            if key not in self.spellings and _SAME_TRUTH.get(key) in self.spellings:
                key = _SAME_TRUTH[key]
            named[key] = self.spellings.get(key, word)
        return named

    def holds_any(self, keys: Iterable[str]) -> bool:
        return any(key in self.spellings for key in keys)

    def listing(self, limit: int = 12) -> str:
        return listing(self.spellings.values(), limit)


def resolve_target(settings: TargetSettings, field: Field, counts: Mapping[str, int], missing: Sequence[str]) -> Target:
    """Check the config against the rows of each value in the column, and spell out what it left implicit."""
    if settings.bad_when:
        return _derived_target(settings, counts)
    values = _OutcomeValues(field, counts, missing)
    name = field.name
    target_with = partial(
        Target, name, settings.kind, indeterminate=settings.indeterminate, window_months=settings.window_months
    )
    if settings.kind == "amount":
        if not field.is_number:
            raise SettingError("target.kind", f"amount needs numbers, but column '{name}' holds {values.listing(6)}.")
        return target_with(storage="float")
    if not values.spellings:
        raise SettingError(
            "target.column", f"column '{name}' holds no outcome in any row that is kept. Check data.where."
        )
    indeterminate = set(map(values.key_of, settings.indeterminate))
    if settings.kind == "class":
        storage = field.type if field.type in ("integer", "float", "boolean") else "text"
        return target_with(classes=_classes(values, indeterminate, are_numbers=field.is_number), storage=storage)
    bad, good = _bad_and_good(settings, values, indeterminate)
    return target_with(bad=bad, good=good)


def _derived_target(settings: TargetSettings, counts: Mapping[str, int]) -> Target:
    if BOTH in counts:
        raise SettingError(
            "target.good_when",
            f"{counts[BOTH]:,} rows meet both target.bad_when and target.good_when. Make the two exclude each other.",
        )
    needs = "and rules need both good and bad loans. Check it, and data.where."
    if BAD not in counts:
        raise SettingError("target.bad_when", f"{settings.bad_when!r} holds in no row that is kept, {needs}")
    if GOOD not in counts and settings.good_when:
        raise SettingError("target.good_when", f"{settings.good_when!r} holds in no row that is kept, {needs}")
    if GOOD not in counts:
        raise SettingError(
            "target.bad_when",
            f"{settings.bad_when!r} is false in no row that is kept, {needs} A blank gives no outcome; if it means "
            "no default, say so, as in coalesce(days_late, 0) > 90.",
        )
    return Target(
        settings.outcome, bad=(BAD,), good=(GOOD,), indeterminate=(NEITHER,), window_months=settings.window_months
    )


def _classes(values: _OutcomeValues, indeterminate: set[str], are_numbers: bool) -> tuple[str, ...]:
    """Their spellings, in order."""
    keys = sorted(values.spellings.keys() - indeterminate)
    if are_numbers:
        keys.sort(key=float)
    if not 2 <= len(keys) <= MAX_CLASSES:
        raise SettingError(
            "target.kind",
            f"class takes 2 to {MAX_CLASSES} classes, and column '{values.column}' has {len(keys)}. "
            "For numbers use amount.",
        )
    return tuple(values.spellings[key] for key in keys)


def _bad_and_good(
    settings: TargetSettings, values: _OutcomeValues, indeterminate: set[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The spellings of the bad values and of the good ones. Raises unless every value in the column is explained."""
    found = values.spellings
    bad = values.named(settings.bad)
    good = values.named(settings.good)
    listed_twice = (bad.keys() & good.keys()) or ((bad.keys() | good.keys()) & indeterminate)
    if listed_twice:
        raise SettingError(
            "target", f"{listing(sorted(listed_twice))} is listed under two of bad, good and indeterminate."
        )
    if not bad:
        bad = _implied_bad(values, good, indeterminate)
    elif not values.holds_any(bad) and len(found) > 1:
        mend = suggest(settings.bad[0], found.values())
        raise SettingError("target.bad", f"column '{values.column}' never holds {listing(settings.bad)}. {mend}")

    unlisted = [key for key in found if key not in bad and key not in good and key not in indeterminate]
    if len(unlisted) == 1 and not good:
        # One value may go without saying, as the good one.
        good = {key: found[key] for key in unlisted}
    elif unlisted:
        raise UnexplainedOutcomes(values.column, {found[key]: values.rows[key] for key in unlisted})
    if not values.holds_any(bad) or not values.holds_any(good):
        raise SettingError(
            "target.column",
            f"column '{values.column}' has only one class ({values.listing()}), and rules need both good and bad "
            "loans. Check target.bad, target.good and data.where.",
        )
    return tuple(bad.values()), tuple(good.values())


def _implied_bad(values: _OutcomeValues, good: Mapping[str, str], indeterminate: set[str]) -> dict[str, str]:
    """Without target.bad the column must be a flag. Its bad value is the one that is not good, or else 1 or true."""
    keys = values.spellings.keys() - indeterminate
    if not (keys <= {"0", "1"} or keys <= {"true", "false"}):
        raise SettingError(
            "target.bad",
            f"column '{values.column}' holds {values.listing()}. List the values that mean a default in target.bad "
            "and, if more than one value is left, the others in target.good or target.indeterminate. For classes or "
            "amounts, set target.kind.",
        )
    bad_keys = keys - good.keys() if good else keys & {"1", "true"}
    return {key: values.spellings[key] for key in sorted(bad_keys)}


def outcomes(cells: pl.Series, target: Target, missing: Sequence[str], is_kept: Array) -> tuple[Array, Array]:
    """Each row's outcome (NaN without one), and whether it is indeterminate. A kept row's value must be known."""
    if target.kind == "amount":
        return _amounts(cells, target)
    words_by_class = [(word,) for word in target.classes] if target.classes else [target.good, target.bad]
    known = {word: position for position, words in enumerate(words_by_class) for word in words}
    known |= dict.fromkeys(("", *missing), _BLANK)
    known |= dict.fromkeys(target.indeterminate, _INDETERMINATE)

    spellings, spelling_of_row = factorize(cells)
    meanings = np.array([*_meanings(spellings, known), _BLANK], np.int8)
    meaning = meanings.take(spelling_of_row)
    unknown = np.unique(spelling_of_row[is_kept & (meaning == _UNKNOWN)])
    if unknown.size:
        found = listing(spellings[position] for position in unknown)
        expected = listing(word for words in words_by_class for word in words)
        raise InputError(
            f"Column '{target.column}' holds outcomes that the model does not know: {found}. It knows {expected}. "
            "Blank the others, or map them to these."
        )
    return np.where(meaning < 0, np.nan, meaning), meaning == _INDETERMINATE


def _amounts(cells: pl.Series, target: Target) -> tuple[Array, Array]:
    amounts = number_values(cells)
    if (np.abs(amounts) > 1e100).any():
        raise InputError(f"Column '{target.column}' holds an infinite amount. Mend it, or drop it with data.where.")
    indeterminate = pl.Series(target.indeterminate, dtype=pl.String).cast(pl.Float64, strict=False)
    is_indeterminate = np.isin(amounts, indeterminate.to_numpy())
    return np.where(is_indeterminate, np.nan, amounts), is_indeterminate


def _meanings(spellings: Sequence[str], known: dict[str, int]) -> list[int]:
    """What each spelling means: a class's position, a blank, an indeterminate outcome, or nothing known."""
    matched = match_spellings(spellings, known, partial(number_key, decimal="."))
    meanings = []
    for spelling, meaning in zip(spellings, matched, strict=True):
        if meaning is None:
            # A word such as None is a blank only where it is no outcome.
            meaning = _BLANK if code_key(spelling) in BLANK_MARKERS else _UNKNOWN
        meanings.append(meaning)
    return meanings
