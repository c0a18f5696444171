"""Reading the outcome column: which values are bad, good, classes or amounts."""

from collections import Counter
from collections.abc import Mapping, Sequence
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
_MAX_VALUES = 1000
# What a cell can mean besides a class, whose meaning is its position.
_BLANK, _INDETERMINATE, _UNKNOWN = -1, -2, -3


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


def count_values(series: pl.Series, rows: Array) -> dict[str, int]:
    spellings, at = factorize(series)
    counts = np.bincount(at[rows], minlength=len(spellings)).tolist()
    return dict([(s, count) for s, count in zip(spellings, counts, strict=False) if count][:_MAX_VALUES])


class _Values:
    """The outcomes in a column, by the key that the spellings of one value share; the most frequent first."""

    def __init__(self, field: Field, counts: Mapping[str, int], missing: Sequence[str]) -> None:
        self.column = field.name
        self.key = value_key if field.is_number else code_key
        self.spelling: dict[str, str] = {}
        self.rows: Counter[str] = Counter()
        blank = {"", *map(self.key, missing)}
        for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
            if (key := self.key(spelling)) not in blank:
                self.spelling.setdefault(key, spelling.strip())
                self.rows[key] += counts[spelling]

    def named(self, words: Sequence[str]) -> dict[str, str]:
        """The config's words, spelt as in the column where it holds them. 1 and true stand for each other."""
        twins = {"1": "true", "0": "false", "true": "1", "false": "0"}
        keys = [
            twins[key] if key not in self.spelling and twins.get(key) in self.spelling else key
            for key in map(self.key, words)
        ]
        return {key: self.spelling.get(key, word) for key, word in zip(keys, words, strict=True)}


def resolve_target(settings: TargetSettings, field: Field, counts: Mapping[str, int], missing: Sequence[str]) -> Target:
    """Check the config against the values in the column, and spell out what it left implicit."""
    values = _Values(field, counts, missing)
    name = field.name
    target = partial(
        Target, name, settings.kind, indeterminate=settings.indeterminate, window_months=settings.window_months
    )
    if settings.kind == "amount":
        if not field.is_number:
            found = listing(values.spelling.values())
            raise SettingError("target.kind", f"amount needs numbers, but column '{name}' holds {found}.")
        return target(storage="float")
    if not values.spelling:
        raise SettingError(
            "target.column", f"column '{name}' holds no outcome in any row that is kept. Check data.where."
        )
    unsure = set(map(values.key, settings.indeterminate))
    if settings.kind == "class":
        keys = sorted(values.spelling.keys() - unsure, key=lambda key: (float(key) if field.is_number else 0, key))
        if not 2 <= len(keys) <= MAX_CLASSES:
            raise SettingError(
                "target.kind",
                f"class takes 2 to {MAX_CLASSES} classes, and column '{name}' has {len(keys)}. For numbers use amount.",
            )
        storage = field.type if field.type in ("integer", "float", "boolean") else "text"
        return target(classes=tuple(values.spelling[key] for key in keys), storage=storage)
    bad, good = _bad_and_good(settings, values, unsure)
    return target(bad=bad, good=good)


def _bad_and_good(
    settings: TargetSettings, values: _Values, unsure: set[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    name = values.column
    found = values.spelling
    bad = values.named(settings.bad)
    good = values.named(settings.good)
    shown = listing(found.values(), 12)
    if twice := bad.keys() & good.keys() or (bad.keys() | good.keys()) & unsure:
        raise SettingError("target", f"{listing(sorted(twice))} is listed under two of bad, good and indeterminate.")
    if not bad:
        rest = found.keys() - unsure
        if not (rest <= {"0", "1"} or rest <= {"true", "false"}):
            raise SettingError(
                "target.bad",
                f"column '{name}' holds {shown}. List the values that mean a default in target.bad and, if more than "
                "one value is left, the others in target.good or target.indeterminate. For classes or amounts, set "
                "target.kind.",
            )
        bad = {key: found[key] for key in sorted(rest - good.keys() if good else rest & {"1", "true"})}
    elif not bad.keys() & found.keys() and len(found) > 1:
        mend = suggest(settings.bad[0], found.values())
        raise SettingError("target.bad", f"column '{name}' never holds {listing(settings.bad)}. {mend}")
    left = [key for key in found if key not in bad and key not in good and key not in unsure]
    # One value may go without saying, as the good one.
    if len(left) > (0 if good else 1):
        raise UnexplainedOutcomes(name, {found[key]: values.rows[key] for key in left})
    good |= {key: found[key] for key in left}
    if not (bad.keys() & found.keys() and good.keys() & found.keys()):
        raise SettingError(
            "target.column",
            f"column '{name}' has only one class ({shown}), and rules need both good and bad loans. Check "
            "target.bad, target.good and data.where.",
        )
    return tuple(bad.values()), tuple(good.values())


def outcomes(series: pl.Series, target: Target, missing: Sequence[str], rows: Array) -> tuple[Array, Array]:
    """Each row's outcome (NaN without one), and whether it is indeterminate. Values in `rows` must be known."""
    if target.kind == "amount":
        y = number_values(series)
        unsure = pl.Series(target.indeterminate, dtype=pl.String).cast(pl.Float64, strict=False)
        is_unsure = np.isin(y, unsure.to_numpy())
        if (np.abs(y) > 1e100).any():
            raise InputError(f"Column '{target.column}' holds an infinite amount. Mend it, or drop it with data.where.")
        return np.where(is_unsure, np.nan, y), is_unsure
    groups: list[tuple[str, ...]] = [(word,) for word in target.classes] or [target.good, target.bad]
    known = {word: position for position, words in enumerate(groups) for word in words}
    known |= dict.fromkeys(("", *missing), _BLANK) | dict.fromkeys(target.indeterminate, _INDETERMINATE)
    spellings, at = factorize(series)
    found = match_spellings(spellings, known, partial(number_key, decimal="."))
    # A word such as None is a blank only where it is no outcome.
    meanings = [
        (_BLANK if code_key(spelling) in BLANK_MARKERS else _UNKNOWN) if meaning is None else meaning
        for spelling, meaning in zip(spellings, found, strict=True)
    ]
    coded = np.array([*meanings, _BLANK], float).take(at)
    if (unknown := np.unique(at[rows & (coded == _UNKNOWN)])).size:
        raise InputError(
            f"Column '{target.column}' holds outcomes that the model does not know: "
            f"{listing(spellings[i] for i in unknown)}. It knows {listing(w for words in groups for w in words)}. "
            "Blank the others, or map them to these."
        )
    return np.where(coded < 0, np.nan, coded), coded == _INDETERMINATE
