"""The outcome of an estimator that was fitted elsewhere, from its classes."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from riskrules.core.errors import InputError, listing
from riskrules.core.types import Array
from riskrules.data.sample.outcomes import MAX_CLASSES, outcomes
from riskrules.data.sources.frames import series_of
from riskrules.data.types.fields import typed_field
from riskrules.model.schema import spell
from riskrules.model.spec import Target
from riskrules.model.spellings import code_key


def target_of(column: str, classes: Sequence[Any] | None, *, bad: Any) -> Target:
    """Without `classes` it is an amount. It is good or bad if `bad` names a class or several, or if it is a flag."""
    if classes is None:
        if bad is not None:
            raise InputError("`bad` names a class, but a regressor predicts amounts. Leave it out.")
        return Target(column, "amount", storage="float")
    _check_classes(classes)
    if bad is None and list(classes) == [0, 1]:
        bad = 1
    if bad is None:
        storage = typed_field(column, series_of(column, classes).dtype).type
        if storage not in ("integer", "float", "boolean", "text"):
            raise InputError("The tree's classes are neither numbers nor text. Fit it on plain labels.")
        return Target(column, "class", classes=tuple(map(spell, classes)), storage=storage)

    named = list(bad) if isinstance(bad, Collection) and not isinstance(bad, str) else [bad]
    if not named or any(label not in classes for label in named):
        raise InputError(f"bad={bad!r} is not among the tree's classes, {', '.join(map(repr, classes))}.")
    good = tuple(spell(label) for label in classes if label not in named)
    if not good:
        raise InputError("`bad` names every class, but a PD needs good loans too.")
    return Target(column, bad=tuple(spell(label) for label in classes if label in named), good=good)


def _check_classes(classes: Sequence[Any]) -> None:
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(f"A model takes 2 to {MAX_CLASSES} classes, but the tree has {len(classes):,}.")
    keys = {code_key(spell(label)) for label in classes} - {""}
    if len(keys) < len(classes):
        raise InputError(
            f"Among the tree's classes ({listing(map(spell, classes))}), one is blank, or two differ only in "
            "case, zeros or spaces. Clean the labels, and fit it again."
        )


def known_outcomes(cells: pl.Series, target: Target) -> Array:
    """[row]: 1 or 0, a class's position, or an amount. Raises unless every row has one."""
    if target.kind == "amount" and not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        raise InputError(f"y holds {cells.dtype}, but a regressor predicts numbers.")
    y, _ = outcomes(cells, target, missing=(), is_kept=np.ones(len(cells), bool))
    if blanks := np.count_nonzero(np.isnan(y)):
        raise InputError(f"y is blank in {blanks:,} rows. Leave those out of X and y.")
    return y
