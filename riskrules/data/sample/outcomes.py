"""Reading the outcome column: which values are bad, good, classes or amounts."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from riskrules.config.schema import Target as TargetSettings
from riskrules.data.types.fields import Field
from riskrules.errors import InputError, SettingError, listing, suggest
from riskrules.model.base import Target
from riskrules.model.schema import Array, factorize, number_values
from riskrules.text import plain_number, spelling_key

MAX_CLASSES = 50
_MAX_VALUES = 1000


def value_key(text: str) -> str:
    """What 1, 1.0 and ' 1' share, and Bad and BAD."""
    key = spelling_key(text)
    try:
        return plain_number(float(key)) if key[-1:].isdigit() else key
    except ValueError:
        return key


def count_values(series: pl.Series, rows: Array) -> dict[str, int]:
    spellings, at = factorize(series)
    counts = np.bincount(at[rows], minlength=len(spellings)).tolist()
    return dict([(s, count) for s, count in zip(spellings, counts, strict=False) if count][:_MAX_VALUES])


def resolve_target(settings: TargetSettings, field: Field, counts: Mapping[str, int], missing: Sequence[str]) -> Target:
    """Check the config against the values in the column, and spell out what it left implicit."""
    blank = {"", *map(value_key, missing)}
    found: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda s: (-counts[s], s)):
        if value_key(spelling) not in blank:
            found.setdefault(value_key(spelling), spelling.strip())
    name, window = field.name, settings.window_months
    if settings.kind == "amount":
        if not field.is_number:
            raise SettingError(
                "target.kind", f"amount needs numbers, but column '{name}' holds {listing(found.values())}."
            )
        return Target(name, "amount", indeterminate=settings.indeterminate, storage="float", window_months=window)
    if not found:
        raise SettingError(
            "target.column", f"column '{name}' holds no outcome in any row that is kept. Check data.where."
        )
    unsure = {value_key(word) for word in settings.indeterminate}
    if settings.kind == "class":
        keys = sorted(found.keys() - unsure, key=lambda key: (float(key) if field.is_number else 0, key))
        if not 2 <= len(keys) <= MAX_CLASSES:
            raise SettingError(
                "target.kind",
                f"class takes 2 to {MAX_CLASSES} classes, and column '{name}' has {len(keys)}. For numbers use amount.",
            )
        storage = field.type if field.type in ("integer", "float", "boolean") else "text"
        classes = tuple(found[key] for key in keys)
        return Target(name, "class", (), (), settings.indeterminate, classes, storage, window)
    bad, good = _bad_and_good(settings, name, found, unsure)
    return Target(name, "default", bad, good, settings.indeterminate, window_months=window)


def _bad_and_good(
    settings: TargetSettings, name: str, found: dict[str, str], unsure: set[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    truth = {"1": "true", "0": "false", "true": "1", "false": "0"}

    def spelt(words: Sequence[str]) -> dict[str, str]:
        keys = [truth[k] if k not in found and truth.get(k) in found else k for k in map(value_key, words)]
        return {key: found.get(key, word) for key, word in zip(keys, words, strict=True)}

    bad, good, values = spelt(settings.bad), spelt(settings.good), listing(found.values(), 12)
    if twice := bad.keys() & good.keys() or (bad.keys() | good.keys()) & unsure:
        raise SettingError("target", f"{listing(sorted(twice))} is listed under two of bad, good and indeterminate.")
    if not bad:
        rest = found.keys() - unsure
        if not (rest <= {"0", "1"} or rest <= {"true", "false"}):
            raise SettingError(
                "target.bad",
                f"column '{name}' holds {values}. List the values that mean a default in target.bad and, if more than "
                "one value is left, the others in target.good or target.indeterminate. For classes or amounts, set "
                "target.kind.",
            )
        bad = {key: found[key] for key in sorted(rest - good.keys() if good else rest & {"1", "true"})}
    elif not bad.keys() & found.keys() and len(found) > 1:
        mend = suggest(settings.bad[0], found.values())
        raise SettingError("target.bad", f"column '{name}' never holds {listing(settings.bad)}. {mend}")
    left = [key for key in found if key not in bad and key not in good and key not in unsure]
    if len(left) > (not good):
        raise SettingError(
            "target.good",
            f"column '{name}' holds values that the config does not explain: {listing((found[k] for k in left), 12)}. "
            "List each under target.good, target.bad or target.indeterminate.",
            (found[key] for key in left),
        )
    good |= {key: found[key] for key in left}
    if not (bad.keys() & found.keys() and good.keys() & found.keys()):
        raise SettingError(
            "target.column",
            f"column '{name}' has only one class ({values}), and rules need both good and bad loans. Check "
            "target.bad, target.good and data.where.",
        )
    return tuple(bad.values()), tuple(good.values())


def outcomes(
    series: pl.Series, target: Target, missing: Sequence[str], rows: Array | None = None
) -> tuple[Array, Array]:
    """Each row's outcome (NaN without one), and whether it is indeterminate. Values in `rows` must be known."""
    unsure = {value_key(word) for word in target.indeterminate}
    if target.kind == "amount":
        y = number_values(series)
        is_unsure = np.isin(y, pl.Series(list(unsure), dtype=pl.String).cast(pl.Float64, strict=False).to_numpy())
        if (np.abs(y) > 1e100).any():
            raise InputError(f"Column '{target.column}' holds an infinite amount. Mend it, or drop it with data.where.")
        return np.where(is_unsure, np.nan, y), is_unsure
    groups = [[word] for word in target.classes] or [list(target.good), list(target.bad)]
    meaning = {value_key(word): float(k) for k, words in enumerate(groups) for word in words}
    meaning |= {
        b: meaning[a]
        for pair in ("0 false", "1 true")
        for a, b in (pair.split(), pair.split()[::-1])
        if a in meaning and b not in meaning
    }
    meaning |= dict.fromkeys(("", *map(value_key, missing)), np.nan) | dict.fromkeys(unsure, -1.0)
    spellings, at = factorize(series)
    coded = np.array([*(meaning.get(value_key(s), -2.0) for s in spellings), np.nan]).take(at)
    if rows is not None and (unknown := np.unique(at[rows & (coded == -2)])).size:
        raise InputError(
            f"Column '{target.column}' holds outcomes that the model does not know: "
            f"{listing(spellings[i] for i in unknown)}. It knows {listing(w for words in groups for w in words)}. "
            "Blank the others, or map them to these."
        )
    return np.where(coded < 0, np.nan, coded), coded == -1
