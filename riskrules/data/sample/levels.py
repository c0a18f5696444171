"""The levels of ordered categories: those that the config lists or, in natural order, those of the training rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskrules.core.blocks import add
from riskrules.core.errors import SettingError, listing
from riskrules.core.ordering import has_natural_order, natural_order
from riskrules.core.samples import ROW_STATUSES, TRAIN, Batch
from riskrules.core.text import spelling_key
from riskrules.core.types import Array
from riskrules.data.sample.loans import Loans
from riskrules.data.types.numbers import BLANK_MARKERS, number_key
from riskrules.model.schema import BLANK, Category, Column, factorize, spell
from riskrules.model.spellings import code_key, match_spellings, truth_of

MOST_LEVELS = 250
_MOST_SPELLINGS = 20 * MOST_LEVELS
_FILTERED = ROW_STATUSES.index("filtered")


@dataclass(frozen=True)
class _Spellings:
    """One column's rows by spelling."""

    training: Counter[str]
    kept: Counter[str]  # all rows that data.where keeps

    def __add__(self, other: "_Spellings") -> "_Spellings":
        return _Spellings(training=self.training + other.training, kept=self.kept + other.kept)


def with_levels(columns: Sequence[Column], loans: Loans) -> list[Column]:
    """The columns, of which those that are ordered now have their levels as categories."""
    names = [column.name for column in columns if column.is_ordered]
    if not names:
        return list(columns)
    held = loans.batches(names).reduce(lambda batch: {name: _count(batch, name) for name in names}, add)
    settings = loans.config.features.columns
    shared_codes = [code_key(spell(code)) for code in loans.config.features.special]
    return [
        _with_own_levels(column, settings[column.name].order, held[column.name], shared_codes)
        if column.is_ordered
        else column
        for column in columns
    ]


def _count(batch: Batch, name: str) -> _Spellings:
    spellings, spelling_of_row = factorize(batch.frame[name])
    if len(spellings) > _MOST_SPELLINGS:
        raise _too_many(name)

    def rows_of(is_counted: Array) -> Counter[str]:
        rows = np.bincount(spelling_of_row[is_counted], minlength=len(spellings))
        return +Counter(dict(zip(spellings, rows[: len(spellings)].tolist(), strict=True)))

    status = batch.roles.row_status
    return _Spellings(training=rows_of(status == TRAIN), kept=rows_of(status != _FILTERED))


def _with_own_levels(
    column: Column, order: str | Sequence[str], held: _Spellings, shared_codes: Sequence[str]
) -> Column:
    is_natural = isinstance(order, str)
    if is_natural:
        # As among numbers, a word such as n/a or a special code has no place in the order. It means a blank.
        markers = [
            spelling
            for spelling in held.kept
            if spelling_key(spelling) in BLANK_MARKERS or code_key(spelling) in shared_codes
        ]
        column = replace(column, blanks=(*column.blanks, *markers))
    levels = _natural_levels(column, held.training) if is_natural else _listed_levels(column, order)
    if len(levels) > MOST_LEVELS:
        raise _too_many(column.name)

    known = dict.fromkeys(column.blanks, BLANK) | {level: position for position, level in enumerate(levels)}
    spellings_of: dict[int | None, list[str]] = {}
    for spelling, meaning in zip(held.kept, match_spellings(list(held.kept), known), strict=True):
        spellings_of.setdefault(meaning, []).append(spelling)
    if None in spellings_of and not is_natural:
        raise _error(
            column.name,
            f"column '{column.name}' holds {listing(natural_order(spellings_of[None]))}, which the order lacks. "
            "Give each level its place or, if it means a blank, add it to data.missing.",
        )

    categories = []
    for position, level in enumerate(levels):
        spellings = spellings_of.get(position, [])
        label = _usual_spelling(spellings, held.training) or level
        categories.append(Category(label=label, spellings=tuple(sorted({label, *spellings}))))
    blanks = {*column.blanks, *spellings_of.get(BLANK, ())}
    return replace(column, categories=tuple(categories), is_ordered=bool(levels), blanks=tuple(sorted(blanks)))


def _usual_spelling(spellings: Sequence[str], training: Mapping[str, int]) -> str | None:
    in_training = [spelling for spelling in spellings if spelling in training]
    return min(in_training, key=lambda own: (-training[own], own)).strip() if in_training else None


def _natural_levels(column: Column, training: Mapping[str, int]) -> list[str]:
    """Other rows add no level, so that they cannot change a model."""
    spellings_of: dict[str, list[str]] = {}
    for spelling in training:
        spellings_of.setdefault(spelling_key(spelling), []).append(spelling)
    for blank in column.blanks:
        spellings_of.pop(spelling_key(blank), None)
    labels = [_usual_spelling(spellings, training) or "" for spellings in spellings_of.values()]
    if column.field.is_number:
        return sorted(labels, key=float)
    levels = natural_order(labels)
    if column.storage == "text" and len(levels) <= MOST_LEVELS and not has_natural_order(levels):
        # With few levels, any of them could be the odd one.
        odd = [level for level in levels if len(levels) > 3 and has_natural_order(set(levels) - {level})]
        doubt = f"it is not clear where {listing(odd)} belongs" if len(odd) == 1 else listing(levels, 12)
        raise _error(
            column.name,
            f"the levels of column '{column.name}' do not show their order: {doubt}. List them from the "
            "lowest to the highest, as in order: [low, medium, high]. Put words for a blank in data.missing.",
        )
    return levels


def _listed_levels(column: Column, order: Sequence[str]) -> list[str]:
    """The config's words, spelt as the column would hold them."""
    levels: dict[str, str] = {}  # by the key that the spellings of one level share
    blank_keys = set(map(code_key, column.blanks))
    for word in order:
        level = _as_stored(column, word)
        key = code_key(level)
        if key in levels:
            raise _error(column.name, f"lists the level '{word}' twice. Keep one.")
        if key in blank_keys:
            raise _error(column.name, f"'{word}' means a blank, so it is no level. Remove it here or in data.missing.")
        levels[key] = level
    return list(levels.values())


def _as_stored(column: Column, word: str) -> str:
    if column.storage == "text":
        return word.strip()
    if column.storage == "boolean":
        truth = truth_of(word)
        level = None if truth is None else spell(truth)
    else:
        level = number_key(word, column.decimal or ".")
    if level is None or (column.storage == "integer" and not level.lstrip("-").isdigit()):
        holds = {"boolean": "true or false", "integer": "whole numbers"}.get(column.storage, "numbers")
        raise _error(column.name, f"column '{column.name}' holds {holds}, so '{word}' cannot be one of its levels.")
    return level


def _too_many(name: str) -> SettingError:
    return _error(name, f"column '{name}' has more than {MOST_LEVELS} levels, the limit. Numbers need no order.")


def _error(name: str, problem: str) -> SettingError:
    return SettingError(f"features.columns.{name}.order", problem)
